"""Inputs that would give a wrong answer without a word, and refusals that name their cause."""

import numpy as np
import polars as pl
import pytest

import paritywatch
from paritywatch import InputError
from paritywatch.inputs.missing_codes import codes_apart
from tests.diagnosis.running import report as diagnosed
from tests.studies.cohorts import BASELINE, PEOPLE, study

DECIDED = {"prediction": "p", "sensitive": "g"}
FOUR = {"g": list("aabb"), "p": [1, 0, 1, 0]}


def messages(report, code):
    return [each.message for each in report.findings if each.code == code]


def found(code, table, **spec):
    return messages(paritywatch.audit(table, **DECIDED | spec), code)


def two_models(name):
    """Each model selects 70% of one group and 30% of the other."""
    cells = [("v1", "a", 210), ("v1", "b", 90), ("v2", "a", 90), ("v2", "b", 210)]
    rows = [(model, g, int(row < chosen)) for model, g, chosen in cells for row in range(300)]
    return pl.DataFrame(rows, [name, "g", "p"], orient="row")


@pytest.mark.parametrize("name", ["model_id", "Model Version", "modelName", "version", "run_id"])
def test_pooled_models_are_warned_of_in_the_summary(name):
    report = paritywatch.audit(two_models(name), **DECIDED)
    assert report.verdict == "fair"
    assert "Warning: the rows seem to come from several models" in report.summary
    assert f'`where`, as in {{"{name}": ["v1"]}}' in messages(report, "several_models")[0]


def test_models_that_the_spec_takes_apart_are_not_warned_of():
    table = two_models("model")
    alone = paritywatch.audit(table, **DECIDED, where={"model": "v1"})
    assert (alone.verdict, messages(alone, "several_models")) == ("unfair", [])
    assert not found("several_models", table, strata="model")
    assert not found("several_models", table.filter(model="v2"))
    assert not found("several_models", two_models("model_score"))


COUNTS = [5000, 5000, 2000, 8000]


@pytest.mark.parametrize(("name", "copies"), [("n", 1), ("applicants", 1), ("Freq", 2)])
def test_counts_that_are_named_as_weights_are_warned_of(name, copies):
    table = pl.concat([pl.DataFrame(FOUR | {name: COUNTS})] * copies)
    (message,) = found("weights_may_be_counts", table, weight=name)
    assert f"{20_000 * copies:,} people" in message
    assert "`count`" in message
    counted = paritywatch.audit(table, **DECIDED, count=name)
    assert (counted.verdict, counted.rows.used) == ("unfair", 20_000 * copies)


def test_sampling_weights_are_not_taken_for_counts():
    assert not found("weights_may_be_counts", FOUR | {"n": [1.5, 2, 3, 4]}, weight="n")
    people = {"g": list("ab") * 20, "s": np.linspace(0, 1, 40), "w": range(1000, 1040)}
    assert not found("weights_may_be_counts", people, prediction=None, score="s", weight="w")


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        ([-1, 6, 7, 8, 9], [-1]),
        ([-1, *range(1, 11)], [-1]),
        ([-1, *range(101)], [-1]),
        ([-1, 0, 0.3, 1], [-1]),
        ([-9, -8, 18, 19, 70, 998, 999], [-9, -8, 998, 999]),
        ([-99.9, -2.5, 0, 3.1, np.nan], [-99.9]),
        ([1, 2, 5, 99], [99]),
        ([-1, 1], []),
        ([-1, 0, 1], []),
        ([-1, -0.4, 0.2, 1], []),
        (range(-9, 10), []),
        (range(18, 100), []),
        ([1, 2, 3, 500], []),
        ([np.nan], []),
    ],
)
def test_a_code_is_found_only_if_it_stands_apart(numbers, codes):
    assert codes_apart(np.array(numbers, float)) == codes


def test_a_code_among_scores_is_warned_of_until_values_marks_it_missing():
    table = {"g": list("aaabbb"), "s": [-1, -1, 7, 8, 9, 6]}
    spec = {"score": "s", "threshold": 5, "sensitive": "g"}
    (message,) = messages(paritywatch.audit(table, **spec), "value_may_mean_unknown")
    assert '{"s": {"missing": [-1]}}' in message
    marked = paritywatch.audit(table, **spec, values={"s": {"missing": [-1]}})
    assert (marked.rows.used, messages(marked, "value_may_mean_unknown")) == (4, [])


def test_a_code_among_binned_ages_is_warned_of_until_it_is_marked_missing():
    table = {"g": [-999, -999, 22, 25, 40, 45], "p": [0, 0, 1, 1, 1, 1]}
    spec = DECIDED | {"bins": {"g": [30]}}
    assert "holds -999 in 2 rows" in found("value_may_mean_unknown", table, **spec)[0]
    for marking in {"missing_values": [-999]}, {"values": {"g": {"missing": [-999]}}}:
        report = paritywatch.audit(table, **spec, **marking)
        assert [group.rows for group in report.attributes[0].groups] == [2, 2]
        assert not messages(report, "value_may_mean_unknown")


def test_a_diagnosis_and_a_study_warn_of_the_same_columns():
    table = PEOPLE.with_columns(
        PEOPLE["symptom"].clone().scatter(0, -999), model=np.arange(len(PEOPLE)) % 2
    )
    spec = {"label": "ill", "sensitive": ["sex"], "features": ["symptom"]}
    diagnosis = diagnosed(table, **spec, prediction="ill", checks=["population"])
    studied = study(
        table, features=["symptom"], missing_values=[0], arms=BASELINE, checks=[]
    ).report
    assert messages(diagnosis, "several_models")
    assert messages(studied, "missing_value_kept")
    for report in diagnosis, studied:
        assert "'symptom' holds -999" in messages(report, "value_may_mean_unknown")[0]


