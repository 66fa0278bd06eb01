"""A diagnosis honors each field that describes the decision, or refuses it by name."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

import paritywatch
from benchmarks.diagnosis_causes import LinearModel
from paritywatch.diagnosis import DiagnosisSpec
from tests.diagnosis.running import check, report

ROLES = {"label": "y", "sensitive": ["g"], "score": "s"}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    in_b, (x, luck) = np.arange(3_000) % 5 < 2, random.normal(size=(2, 3_000))
    columns = {"g": np.where(in_b, "b", "a"), "y": 1 * (x + luck > 0), "in_b": 1 * in_b, "x": x}
    return pl.DataFrame(columns | {"s": x - 0.6 * in_b})


def gaps(table, **spec):
    return report(table, **ROLES, checks=["population"], **spec).gaps


@pytest.mark.parametrize(
    "fields",
    [
        {"top": 0.2},
        {"top": 450},
        {"lower_is_positive": True, "threshold": -0.5},
        {"lower_is_positive": True, "top": 0.2},
        {"unlabeled": "negative"},
    ],
    ids=str,
)
def test_rates_are_those_of_an_audit_with_the_same_fields(table, fields):
    if "unlabeled" in fields:
        table = table.with_columns(pl.col("y").replace(0, None))
    [attribute] = paritywatch.audit(table, **ROLES, **fields).attributes
    rates = {group.name: group.rates for group in attribute.groups}
    found = gaps(table, **fields)
    assert len(found) == 3
    for gap in found:
        assert gap.group_rate.value == pytest.approx(getattr(rates["b"], gap.rate).value)
        assert gap.reference_rate.value == pytest.approx(getattr(rates["a"], gap.rate).value)


@pytest.mark.parametrize(
    ("effect", "rate", "worse_off"),
    [("assistive", "true_positive_rate", "b"), ("punitive", "false_positive_rate", "a")],
)
def test_the_effect_says_which_gap_leads_and_who_is_worse_off(table, effect, rate, worse_off):
    found = gaps(table, effect=effect)
    assert found[0].rate == rate
    assert {gap.worse_off for gap in found} == {worse_off}


def test_a_gap_is_listed_only_if_it_is_surely_more_than_negligible(table):
    assert [gap.rate for gap in gaps(table, negligible=0.16)] == ["true_positive_rate"]


def test_a_models_scores_are_cut_where_the_tables_are(table):
    model = LinearModel({"x": 1, "in_b": -0.6})
    scored = table.with_columns(s=model.predict(paritywatch.table.Table(table)))
    spec = ROLES | {"sensitive": ["in_b"]}
    by_top = check("counterfactual", scored, model, **spec, top=300, lower_is_positive=True)
    ends = scored["s"].sort()[299]
    at_threshold = check("counterfactual", scored, model, **spec, threshold=ends + 1e-12)
    assert by_top.effect.value == at_threshold.effect.value > 0


@pytest.mark.parametrize(
    ("unknown", "code"),
    [(pl.col("s") < 0.5, "labels_depend_on_decision"), (pl.col("y") == 0, "labels_one_class")],
)
def test_selective_labels_give_a_warning_and_no_error_rates(table, unknown, code):
    seen = report(table.with_columns(y=pl.when(~unknown).then("y")), **ROLES)
    assert code in [finding.code for finding in seen.findings]
    assert [(gap.rate, gap.split) for gap in seen.gaps] == [("selection_rate", None)]
    assert not any(cause.harmless for cause in seen.causes)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"strata": ["x"]}, "`strata` is an option of audits.*`features`"),
        ({"compare": "most_favored"}, "`compare` is an option of audits"),
        ({"min_subjects": 30}, "`min_subjects` is an option of audits"),
        ({"unit": "subject"}, "`unit` is an option of audits"),
        ({"criteria": ["sufficiency"]}, "`criteria` is an option of audits"),
        ({"top": 0.1, "threshold": 0.5}, "`top` cannot be combined with `threshold`"),
        ({"top": 0.1, "prediction": "d"}, "`top` cannot be combined with `prediction`"),
        ({"top": 0.1, "score": None}, "`top` needs a `score`"),
        ({"top": 1.5}, "whole number"),
        ({"lower_is_positive": True, "score": None}, "`lower_is_positive` needs a `score`"),
    ],
)
def test_what_a_diagnosis_cannot_honor_is_refused_by_name(fields, words):
    with pytest.raises(ValidationError, match=words):
        DiagnosisSpec(**ROLES | fields)


def test_a_stored_spec_with_top_opens_again():
    spec = DiagnosisSpec(**ROLES, top=0.1)
    assert DiagnosisSpec.model_validate_json(spec.model_dump_json()) == spec
