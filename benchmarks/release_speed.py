"""This code beside an earlier release, in one run: its start, audits, space and ingestion.

python -m benchmarks.release_speed PYTHON [start] [inline] [space] [ingestion]

PYTHON is the interpreter of an environment in which the earlier release is installed. The two take
turns, each on a durable Postgres of its own, and every figure is the median of its rounds.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl
import psycopg

from benchmarks import deployment_speed
from benchmarks.audit_cohort import cohort
from benchmarks.service_speed import INLINE, per_second
from paritywatch_cli.cohort import make_cohort
from tests.servers import Postgres, Redis
from tests.stack import Api, Stack

ROUNDS = 5
AUDIT = ["--label", "ill", "--score", "risk", "--sensitive", "sex", "--subject", "patient"]
SIZE = {
    "Postgres": "SELECT pg_total_relation_size('jobs') + pg_total_relation_size('metrics')",
    "SQLite": "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) "
    "WHERE tbl_name IN ('jobs', 'metrics')",
}


def in_turns(measures, rounds=ROUNDS):
    return list(map(median, zip(*([m() for m in measures] for _ in range(rounds)), strict=True)))


def row(name, old, *new, form=",.0f"):
    cells = [f"{each:{form}} ({each / old:.2f})" for each in new]
    print(f"| {name} | {old:{form}} |", " | ".join(cells), "|", flush=True)


@contextmanager
def services(pythons, embedded=False):
    """Give a client and a database connection for each release."""
    with ExitStack() as stacks:
        opened = []
        for python in pythons:
            folder = Path(stacks.enter_context(tempfile.TemporaryDirectory()))
            servers = () if embedded else (Postgres(durable=True), Redis())
            stack = stacks.enter_context(Stack(folder, *map(stacks.enter_context, servers)))
            stack.command = [python, "-m", "paritywatch_cli"]
            stack.run("migrate").check_returncode()
            key = stack.run("keys", "create", "--project", "speed").stdout.split()[0]
            stack.serve()
            if embedded:
                database = closing(sqlite3.connect(folder / "paritywatch.sqlite"))
            else:
                database = psycopg.connect(stack.settings["database_url"], autocommit=True)
            opened.append((Api(stack.url, key), stacks.enter_context(database)))
        yield opened


def start(pythons):
    def seconds(python, arguments):
        started = time.perf_counter()
        command = [python, "-m", "paritywatch_cli", *arguments]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started

    print("| Seconds from start to exit | Earlier | Now |")
    with tempfile.TemporaryDirectory() as folder:
        make_cohort().write_csv(file := Path(folder, "cohort.csv"))
        for name, words in {"`--help`": ["--help"], "An audit": ["audit", file, *AUDIT]}.items():
            row(name, *in_turns([partial(seconds, each, words) for each in pythons], 9), form=".2f")


def inline(pythons):
    records = cohort(1000).to_dicts()
    print("| Inline audits a second | Earlier | Now | Brief | Brief and not stored |")
    with services(pythons) as opened:
        (old, _), (new, _) = opened
        asked = (old, ""), (new, ""), (new, "view=brief"), (new, "view=brief&store=false")
        for name, spec in INLINE.items():
            body = json.dumps({"records": records, "spec": spec})
            row(name, *in_turns([partial(per_second, [api], body, 60, q) for api, q in asked]))


def space(pythons, audits=200):
    """How much the tables of jobs and of metrics grow, with their indexes."""
    records = cohort(1000).to_dicts()
    for kind, query in SIZE.items():
        print(f"| Bytes of a stored audit on {kind} | Earlier | Now |")
        with services(pythons, embedded=kind == "SQLite") as opened:
            for name, spec in INLINE.items():
                grown = []
                for api, database in opened:
                    sizes = []
                    for count in (1, audits):
                        for _ in range(count):
                            body = {"records": records, "spec": spec}
                            api.post("/v1/audits", json=body).raise_for_status()
                        sizes += database.execute(query).fetchone()
                    grown.append((sizes[1] - sizes[0]) / audits)
                row(name, *grown)


def ingestion(pythons, stored=10_000_000, rows=50_000):
    def rate(api, path, tables):
        table = next(tables)
        bodies = deployment_speed.bodies_of(table)
        started = time.perf_counter()
        for body in bodies:
            deployment_speed.post_batch(api, path, body)
        return len(table) / (time.perf_counter() - started)

    traffic = deployment_speed.traffic(rows * ROUNDS)
    ids = {
        "rising": pl.Series(f"visit-{n:09}" for n in range(len(traffic))),
        "random": pl.Series(str(uuid.uuid4()) for _ in range(len(traffic))),
    }
    print(f"| Rows a second, into {stored:,} | Earlier | Now |")
    with services(pythons) as opened:
        paths = []
        for api, database in opened:
            made = api.post("/v1/deployments", json={"name": "m", "spec": deployment_speed.SPEC})
            paths.append((api, made.headers["location"]))
            deployment_speed.fill_history(database, stored)
        for kind, visits in ids.items():
            table = traffic.with_columns(visit=visits)
            sent = {"predictions": table.drop("ill"), "outcomes": table.select("visit", "ill")}
            for route, each in sent.items():
                measures = [
                    partial(rate, api, f"{path}/{route}", each.iter_slices(rows))
                    for api, path in paths
                ]
                row(f"{route.capitalize()} with {kind} ids", *in_turns(measures))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, inline, space, ingestion)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name]([options.python, sys.executable])
