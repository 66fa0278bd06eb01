"""`values`, `where` and `count` against the same job on a table that was rewritten by hand."""

import numpy as np
import polars as pl
import pytest

import paritywatch
from paritywatch.errors import InputError
from paritywatch.mitigation import Policy
from paritywatch.studies.models import load_model
from tests.diagnosis.running import report as diagnose
from tests.studies.cohorts import BASELINE, plan, study


def make_messy(rows=240):
    random = np.random.default_rng(5)
    ill = random.random(rows) < 0.4
    return pl.DataFrame(
        {
            "site": random.choice(["north", "North", "south"], rows),
            "n": random.integers(0, 4, rows),
            "g": random.choice(["F", "woman", "M", "9"], rows, p=[0.25, 0.2, 0.5, 0.05]),
            "y": np.where(ill, random.choice(["A", "B"], rows), random.choice(["C", "D"], rows)),
            "s": np.where(random.random(rows) < 0.05, -1, (ill + 2 * random.random(rows)) / 3),
            "age": np.where(random.random(rows) < 0.1, -999, random.integers(20, 70, rows)),
            "cost": random.gamma(2, 100, rows),
        }
    )


MESSY = make_messy()
CLEAN = (
    MESSY.filter(pl.col("site") != "south")
    .select(pl.exclude("site", "n").gather(pl.row_index().repeat_by("n").explode().drop_nulls()))
    .with_columns(
        pl.col("g").replace({"F": "female", "woman": "female", "9": None}),
        pl.col("y").is_in(["A", "B"]).cast(int),
        pl.col("s").replace(-1, None),
        pl.col("age").replace(-999, None),
    )
)
VALUES = {
    "g": {"missing": [9], "merge": {"female": ["f", "woman"]}},
    "y": {"positive": ["A", "B"]},
    "s": {"missing": [-1]},
    "age": {"missing": ["-999.0"]},
}
ROLES = {"label": "y", "score": "s", "sensitive": ["g"]}


def fields(*columns):
    values = {column: VALUES[column] for column in columns}
    return {"values": values, "where": {"site": ["north"]}, "count": "n"}


def figures(report, *parts):
    return report.model_dump(include={"rows", "overall", "attributes", *parts})


def messages(report):
    return {finding.code: finding.message for finding in report.findings}


@pytest.mark.parametrize(
    ("spec", "recoded"),
    [
        ({}, ["y"]),
        ({"strata": ["age"], "bins": {"age": [40]}, "top": 0.2}, ["y", "age"]),
        ({"search": ["age"]}, ["y", "age"]),
        ({"task": "regression", "label": "age", "prediction": "cost"}, ["age"]),
    ],
)
def test_an_audit_is_that_of_the_rewritten_table(spec, recoded):
    found = paritywatch.audit(MESSY, **ROLES | spec, **fields("g", "s", *recoded))
    expected = paritywatch.audit(CLEAN, **ROLES | spec)
    assert figures(found, "subgroups") == figures(expected, "subgroups")
    assert found.provenance.data_sha256 == expected.provenance.data_sha256
    assert paritywatch.audit(MESSY, **found.provenance.spec.model_dump()).overall == found.overall


def test_a_policy_is_fitted_on_the_rewritten_table_and_reads_new_rows_alike():
    options = ROLES | {"folds": 2, "repeats": 1}
    found = paritywatch.mitigate(MESSY, **options, **fields("g", "y", "s")).candidates[-1].policy
    expected = paritywatch.mitigate(CLEAN, **options).candidates[-1].policy
    assert found.groups == expected.groups
    assert "values" not in expected.model_dump()
    stored = Policy.from_json(found.model_dump_json())
    assert stored.decide({"s": [0.5] * 3, "g": ["Woman", "F", 9]}).fallback_rows == [2]
    with pytest.raises(InputError, match="has no score at row 1"):
        stored.decide({"s": [-1], "g": ["F"]})


def test_a_diagnosis_is_that_of_the_rewritten_table():
    spec = {"score": "s", "features": ["age"], "checks": ["population", "measurement"]}
    found = diagnose(MESSY, **spec, **fields(*VALUES))
    assert found.checks == diagnose(CLEAN, **spec).checks
    assert "rows_selected" in messages(found)


def test_a_study_is_that_of_the_rewritten_table_and_its_model_reads_new_rows_alike():
    spec = {"label": "y", "sensitive": ["g"], "subject": None, "arms": BASELINE, "checks": []}
    found, expected = study(MESSY, **spec, **fields(*VALUES)), study(CLEAN, **spec)
    assert found.report.provenance.spec.features == ["s", "age", "cost"]
    assert figures(found.report.arms[0].audit) == figures(expected.report.arms[0].audit)
    source = MESSY[found.predictions.column("row") - 1]
    assert source["y"].is_in(["A", "B"]).to_list() == found.predictions.column("y").to_list()
    coded, empty = (
        load_model(each.models["baseline"]).predict([{"s": 0.5, "age": age, "cost": 9}]).scores
        for each, age in ((found, -999), (expected, None))
    )
    assert coded == empty


