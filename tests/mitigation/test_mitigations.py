"""From a table to a report."""

import warnings

import numpy as np
import polars as pl
import pytest

import paritywatch
from benchmarks.mitigation_population import Population
from paritywatch import InputError
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.spec import AuditSpec
from paritywatch.limits import Limits
from paritywatch.mitigation import MitigationOptions, MitigationReport, mitigate, prepare
from paritywatch.mitigation.cross_fitting import CrossFitting, assign_folds
from paritywatch.mitigation.methods import METHODS
from paritywatch.table import Table
from tests.mitigation.lookup import by_code, candidate, comparison

POPULATION = Population(600, 4, bias=0.8)
DATA = pl.DataFrame(POPULATION.draw(np.random.default_rng(0)))
SPEC = POPULATION.spec


def prepared(data, spec):
    return prepare(Table.of(data), AuditSpec(**spec), MitigationOptions())


def mitigated(data, spec, **options):
    return paritywatch.mitigate(data, **spec, **options)


def test_every_candidate_is_reported_with_its_policy():
    outcome = mitigate(prepared(DATA, SPEC), policy_id=lambda name: f"id of {name}")
    report, names = outcome.report, ["none", *METHODS]
    assert [c.name for c in report.candidates] == names
    assert {id: p.kind for id, p in outcome.policies.items()} == {f"id of {n}": n for n in names}
    assert report.options.target == [0.9, 1.1]
    assert candidate(report).within_band
    assert MitigationReport.model_validate_json(report.model_dump_json()) == report


def test_a_fold_is_decided_by_the_policy_that_the_other_subjects_alone_give():
    problem = prepared(DATA, SPEC)
    fitting = CrossFitting(problem)
    folds, decisions = assign_folds(problem, fitting.sorted_scores, 1), fitting.held_out(METHODS, 1)
    held, rest = DATA.filter(folds == 0), DATA.filter(folds != 0)
    assert set(held["subject"]).isdisjoint(rest["subject"])
    for fitted in mitigated(rest, SPEC, repeats=1, miss_cost=problem.options.miss_cost).candidates[
        1:
    ]:
        assert fitted.policy.decide(held).decisions == decisions[fitted.name][folds == 0].tolist()


def test_folds_share_out_each_group_and_label_evenly():
    problem = prepared(DATA, SPEC)
    dealt = DATA.with_columns(fold=assign_folds(problem, [], 1)).unique("subject")
    sizes = dealt.group_by("group", "label", "fold").len().group_by("group", "label").agg("len")
    assert all(len(each) == 5 and max(each) - min(each) <= 1 for each in sizes["len"])


def test_scores_of_pure_noise_are_not_mitigated():
    rng = np.random.default_rng(0)
    for _ in range(6):
        data = {"y": np.arange(80) % 2, "s": rng.random(80), "g": ["a"] * 40 + ["b"] * 40}
        report = mitigated(data, {"label": "y", "score": "s", "sensitive": ["g"]}, repeats=1)
        assert (report.recommended, report.provisional) == ("none", None)


@pytest.mark.parametrize("subject", ["subject", None])
def test_the_order_of_the_rows_makes_no_difference(subject):
    data, spec = DATA.with_columns(pl.col("score").round(2)), SPEC | {"subject": subject}
    first, second = (mitigated(d, spec, repeats=1) for d in (data, data.reverse()))
    for one, other in zip(first.candidates, second.candidates, strict=True):
        assert (one.policy, one.audit.overall.counts) == (other.policy, other.audit.overall.counts)


def test_a_weight_counts_as_so_many_copies_of_a_row():
    data = DATA.with_columns(weight=1 + 2 * pl.col("label"))
    copied = data[np.repeat(np.arange(len(data)), data["weight"])]
    spec = SPEC | {"miss_cost": 1, "repeats": 1}
    reports = mitigated(data, spec | {"weight": "weight"}), mitigated(copied, spec)
    weighted, repeated = ([c.policy for c in report.candidates] for report in reports)
    assert weighted == repeated != [c.policy for c in mitigated(data, spec).candidates]


@pytest.mark.parametrize(("target", "lowest"), [(None, 0.9), (0.99, 0.99), ([0.8, 1.2], 0.8)])
def test_the_search_aims_at_the_target(target, lowest):
    report = mitigated(DATA, SPEC, target=target, repeats=1)
    for fitted in report.candidates[1:]:
        decided = DATA.with_columns(found=pl.Series(fitted.policy.decide(DATA).decisions))
        a, b = (decided.filter("label", group=group)["found"].mean() for group in "ab")
        assert fitted.on_target
        assert lowest <= b / a <= 1 / lowest


