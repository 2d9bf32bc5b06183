import pytest

import tierscope
from support import falkor
from support.cli import run, run_json
from support.servers import free_port
from tierscope.testing import StoreConformance
from tierscope_backends import graphiti
from tierscope_backends.graphiti.address import parse_address
from tierscope_core.errors import SourceError


class TestGraphiti(StoreConformance):
    @pytest.fixture
    def source(self, url):
        return url

    @pytest.fixture
    def fingerprint(self, port):
        return lambda: falkor.everything(port)


def ids(url, *options):
    return {fact["id"] for fact in run_json("facts", "list", "-s", url, *options)}


def test_as_of_goes_by_what_the_graph_knew_then(url):
    assert ids(url, "--as-of", "2024-12-31") == set()
    # She had moved by April, but the graph learned it in June.
    assert ids(url, "--as-of", "2025-04-01") == {"lisbon", "acme", "bike"}
    assert ids(url, "--as-of", "2025-06-01") == {"porto", "acme", "lease", "bike"}
    assert ids(url, "--as-of", "3000-01-01") == {"porto", "acme", "bike"}
    assert ids(url, "--expired") == set()
    assert ids(url, "--entity", "PORTO") == {"porto", "lease"}
    assert "soonish" in run("facts", "list", "-s", url, "--as-of", "soonish", exits=1).stderr


def test_a_fact_shows_both_clocks_and_names_its_episode(url):
    shown = " ".join(run("facts", "show", "lisbon", "-s", url).stdout.split())
    for line in ("true from 2025-01-01", "true until 2025-03-01", "learned 2025-01-01", "retired 2025-06-01"):
        assert line in shown
    fact = run_json("facts", "show", "porto", "-s", url)
    assert [fact["provenance"][key] for key in ("origin", "thread", "message")] == [
        "recorded",
        "maya",
        "ep-3",
    ]
    assert (fact["entities"], fact["owner"], fact["expires_at"]) == (["Maya", "Porto"], "maya", None)
    assert "ep-gone" in fact["notes"][0]
    assert "fact_embedding" not in fact["metadata"]
    messages = run_json("threads", "show", "maya", "-s", url)["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "user", "user"]
    previews = {thread["id"]: thread["preview"] for thread in run_json("threads", "list", "-s", url)}
    assert previews["maya"] == messages[0]["text"]


def test_an_invalidated_fact_is_history_to_doctor_and_why(url):
    assert run_json("doctor", "-s", url)["findings"] == []
    assert run_json("facts", "conflicts", "-s", url) == []
    assert run_json("why", "maya", "-s", url, "--expect", "Maya owns a parrot")["verdict"] == "never-said"


def test_why_calls_a_carried_invalidated_fact_stale_and_offers_no_idle_fix(url, tmp_path):
    from tierscope.recorder import Recorder

    recorder = Recorder(tmp_path / "requests.db")
    sent = [
        {"role": "system", "content": "Known facts:\n- Maya lives in Lisbon"},
        {"role": "user", "content": "Where should my parcel go?"},
    ]
    recorder.record("parcel", sent, owner="maya")
    recorder.close()
    asking = ("why", "parcel", "-s", url, "-s", tmp_path / "requests.db")
    for question in (("--wrong", "Maya lives in Lisbon"), ("--expect", "Maya lives in Porto")):
        answer = run_json(*asking, *question)
        assert answer["verdict"] == "stale"
        assert "facts delete" not in (answer["fix"] or "")


def test_a_copied_graph_and_a_capped_server_hide_nothing(url, port):
    falkor.command(port, "GRAPH.QUERY", "copy", "CREATE (:Episodic {uuid: 'ep-1', group_id: 'maya'})")
    assert {thread["id"] for thread in run_json("threads", "list", "-s", url)} == {
        "maya",
        "omar",
        "copy/maya",
    }
    falkor.command(port, "GRAPH.CONFIG", "SET", "RESULTSET_SIZE", 2)
    try:
        assert len(ids(url)) == 5
    finally:
        falkor.command(port, "GRAPH.CONFIG", "SET", "RESULTSET_SIZE", -1)


def test_a_mistyped_graph_is_not_created(url, port):
    assert ids(f"{url}/omar") == {"bike"}
    assert "There are: maya, omar" in run("facts", "list", "-s", f"{url}/mayo", exits=1).stderr
    assert sorted(falkor.command(port, "GRAPH.LIST")) == ["maya", "omar"]


def test_a_password_comes_from_the_url_or_the_environment_and_is_never_shown(tmp_path, monkeypatch):
    with falkor.falkordb(tmp_path, "--requirepass", "s3/cret") as port:
        assert "s3" not in run("status", "-s", f"redis://:s3%2Fcret@127.0.0.1:{port}/0").output
        for password in ("s3wrong", "s3/cret"):
            assert "s3" not in run("status", "-s", f"falkor://:{password}@127.0.0.1:{port}", exits=1).output
        assert "FALKORDB_PASSWORD" in run("status", "-s", f"falkor://127.0.0.1:{port}", exits=1).stderr
        monkeypatch.setenv("FALKORDB_PASSWORD", "s3/cret")
        assert ids(f"falkordb://127.0.0.1:{port}") == set()


def test_a_plain_redis_is_named(tmp_path):
    with falkor.falkordb(tmp_path, module=False) as port:
        assert "without the FalkorDB" in run("status", "-s", f"redis://127.0.0.1:{port}", exits=1).stderr


def test_a_server_that_went_away_is_named_and_found_again(tmp_path):
    port = free_port()
    with falkor.falkordb(tmp_path, port=port):
        workspace = tierscope.open(f"falkor://127.0.0.1:{port}")
        assert workspace.facts.list() == []
    with workspace:
        with pytest.raises(SourceError, match="no answer from FalkorDB"):
            workspace.facts.list()
        with falkor.falkordb(tmp_path, port=port):
            falkor.seed(port)
            assert len(workspace.facts.list()) == 5


def test_a_missing_driver_names_the_install_command(monkeypatch):
    monkeypatch.setattr(graphiti, "find_spec", lambda name: None)
    with pytest.raises(SourceError, match=r"pip install 'tierscope\[graphiti\]'"):
        graphiti.attach("falkor://127.0.0.1:1", None)


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("REDIS://Host/0", "falkor://host:6379"),
        ("rediss://u:p@host:1/my%20graph/", "falkors://host:1/my%20graph"),
        ("falkordbs://[::1]:2/0?password=p", "falkors://[::1]:2/0"),
    ],
)
def test_each_spelling_of_a_url_has_one_location(url, location):
    assert parse_address(url).location == location


def test_a_secret_is_found_in_an_invalidated_fact_too(url, port):
    query = f"MATCH ()-[e {{uuid: 'lisbon'}}]->() SET e.fact = 'Her token is ghp_{'a1B2' * 9}'"
    falkor.command(port, "GRAPH.QUERY", "maya", query)
    [finding] = run_json("doctor", "-s", url, exits=3)["findings"]
    assert (finding["check"], finding["fix"]) == ("secret-in-fact", None)
