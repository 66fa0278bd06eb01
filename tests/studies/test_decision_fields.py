"""A study honors each field that describes the decision, or refuses it by name."""

import polars as pl
import pytest
from pydantic import ValidationError

import paritywatch
from paritywatch.errors import InputError
from paritywatch.shard_format import SHARD, Shard, load
from paritywatch.studies import StudySpec, load_model, write_shard
from tests.studies.cohorts import BASELINE, GIVEN, PEOPLE, SPLIT, findings, plan, study

RULES = [
    {"kind": "reweighting"},
    {"kind": "reject_option", "tau": 0.7},
    {"kind": "group_thresholds"},
]


def selected(result):
    frame = result.predictions.frame
    return {arm.name: frame[f"{arm.name}_prediction"].sum() for arm in result.report.arms}


def test_the_baseline_and_the_reject_region_follow_the_threshold():
    result = study(SPLIT, protocol=GIVEN, threshold=0.2, arms=RULES[:2])
    frame = result.predictions.frame
    for arm in ("baseline", "reweighting"):
        assert (frame[f"{arm}_prediction"] == (frame[f"{arm}_score"] >= 0.2)).all()
    policy = load_model(result.models["reject_option"]).card.policy
    assert [group.threshold for group in policy.groups] == pytest.approx([0.12, 0.2])
    assert [arm.threshold for arm in result.report.arms] == [0.2] * 3


@pytest.mark.parametrize("top", [0.1, 36])
def test_top_selects_the_highest_scores_and_is_every_arms_budget(top):
    result = study(top=top, arms=RULES)
    frame, counts = result.predictions.frame, selected(result)
    for arm in ("baseline", "reweighting"):
        assert frame.top_k(36, by=f"{arm}_score")[f"{arm}_prediction"].sum() == 36
    assert counts.pop("group_thresholds") <= 36
    assert set(counts.values()) == {36}
    women = frame.filter(sex="f")
    assert women["reject_option_prediction"].sum() > women["baseline_prediction"].sum()


def test_stored_models_keep_the_budget_as_the_held_out_rows_did():
    result = study(SPLIT, protocol=GIVEN, budget=0.125, arms=RULES)
    assert max(selected(result).values()) == 9
    assert "which selects 9." in findings(result)["budget_raises_threshold"]
    for arm, content in result.models.items():
        decisions = load_model(content).predict(SPLIT.filter(split="test")).decisions
        assert decisions == (result.predictions.frame[f"{arm}_prediction"] == 1).to_list()


def test_ties_never_push_the_selection_over_top():
    table = SPLIT.with_columns(high=pl.col("symptom") > 0)
    result = study(table, protocol=GIVEN, features=["high"], top=0.1, arms=BASELINE)
    assert selected(result) == {"baseline": 0}
    assert not any(load_model(result.models["baseline"]).predict(table).decisions)
    assert "where `top` allows 7" in findings(result)["top_not_filled"]


@pytest.mark.parametrize(
    ("point", "expected"),
    [({"threshold": 0.2}, (0.2, 1)), ({"top": 90}, (0, 0.25)), ({"budget": 0.1}, (0.5, 0.1))],
)
def test_the_penalty_is_told_the_operating_point(tmp_path, point, expected):
    write_shard(plan(arms=[{"kind": "fairness_penalty"}], **point), 0, tmp_path)
    tasks = load(tmp_path / SHARD, Shard).tasks
    assert {(task.gaps.threshold, task.gaps.top) for task in tasks if task.gaps} == {expected}


def test_each_arms_audit_is_the_audit_of_its_predictions_with_the_same_fields():
    fields = {
        "effect": "assistive",
        "negligible": 0.02,
        "min_subjects": 45,
        "unit": "subject",
        "planned_ratio": 0.7,
        "criteria": ["equal_opportunity", "auc_parity", "sufficiency"],
    }
    uneven = PEOPLE.filter((pl.col("person") % 2 == 0) | (pl.row_index() % 3 == 0))
    result = study(uneven, arms=RULES[2:], seeds=[1], **fields)
    for arm in result.report.arms:
        output = {role: f"{arm.name}_{role}" for role in ("score", "prediction")}
        roles = {"label": "ill", "sensitive": "sex", "subject": "person", **output}
        expected = paritywatch.audit(result.predictions.frame, **roles, **fields)
        assert (arm.audit.attributes, arm.audit.summary) == (expected.attributes, expected.summary)
        right = pl.col("ill") == pl.col(output["prediction"])
        by_person = result.predictions.frame.group_by("person").agg(right.mean())
        assert arm.mean.accuracy == pytest.approx(by_person["ill"].mean())


@pytest.mark.parametrize(("event", "positive"), [(1, None), (True, None), ("admitted", "admitted")])
def test_a_table_of_events_alone_trains_as_one_with_both_labels(event, positive):
    events = PEOPLE.with_columns(ill=pl.when(ill=1).then(pl.lit(event)))
    found = study(events, positive=positive, unlabeled="negative", arms=BASELINE).report
    expected = study(arms=BASELINE).report
    assert found.arms[0].mean == expected.arms[0].mean
    assert [check.status for check in found.checks] == [check.status for check in expected.checks]
    assert "unlabeled_as_negative" in [each.code for each in found.arms[0].audit.findings]
    with pytest.raises(InputError, match="`unlabeled` to negative"):
        plan(events, positive=positive)


def test_a_punitive_decision_is_judged_by_its_false_alarms_unless_told_otherwise():
    spec = plan(effect="punitive").spec
    assert spec.audit_spec().criteria == [spec.criterion] == ["predictive_equality"]
    assert plan(effect="punitive", criterion="equalized_odds").spec.criterion == "equalized_odds"


def test_a_spec_with_top_can_be_stored_and_read_again():
    spec = plan(top=0.1).spec
    assert StudySpec.model_validate_json(spec.model_dump_json()).threshold is None
    assert plan().spec.threshold == 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strata": ["site"]}, "does not take `strata`, since its arms are tuned"),
        ({"compare": "most_favored"}, "does not take `compare`"),
        ({"lower_is_positive": True}, "does not take `lower_is_positive`"),
        ({"weight": "w"}, "does not take `weight`"),
        ({"criterion": "auc_parity"}, "auc_parity is about scores"),
        ({"criterion": "sufficiency"}, "List it in `criteria`"),
        ({"criterion": "error_parity"}, "error_parity is about a regression"),
        ({"criteria": ["bias_parity"]}, "bias_parity is about a regression"),
        ({"task": "regression"}, "does not take `task`"),
        ({"top": 0.1, "threshold": 0.5}, "`top` cannot be combined with `threshold`"),
        ({"unit": "subject", "subject": None}, "`unit` needs a `subject`"),
        ({"threshold": 5}, "threshold"),
        ({"budget": 10.5}, "whole number of rows"),
        ({"top": 360}, "selects all 360 rows"),
        ({"budget": 0.001}, "`budget` is 0.001, which leaves no positive decision"),
    ],
)
def test_what_a_study_cannot_honor_is_refused_by_name(changes, message):
    with pytest.raises((InputError, ValidationError), match=message):
        plan(**changes)