@pytest.mark.parametrize("field", [{"where": {"site": ["north"]}}, {"count": "n"}])
def test_a_study_of_sequences_refuses_to_move_rows(field):
    with pytest.raises(InputError, match=f"takes no `{next(iter(field))}`"):
        plan(model={"kind": "depression_detector"}, **field)


def test_counts_are_people():
    table = {"g": list("aabb"), "p": [1, 0, 1, 0], "n": [5000, 5000, 2000, 8000]}
    report = paritywatch.audit(table, prediction="p", sensitive="g", count="n")
    assert (report.verdict, report.overall.subjects) == ("unfair", 20_000)


TABLE = {"g": list("aabb"), "p": [1, 0, 1, 0], "k": ["x", "y", "x", "y"], "n": [1, 2, 0.5, 1e30]}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"where": {"k": "z"}}, "holds none of the values that `where` lists. Choose among 'x'"),
        ({"where": {"k": "x", "p": 0}}, "No row matches all"),
        ({"where": {"kk": "x"}}, "no column 'kk'"),
        ({"count": "n", "where": {"k": "x"}}, "'0.5' at row 3, but `count` needs a whole number"),
        ({"count": "n", "where": {"k": "y"}}, "the limit `counted_rows`"),
        ({"count": "p"}, "cannot have another role"),
        ({"values": {"k": {"missing": "x"}}}, "'k', which has no role"),
        ({"values": {"g": {"positive": "a"}}}, "not a `label` or a `prediction`"),
        ({"values": {"g": {"missing": "a", "merge": {"c": ["A"]}}}}, "two meanings"),
        ({"values": {"p": {"positive": 0}}, "positive": 0}, "leave out `positive`"),
        ({"positive": ["A", "B"]}, r"^positive: it takes one value.* `values`[^:]*: \{[^.]*\.$"),
    ],
)
def test_a_mistake_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        paritywatch.audit(TABLE, prediction="p", sensitive="g", **spec)


def test_a_listed_value_that_no_row_holds_is_a_warning():
    for spec in ({"where": {"k": ["x", "why"]}}, {"values": {"p": {"positive": [1, "why"]}}}):
        report = paritywatch.audit(TABLE, prediction="p", sensitive="g", **spec)
        assert "'why'" in messages(report)["listed_value_absent"]


@pytest.mark.parametrize(
    ("labels", "spec"),
    [
        ([">50K", "<=50K", ">50K", "<=50K", None], {"positive": ">50K"}),
        ([">50K", "<=50K", ">50K", "<=50K", None], {"values": {"y": {"positive": ">50K"}}}),
        ([1, -1, 1, -1, None], {"positive": 1}),
        ([2, 1, 2, 1, 9], {"values": {"y": {"positive": 2, "missing": 9}}}),
        ([1, 0, 1, 0, -1], {"values": {"y": {"missing": -1}}}),
    ],
)
def test_labels_may_be_coded_otherwise_than_decisions(labels, spec):
    table = {"g": list("FFMMM"), "y": labels, "p": [1, 0, 1, 1, 0]}
    roles = {"label": "y", "prediction": "p", "sensitive": "g"}
    with pytest.raises(InputError, match="`values`"):
        paritywatch.audit(table, **roles)
    expected = paritywatch.audit(table | {"y": [1, 0, 1, 0, None]}, **roles)
    assert figures(paritywatch.audit(table, **roles, **spec)) == figures(expected)


def test_missing_values_that_a_score_holds_are_not_silently_kept():
    table = {"g": list("aabb"), "s": [9, 1, 7, 3]}
    report = paritywatch.audit(table, score="s", threshold=5, sensitive="g", missing_values=[9])
    assert "Column 's' holds '9'" in messages(report)["missing_value_kept"]


def test_groups_on_a_baseline_row_are_carried_to_the_subject_and_scattered_gaps_are_not():
    roles = {"prediction": "p", "sensitive": "g", "subject": "who"}
    table = {"who": [1, 1, 1, 2, 2, 2], "p": [None, 1, 1, None, 1, 0]}
    report = paritywatch.audit(table | {"g": ["F", None, None, "M", None, None]}, **roles)
    assert [(group.name, group.rows) for group in report.attributes[0].groups] == [
        ("F", 2),
        ("M", 2),
    ]
    assert "4 other rows" in messages(report)["groups_carried"]
    report = paritywatch.audit(table | {"g": ["F", "F", None, "M", "M", "M"]}, **roles)
    assert report.attributes[0].unknown_rows == 1
