import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, selection_rate, true_positive_rate
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import paritywatch
from benchmarks.study_runs import ALL_ARMS, train_shard
from benchmarks.study_simulation import cohort, true_ratio
from paritywatch.fairness import read_inputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.studies import conclude_study
from paritywatch.studies.planning import runs
from paritywatch.studies.results.metrics import group_uncertainty, tabulate
from paritywatch.table import Table
from tests.studies.cohorts import BASELINE, GIVEN, PEOPLE, SPLIT, plan, study, where

MAJORITY = [
    {"kind": kind, "favor": "majority"} for kind in ("mixup", "reweighting", "reject_option")
]
TWO_SIDED = {"kind": "reject_option", "two_sided": True, "tau": 0.7, "name": "two_sided"}
EVERY_ARM = [*ALL_ARMS, *MAJORITY, TWO_SIDED]
SCORES = pl.col("^.*_score$")


@pytest.fixture(scope="module")
def outcome():
    return study(PEOPLE.with_columns(where(pl.col("person") < 6, None, "sex")), arms=EVERY_ARM)


def test_the_table_agrees_with_scikit_learn_and_fairlearn():
    outcome = study(seeds=[4])
    rows = outcome.predictions.frame
    for arm in outcome.report.arms:
        y, decided = rows["ill"].to_numpy(), rows[f"{arm.name}_prediction"].to_numpy()
        compared = {
            "statistical_parity": selection_rate,
            "equal_opportunity": true_positive_rate,
            "equal_accuracy": metrics.accuracy_score,
        }
        by_sex = MetricFrame(
            metrics=compared, y_true=y, y_pred=decided, sensitive_features=rows["sex"].to_list()
        ).by_group
        expected = {
            "accuracy": metrics.accuracy_score(y, decided),
            "precision": metrics.precision_score(y, decided),
            "recall": metrics.recall_score(y, decided),
            "f1": metrics.f1_score(y, decided),
            "weighted_f1": metrics.f1_score(y, decided, average="weighted"),
            **(by_sex.loc["f"] / by_sex.loc["m"]),
        }
        assert arm.mean.model_dump(include=set(expected)) == pytest.approx(expected)


def test_seeds_are_averaged_in_the_table_and_in_the_scores():
    both, first, second = (study(seeds=seeds) for seeds in ([1, 2], [1], [2]))
    alone = [each.report.arms[1].mean for each in (first, second)]
    mixup = both.report.arms[1]
    assert [seed.f1 for seed in mixup.seeds] == [mean.f1 for mean in alone]
    assert mixup.mean.equal_opportunity == pytest.approx(
        np.mean([m.equal_opportunity for m in alone])
    )
    together, *apart = (
        each.predictions.frame.select(SCORES).to_numpy() for each in (both, first, second)
    )
    np.testing.assert_allclose(together, np.mean(apart, axis=0), atol=1e-6)


def test_a_seed_without_a_ratio_blanks_the_mean_and_no_other_seed():
    table = Table.of({"y": [1] * 8, "sex": [*"ffffmmmm"]})
    rows = read_inputs(table, AuditSpec(label="y", prediction="y", sensitive="sex"))
    decisions = np.array([[1, 1, 1, 1, 1, 1, 0, 0], [0] * 8], bool)
    mean, seeds, _ = tabulate(rows, [1, 2], list(decisions))
    assert [row.equal_opportunity for row in (mean, *seeds)] == [None, 0.5, None]


def test_logistic_regression_converges_to_scikit_learns():
    training = {"epochs": 400, "batch_size": 1000, "learning_rate": 0.03}
    scores = study(SPLIT, protocol=GIVEN, training=training, arms=BASELINE).predictions.frame
    train, test = (SPLIT.filter(split=side) for side in ("train", "test"))
    features = ["symptom", "sleep", "build"]
    peer = LogisticRegression(C=np.inf, tol=1e-8).fit(train[features].to_numpy(), train["ill"])
    expected = peer.predict_proba(test[features].to_numpy())[:, 1]
    np.testing.assert_allclose(scores["baseline_score"], expected, atol=1e-4)


def test_auditing_the_downloaded_predictions_gives_each_arms_audit(outcome):
    for arm in outcome.report.arms:
        again = paritywatch.audit(
            outcome.predictions.frame,
            label="ill",
            prediction=f"{arm.name}_prediction",
            score=f"{arm.name}_score",
            sensitive="sex",
            subject="person",
        )
        assert (again.overall, again.attributes) == (arm.audit.overall, arm.audit.attributes)


@pytest.mark.parametrize(
    ("arm", "tau", "lifted", "lowered"),
    [
        ("reject_option", 0.6, "f", ""),
        ("reject_option_majority", 0.6, "m", ""),
        ("two_sided", 0.7, "f", "m"),
    ],
)
def test_a_reject_option_redecides_the_baselines_unsure_rows(outcome, arm, tau, lifted, lowered):
    rows = outcome.predictions.frame
    score, sex = rows["baseline_score"], rows["sex"].fill_null("unknown")
    unsure = score.is_between(1 - tau, tau)
    expected = ((score >= 0.5) | unsure & (sex == lifted)) & ~(unsure & (sex == lowered))
    assert (rows[f"{arm}_score"] == score).all()
    assert (rows[f"{arm}_prediction"] == expected.cast(int)).all()
    assert (expected != (score >= 0.5)).any()


