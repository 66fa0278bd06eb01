"""Ingestion and a window's audit, through the API and a worker on a durable Postgres.

python -m benchmarks.deployment_speed [--stored N] [--window N]

The peers are what a team would write for itself: psycopg's `executemany` into the same table, and
the same window read into pandas for Fairlearn's `MetricFrame`, which gives no intervals. CPU time
is that of the client, the API, the worker and Postgres together.
"""

import argparse
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import psycopg
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

from paritywatch.monitoring.periods import microseconds
from tests.servers import Postgres, Redis
from tests.stack import Stack

SPEC = {
    "id": "visit",
    "timestamp": "time",
    "label": "ill",
    "score": "risk",
    "sensitive": ["sex", "region"],
    "subject": "patient",
}
START, DAY = datetime(2026, 1, 10, tzinfo=UTC), timedelta(days=1)
BATCH, PEER_ROWS, LATE_SHARE = 10_000, 20_000, 0.2


def traffic(rows):
    """A day of visits with random ids, which are the worst for an index."""
    random = np.random.default_rng(0)
    patient = random.integers(rows // 5, size=rows)
    risk = random.random(rows)
    times = pl.Series(microseconds(START) + np.arange(rows) * (86_400_000_000 // rows))
    return pl.DataFrame(
        {
            "visit": [str(uuid.uuid4()) for _ in range(rows)],
            "time": times.cast(pl.Datetime("us")).dt.strftime("%FT%T%.6fZ"),
            "patient": pl.Series(patient).cast(pl.String),
            "sex": pl.Series(["female", "male"]).gather(patient % 2),
            "region": pl.Series(["north", "east", "south", "west", "isles"]).gather(patient % 5),
            "risk": risk,
            "ill": (random.random(rows) < risk).astype(int),
        }
    )


def fill_history(database, rows):
    """Older rows, put in by SQL with the indexes built afterwards, to keep the benchmark short."""
    listed = "SELECT indexname, indexdef FROM pg_indexes WHERE indexname ^@ 'ix_records_'"
    indexes = dict(database.execute(listed).fetchall())
    database.execute(f"DROP INDEX {', '.join(indexes)}")
    database.execute("ALTER TABLE records DROP CONSTRAINT pk_records")
    database.execute("SET maintenance_work_mem = '1GB'")
    database.execute(
        """INSERT INTO records (deployment_key, id, predicted_us, label, subject, cells)
        SELECT key, md5(n::text), %s - n * 86400::int8, n & 1, n / 5, ',0.5488135039273248,,0,0'
        FROM deployments, (SELECT generate_series(1, %s) AS n) AS numbers""",
        (microseconds(START), rows),
    )
    database.execute("RESET ALL")
    database.execute(
        "ALTER TABLE records ADD CONSTRAINT pk_records PRIMARY KEY (deployment_key, id)"
    )
    for definition in indexes.values():
        database.execute(definition)
    database.execute("CHECKPOINT")


def cpu_seconds(parents):
    """Of these processes and their children, from Linux's /proc."""
    ticks = 0
    for pid in parents:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for stat in (Path(f"/proc/{each}/stat") for each in (pid, *children)):
            ticks += sum(map(int, stat.read_text().split()[13:17])) if stat.exists() else 0
    return ticks / os.sysconf("SC_CLK_TCK")


def bodies_of(table):
    return [f'{{"records": {batch.write_json()}}}'.encode() for batch in table.iter_slices(BATCH)]


def post_batch(api, path, body):
    reply = api.post(path, content=body, headers={"content-type": "application/json"})
    assert reply.raise_for_status().json()["repeated"] == 0


def send(api, path, table, timed, senders):
    bodies = bodies_of(table)
    label = f"{path.rpartition('/')[2]}, {senders} at a time"
    with timed(label, len(table)), ThreadPoolExecutor(senders) as pool:
        list(pool.map(partial(post_batch, api, path), bodies))


def peer_insert(database, table, timed):
    statement = """INSERT INTO records (deployment_key, id, predicted_us, subject, cells)
        SELECT key, %s, 0, %s, %s FROM deployments ON CONFLICT DO NOTHING"""
    rows = table.select(pl.col("visit").str.reverse(), "patient", pl.col("risk").cast(str)).rows()
    with timed("peer: executemany", len(rows)), database.transaction():
        database.cursor().executemany(statement, rows)


def peer_audit(database, rows, timed):
    query = """SELECT label, split_part(cells, ',', 2)::float >= 0.5, split_part(cells, ',', 4)
        FROM records WHERE deployment_key = (SELECT key FROM deployments) AND predicted_us >= %s"""
    metrics = {"selected": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
    with timed("peer: pandas and Fairlearn", rows):
        frame = pd.DataFrame(database.execute(query, [microseconds(START)]).fetchall())
        y_true, y_pred, sex = frame[0], frame[1].astype(int), frame[2].rename("sex")
        return MetricFrame(metrics=metrics, y_true=y_true, y_pred=y_pred, sensitive_features=sex)


def measure(stack, database, stored, rows, timed):
    api = stack.client()
    made = api.post("/v1/deployments", json={"name": "speed", "spec": SPEC}).json()
    path, table, late = f"/v1/deployments/{made['id']}", traffic(rows), int(rows * LATE_SHARE)
    fill_history(database, stored - rows)
    unlabeled = table.with_columns(ill=pl.when(pl.row_index() >= late).then("ill"))
    outcomes = table.head(late).select("visit", "ill")
    for route, sent in (("predictions", unlabeled), ("outcomes", outcomes)):
        for senders, half in enumerate(sent.iter_slices((len(sent) + 1) // 2), 1):
            send(api, f"{path}/{route}", half, timed, senders)
    peer_insert(database, table.head(PEER_ROWS), timed)
    window = {"start": START.isoformat(), "end": (START + DAY).isoformat()}
    for label in ("first audit, which fixes references", "audit"):
        with timed(label, rows):
            report = api.submit("audits", deployment_id=made["id"], window=window)["report"]
    theirs = peer_audit(database, rows, timed).by_group["tpr"]
    ours = [g["rates"]["true_positive_rate"]["value"] for g in report["attributes"][0]["groups"]]
    assert report["rows"]["used"] == rows
    assert np.allclose(ours, theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=10_000_000)
    parser.add_argument("--window", type=int, default=1_000_000)
    arguments, rates = parser.parse_args(), {}
    with (
        TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Stack(Path(folder), postgres, redis) as stack,
        psycopg.connect(stack.settings["database_url"], autocommit=True) as database,
    ):
        postmaster = (postgres.folder / "data" / "postmaster.pid").read_text().split()[0]
        servers = [postmaster, *(process.pid for process in stack.up().processes)]

        @contextmanager
        def timed(label, rows):
            started, used = time.perf_counter(), cpu_seconds(servers) + time.process_time()
            yield
            seconds = time.perf_counter() - started
            cpu = cpu_seconds(servers) + time.process_time() - used
            rates[label] = rows / seconds
            print(f"{label:36} {seconds:6.1f} s {rates[label]:10,.0f} rows/s {cpu:6.1f} CPU s")

        measure(stack, database, arguments.stored, arguments.window, timed)
    peers = {"predictions, 1 at a time": "executemany", "audit": "pandas and Fairlearn"}
    for ours, peer in peers.items():
        print(f"{ours}: {rates[ours] / rates[f'peer: {peer}']:.1f} × the speed of {peer}")


if __name__ == "__main__":
    main()
