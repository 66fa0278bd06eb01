import httpx
import psutil
import pytest

from tests.stack import Stack, problem

MIB = 2**20
ROWS = "p,g\n1,a\n0,b\n"
SPEC = {"prediction": "p", "sensitive": ["g"]}


@pytest.fixture(scope="module")
def limited(tmp_path_factory, postgres, redis):
    """Run a stack with low limits, and no worker to empty the queue."""
    limits = {"upload_bytes": MIB, "json_bytes": MIB, "queued_jobs": 2, "requests_per_minute": 20}
    settings = {f"limits__{name}": value for name, value in limits.items()}
    with Stack(tmp_path_factory.mktemp("limited"), postgres, redis, **settings) as stack:
        yield stack.up(workers=0)


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/audits"])
def test_an_endless_body_is_cut_off_without_being_held(limited, path):
    process = psutil.Process(limited.api.pid)
    before = process.memory_info().rss
    with limited.client() as api:
        body = (b" " * MIB for _ in range(500))
        reply = api.post(path, content=body, headers={"content-type": "application/json"})
    assert "1,048,576 bytes" in problem(reply, 413)
    assert process.memory_info().rss - before < 50 * MIB


def test_a_declared_length_past_the_limit_is_refused(limited):
    with limited.client() as api:
        problem(api.post("/v1/datasets", content=b"x" * (MIB + 1)), 413)


def test_a_project_can_queue_only_so_many_jobs(limited):
    with limited.client() as api:
        body = {"dataset_id": api.upload(ROWS), "spec": SPEC}
        first, _, refused = (api.post("/v1/audits", json=body) for _ in range(3))
        assert "2 unfinished jobs" in problem(refused, 429)
        metrics = api.get("/metrics").text
        assert 'paritywatch_jobs{queue="evaluation",state="queued"} 2.0' in metrics
        assert 'paritywatch_request_seconds_count{method="POST",route="/v1/audits"' in metrics
        api.post(f"{first.headers['location']}/cancel")
        assert api.post("/v1/audits", json=body).status_code == 202


def test_a_key_can_make_only_so_many_requests(limited):
    with limited.client() as api, limited.client() as other:
        replies = [api.get("/v1/datasets") for _ in range(41)]  # a new minute can begin among them
        refused = next(reply for reply in replies if not reply.is_success)
        assert "20 requests" in problem(refused, 429)
        assert 0 < int(refused.headers["retry-after"]) <= 60
        assert other.get("/v1/datasets").is_success
    assert httpx.get(f"{limited.url}/healthz").is_success


def test_a_body_of_very_many_mistakes_is_refused_for_the_first(limited):
    with limited.client() as api:
        rows = api.post("/v1/audits", json={"spec": SPEC, "records": [1] * 300_000})
        assert "record at row 1 must be an object" in problem(rows, 422)
        names = api.post("/v1/audits", json={"spec": {"sensitive": [1] * 300_000}, "records": []})
        assert "Apart from `records`" in problem(names, 413)
