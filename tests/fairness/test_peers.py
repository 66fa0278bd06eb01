"""Real data, against published tables and other libraries."""

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import polars as pl
import pytest
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import ClassificationMetric
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import paritywatch
from tests.fairness.reading import COMPAS, audit, comparison, from_counts, group, triple

PEER_RATES = {
    "selection_rate": fairlearn.selection_rate,
    "true_positive_rate": fairlearn.true_positive_rate,
    "false_positive_rate": fairlearn.false_positive_rate,
    "true_negative_rate": fairlearn.true_negative_rate,
    "false_negative_rate": fairlearn.false_negative_rate,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
    "f1": metrics.f1_score,
}


@pytest.fixture(params=["compas", "adult"])
def rows(request):
    """Each data set under the same names, with made-up weights."""
    frame = request.getfixturevalue(request.param)
    if request.param == "compas":
        frame = frame.select("sex", "race", y="two_year_recid", p=pl.col("decile_score") >= 5)
    else:
        frame = frame.select("race", sex="gender", y="label_value", p="score")
    weights = np.random.default_rng(0).lognormal(size=frame.height)
    return frame.with_columns(pl.col("p").cast(int), w=weights)


def test_compas_gives_propublicas_tables(compas):
    report = paritywatch.audit(
        compas, **COMPAS, sensitive=["race"], reference={"race": "Caucasian"}
    )
    tables = [report.overall, group(report, "African-American"), group(report, "Caucasian")]
    assert [(c.tn, c.fp, c.fn, c.tp) for c in (each.counts for each in tables)] == [
        (2681, 1282, 1216, 2035),
        (990, 805, 532, 1369),
        (1139, 349, 461, 505),
    ]
    assert comparison(report, "equalized_odds", "African-American").verdict == "unfair"
    assert comparison(report, "equal_accuracy", "African-American").verdict == "fair"
    assert "harms people, 'African-American' (race) is served worst" in report.summary
    assert "45% for 'African-American' and 23% for 'Caucasian'" in report.summary
    assert "helps them, 'Caucasian' (race) is served worst" in report.summary


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weight", [None, "w"])
def test_rates_of_an_intersection_equal_fairlearns(rows, weight):
    spec = {"sensitive": ["sex", "race"], "intersections": True, "weight": weight}
    report = paritywatch.audit(rows, label="y", prediction="p", **spec)
    weighted = {"sample_weight": rows["w"].to_numpy()} if weight else {}
    theirs = fairlearn.MetricFrame(
        metrics=PEER_RATES,
        y_true=rows["y"].to_numpy(),
        y_pred=rows["p"].to_numpy(),
        sensitive_features=rows["sex", "race"].to_pandas(),
        sample_params=dict.fromkeys(PEER_RATES, weighted),
    ).by_group
    ours = {
        (cell, rate): getattr(group(report, " × ".join(cell), 2).rates, rate).value
        for cell in theirs.index
        for rate in PEER_RATES
    }
    defined = {key: value for key, value in ours.items() if value is not None}
    assert len(defined) > 0.9 * len(ours)
    assert defined == pytest.approx({(cell, rate): theirs[rate][cell] for cell, rate in defined})


