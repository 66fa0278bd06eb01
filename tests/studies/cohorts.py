"""A generated cohort with a planted bias, and a spec that trains on it in a blink."""

import polars as pl

from benchmarks import study_runs
from benchmarks.study_simulation import cohort

SPEC = {
    "label": "ill",
    "sensitive": ["sex"],
    "subject": "person",
    "model": {"kind": "logistic"},
    "training": {"epochs": 6, "batch_size": 64, "learning_rate": 0.08},
    "protocol": {"folds": 3},
    "seeds": [1, 2],
}
BASELINE = [{"kind": "baseline"}]
PEOPLE = cohort(seed=1, people=120, days=3, bias=1.0)
"""40 women and 80 men, with three rows each."""
SPLIT = PEOPLE.with_columns(
    split=pl.col("person").mod(5).replace_strict({0: "test", 1: "valid"}, default="train")
)
GIVEN = {"kind": "given_split"}


def plan(table=PEOPLE, **changes):
    return study_runs.make_plan(table, **SPEC | changes)


def study(table=PEOPLE, **changes):
    return study_runs.run_study(table, **SPEC | changes)


def findings(outcome):
    return {finding.code: finding.message for finding in outcome.report.findings}


def where(condition, value, column):
    """An expression that sets `column` to `value` in the rows that meet the condition."""
    return pl.when(condition).then(value).otherwise(column).alias(column)
