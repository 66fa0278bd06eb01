"""One project loads the service in each of five ways, while another makes small requests.

python -m benchmarks.service_isolation [--stack embedded|shared] [--load NAME ...] [--rows N]

The target is that no small request fails, or takes longer than three times its idle median or two
seconds, whichever is longer. The API's data may take 3 GiB, as under a container's limit.
"""

import argparse
import io
import json
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count
from statistics import median

import httpx
import numpy as np
import polars as pl
import psutil
from sqlalchemy import exists, func, select

from benchmarks.service_stack import MIB, embedded_stack, peak, shared_stack
from paritywatch.store.tables import Deployment, Record
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.outbound.receiver import Receiver
from tests.servers import eventually

AUDIT = ROLES | {"score": "risk"}
DEPLOYED = {
    "id": "id",
    "timestamp": "time",
    "prediction": "p",
    "sensitive": ["g"],
    "subject": "who",
}
NOW = datetime.now(UTC).isoformat()
_ids = count(10**9)


def create(api, path, **body):
    return api.post(f"/v1/{path}", json=body).raise_for_status().json()["id"]


def few_records():
    ids = [next(_ids) for _ in range(10)]
    return [{"id": n, "time": NOW, "p": n % 2, "g": "ab"[n % 5 % 2], "who": n} for n in ids]