def test_comparisons_equal_aif360s(rows):
    def dataset(column):
        frame = pd.DataFrame({"male": (rows["sex"] == "Male").to_numpy(), "y": rows[column]})
        return BinaryLabelDataset(df=frame, label_names=["y"], protected_attribute_names=["male"])

    theirs = ClassificationMetric(dataset("y"), dataset("p"), [{"male": 0}], [{"male": 1}])
    report = paritywatch.audit(rows, label="y", prediction="p", sensitive=["sex"])
    parity, odds = comparison(report), comparison(report, "equalized_odds").components
    use = comparison(report, "conditional_use_accuracy_equality").components
    assert parity.ratio.value == pytest.approx(theirs.disparate_impact())
    assert parity.difference.value == pytest.approx(theirs.statistical_parity_difference())
    assert odds[0].difference.value == pytest.approx(theirs.equal_opportunity_difference())
    assert odds[1].ratio.value == pytest.approx(theirs.false_positive_rate_ratio())
    assert -use[0].difference.value == pytest.approx(theirs.false_discovery_rate_difference())
    assert -use[1].difference.value == pytest.approx(theirs.false_omission_rate_difference())
    accuracy = comparison(report, "equal_accuracy")
    assert -accuracy.difference.value == pytest.approx(theirs.error_rate_difference())


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
@pytest.mark.parametrize("hits", [0, 1, 7, 19, 20])
def test_plain_intervals_equal_statsmodels(hits, confidence):
    report = from_counts({"confidence": confidence}, a=(30, 5, 5, 20), b=(hits, 5, 5, 20 - hits))
    (found,), alpha = comparison(report, "equal_opportunity").components, 1 - confidence
    assert triple(found.group_rate)[1:] == pytest.approx(
        proportion_confint(hits, 20, alpha, "wilson")
    )
    newcombe = confint_proportions_2indep(hits, 20, 30, 50, "newcomb", "diff", alpha)
    assert triple(found.difference)[1:] == pytest.approx(newcombe)


def test_a_ratios_interval_is_close_to_the_score_interval():
    found = comparison(from_counts(a=(300, 0, 0, 200), b=(90, 0, 0, 110)), "equal_opportunity")
    score = confint_proportions_2indep(90, 200, 300, 500, "score", "ratio")
    assert triple(found.ratio)[1:] == pytest.approx(score, abs=0.003)


def test_a_far_tail_holds_the_exact_interval():
    report = from_counts({"confidence": 0.9999}, a=(30, 5, 5, 20), b=(2, 5, 5, 38))
    exact = proportion_confint(2, 40, 0.0001, "beta")
    assert group(report, "b").rates.true_positive_rate.low == pytest.approx(exact[0])


def test_f1_inherits_the_interval_of_jaccards_index():
    f1 = from_counts(a=(30, 5, 5, 20), b=(10, 5, 5, 5)).overall.rates.f1
    jaccard = np.array([40 / 75, *proportion_confint(40, 75, method="wilson")])
    assert triple(f1) == pytest.approx(2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize("decimals", [1, 3, 6], ids=["many ties", "some ties", "no ties"])
@pytest.mark.parametrize("weighted", [False, True])
def test_score_measures_equal_scikit_learns(depresjon, decimals, weighted):
    y, s = depresjon["depressed"].to_numpy(), depresjon["score"].to_numpy().round(decimals)
    w = np.random.default_rng(0).lognormal(size=len(y)) if weighted else np.ones(len(y))
    report = audit(y=y, s=s, w=w, g=depresjon["gender"], who=depresjon["subject"])
    for name in ("female", "male"):
        ours, own = group(report, name).scores, (depresjon["gender"] == name).to_numpy()
        assert ours.auc.value == pytest.approx(
            metrics.roc_auc_score(y[own], s[own], sample_weight=w[own])
        )
        brier = metrics.brier_score_loss(y[own], s[own], sample_weight=w[own])
        assert ours.brier.value == pytest.approx(brier)
        assert ours.calibration_gap.value == pytest.approx(np.average((s - y)[own], weights=w[own]))


def test_the_aucs_interval_is_close_to_delongs(compas):
    y, s = compas["two_year_recid"].to_numpy(), compas["decile_score"].to_numpy()
    wins = (np.sign(s[y == 1, None] - s[y == 0]).astype(np.float32) + 1) / 2
    error = np.sqrt(sum(wins.mean(axis).var() / wins.shape[1 - axis] for axis in (0, 1)))
    auc = paritywatch.audit(compas, **COMPAS, sensitive=["sex"]).overall.scores.auc
    assert (auc.low, auc.high) == pytest.approx(
        wins.mean() + 1.96 * error * np.array([-1, 1]), abs=3e-4
    )