def test_the_papers_reject_option_has_its_tau():
    report = mitigated(DATA, SPEC, tau=0.6, repeats=1)
    one, two = ([g.threshold for g in c.policy.groups] for c in report.candidates[1:3])
    assert (one, two) == ([0.5, 0.4], [pytest.approx(0.6), 0.4])


def test_a_sensitivity_floor_is_kept_or_else_reported():
    report = mitigated(DATA, SPEC, min_sensitivity=0.9, repeats=1)
    policy = candidate(report, "group_thresholds").policy
    for group in "ab":
        assert np.mean(policy.decide(DATA.filter("label", group=group)).decisions) >= 0.9
    message = by_code(report.findings)["below_min_sensitivity"]
    assert "reject_option for 'a', 'b'" in message
    assert "group_thresholds" not in message


def test_without_labels_parity_is_mitigated_and_its_cost_is_called_unknown():
    report = mitigated(DATA, SPEC | {"label": None}, criterion="statistical_parity")
    assert comparison(candidate(report).change, "statistical_parity").within_band_after
    assert "accuracy is unknown" in report.reason


def test_without_labels_selecting_a_whole_group_is_no_fix():
    data = {"s": [1] * 80 + [0] * 20 + [1] * 30 + [0] * 70, "g": ["a"] * 100 + ["b"] * 100}
    report = mitigated(data, {"score": "s", "sensitive": "g"}, criterion="statistical_parity")
    assert report.recommended == "none"
    assert all(c.policy.decide(data).decisions == data["s"] for c in report.candidates)


def test_a_group_with_one_label_keeps_the_models_threshold():
    report = mitigated(DATA.filter((pl.col("group") == "a") | ~pl.col("label")), SPEC)
    assert report.recommended == "none"
    assert "cannot be judged" in report.reason
    assert "'b'" in by_code(report.findings)["groups_left_alone"]
    assert {g.threshold for c in report.candidates for g in c.policy.groups} == {0.5}


@pytest.mark.parametrize("label", ["label", None])
def test_a_threshold_off_the_scale_is_not_taken_for_fairness(label):
    data = DATA.with_columns(score=1 + 9 * pl.col("score"))
    report = mitigated(data, SPEC | {"label": label}, criterion="statistical_parity")
    assert "near_chance" in by_code(report.flags)
    assert report.recommended == "none"
    assert "selects every row" in report.reason


def test_a_large_search_that_is_subsampled_says_so():
    population = Population(20_000, bias=0.8)
    data, criterion = population.draw(np.random.default_rng(0)), "conditional_use_accuracy_equality"
    report = mitigated(data, population.spec, criterion=criterion, repeats=1, folds=2)
    assert "inexact_search" in by_code(report.findings)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"score": None, "prediction": "label"}, "needs the model's scores"),
        ({"label": None}, "equal_opportunity needs true outcomes"),
        ({"label": None, "criterion": "statistical_parity", "min_sensitivity": 0.5}, "`label`"),
        ({"label": "well"}, "no positive label"),
        ({"prediction": "label"}, "Set `threshold` to the one that the model uses"),
        ({"subject": "well"}, "only one subject"),
        ({"sensitive": ["group", "label"]}, "Say in `attribute`"),
        ({"attribute": "age"}, "not in `sensitive`"),
        ({"baseline_score": "rival"}, "Leave out `baseline_score`"),
        ({"strata": ["well"]}, "does not take `strata`"),
        ({"compare": "most_favored", "reference": {}}, "does not take `compare`"),
        ({"criterion": "auc_parity"}, "auc_parity is about the scores"),
        ({"criterion": "sufficiency"}, "sufficiency is about the scores"),
        ({"label": None, "criterion": "statistical_parity", "miss_cost": 2}, "`miss_cost` needs"),
        ({"miss_cost": 0}, "miss_cost: Input should be greater"),
        ({"budget": 10.5}, "whole number of rows"),
        ({"budget": 1e-6}, "`budget` leaves no positive decision"),
        ({"top": 1e-6}, "`top` leaves no positive decision"),
        ({"target": 0.7}, "within the band"),
        ({"target": 0}, "within the band"),
        ({"target": 1.25}, "within the band"),
        ({"target": [0.8, 1.25]}, "within the band"),
        ({"target": [1.1, 0.9]}, "within the band"),
        ({"tau": 0.4}, "tau: Input should be greater than or equal to 0.5"),
        ({"tua": 0.6}, "tua: There is no such field"),
    ],
)
def test_what_cannot_be_mitigated_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        paritywatch.mitigate(DATA.with_columns(well=0), **SPEC | keywords)


