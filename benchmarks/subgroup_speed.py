"""The subgroup search on Adult beside AIF360's bias scan, and how its time grows with the rows.

python -m benchmarks.subgroup_speed ADULT.parquet [--peer-python PYTHON]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

import paritywatch
from benchmarks import subgroup_cohorts as cohorts

SIX = ["sex", "race", "age_band", "education", "marital_status", "hours_band"]
NINE = [*SIX, "workclass", "occupation", "relationship"]
RAW = ["age", "hours_per_week", "capital_gain", "capital_loss", "native_country"]
# Both look for subgroups whose scores are too low for their outcomes.
SPEC = {"label": "label", "score": "score", "sensitive": ["sex"], "criteria": ["sufficiency"]}
SPEC |= {"effect": "assistive"}


def band(column, edges):
    return pl.format("band {}", pl.sum_horizontal(pl.col(column) > edge for edge in edges))


def adult(path):
    """Adult with a logistic regression's scores. AIF360 takes only categories, so it gets bands."""
    table = pl.read_parquet(path).with_columns(
        label=pl.col("income").str.starts_with(">").cast(int),
        age_band=band("age", [25, 35, 45, 55, 65]),
        hours_band=band("hours_per_week", [20, 39, 40, 50]),
    )
    features = OneHotEncoder().fit_transform(table[SIX].to_numpy())
    model = LogisticRegression(max_iter=1000).fit(features, table["label"])
    return table.with_columns(score=model.predict_proba(features)[:, 1])


def ours(table, repeats=3, **spec):
    """The least CPU time of a whole audit with its search, and its report."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        report = paritywatch.audit(table, **spec)
        times.append(time.process_time() - started)
    return min(times), report


def peer(table, columns, python):
    with tempfile.TemporaryDirectory() as folder:
        table.select(*columns, "label", "score").write_parquet(file := Path(folder, "rows.parquet"))
        command = [python, "-P", Path(__file__).with_name("subgroup_peer.py"), file]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def against_aif360(table, python):
    drawn = np.random.default_rng(1).random(len(table)) < table["score"].to_numpy()
    cases = {
        "6 columns": (table, SIX),
        "9 columns": (table, NINE),
        "6 columns, labels drawn from the scores": (table.with_columns(label=drawn * 1), SIX),
    }
    print("| Adult | Time | AIF360 | Times as fast | Subgroups | AIF360's |\n" + "|---" * 6 + "|")
    for name, (rows, columns) in cases.items():
        seconds, report = ours(rows, search=columns, **SPEC)
        other = peer(rows, columns, python)
        print(
            f"| {name} | {seconds:.2f} s | {other['seconds']:.1f} s | "
            f"{other['seconds'] / seconds:.0f} | {len(report.subgroups)} | "
            f"one, on {len(other['subset'])} columns |",
            flush=True,
        )
    columns = [name for name in (*NINE, *RAW) if not name.endswith("_band")]
    seconds, report = ours(table, 1, search=columns, **SPEC)
    print(f"\n12 raw columns: {seconds:.1f} s for {report.search.comparisons:,} comparisons.\n")


def scaling():
    print("| Data | 10,000 rows | 100,000 | 1,000,000 | Largest step |\n" + "|---" * 5 + "|")
    for name, each in (("Independent rows", 1), ("Five rows a subject", 5)):
        spec = cohorts.DECISIONS | {"subject": "patient", "effect": "assistive"}
        times = []
        for rows in (10_000, 100_000, 1_000_000):
            table = cohorts.decided(np.random.default_rng(1), 0, sizes=np.full(rows // each, each))
            missed = (pl.col("site") == "D") & (pl.col("age") >= 65)
            times.append(ours(table.with_columns(pl.col("flagged") & ~missed), **spec)[0])
        cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
        print(f"| {name} | {cells} | {np.max(np.divide(times[1:], times[:-1])):.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adult", type=Path)
    parser.add_argument("--peer-python", default=sys.executable, help="one that has AIF360")
    arguments = parser.parse_args()
    against_aif360(adult(arguments.adult), arguments.peer_python)
    scaling()