def large_batch(api, rows):
    """Return the path of a new deployment, and the body of a batch for it."""
    random, file = np.random.default_rng(0), io.BytesIO()
    columns = {"id": np.arange(rows), "p": random.integers(2, size=rows)}
    columns |= {"g": random.choice(["a", "b"], rows), "who": random.integers(rows // 4, size=rows)}
    pl.DataFrame(columns).with_columns(time=pl.lit(NOW)).write_parquet(file)
    deployment_id = create(api, "deployments", name="large", spec=DEPLOYED)
    return f"/v1/deployments/{deployment_id}", {"dataset_id": api.upload(file.getvalue())}


def stored_records(stack, deployment):
    key = select(Deployment.key).filter_by(id=deployment.rpartition("/")[2]).scalar_subquery()
    with stack.store.db() as session:
        return session.scalar(select(func.count()).where(Record.deployment_key == key))


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def status(api, method, path, **body):
    try:
        return api.request(method, path, timeout=900, **body).status_code
    except httpx.TransportError:
        return "no reply"


# A load prepares itself, and returns a function that runs it and says how it went.


def batch(stack, api, rows):
    """A large batch, and two small ones a second to the same deployment, up to 50 at once."""
    deployment, body = large_batch(api, rows)
    path = f"{deployment}/predictions"

    def small():
        return status(api, "POST", path, json={"records": few_records()})

    def run():
        with ThreadPoolExecutor(201) as pool:
            sending, behind = pool.submit(status, api, "POST", path, json=body), []
            while not sending.done() and len(behind) < 200:
                time.sleep(0.5)
                behind += [pool.submit(small)] if sum(not b.done() for b in behind) < 50 else []
        large, rest = sending.result(), [each.result() for each in behind]
        whole = stored_records(stack, deployment) == rows * (large == 200) + 10 * rest.count(200)
        return f"{large}, then {dict(Counter(rest))}; batches whole or absent: {whole}"

    return run


def jobs(stack, api, rows):
    """87 audits that each take about a second."""
    dataset_id = api.upload(pl.concat([make_cohort()] * 60).write_csv())

    def run():
        ids = [create(api, "audits", dataset_id=dataset_id, spec=AUDIT) for _ in range(87)]
        return str(dict(Counter(api.wait(f"/v1/audits/{id}")["status"] for id in ids)))

    return run


def webhooks(stack, api, rows):
    """20 webhooks whose receiver never answers."""

    def run():
        with Receiver() as silent:
            silent.answers = [silent.hang]
            ids = [create(api, "webhooks", url=silent.url) for _ in range(20)]
            for webhook_id in ids:
                api.post(f"/v1/webhooks/{webhook_id}/test")
            time.sleep(16)
            for webhook_id in ids:
                api.delete(f"/v1/webhooks/{webhook_id}")
            return f"{len(silent.calls)} calls hung"

    return run


def inline(stack, api, rows):
    """16 inline audits of 15 MiB at once."""
    records = [{"y": n % 2, "p": n % 3 % 2, "g": "ab"[n % 5 % 2], "who": n} for n in range(460_000)]
    spec = {"label": "y", "prediction": "p", "sensitive": ["g"], "subject": "who"}
    body = json.dumps({"records": records, "spec": spec}, separators=(",", ":")).encode()
    request = {"content": body, "headers": {"Content-Type": "application/json"}}

    def run():
        statuses = at_once([lambda: status(api, "POST", "/v1/audits", **request)] * 16)
        memory = f"{peak(stack.api):,.0f} MiB" if stack.api.poll() is None else "the API died"
        return f"{len(body) / MIB:.0f} MiB each: {dict(Counter(statuses))}; peak: {memory}"

    return run


def deletion(stack, api, rows):
    """A large deployment is deleted while it is written to and audited."""
    deployment, body = large_batch(api, rows // 2)
    assert status(api, "POST", f"{deployment}/predictions", json=body) == 200
    schedule_id = create(api, f"{deployment[4:]}/schedules", cron="0 0 1 1 *", window="P7D")

    with stack.store.db() as session:
        key = session.get(Deployment, deployment.rpartition("/")[2]).key

    def has_records():
        time.sleep(1)
        with stack.store.db() as session:
            return session.scalar(select(exists().where(Record.deployment_key == key)))

    def until_gone(path, body):
        seen = Counter()
        while not seen.keys() & {404, "no reply"}:
            seen[status(api, "POST", path, **body())] += 1
            time.sleep(0.5)
        return seen

    def run():
        deleted, *seen = at_once(
            [
                lambda: time.sleep(2) or status(api, "DELETE", deployment),
                lambda: until_gone(f"/v1/schedules/{schedule_id}/run", dict),
                lambda: until_gone(
                    f"{deployment}/predictions", lambda: {"json": {"records": few_records()}}
                ),
            ]
        )
        eventually(lambda: not has_records(), 900)
        return f"{deleted}, beside {dict(sum(seen, Counter()))}"

    return run


LOADS = {load.__name__: load for load in (batch, jobs, webhooks, inline, deletion)}


def small_requests(api, receiver):
    """Return the other project's requests by name. Each raises an exception if it fails."""
    cohort = make_cohort().head(300)
    file, inline = cohort.write_csv(), {"records": cohort.to_dicts(), "spec": AUDIT}
    stored = {"dataset_id": api.upload(file), "spec": AUDIT}
    audit_id = api.submit("audits", **stored)["id"]
    deployment = f"deployments/{create(api, 'deployments', name='small', spec=DEPLOYED)}"
    schedule_id = create(api, f"{deployment}/schedules", cron="0 0 1 1 *", window="P7D")
    webhook_id = create(api, "webhooks", url=receiver.url, events=["job.cancelled"])

    def post(path, **body):
        return api.post(f"/v1/{path}", json=body).raise_for_status()

    def be_called():
        before = len(receiver.calls)
        post(f"webhooks/{webhook_id}/test")
        eventually(lambda: len(receiver.calls) > before, 120)

    return {
        "read a report": lambda: api.get(f"/v1/audits/{audit_id}").raise_for_status(),
        "store 10 rows": lambda: post(f"{deployment}/predictions", records=few_records()),
        "upload a file": lambda: api.upload(file),
        "audit inline": lambda: post("audits", **inline),
        "audit a dataset": lambda: api.submit("audits", **stored),
        "run a schedule": lambda: api.finish(api.post(f"/v1/schedules/{schedule_id}/run")),
        "get a webhook call": be_called,
    }


def time_while(going, requests):
    seconds, failures = defaultdict(list), 0
    while going():
        for name, request in requests.items():
            started = time.monotonic()
            try:
                request()
            except (httpx.HTTPError, AssertionError):
                failures += 1
            seconds[name].append(time.monotonic() - started)
        time.sleep(0.2)
    return seconds, failures


def measure(name, open_stack, loads, rows):
    with open_stack(outbound_allow="127.0.0.1") as stack, Receiver() as receiver:
        psutil.Process(stack.api.pid).rlimit(psutil.RLIMIT_DATA, (3 * 2**30,) * 2)
        requests, rounds = small_requests(stack.client(), receiver), iter(range(5, -1, -1))
        idle, _ = time_while(lambda: next(rounds), requests)
        allowed = {request: max(2, 3 * median(seconds)) for request, seconds in idle.items()}
        for load in loads:
            run, started = LOADS[load](stack, stack.client(), rows), time.monotonic()
            with ThreadPoolExecutor(1) as pool:
                loading = pool.submit(run)
                seconds, failures = time_while(lambda done=loading.done: not done(), requests)
            every = [each for times in seconds.values() for each in times]
            late = sum(each > allowed[r] for r, times in seconds.items() for each in times)
            worst = max(seconds, key=lambda request: max(seconds[request]))
            print(
                f"| {name} | {load} | {time.monotonic() - started:.0f} | {len(every)} "
                f"| {median(every):.2f} | {max(every):.2f} ({worst}) | {late} | {failures} "
                f"| {loading.result()} |",
                flush=True,
            )


if __name__ == "__main__":
    stacks = {"embedded": embedded_stack, "shared": shared_stack}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", nargs="+", choices=stacks, default=list(stacks))
    parser.add_argument("--load", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--rows", type=int, default=2_000_000)
    options = parser.parse_args()
    print(
        "| Stack | Load | Seconds | Requests | Median | Slowest | Late | Failed | The load's own |"
    )
    print("|---" * 9 + "|")
    for name in options.stack:
        measure(name, stacks[name], options.load, options.rows)