def test_the_services_limits_apply():
    with pytest.raises(InputError, match="the limit `groups`"):
        prepare(Table.of(DATA), AuditSpec(**SPEC), MitigationOptions(), limits=Limits(groups=1))


def ragged(rng):
    """A few rows with ties, gaps and groups that lack a label."""
    rows = int(rng.integers(4, 40))

    def cells(*values):
        return [values[i] for i in rng.integers(len(values), size=rows)]

    data = {
        "y": [0, 1, *cells(0, 1, 1, None)[2:]],
        "s": [0.2, 0.7, *cells(0.0, 1.0, 0.5, None, *rng.random(rng.integers(9)).tolist())[2:]],
        "g": ["a", "b", *cells("a", "a", "b", "c", None)[2:]],
        "h": ["x", "y", *cells("x", "y")[2:]],
        "id": [0, 1, *cells(*range(rng.integers(2, 9)))[2:]],
        "w": [1.0, 1.0, *cells(0.0, 1e-3, 1.0, 50.0)[2:]],
    }
    extras = {"subject": "id", "weight": "w", "sensitive": ["g", "h"], "tau": 0.6}
    extras |= {"effect": "punitive", "negligible": 0.1, "min_subjects": 3, "budget": 0.9}
    chosen = {name: value for name, value in extras.items() if rng.random() < 0.4}
    return data, {"label": "y", "score": "s", "sensitive": ["g"], "intersections": True} | chosen


@pytest.mark.parametrize(
    "criterion", [n for n, c in CRITERIA.items() if not c.needs_scores and not c.needs_regression]
)
def test_any_small_ragged_table_gives_a_report_without_nan(criterion):
    rng = np.random.default_rng(list(CRITERIA).index(criterion))
    for _ in range(3):
        data, keywords = ragged(rng)
        with warnings.catch_warnings(action="error"):
            report = paritywatch.mitigate(data, **keywords, criterion=criterion, repeats=1)
        said = [report.reason, *(flag.message for c in report.candidates for flag in c.flags)]
        assert {"nan", "inf", "-inf"}.isdisjoint(" ".join(said).replace(")", " ").split())


def test_percent_scores_at_the_default_threshold_get_a_warning():
    data = DATA.with_columns(score=(100 * pl.col("score") - 5).clip(0))
    report = mitigated(data, SPEC, repeats=1)
    assert "`threshold` is 0.5" in by_code(report.findings)["threshold_off_scale"]
    assert "`threshold` is 0.5" in report.reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tau": 0.999}, "little better than chance"),
        ({"tau": 0.6, "min_sensitivity": 0.95}, "below `min_sensitivity`, 0.95"),
    ],
)
def test_a_tau_that_cannot_be_kept_is_skipped_with_the_cause(options, cause):
    report = mitigated(DATA, SPEC, **options, repeats=1)
    assert [c.name for c in report.candidates] == ["none", "group_thresholds"]
    assert [s.name for s in report.skipped] == ["reject_option", "reject_option_two_sided"]
    assert all(cause in skipped.reason for skipped in report.skipped)


def test_the_order_of_tied_rows_makes_no_difference_to_another_attribute():
    site = np.random.default_rng(1).integers(2, size=len(DATA))
    data = DATA.with_columns(pl.col("score").round(2), site=site)
    spec = SPEC | {"subject": None, "sensitive": ["group", "site"], "attribute": "group"}
    first, second = (mitigated(d, spec, repeats=1) for d in (data, data.reverse()))
    for one, other in zip(first.candidates, second.candidates, strict=True):
        counts = [[g.counts for g in c.audit.attributes[1].groups] for c in (one, other)]
        assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("target", "ends"), [(0.8, [0.8, 1.2]), (1.2, [1 / 1.2, 1.2]), (1, [1, 1])]
)
def test_the_reciprocal_of_a_target_stops_at_the_band(target, ends):
    stored = MitigationOptions(target=target).model_dump_json()
    options = MitigationOptions.model_validate_json(stored)
    assert prepare(Table.of(DATA), AuditSpec(**SPEC), options).options.target == ends
