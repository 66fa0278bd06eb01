"""Time and peak memory of an audit of a stored table, at one and at ten million rows.

python -m benchmarks.audit_memory
"""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.audit_cohort import SPECS, cohort
from paritywatch.fairness import audit
from paritywatch.fairness.spec import AuditSpec
from paritywatch.table import Table


def load_and_audit(path, fields):
    """As a worker does it. Gives CPU seconds, and the whole process's peak in megabytes."""
    started, spec = time.process_time(), AuditSpec(**fields)
    audit(Table.load(path, spec.columns), spec)
    # Not getrusage, whose peak is inherited from the parent process.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return time.process_time() - started, int(peak[1]) * 1024 / 1e6


def in_a_fresh_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(load_and_audit, *arguments).result()


def main(rows):
    with TemporaryDirectory() as folder:
        paths = {size: Path(folder, f"{size}.parquet") for size in (rows // 10, rows)}
        for size, path in paths.items():
            # Every cell as text, as an uploaded CSV leaves it.
            Table(cohort(size).cast(pl.String)).save(path)
        print(f"| Audit | {rows // 10:,} rows | {rows:,} rows | Times as long | Peak |")
        print("|---|---|---|---|---|")
        for name, spec in SPECS.items():
            (small, _), (large, peak) = (in_a_fresh_process(path, spec) for path in paths.values())
            print(
                f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} | {peak:,.0f} MB |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    main(parser.parse_args().rows)
