"""Decision curves, calibration and the change in AUC, against peers and hand calculations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

import paritywatch
from benchmarks import score_coverage
from paritywatch.fairness.score_report import ScoreQuality
from tests.fairness.reading import audit, clustered, group, triple

UNDEFINED = (None, None, None)


def overall(y, s, spec=None, **columns):
    return audit(spec, y=y, s=s, g=np.arange(len(y)) % 2, **columns).overall.scores


def risks(rows, center=-1.0, spread=1.0, seed=0):
    """Labels, and scores that are too extreme and too high for them."""
    rng = np.random.default_rng(seed)
    z = rng.normal(0, spread, rows)
    return (rng.random(rows) < expit(center + z)).astype(int), expit(center + 0.3 + 1.4 * z)


def curve(scores):
    return {point.threshold: point for point in scores.decision_curve}


def width(estimate):
    return estimate.high - estimate.low


def test_net_benefit_equals_that_of_dcurves(real_data):
    table = pl.read_csv(real_data / "decision-curve.csv")
    spec = {"label": "cancer", "score": "cancerpredmarker", "sensitive": ["famhistory"]}
    points = curve(paritywatch.audit(table, **spec).overall.scores)
    found = [points[threshold].net_benefit.value for threshold in (0.1, 0.2, 0.3)]
    assert found == pytest.approx([0.087407, 0.067333, 0.054667], abs=5e-7)


def test_net_benefit_is_each_groups_weighted_mean_and_a_score_at_the_threshold_is_treated():
    columns = clustered(0)
    y, s = columns["y"], columns["s"].round(1)
    w = np.random.default_rng(0).lognormal(size=len(y))
    report = audit(**columns | {"s": s, "w": w})
    for name in "ab":
        own, points = columns["g"] == name, curve(group(report, name).scores)
        assert list(points) == list(curve(report.overall.scores))
        for threshold, point in points.items():
            worth = np.where(y, 1, -threshold / (1 - threshold))
            expected = [
                np.average(v[own], weights=w[own]) for v in (worth * (s >= threshold), worth)
            ]
            assert [point.net_benefit.value, point.treat_all.value] == pytest.approx(expected)


@pytest.mark.parametrize("repeated", [False, True])
def test_net_benefits_interval_is_close_to_a_regressions_in_a_large_sample(repeated):
    columns = clustered(0, subjects=1500)
    who = columns.pop("who")
    point = curve(audit(**columns | ({"who": who} if repeated else {})).overall.scores)[0.4]
    worth = np.where(columns["y"], 1, -0.4 / 0.6) * (columns["s"] >= 0.4)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": who}} if repeated else {}
    ((low, high),) = sm.OLS(worth, np.ones(len(worth))).fit(**robust).conf_int()
    assert triple(point.net_benefit)[1:] == pytest.approx((low, high), abs=0.02 * (high - low))


def test_treating_all_inherits_wilsons_interval_of_the_prevalence():
    y, s = risks(200)
    ends = np.array(proportion_confint(y.sum(), 200, method="wilson"))
    assert triple(curve(overall(y, s))[0.2].treat_all)[1:] == pytest.approx(ends - (1 - ends) / 4)


@pytest.mark.parametrize(
    ("positives", "in_use", "expected"),
    [
        (10, 0.015, [0.002, 0.005, 0.01, 0.015, 0.02, 0.05, 0.1, 0.2, 0.3]),
        (400, 0.5, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]),
        (1, 1, [0.0002, 0.0005, 0.001, 0.002, 0.005, 0.1, 0.2, 0.3]),
    ],
)
def test_thresholds_suit_the_prevalence(positives, in_use, expected):
    y = (np.arange(1000) < positives).astype(int)
    assert list(curve(overall(y, risks(1000)[1], {"threshold": in_use}))) == expected


def test_a_rare_outcome_fills_ten_bins_that_every_group_shares():
    y, s = risks(5000, center=-6, spread=0.5)
    g = np.where(np.arange(5000) % 5, "a", "b")
    assert s.max() < 0.1
    report = audit(y=y, s=s, g=g)
    edges = [(each.start, each.end) for each in report.overall.scores.calibration]
    assert (edges[0][0], edges[-1][1]) == (0, 1)
    table = pd.DataFrame({"y": y, "s": s, "g": g, "bin": pd.qcut(s, 10, labels=False)})
    for name, own in table.groupby("g"):
        bins = group(report, name).scores.calibration
        assert [(each.start, each.end) for each in bins] == edges
        expected = own.groupby("bin").agg({"y": ["size", "mean"], "s": "mean"}).to_numpy()
        found = [(each.rows, each.prevalence.value, each.mean_score) for each in bins]
        assert np.array(found) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({0.3: 100}, [(0, 100)]),
        ({0: 95, 0.4: 3, 0.8: 2}, [(0, 95), (0.4, 5)]),
        ({0.1: 4, 0.2: 92, 1: 4}, [(0, 4), (0.2, 92), (1, 4)]),
    ],
)
def test_tied_scores_share_a_bin_without_swallowing_the_rest(counts, expected):
    s = np.repeat(list(counts), list(counts.values()))
    assert [(each.start, each.rows) for each in overall(risks(100)[0], s).calibration] == expected


def regressions(y, s, w=None, **options):
    model = {"family": sm.families.Binomial(), "var_weights": w}
    return (
        sm.GLM(y, np.ones(len(y)), offset=logit(s), **model).fit(**options),
        sm.GLM(y, sm.add_constant(logit(s)), **model).fit(**options),
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("rows", "center", "spread"), [(60, 0, 1), (30_000, -5, 1), (30_000, 0, 5), (30_000, 0, 0.02)]
)
def test_intercept_and_slope_equal_statsmodels(rows, center, spread, weighted):
    y, s = risks(rows, center, spread)
    w = np.random.default_rng(1).lognormal(size=rows) if weighted else np.ones(rows)
    g = np.where(np.arange(rows) % 3, "a", "b")
    report = audit(y=y, s=s, w=w, g=g)
    for name in "ab":
        ours, own = group(report, name).scores, g == name
        found = ours.calibration_intercept.value, ours.calibration_slope.value
        expected = [fit.params[-1] for fit in regressions(y[own], s[own], w[own])]
        assert found == pytest.approx(expected, abs=2e-4, rel=2e-4)


@pytest.mark.parametrize("repeated", [False, True])
def test_their_intervals_are_close_to_statsmodels_in_a_large_sample(repeated):
    columns = clustered(0, subjects=1500)
    who = columns.pop("who")
    ours = audit(**columns | ({"who": who} if repeated else {})).overall.scores
    robust = (
        {"cov_type": "cluster", "cov_kwds": {"groups": who}} if repeated else {"cov_type": "HC0"}
    )
    fits = (regressions(columns["y"], columns["s"], **options) for options in ({}, robust))
    for found, *peers in zip(
        (ours.calibration_intercept, ours.calibration_slope), *fits, strict=True
    ):
        widest = max(np.ptp(fit.conf_int()[-1]) for fit in peers)
        assert width(found) == pytest.approx(widest, rel=0.02)


@pytest.mark.parametrize(
    ("y", "s", "has_intercept"),
    [
        ([0, 0, 0, 0], [0.1, 0.2, 0.3, 0.4], False),
        ([1, 1, 1, 1], [0.1, 0.2, 0.3, 0.4], False),
        ([0, 1, 0, 1], [0, 0, 1, 1], False),
        ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], True),
        ([1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4], True),
        ([0, 0, 1, 1], [0.1, 0.3, 0.3, 0.4], True),
        ([0, 1, 0, 1], [0.3, 0.3, 0.3, 0.3], True),
    ],
    ids=["no positive", "no negative", "0 and 1", "apart", "reversed", "touching", "constant"],
)
@pytest.mark.parametrize("copies", [1, 700])
def test_a_figure_without_a_best_fit_is_undefined(y, s, has_intercept, copies):
    scores = overall(y * copies, s * copies)
    assert triple(scores.calibration_slope) == UNDEFINED
    if has_intercept:
        shifted = expit(scores.calibration_intercept.value + logit(s))
        assert shifted.mean() == pytest.approx(np.mean(y))
    else:
        assert triple(scores.calibration_intercept) == UNDEFINED


def test_scores_of_0_and_1_count_for_the_intercept_and_not_for_the_slope():
    y, s = risks(300)
    more_y, more_s = np.r_[y, 1, 1, 1, 0, 0, 1], np.r_[s, 0, 0, 0, 0, 1, 1]
    scores = overall(more_y, more_s)
    assert scores.rows_scored_0_or_1 == 6
    assert scores.calibration_slope.value == pytest.approx(regressions(y, s)[1].params[1])
    shifted = expit(scores.calibration_intercept.value + logit(more_s))
    assert shifted.sum() == pytest.approx(more_y.sum())


def test_scores_next_to_0_and_1_still_give_the_intercept():
    y, s = risks(300)
    s[:40], s[40:50] = 1e-300, 1 - 1e-16
    assert expit(overall(y, s).calibration_intercept.value + logit(s)).sum() == pytest.approx(
        y.sum()
    )


def test_scores_that_are_no_probabilities_have_only_an_auc():
    y, s = risks(100)
    scores = overall(y, 10 * s)
    assert (triple(scores.calibration_slope), scores.decision_curve) == (UNDEFINED, [])


def test_scores_that_were_stored_without_the_newer_fields_open():
    stored = overall(*risks(100)).model_dump(
        include={"auc", "brier", "calibration_gap", "calibration"}
    )
    assert ScoreQuality.model_validate(stored).decision_curve is None


def two_models(subjects):
    columns = clustered(0, subjects)
    noise = np.random.default_rng(1).normal(size=subjects)[columns["who"]]
    return columns | {"old": (logit(columns["s"]) + noise).round(1)}


def obuchowski(y, first, second, who):
    """The difference of two AUCs and its standard error. For single rows, that is DeLong's."""
    a, b = ((np.sign(s[y == 1, None] - s[y == 0]) + 1) / 2 for s in (first, second))
    wins = b - a
    by_subject = sum(
        np.bincount(who[y == label], wins.mean(label) - wins.mean(), who.max() + 1)
        / np.sum(y == label)
        for label in (0, 1)
    )
    return wins.mean(), np.sqrt(np.sum(by_subject**2))