def test_arms_differ_by_their_method_alone():
    equal = PEOPLE.with_columns(sex=pl.row_index() % 2, split=SPLIT["split"])
    scores = study(equal, protocol=GIVEN, model={"hidden": [4]}).predictions.frame.select(SCORES)
    assert (scores.to_numpy() == scores[["baseline_score"]].to_numpy()).all()


def test_a_study_gives_the_same_result_again():
    first, second = (study(arms=ALL_ARMS, model={"hidden": [5, 4]}) for _ in range(2))
    assert (first.report, first.models) == (second.report, second.models)


def test_nothing_that_a_fold_fits_or_tunes_depends_on_its_test_rows():
    spec = {"protocol": GIVEN, "arms": EVERY_ARM, "grid": {"learning_rate": [0.003, 0.08]}}
    test = pl.col("split") == "test"
    altered = SPLIT.with_columns(
        where(test, 1 - pl.col("ill"), "ill"),
        where(test, pl.col("symptom") * 50 + 9, "symptom"),
        where(test, pl.col("sex").replace({"f": "m", "m": "f"}), "sex"),
    )
    assert study(altered, **spec).models == study(SPLIT, **spec).models


def test_a_grid_chooses_the_settings_that_learn_and_uses_them_for_every_arm():
    searched = study(grid={"learning_rate": [1e-5, 0.08]})
    idle, learning = searched.report.grid
    assert (idle.folds, learning.folds, learning.stored) == (0, 3, True)
    assert learning.loss < idle.loss
    found, expected = (each.predictions.frame.select(SCORES) for each in (searched, study()))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_shards_trained_in_any_order_give_the_result_of_one_shard(monkeypatch, tmp_path):
    whole = study(arms=ALL_ARMS).predictions.frame
    monkeypatch.setattr(runs, "SHARD_WORK", 1e7)
    planned = plan(arms=ALL_ARMS)
    assert planned.shards > 3
    # Each worker makes its own plan.
    backwards = range(planned.shards)[::-1]
    results = [
        train_shard(plan(arms=ALL_ARMS), index, tmp_path / str(index)) for index in backwards
    ]
    divided = conclude_study(planned, results[::-1]).predictions.frame
    np.testing.assert_allclose(divided.select(SCORES), whole.select(SCORES), atol=1e-5)
    with pytest.raises(ValueError, match="is not the result of shard 0 of this study"):
        conclude_study(planned, results)


def test_the_result_of_another_study_is_refused(tmp_path):
    other = train_shard(plan(PEOPLE.with_columns(pl.col("sleep") + 1)), 0, tmp_path)
    with pytest.raises(ValueError, match="is not the result"):
        conclude_study(plan(), [other])


def test_with_more_groups_the_table_shows_the_one_furthest_from_parity():
    table = cohort(2, 900, 1, bias=1.5).with_columns(
        where(pl.col("person") % 3 == 1, pl.lit("x"), "sex")
    )
    arm = study(table, seeds=[1], arms=BASELINE, reference={"sex": "m"}).report.arms[0]
    ratios = {
        c.group: c.ratio.value
        for c in arm.audit.attributes[0].comparisons
        if c.criterion == "equal_opportunity"
    }
    headline = next(each for each in arm.headlines if each.criterion == "equal_opportunity")
    assert sorted(ratios) == ["f", "x"]
    assert (headline.group, arm.mean.equal_opportunity) == ("f", pytest.approx(ratios["f"]))


def test_a_planted_bias_is_mended_on_fresh_people():
    outcome, fresh = study(cohort(3, 3000, 1, bias=1), arms=ALL_ARMS), cohort(0, 20_000, 1, bias=1)
    assert true_ratio(outcome.models["baseline"], fresh) < 0.7
    assert 0.8 <= true_ratio(outcome.models[outcome.report.recommended], fresh) <= 1.2


def test_a_fair_model_is_left_alone():
    assert study(cohort(3, 1000, 1), arms=ALL_ARMS).report.recommended == "baseline"


def test_uncertainty_is_the_entropy_of_the_seeds_mean_probability_in_nats(outcome):
    for found in outcome.report.arms[1].uncertainty:
        scores = outcome.predictions.frame.filter(sex=found.group)["mixup_score"].to_numpy()
        assert found.entropy.value == pytest.approx(stats.bernoulli(scores).entropy().mean())
        assert found.entropy.low < found.entropy.value < found.entropy.high


def test_the_interval_of_uncertainty_covers_the_truth_when_a_subjects_rows_are_alike():
    random, sizes = np.random.default_rng(0), np.arange(40) % 11 + 3
    person = np.repeat(np.arange(40), sizes)
    table = Table.of({"person": person, "sex": person % 2, "s": np.zeros(len(person))})
    rows = read_inputs(table, AuditSpec(score="s", sensitive="sex", subject="person"))
    truth = stats.bernoulli(1 / (1 + np.exp(random.normal(0, 2**0.5, 200_000)))).entropy().mean()
    covered = []
    for _ in range(500):
        logits = random.normal(size=40)[person] + random.normal(size=len(person))
        for group in group_uncertainty(rows, 1 / (1 + np.exp(logits))):
            covered.append(group.entropy.low <= truth <= group.entropy.high)
    assert 0.92 <= np.mean(covered) <= 0.98