@pytest.mark.parametrize(
    ("groups", "doubtful"),
    [
        *((["F", "M", code], code) for code in [".", "\\N", "<NA>", "-99", "999"]),
        (["1", "2", "-9"], "-9"),
        (["1", "2", "99"], "99"),
        (["-1", "1"], None),
        (["96", "97", "98"], None),
    ],
)
def test_a_group_that_looks_like_a_code_for_unknown_is_warned_of(groups, doubtful):
    table = {"g": groups * 2, "p": [1, 0] * len(groups)}
    warned = found("group_may_mean_unknown", table)
    assert [repr(doubtful) in message for message in warned] == [True] * bool(doubtful)
    assert not found("group_may_mean_unknown", table, missing_values=[doubtful or ""])


def test_a_positive_value_that_applies_to_no_column_is_warned_of():
    table, spec = FOUR | {"s": [0.9, 0.1, 0.2, 0.3]}, {"prediction": None, "score": "s"}
    assert "`lower_is_positive`" in found("positive_unused", table, **spec, positive=0)[0]
    for meant in {"positive": 1}, {"positive": 0, "lower_is_positive": True}:
        assert not found("positive_unused", table, **spec, **meant)
    assert not found("positive_unused", table, positive=0)


def test_the_same_answers_in_another_order_are_alike_until_they_are_merged():
    both = ["White;Asian", "Asian;White", "White, Asian"]
    table = {"g": [*both, "White", "A+", "A"], "p": [1, 0] * 3}
    (message,) = found("group_names_alike", table)
    assert message.count("' and '") == 3
    assert "`merge`" in message
    assert not found("group_names_alike", table, values={"g": {"merge": {"both": both}}})


def test_ids_that_differ_only_in_decimals_are_warned_of():
    assert found("ids_with_decimals", FOUR | {"u": ["7", "7.0", "8", "9"]}, subject="u")
    assert not found("ids_with_decimals", FOUR | {"u": ["7", "007", "8.0", "8.5"]}, subject="u")


BOXES = {"box1": [1, 1, 0, 0], "box2": [0] * 4, "box3": [0, 1, 0, 1], "p": [1, 0, 1, 0]}


def test_a_box_that_nobody_checked_is_left_out_with_a_finding():
    spec = {"prediction": "p", "intersections": True}
    report = paritywatch.audit(
        BOXES, **spec, sensitive=["box1", "box2", "box3"], reference={"box2": 0}
    )
    expected = paritywatch.audit(BOXES, **spec, sensitive=["box1", "box3"])
    assert (report.attributes, report.provenance) == (expected.attributes, expected.provenance)
    assert "'box2'" in messages(report, "single_group")[0]
    assert "was not audited" in report.summary
    with pytest.raises(InputError, match="'box2' holds only the group '0'"):
        paritywatch.audit(BOXES, prediction="p", sensitive="box2")


def test_a_mitigation_keeps_its_attribute_when_another_column_is_left_out():
    table = PEOPLE.with_columns(box=0, other=np.arange(len(PEOPLE)) % 2)
    spec = {"label": "ill", "score": "symptom", "threshold": 0, "repeats": 1}
    spec["sensitive"] = ["box", "sex", "other"]
    report = paritywatch.mitigate(table, **spec, attribute="sex")
    assert {c.name for each in report.candidates for c in each.policy.sensitive} == {"sex"}
    with pytest.raises(InputError, match="'box' holds only one group"):
        paritywatch.mitigate(table, **spec, attribute="box")


@pytest.mark.parametrize(("yes", "no", "positive"), [(">50K", "<=50K", ">50K"), (1, -1, 1)])
def test_a_label_in_other_codes_than_the_decisions_needs_its_positive_value(yes, no, positive):
    table = FOUR | {"y": [yes, yes, yes, no]}
    with pytest.raises(InputError, match=r"different codes.*`positive`"):
        paritywatch.audit(table, **DECIDED, label="y")
    for said in {"positive": positive}, {"values": {"y": {"positive": [positive]}}}:
        counts = paritywatch.audit(table, **DECIDED, label="y", **said).overall.counts
        assert (counts.tp, counts.fn, counts.tn) == (2, 1, 1)


SURVEY = {
    "g": ["What is your sex?", *"FFMM"],
    "y": ["Did you need care?", "yes", "no", "yes", "no"],
    "p": ["Were you offered it?", "yes", "no", "no", "no"],
}


@pytest.mark.parametrize(
    ("table", "spec", "cause"),
    [
        (SURVEY, {}, "at row 1, in what looks like an extra header row"),
        (SURVEY, {"task": "regression"}, "extra header row"),
        (SURVEY | {"y": ["%", 1, 2, 3, 4]}, {"task": "regression"}, "extra header row"),
        (SURVEY | {"g": list("FFFMM")}, {}, "a third value"),
        (FOUR | {"y": [120.5, 80.25, 3, 0]}, {}, "a quantity .* set `task: regression`"),
        (FOUR | {"y": FOUR["p"]}, {"positive": ["A", "B"]}, "several positive values.*`values`"),
        (
            {"g": ["F", None, "M", None], "y": [None, 1] * 2, "p": [None, 1] * 2},
            {},
            "baseline visit, name the column of their ids as `subject`",
        ),
    ],
)
def test_a_refusal_names_the_real_cause(table, spec, cause):
    with pytest.raises(InputError, match=cause):
        paritywatch.audit(table, **DECIDED, label="y", **spec)