@pytest.mark.parametrize("repeated", [False, True])
def test_the_change_in_auc_is_close_to_delongs_and_obuchowskis(repeated):
    columns = two_models(1000)
    y, s, old = (columns[name] for name in ("y", "s", "old"))
    who = columns["who"] if repeated else np.arange(len(y))
    change = audit({"baseline_score": "old"}, **columns | {"who": who}).change
    for each in (change.overall, *change.attributes[0].groups):
        own = (columns["g"] == each.name) | (each is change.overall)
        value, error = obuchowski(y[own], old[own], s[own], who[own])
        assert each.auc.difference.value == pytest.approx(value)
        expected = stats.norm.interval(0.95, value, error)
        assert triple(each.auc.difference)[1:] == pytest.approx(expected, abs=0.15 * error)


def test_the_change_in_auc_uses_weights_and_leaves_out_unlabeled_rows():
    columns = two_models(60)
    rng = np.random.default_rng(0)
    w, known = rng.lognormal(size=len(columns["y"])), rng.random(len(columns["y"])) < 0.8
    labels = [int(label) if kept else None for label, kept in zip(columns["y"], known, strict=True)]
    auc = audit({"baseline_score": "old"}, **columns | {"w": w, "y": labels}).change.overall.auc
    before, after = (
        roc_auc_score(columns["y"][known], columns[name][known], sample_weight=w[known])
        for name in ("old", "s")
    )
    assert (auc.before, auc.after, auc.difference.value) == pytest.approx(
        (before, after, after - before)
    )


def test_there_is_no_change_in_auc_without_two_scores_or_two_labels():
    columns = two_models(20)
    decided = {name: columns[name] for name in ("y", "g", "old")} | {"p": columns["s"] > 0.5}
    assert audit({"baseline_score": "old"}, **decided).change.overall.auc is None
    one_label = audit({"baseline_score": "old"}, **columns | {"y": 0 * columns["y"]})
    assert one_label.change.overall.auc is None


@pytest.mark.parametrize("design", [score_coverage.DESIGNS[i] for i in (1, 5)], ids=str)
def test_the_intervals_hold_the_truth_without_being_vast(design):
    rng = np.random.default_rng(0)
    cells = list(score_coverage.cells_of(score_coverage.skewed, design, 0.35, [100], 400, rng))
    assert len({cell.kind for cell in cells}) == 6
    assert not list(filter(score_coverage.falls_short, cells))
    # Kish's effective size is known to be too small where the weights go with the outcome.
    assert design.weights or np.median([cell.coverage for cell in cells]) <= 0.98
