"""What AWS does and moto does not: it throttles, fails now and then, and respells numbers."""

import json
import time
from collections import defaultdict
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest

from support.cli import run, run_json
from tierscope_backends.dynamodb import retries

THROTTLED = 400, "ProvisionedThroughputExceededException"
LOST = 500, "InternalServerError"
"""The call is carried out, and its reply is lost."""


def trimmed(value):
    if isinstance(value.get("N"), str):
        return {"N": value["N"].rstrip("0").rstrip(".") if "." in value["N"] else value["N"]}
    return value


@pytest.fixture
def aws(moto_endpoint, monkeypatch):
    """A relay in front of moto. `aws.faults` holds the next replies for each action."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])), object_hook=trimmed)
            waiting = server.faults[self.headers["x-amz-target"].partition(".")[2]]
            fault = waiting.pop(0) if waiting else None
            if fault in (None, LOST):
                headers = {name: self.headers[name] for name in ("x-amz-target", "authorization")}
                reply = client.post(moto_endpoint, content=json.dumps(asked), headers=headers)
                status, body = reply.status_code, reply.content
            if fault:
                status, body = fault[0], json.dumps({"__type": fault[1]}).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setattr(retries, "FIRST_DELAY", 0)
    with httpx.Client(trust_env=False) as client, ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.faults = defaultdict(list)
        server.url = lambda table: table.url.replace(moto_endpoint, f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def item(**more):
    return {"thread_id": "t", "seq": 1, "role": "user", "content": "Hello", **more}


def test_reads_and_writes_outlast_a_busy_table(aws, make_table):
    table = make_table([item()])
    busy = [THROTTLED, (400, "ThrottlingException"), (400, "RequestLimitExceeded"), (503, "Unavailable")] * 2
    for action in ("DescribeTable", "DescribeTimeToLive", "Scan", "Query", "GetItem", "PutItem"):
        aws.faults[action] = [*busy]
    aws.faults["DeleteItem"] = [(400, "TransactionConflictException"), *busy, LOST]
    assert len(run_json("facts", "list", "-s", aws.url(table))) == 1
    run("facts", "delete", "t/1", "--yes", "-s", aws.url(table))
    assert table.scan()["Items"] == []
    run("undo", "--yes", "-s", aws.url(table))
    assert table.scan()["Items"] == [item()]
    assert not any(aws.faults.values())


def test_a_write_that_stays_throttled_is_refused_unless_an_attempt_may_have_got_through(aws, make_table):
    table = make_table([item()])
    aws.faults["UpdateItem"] = [THROTTLED] * 12
    assert (
        "Nothing was changed"
        in run("facts", "ttl", "t/1", "1d", "--yes", "-s", aws.url(table), exits=4).output
    )
    assert run_json("journal", "-s", aws.url(table)) == []

    aws.faults["UpdateItem"] = [LOST, *[THROTTLED] * 11]
    run("facts", "ttl", "t/1", "1d", "--yes", "-s", aws.url(table), exits=1)
    assert "ttl" in table.scan()["Items"][0]
    run("undo", "--yes", "-s", aws.url(table))
    assert table.scan()["Items"] == [item()]


def test_a_throttled_look_at_the_ttl_is_not_taken_for_a_denied_one(aws, make_table):
    aws.faults["DescribeTimeToLive"] = [THROTTLED] * 12
    assert "throttled" in run("facts", "list", "-s", aws.url(make_table([item()])), exits=1).output


@pytest.mark.parametrize("expiry", ["1898000000.5", "1898000000.1234567165374755859375"])
def test_an_expiry_stays_a_number_and_is_undone_however_it_is_respelled(aws, make_table, expiry):
    before = item(expires_at=Decimal(expiry))
    table = make_table([before], ttl=None)
    now = int(time.time())
    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now))
    run("facts", "ttl", "t/1", "1d", "--now", at, "--yes", "-s", aws.url(table))
    assert table.scan()["Items"] == [item(expires_at=now + 86400)]
    run("undo", "--yes", "-s", aws.url(table))
    assert table.scan()["Items"] == [before]
