"""Moto's server on loopback. Nothing here can reach AWS: see `no_aws`."""

import os
from uuid import uuid4

import pytest


@pytest.fixture(autouse=True)
def no_aws(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def moto_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def make_table(no_aws, moto_endpoint, monkeypatch):
    """Gives boto3's own table, with tierscope's `url` for it."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_endpoint)
    resource = boto3.resource("dynamodb", region_name="eu-west-1", endpoint_url=moto_endpoint)

    def make(items, keys=(("thread_id", "S"), ("seq", "N")), ttl="ttl"):
        table = resource.create_table(
            TableName=f"events-{uuid4().hex[:8]}",
            KeySchema=[
                {"AttributeName": name, "KeyType": role}
                for (name, _), role in zip(keys, ("HASH", "RANGE"), strict=False)
            ],
            AttributeDefinitions=[{"AttributeName": name, "AttributeType": tag} for name, tag in keys],
            BillingMode="PAY_PER_REQUEST",
        )
        if ttl:
            table.meta.client.update_time_to_live(
                TableName=table.name, TimeToLiveSpecification={"Enabled": True, "AttributeName": ttl}
            )
        with table.batch_writer() as batch:
            for item in items:
                batch.put_item(item)
        table.url = f"dynamodb://{table.name}?region=eu-west-1&endpoint={moto_endpoint}"
        return table

    return make
