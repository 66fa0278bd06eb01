"""Time and peak memory of reading files, beside pandas and NumPy on the same files.

    python -m benchmarks.reading_speed csv|parquet|jsonl|xlsx|sequences

Each reading runs in a fresh process. Its memory includes imports, and its largest child process.
"""

import io
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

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


def step(kind, name, path, size):
    """One process's work. The parent stays small, since a child's peak starts at its parent's."""
    if name == "write":
        write_sequences(path, size) if kind == "sequences" else write_table(kind, path, size)
        return
    read = {"ours": ours, "peer": peer}[name](kind)
    start = time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(seconds, sum(usage.ru_maxrss for usage in usages) / 1024)


def main(kind):
    print("| Format | Rows | File MB | Seconds | Peak MB | Peer's seconds | Peer's MB | Ratio |")
    for size in SIZES[kind]:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{kind}")
            printed = [
                subprocess.check_output([sys.executable, __file__, kind, name, path, str(size)])
                for name in ("write", "ours", "peer")
            ]
            seconds, peak, their_seconds, their_peak = map(float, b"".join(printed).split())
            print(
                f"| {kind} | {size:,} | {path.stat().st_size / 2**20:,.0f} | {seconds:.1f} | "
                f"{peak:,.0f} | {their_seconds:.1f} | {their_peak:,.0f} | "
                f"{seconds / their_seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        step(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
