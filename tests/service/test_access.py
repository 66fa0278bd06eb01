import httpx
import pytest

from paritywatch.store.tables import ApiKey
from tests.stack import Api, Stack, problem


@pytest.mark.slow
def test_the_embedded_service_runs_open_on_loopback_until_a_key_is_made(tmp_path):
    with Stack(tmp_path) as stack, Api(stack.up().url) as keyless:
        dataset_id = keyless.upload("p,g\n1,a\n")
        for foreign in ({"Host": "clinic.example"}, {"Origin": "https://clinic.example"}):
            problem(keyless.get("/v1/datasets", headers=foreign), 403)
        assert keyless.get("/v1/datasets", headers={"Origin": stack.url}).is_success
        assert "Another paritywatch" in stack.run("serve", "--port", 0).stderr

        key = stack.run_in_process("keys", "create", "--project", "default").stdout.strip()
        problem(keyless.get("/v1/datasets"), 401)
        with Api(stack.url, key) as keyed:
            assert keyed.get(f"/v1/datasets/{dataset_id}").is_success
            listed = stack.run_in_process("keys", "list").stdout
            [line] = (row for row in listed.splitlines() if key[:7] in row)
            key_id = line.split()[0]
            with stack.store.db() as session:
                assert key not in str(vars(session.get(ApiKey, key_id)))
            assert stack.run_in_process("keys", "revoke", key_id).returncode == 0
            problem(keyed.get("/v1/datasets"), 401)
        problem(keyless.get("/v1/datasets"), 401)


@pytest.mark.slow
def test_the_embedded_service_on_another_address_demands_a_key(tmp_path):
    with Stack(tmp_path) as stack:
        stack.serve("--host", "0.0.0.0")
        problem(httpx.get(f"{stack.url}/v1/datasets"), 401)


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/openapi.json"])
def test_health_routes_and_the_document_need_no_key(shared, path):
    assert httpx.get(shared.url + path).is_success
