"""Audits over HTTP: inline records by the second, and large files from upload to report.

python -m benchmarks.service_speed
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from benchmarks.audit_cohort import SPECS, cohort
from benchmarks.audit_speed import fastest, with_fairlearn
from benchmarks.service_stack import peak, shared_stack
from tests.servers import eventually, free_port
from tests.stack import Api

ROUNDS = 5
INLINE = {
    "decisions, one attribute": {
        "label": "label",
        "prediction": "prediction",
        "sensitive": ["sex"],
    },
    "scores and subjects, one attribute": SPECS["scores and subjects"] | {"sensitive": ["sex"]},
    "decisions, two attributes and their intersection": SPECS["decisions"],
}


def spread(values, decimals):
    """The median, and the range."""
    middle, low, high = (f"{v:.{decimals}f}" for v in np.percentile(values, [50, 0, 100]))
    return f"{middle} ({low} to {high})"


def per_second(apis, body, requests=200, query="", clients=4):
    def send(number):
        headers = {"content-type": "application/json"}
        reply = apis[number % len(apis)].post(f"/v1/audits?{query}", content=body, headers=headers)
        assert reply.status_code == (200 if "store=false" in query else 201), reply.text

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
                setups = [api], [api, replica]
                rates = [[per_second(apis, body) for apis in setups] for _ in range(ROUNDS)]
                one, two = np.transpose(rates)
                print(f"| {name} | {spread(one, 0)} | {spread(two, 0)} |")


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
    print("\n| Upload to report | 1 million | 10 million | Ratio | Peak MiB of API and worker |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = {rows: Path(folder, f"{rows}.csv") for rows in (10**6, 10**7)}
        for rows, path in paths.items():
            cohort(rows).write_csv(path, float_precision=6)
        for name in ("decisions", "scores and subjects"):
            runs = [
                [upload_to_report(path, SPECS[name]) for path in paths.values()]
                for _ in range(ROUNDS)
            ]
            (one, *_), (ten, api, worker) = np.transpose(runs, (1, 2, 0))
            times = f"{np.median(one):.1f} s | {np.median(ten):.1f} s | {spread(ten / one, 1)}"
            print(f"| {name} | {times} | {api.max():,.0f} and {worker.max():,.0f} |")


if __name__ == "__main__":
    inline()
    large()
