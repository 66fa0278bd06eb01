import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from benchmarks.mitigation_population import Population
from paritywatch import InputError, mitigate
from paritywatch.mitigation import Policy
from tests.mitigation.lookup import candidate

# The stored format. Every later release must still apply this text, with these decisions.
STORED = """{
  "schema_version": 1, "kind": "group_thresholds", "score": "risk", "score_range": [0.01, 0.99],
  "sensitive": [{"name": "sex", "bins": []}], "missing_values": ["?"],
  "groups": [
    {"values": ["female"], "threshold": 0.4, "favored": null},
    {"values": ["male"], "threshold": 0.6, "favored": null}
  ],
  "fallback_threshold": 0.5, "tau": null
}"""
POLICY = Policy.from_json(STORED)
ROWS = {"risk": [0.39, 0.4, 0.59, 0.6], "sex": ["female", "female", "male", "male"]}


def edited(**fields):
    return Policy.from_json(json.dumps(json.loads(STORED) | fields))


def test_the_stored_format_is_written_as_it_is_read():
    assert json.loads(POLICY.model_dump_json()) == json.loads(STORED)


@pytest.mark.parametrize(
    "form", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda rows: pl.DataFrame(rows).to_dicts()]
)
def test_a_score_that_reaches_its_groups_threshold_is_positive(form):
    decided = POLICY.decide(form(ROWS))
    assert decided.decisions == [False, True, False, True]
    assert (decided.fallback_rows, decided.warning) == ([], None)


def test_cells_as_people_type_them_are_decided_alike():
    typed = {
        "Risk": ["0,39", " 0,4", "0,59", "0,6"],
        "SEX ": [" Female", "FEMALE", "Male ", "male"],
    }
    assert POLICY.decide(typed) == POLICY.decide(ROWS)


def test_a_group_it_was_not_fitted_on_gets_the_fallback_and_the_reply_says_so():
    decided = POLICY.decide(
        {"risk": [0.55, 0.99, 0.45, 0.55, 0.55], "sex": ["male", "other", "other", None, "?"]}
    )
    assert decided.decisions == [False, True, False, True, True]
    assert (decided.fallback_rows, decided.fallback_threshold) == ([1, 2, 3, 4], 0.5)
    assert "4 of 5 rows, first at row 2. It was not fitted on 'other'." in decided.warning


def test_a_record_gets_the_same_decision_alone_again_and_in_any_company():
    rng = np.random.default_rng(0)
    records = [
        {"risk": risk, "sex": sex}
        for risk in rng.uniform(0.3, 0.7, 10).tolist()
        for sex in ("male", "Female", "other", None)
    ]
    alone = [POLICY.decide([record]).decisions[0] for record in records]
    assert POLICY.decide(records * 2).decisions == alone * 2
    assert POLICY.decide(records[::-1]).decisions == alone[::-1]


def test_no_rows_get_no_decisions():
    assert POLICY.decide({"risk": [], "sex": []}).decisions == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"risk": [0.5, None], "sex": ["male"] * 2}, "no score at row 2"),
        ({"risk": ["high"], "sex": ["male"]}, "'high' at row 1, which is not a number"),
        ({"risk": [0.5], "gender": ["male"]}, "no column 'sex'"),
    ],
)
def test_a_row_that_cannot_be_decided_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        POLICY.decide(rows)


def test_percentages_in_place_of_probabilities_are_noticed():
    rows = {"risk": [39, 60], "sex": ["male", "male"]}
    assert "2 of 2 scores lie outside 0.01 to 0.99" in POLICY.decide(rows).warning
    with pytest.raises(InputError, match=r"holds 39 at row 1.*between 0 and 1"):
        edited(kind="reject_option", tau=0.6).decide(rows)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"schema_version": 2}, "schema_version"),
        ({"fallback_threshold": float("nan")}, "finite"),
        ({"sensitive": []}, "a value for each sensitive column"),
        ({"sensitive": [{"name": "sex", "bins": [2, 1]}]}, "ascending order"),
        ({"groups": [{"values": [v], "threshold": 0, "favored": None} for v in "aA"]}, "once"),
    ],
)
def test_a_damaged_policy_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        edited(**fields)


def test_a_fitted_policy_survives_json_and_reads_bins_and_intersections():
    rng, population = np.random.default_rng(0), Population(3000, bias=0.8)
    data = population.draw(rng) | {"age": rng.integers(20, 80, 3000)}
    spec = population.spec | {"sensitive": ["group", "age"], "bins": {"age": [50]}}
    report = mitigate(data, **spec, intersections=True, repeats=1)
    for fitted in (c.policy for c in report.candidates[1:]):
        thresholds = {tuple(group.values): group.threshold for group in fitted.groups}
        expected = [
            score >= thresholds[group, "under 50" if age < 50 else "50 and over"]
            for score, group, age in zip(data["score"], data["group"], data["age"], strict=True)
        ]
        assert len(set(thresholds.values())) > 1
        assert Policy.from_json(fitted.model_dump_json()).decide(data).decisions == expected
    scores_alone = {"score": [0.49, 0.5]}
    assert candidate(report, "none").policy.decide(scores_alone).decisions == [False, True]


@pytest.mark.parametrize("form", [np.asarray, list])
def test_single_precision_scores_are_decided_as_the_report_counts_them(form):
    rng = np.random.default_rng(0)
    tenths = rng.integers(11, size=600)
    scores = form((tenths / 10).astype(np.float32))
    data = {"y": rng.random(600) < tenths / 10, "s": scores, "g": ["a", "b"] * 300}
    report = mitigate(data, label="y", score="s", sensitive="g", threshold=0.7, repeats=1)
    none = candidate(report, "none")
    assert none.policy.decide(data).decisions == (tenths >= 7).tolist()
    assert none.audit.overall.rates.selection_rate.value == pytest.approx(np.mean(tenths >= 7))
