"""Audits over HTTP: inline records by the second, and large files from upload to report.

python -m benchmarks.service_speed
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.audit_cohort import SPECS, cohort
from benchmarks.audit_speed import fastest, with_fairlearn
from benchmarks.service_stack import peak, shared_stack
from tests.servers import eventually, free_port
from tests.stack import Api

INLINE = {
    "decisions, one attribute": {
        "label": "label",
        "prediction": "prediction",
        "sensitive": ["sex"],
    },
    "scores and subjects, one attribute": SPECS["scores and subjects"] | {"sensitive": ["sex"]},
    "decisions, two attributes and their intersection": SPECS["decisions"],
}


def per_second(apis, body, requests=400, clients=4):
    def send(number):
        headers = {"content-type": "application/json"}
        reply = apis[number % len(apis)].post("/v1/audits", content=body, headers=headers)
        assert reply.status_code == 201, reply.text

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, range(clients)))
        started = time.perf_counter()
        list(pool.map(send, range(requests)))
    return requests / (time.perf_counter() - started)


def inline():
    rows = cohort(1000)
    peer = 1 / fastest(lambda: with_fairlearn(rows.to_pandas()), 5)[0]
    print(f"Fairlearn in process, on two attributes and without intervals: {peer:.0f} a second\n")
    print("| Inline audits of 1,000 rows, a second | One API process | Two |\n|---|---|---|")
    with shared_stack() as stack, stack.client() as api:
        port = free_port()
        stack.start("serve", "--port", port)
        with Api(f"http://127.0.0.1:{port}", api.key) as replica:
            eventually(lambda: replica.get("/healthz"), ignoring=httpx.TransportError)
            for name, spec in INLINE.items():
                body = json.dumps({"records": rows.to_dicts(), "spec": spec})
                one, two = (per_second(apis, body) for apis in ([api], [api, replica]))
                print(f"| {name} | {one:.0f} | {two:.0f} |")


def upload_to_report(path, spec):
    """Seconds, and the peak MiB of the API and of the worker, on a stack that has just started."""
    with shared_stack() as stack, stack.client() as api, path.open("rb") as file:
        started = time.perf_counter()
        dataset = api.finish(api.post("/v1/datasets", content=file))
        report = api.submit("audits", dataset_id=dataset["id"], spec=spec)["report"]
        seconds = time.perf_counter() - started
        assert report["rows"]["used"] == dataset["rows"]
        return seconds, peak(stack.api), peak(stack.workers[0])


def large():
    print("\n| Upload to report | 1 million | 10 million | Ratio | Peak MiB: API, worker |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = {rows: Path(folder, f"{rows}.csv") for rows in (10**6, 10**7)}
        for rows, path in paths.items():
            cohort(rows).write_csv(path, float_precision=6)
        for name in ("decisions", "scores and subjects"):
            (one, *_), (ten, api, worker) = (
                upload_to_report(p, SPECS[name]) for p in paths.values()
            )
            times = f"{one:.1f} s | {ten:.1f} s | {ten / one:.1f}"
            print(f"| {name} | {times} | {api:.0f}, {worker:.0f} |")


if __name__ == "__main__":
    inline()
    large()
