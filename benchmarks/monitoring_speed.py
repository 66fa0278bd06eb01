"""A scheduled audit beside the same window audited by hand, and `/metrics` as deployments multiply.

python -m benchmarks.monitoring_speed [schedule] [metrics]
"""

import sys
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

import polars as pl

from benchmarks.deployment_speed import SPEC, traffic
from benchmarks.service_isolation import create
from benchmarks.service_stack import shared_stack
from paritywatch.store.tables import Schedule
from tests.deployments.bench import midnight
from tests.servers import eventually

PLAN = {"cron": "0 0 1 1 *", "window": "P1D"}


def seconds(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def deploy(api, table, days, **plan):
    """Return the ids of a deployment whose rows fill the last days, and of its schedule."""
    step = timedelta(days=days) / len(table)
    times = pl.lit(datetime.now(UTC)) - pl.row_index().cast(pl.Int64).reverse() * pl.lit(step)
    deployment_id = create(api, "deployments", name="model", spec=SPEC)
    for part in table.with_columns(time=times).iter_slices(200_000):
        path = f"/v1/deployments/{deployment_id}/predictions/file"
        api.post(path, content=part.write_csv()).raise_for_status()
    return deployment_id, create(api, f"deployments/{deployment_id}/schedules", **PLAN | plan)


def working_seconds(audit):
    started, finished = (
        datetime.fromisoformat(audit[f"{each}_at"]) for each in ("started", "finished")
    )
    return (finished - started).total_seconds()


def schedule(stack, api):
    """A week of daily ticks is caught up. Its first builds the baseline, and so is left out."""
    print("| Rows a day | Days stored | By hand | An ordinary tick | A week's first tick |")
    for rows, days in (10_000, 30), (100_000, 14):
        deployment_id, schedule_id = deploy(api, traffic(rows * days), days, cron="0 0 * * *")
        with stack.store.db.begin() as session:
            session.get(Schedule, schedule_id).next_run_at = midnight(-7)
        listed = partial(api.get, f"/v1/audits?schedule_id={schedule_id}&view=status")
        eventually(lambda listed=listed: len(listed().json()["data"]) == 8, 60)
        *ticks, _ = (api.wait(f"/v1/audits/{each['id']}") for each in listed().json()["data"])
        bodies = ({"deployment_id": deployment_id, "window": each["window"]} for each in ticks)
        by_hand = median(working_seconds(api.submit("audits", **body)) for body in bodies)
        *ordinary, weekly = sorted(map(working_seconds, ticks))
        ratios = " | ".join(f"{t:.2f} s ({t / by_hand:.1f})" for t in (median(ordinary), weekly))
        print(f"| {rows:,} | {days} | {by_hand:.2f} s | {ratios} |", flush=True)


def metrics(stack, api):
    print("| Deployments | Samples | Seconds |")
    table, made = traffic(500), 0
    for count in (10, 200):
        for _ in range(count - made):
            api.finish(api.post(f"/v1/schedules/{deploy(api, table, 1)[1]}/run?wait=60"))
        made, scrapes = count, [seconds(lambda: api.get("/metrics").text) for _ in range(9)]
        samples = scrapes[0][1].count("\nparitywatch_deployment_")
        print(
            f"| {count} | {samples:,} | {median(taken for taken, _ in scrapes):.3f} |", flush=True
        )


if __name__ == "__main__":
    with shared_stack(evaluation_concurrency=1, spare_slots=False) as stack:
        for part in (schedule, metrics):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(stack, stack.client())
