"""How long a diagnosis of Adult takes, at its own size and at up to ten times that.

    python -m benchmarks.diagnosis_speed

No peer looks for causes, so the yardstick is one fit of scikit-learn's boosted trees to the same
rows. Columns that Adult lacks are filled at random, so that all fourteen checks run. Each time
is the median of three rounds, in which the diagnosis and the fit take turns.
"""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.diagnosis_causes import LinearModel
from paritywatch.diagnosis import DiagnosisSpec, diagnose, prepare
from paritywatch.diagnosis.checks import CHECKS
from paritywatch.diagnosis.evidence import evaluate_effects
from paritywatch.diagnosis.gaps.accounting import Gaps
from paritywatch.table import Table

DATA = Path(os.environ.get("PARITYWATCH_TEST_DATA", "../shared/data"))
ROUNDS = 3
MODEL = LinearModel({"education_num": 0.3, "age": 0.04, "hours_per_week": -0.12})
GRAPH = [("sex", "hours_per_week"), ("race", "education_num"), ("education_num", "hours_per_week")]


def spec_of(adult):
    return DiagnosisSpec(
        label="income",
        positive=">50K",
        sensitive=["sex", "race"],
        features=adult.drop("income", "sex", "race", "split", "fnlwgt").columns,
        missing_values=["?"],
        subject="person",
        score="score",
        split="split",
        timestamp="day",
        source="site",
        connections="friends",
        length=100,
        graph=[{"cause": cause, "effect": effect} for cause, effect in GRAPH],
    )


def enlarged(adult, times):
    """Each copy's people are new, and a little older or younger."""
    random, rows = np.random.default_rng(times), adult.height * times
    frame = pl.concat([adult] * times).with_columns(
        age=pl.col("age") + random.uniform(-0.5, 0.5, rows),
        person=np.arange(rows),
        day=random.integers(365, size=rows),
        site=random.integers(5, size=rows),
        friends=random.geometric(0.1, rows),
        voice_steps=random.geometric(0.01, rows),
    )
    return frame.with_columns(score=MODEL.predict(Table(frame)))


def timed(work, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def fit_trees(frame, features):
    inputs = frame.select(features).cast({pl.String: pl.Categorical})
    HistGradientBoostingClassifier(early_stopping=False).fit(inputs, frame["income"] == ">50K")


def one_round(frame, spec):
    """Return how many checks ran, their elapsed and CPU seconds, and the CPU seconds of a fit."""
    report, wall, cpu = timed(lambda: diagnose(prepare(Table(frame), spec), scorer=MODEL))
    ran = sum(check.status != "not_checked" for check in report.checks)
    return ran, wall, cpu, timed(fit_trees, frame, spec.features)[2]


def steps(frame, spec):
    """Yield the CPU seconds of reading the table, of each check, and of accounting for the gaps."""
    prepared, _, cpu = timed(prepare, Table(frame), spec)
    yield "reading", cpu
    data = replace(prepared, scorer=MODEL)

    def run(check):
        evaluate_effects(check.run(data).effects, spec.confidence, len(CHECKS))

    yield from ((check.code, timed(run, check)[2]) for check in CHECKS)
    yield "gaps", timed(lambda: Gaps(data).accounts)[2]


def main():
    adult = pl.read_parquet(DATA / "adult.parquet")
    spec = spec_of(adult)
    print("     rows  checks  seconds  CPU seconds  ÷ one fit of trees")
    for times in (1, 3, 10):
        frame = enlarged(adult, times)
        ran, wall, cpu, trees = np.median([one_round(frame, spec) for _ in range(ROUNDS)], axis=0)
        print(
            f"{len(frame):>9,}{ran:>8.0f}{wall:>9.1f}{cpu:>13.1f}{cpu / trees:>20.1f}", flush=True
        )

    frame = enlarged(adult, 1)
    trees = np.median([timed(fit_trees, frame, spec.features)[2] for _ in range(ROUNDS)])
    print(f"\nEach step on {frame.height:,} rows ÷ one fit of trees")
    for name, cpu in sorted(steps(frame, spec), key=lambda step: -step[1]):
        print(f"{name:>17}{cpu / trees:6.1f}")


if __name__ == "__main__":
    main()
