from datetime import timedelta

import boto3
import pytest
from moto.server import ThreadedMotoServer

from paritywatch.store.jobs import recovery
from paritywatch.store.tables import new_id
from paritywatch_cli.cohort import ROLES
from tests.servers import free_port
from tests.stack import Stack

STUDY = ROLES | {"features": ["visits"], "training": {"epochs": 1}, "protocol": {"folds": 2}}


@pytest.fixture
def bucket(monkeypatch):
    """On a local S3 server. With an endpoint and keys given, no client looks anywhere else."""
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{port}"
    settings = {"ENDPOINT_URL": endpoint, "ALLOW_HTTP": "true", "REGION": "us-east-1"}
    for name, value in (settings | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3 = boto3.resource("s3", endpoint_url=endpoint, region_name="us-east-1")
    yield s3.create_bucket(Bucket="audits")
    server.stop()


def test_everything_works_with_blobs_on_s3(tmp_path, postgres, redis, bucket, cohort):
    def keys():
        return {each.key for each in bucket.objects.all()}

    stack = Stack(tmp_path, postgres, redis, blob_url="s3://audits/paritywatch")
    with stack, stack.up().client() as api:
        dataset_id = api.upload(cohort)
        assert keys() == {f"paritywatch/{dataset_id}/table.parquet"}
        assert api.get(f"/v1/datasets/{dataset_id}/table").text.split() == cohort.split()
        study = api.submit("studies", dataset_id=dataset_id, spec=STUDY)
        predict = f"/v1/models/{study['report']['arms'][0]['model_id']}/predictions"
        assert len(api.post(predict, json={"records": [{"visits": 1}]}).json()["scores"]) == 1

        bucket.put_object(Key=f"paritywatch/{new_id('dataset')}/table.parquet", Body=b"orphan")
        api.delete(f"/v1/studies/{study['id']}")
        recovery.remove_orphans(stack.store, age=timedelta(seconds=-5))
        assert keys() == {f"paritywatch/{dataset_id}/table.parquet"}
        api.delete(f"/v1/datasets/{dataset_id}")
        assert keys() == set()
