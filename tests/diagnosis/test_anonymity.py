"""A report outlives the erasure of its rows, so it must hold no subject's id."""

import numpy as np
import polars as pl
import pytest

from paritywatch.rendering import render
from tests.diagnosis.running import report


def visits(ids):
    """Twelve people are on both sides of the split, and the model is erratic."""
    random, person = np.random.default_rng(0), np.arange(12).repeat(20)
    columns = {"g": person % 2, "y": random.random(240) < 0.1 + 0.07 * person}
    columns |= {"side": np.arange(240) % 2, "x": random.normal(size=240), "s": random.random(240)}
    frame = pl.DataFrame(columns | {"who": pl.Series(ids).gather(person)})
    return frame.with_columns(copy="who", name=pl.format("Mx {}", "who"))


@pytest.mark.parametrize(
    ("ids", "roles"),
    [
        ([f"MRN-7391{n:02}" for n in range(12)], {}),
        (
            [f"MRN-7391{n:02}" for n in range(12)],
            {"source": "who", "features": ["x", "copy"], "feature_weights": {"copy": 0}},
        ),
        ([f"MRN-7391{n:02}" for n in range(12)], {"split": "copy"}),
        ([739_100_000 + 1_111 * n for n in range(12)], {}),
        ([739_100_000 + 1_111 * n for n in range(12)], {"source": "copy"}),
    ],
)
def test_a_planted_id_is_nowhere_in_the_report_or_its_page(ids, roles):
    spec = {"subject": "who", "split": "side", "score": "s", "features": ["x"]} | roles
    seen = report(visits(ids), **spec)
    assert any(check.pairs for check in seen.checks)
    everything = seen.model_dump_json() + render(seen)
    assert [each for each in ids if str(each) in everything] == []


def test_leaking_subjects_are_pointed_out_by_their_rows():
    table = {"who": list("cabbac"), "side": [0, 0, 0, 0, 1, 1], "g": [0, 1] * 3, "y": [0, 1] * 3}
    [leakage] = report(table, subject="who", split="side", checks=["subject_leakage"]).checks
    assert "2 of 3 subjects. For example, see row 1 and row 2." in leakage.message
