"""Time and peak memory of reading files, beside pandas and NumPy on the same files.

    python -m benchmarks.reading_speed csv|parquet|jsonl|xlsx|sequences [SIZE ...]

Each figure is the median of five rounds, in which the two readers take turns. Each reading has a
fresh process, which first reads a small file, so that neither reader is timed while it imports a
module. A child process that decodes the file is timed, with its imports, since every file needs a
new one. Memory includes imports, and the largest child process.
"""

import io
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from zipfile import ZipFile

ROUNDS = 5
SIZES = {
    "csv": (1_000_000, 10_000_000),
    "parquet": (1_000_000, 10_000_000),
    "jsonl": (100_000, 1_000_000),
    "xlsx": (10_000, 100_000),
    "sequences": (961, 4 * 961),
}


def write_table(kind, path, rows):
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    races = pl.Series(["African-American", "Caucasian", "Hispanic", "Asian"])
    frame = pl.DataFrame(
        {
            "subject": "p" + pl.Series(random.integers(rows // 10, size=rows)).cast(pl.String),
            "sex": pl.Series(["female", "male"])[random.integers(2, size=rows)],
            "race": races[random.integers(4, size=rows)],
            "label": random.integers(2, size=rows),
            "prediction": random.integers(2, size=rows),
            "score": random.random(rows).round(6),
        }
    )
    getattr(frame, "write_" + {"jsonl": "ndjson", "xlsx": "excel"}.get(kind, kind))(path)


def write_sequences(path, samples):
    """D-Vlog's shape: 596 steps of 25 and of 136 features, as float64."""
    import numpy as np

    with ZipFile(path, "w") as archive:
        archive.writestr("labels.csv", "index\n" + "\n".join(map(str, range(samples))))
        for stream, width in ("acoustic", 25), ("visual", 136):
            np.save(file := io.BytesIO(), np.random.default_rng(0).random((596, width)))
            for index in range(samples):
                archive.writestr(f"{index}/{index}_{stream}.npy", file.getvalue())


def ours(kind):
    from paritywatch.readers import read_sequences, read_table

    return (lambda path: read_sequences(path, path.parent)) if kind == "sequences" else read_table


def peer(kind):
    import numpy as np
    import pandas as pd

    def load_all(path):
        with np.load(path) as archive:
            return [archive[name].astype("f4") for name in archive.files if "/" in name]

    return {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "xlsx": lambda path: pd.read_excel(path, engine="calamine"),
        "sequences": load_all,
    }[kind]


def write(kind, path, size):
    write_sequences(path, size) if kind == "sequences" else write_table(kind, path, size)


def usage():
    """Return the elapsed and the CPU seconds so far, and the peak MB, with child processes."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu = sum(each.ru_utime + each.ru_stime for each in both)
    return time.perf_counter(), cpu, sum(each.ru_maxrss for each in both) / 1024


def step(kind, name, path, size):
    """One process's work. The parent stays small, since a child's peak starts at its parent's."""
    small = path.with_stem("small")
    if name == "write":
        write(kind, small, 10)
        write(kind, path, size)
        return
    read = {"ours": ours, "peer": peer}[name](kind)
    read(small)
    before = usage()
    read(path)
    elapsed, cpu, peak = usage()
    print(elapsed - before[0], cpu - before[1], peak)


def compare(kind, path, size):
    """Return our medians and the peer's, of the elapsed seconds, the CPU seconds and the peak."""

    def run(name):
        printed = subprocess.check_output([sys.executable, __file__, kind, name, path, str(size)])
        return list(map(float, printed.split()))

    run("write")
    rounds = [run("ours") + run("peer") for _ in range(ROUNDS)]
    return list(map(median, zip(*rounds, strict=True)))


def main(kind, sizes):
    print(
        "| Format | Rows | File MB | Seconds | Peak MB | Peer's seconds | Peer's MB | Ratio | "
        "Ratio of CPU time |"
    )
    for size in sizes:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{kind}")
            seconds, cpu, peak, their_seconds, their_cpu, their_peak = compare(kind, path, size)
            print(
                f"| {kind} | {size:,} | {path.stat().st_size / 2**20:,.0f} | {seconds:.2f} | "
                f"{peak:,.0f} | {their_seconds:.2f} | {their_peak:,.0f} | "
                f"{seconds / their_seconds:.1f} | {cpu / their_cpu:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    kind, *rest = sys.argv[1:]
    if rest and rest[0] in ("write", "ours", "peer"):
        step(kind, rest[0], Path(rest[1]), int(rest[2]))
    else:
        main(kind, list(map(int, rest)) or SIZES[kind])
