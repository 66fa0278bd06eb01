"""32 clients that never pause, while a study trains and, halfway, a large file is uploaded.

python -m benchmarks.service_load [--seconds N]
"""

import argparse
import asyncio
import json
import random
import time
from collections import defaultdict

import httpx
import numpy as np

from benchmarks.service_stack import MIB, resident, shared_stack
from paritywatch_cli.cohort import ROLES, make_cohort

CLIENTS = 32
UPLOAD_MIB = 512
SPEC = ROLES | {"score": "risk"}
LONG_STUDY = ROLES | {
    "features": ["age", "visits"],
    "protocol": {"folds": 5},
    "training": {"epochs": 30_000},
}


def requests_of(api):
    """Name -> (weight, method, path, body)."""
    cohort = make_cohort()
    dataset_id = api.upload(cohort.write_csv())
    audit = api.submit("audits", dataset_id=dataset_id, spec=SPEC)
    mitigation = api.submit("mitigations", dataset_id=dataset_id, spec=SPEC)
    policy_id = mitigation["report"]["candidates"][-1]["policy_id"]
    study = api.post("/v1/studies", json={"dataset_id": dataset_id, "spec": LONG_STUDY})
    records = cohort.head(1000).to_dicts()
    return {
        "read a report": (3, "GET", f"/v1/audits/{audit['id']}", None),
        "poll the study": (3, "GET", study.headers["location"], None),
        "decide 10 rows": (
            3,
            "POST",
            f"/v1/policies/{policy_id}/decisions",
            {"records": records[:10]},
        ),
        "audit 1,000 rows inline": (1, "POST", "/v1/audits", {"records": records, "spec": SPEC}),
        "audit a dataset, and wait": (
            0.3,
            "POST",
            "/v1/audits?wait=60",
            {"dataset_id": dataset_id, "spec": SPEC},
        ),
    }


async def load(stack, key, requests, seconds):
    timings, errors, memory, upload = defaultdict(list), [], [], []
    bodies = {name: body and json.dumps(body) for name, (*_, body) in requests.items()}
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    end = time.monotonic() + seconds

    def connect():
        return httpx.AsyncClient(base_url=stack.url, headers=headers, timeout=120)

    async def client(seed):
        chooser, weights = random.Random(seed), [weight for weight, *_ in requests.values()]
        async with connect() as http:
            while (started := time.monotonic()) < end:
                [name] = chooser.choices(list(requests), weights)
                reply = await http.request(*requests[name][1:3], content=bodies[name])
                timings[name].append((started, time.monotonic() - started))
                if reply.status_code not in (200, 201) or '"status":"failed"' in reply.text[:200]:
                    errors.append(reply.text[:300])

    async def large_file():
        yield b"p,g\n"
        for _ in range(UPLOAD_MIB):
            yield b"1,aaaaaaaaaaaaaaaaaaaaaaaaaaaaa\n" * (MIB // 32)

    async def uploader():
        await asyncio.sleep(seconds / 2)
        upload.append(time.monotonic())
        async with connect() as http:
            (await http.post("/v1/datasets", content=large_file())).raise_for_status()
        upload.append(time.monotonic())

    async def watcher():
        for _ in range(5):
            await asyncio.sleep(seconds / 5)
            memory.append((resident(stack.api), resident(stack.workers[0])))

    await asyncio.gather(*map(client, range(CLIENTS)), uploader(), watcher())
    return timings, errors, memory, upload


def row(name, seconds):
    p50, p95, p99 = 1000 * np.percentile(seconds, [50, 95, 99])
    return f"| {name} | {len(seconds):,} | {p50:,.0f} | {p95:,.0f} | {p99:,.0f} |"


def main(seconds):
    with shared_stack() as stack, stack.client() as api:
        requests = requests_of(api)
        timings, errors, memory, (began, ended) = asyncio.run(
            load(stack, api.key, requests, seconds)
        )
        study = api.get(requests["poll the study"][2]).json()
    print("| Request | Count | Median ms | 95% | 99% |\n|---|---|---|---|---|")
    for name in requests:
        print(row(name, [taken for _, taken in timings[name]]))
    during = [taken for at, taken in timings["read a report"] if began <= at <= ended]
    print(row(f"read a report during the {ended - began:.0f} s upload", during))
    print(f"\nErrors: {len(errors)} {errors[:3]}")
    print(f"The study is {study['status']}, at {study['progress']:.0%}.")
    print("MiB at each fifth, API and worker:", ", ".join(f"{a:.0f}/{w:.0f}" for a, w in memory))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    main(parser.parse_args().seconds)
