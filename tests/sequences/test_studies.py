"""Whole studies of sequences, from a dataset to the report."""

import numpy as np
import pytest

from benchmarks.sequence_runs import DIGITS, LATE_SIGNAL, Dataset, dvlog_shaped, late_signal
from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.studies import StudyOverrides, plan_study, resolve_spec
from tests.sequences.samples import COUNT, TRAINED, dataset, fit, noise, spec, staged

PAPER = ["mixup", "reweighting", "reject_option"]
SEVEN_ARMS = ["baseline", *PAPER, *(f"{name}_majority" for name in PAPER)]


@pytest.fixture(scope="module")
def digits(real_data, tmp_path_factory):
    return Dataset.read(real_data / "spoken-digits.zip", tmp_path_factory.mktemp("digits"))


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    return late_signal(tmp_path_factory.mktemp("late")).study(**LATE_SIGNAL, seeds=[1]).report


def accuracies(report, group):
    return {
        arm.name: next(g for g in arm.audit.attributes[0].groups if g.name == group).rates.accuracy
        for arm in report.arms
    }


def warnings(report):
    return {finding.code: finding.message for finding in report.findings}


def test_the_spoken_digits_reach_nine_in_ten(digits):
    report = digits.study(**DIGITS, seeds=[1], arms=[{"kind": "baseline"}]).report
    assert report.arms[0].mean.accuracy >= 0.9
    assert report.provenance.devices == ["cpu"]
    cut = [(each.group, each.samples_cut, each.samples) for each in report.truncation.groups]
    assert cut == [("f", 419, 880), ("m", 171, 440)]
    assert "shortens 48% of the samples of 'f' and 39%" in warnings(report)["uneven_truncation"]


def test_all_seven_arms_run_on_the_spoken_digits(digits):
    small = {"model": {"width": 8, "heads": 1, "length": 40}, "training": {"epochs": 1}}
    outcome = digits.study(**DIGITS | small, seeds=[1])
    assert [arm.name for arm in outcome.report.arms] == list(outcome.models) == SEVEN_ARMS
    scores = {tuple(outcome.predictions.frame[f"{name}_score"]) for name in SEVEN_ARMS}
    assert len(scores) == outcome.report.provenance.networks == 5  # reject option trains nothing


def test_truncation_makes_a_gap_that_the_papers_mitigations_leave_and_masking_closes(late):
    women, men = accuracies(late, "f"), accuracies(late, "m")
    assert late.arms[0].audit.verdict == "unfair"
    assert all(women[name].high < 0.65 for name in ["baseline", *PAPER])
    assert all(women[name].low > 0.9 for name in ["masked", "resample"])
    assert all(accuracy.low > 0.9 for accuracy in men.values())


def test_the_study_finds_that_cause_and_recommends_an_arm_that_meets_it(late):
    assert {c.code for c in late.checks if c.status == "found"} == {"population", "truncation"}
    meets = {arm.name: arm.meets for arm in late.arms}
    assert (meets[late.recommended], meets["mixup"]) == (["truncation"], ["population"])
    assert "sequences that are cut unevenly" in late.reason
    assert [arm.length_policy for arm in late.arms] == ["truncate"] * 4 + ["masked", "resample"]


def test_without_such_an_arm_it_suggests_one(tmp_path):
    only = LATE_SIGNAL | {"arms": [{"kind": "baseline"}]}
    report = late_signal(tmp_path, 500).study(**only, seeds=[1]).report
    assert report.recommended == "baseline"
    assert {"masked", "resample"} <= set(report.suggested_arms)
    assert (
        "cut unevenly, which no arm addresses: try one of kind masked or resample" in report.reason
    )
    assert "Add an arm of kind masked" in warnings(report)["uneven_truncation"]


def test_the_preset_is_the_papers(tmp_path):
    plan = dvlog_shaped(tmp_path, 60).plan()
    model, training = plan.spec.model, plan.spec.training
    assert (model.width, model.heads, model.layers, model.length) == (256, 8, 1, 596)
    assert (training.learning_rate, training.batch_size, training.epochs) == (2e-4, 32, 50)
    assert (plan.spec.seeds, plan.arm_names) == ([1, 2, 3], SEVEN_ARMS)
    assert list(map(len, plan.networks)) == [1] * 15


def test_truncation_is_counted_as_by_hand(tmp_path):
    # The rows go woman, woman, man. Only each first woman is long, and only in one stream.
    face = [np.ones((n, 1)) for n in np.resize([20, 12, 12], COUNT)]
    data = dataset(tmp_path, {"face": face, "voice": [np.ones((4, 1))] * COUNT})
    women, men = data.study(**spec()).report.truncation.groups
    assert (women.share_cut, women.steps_lost, women.share_lost) == (0.5, 16 * 8, 8 / 40)
    assert (men.samples, men.samples_cut, men.share_lost) == (16, 0, 0)
    voice = data.study(**spec({"streams": ["Voice"]})).report
    assert [each.samples_cut for each in voice.truncation.groups] == [0, 0]
    assert "uneven_truncation" not in warnings(voice)


def test_a_study_that_cuts_nothing_reports_no_truncation(data):
    report = data.study(**spec({"length_policy": "masked"}, arms=[{"kind": "masked"}])).report
    assert (report.truncation, report.provenance.networks) == (None, 1)
    assert "truncation" not in [check.code for check in report.checks]


def test_folds_grids_and_tuned_arms_work_on_sequences_too(data):
    arms = [{"kind": "group_thresholds"}, {"kind": "fairness_penalty", "strengths": [3]}]
    changes = {"arms": arms, "grid": {"learning_rate": [0.01, 1000]}, "training": {"epochs": 1}}
    report = data.study(**spec(**changes, protocol={"kind": "subject_k_fold", "folds": 2})).report
    assert report.rows.held_out == COUNT
    assert [(point.loss is None, point.folds) for point in report.grid] == [(False, 2), (True, 0)]


def test_a_penalty_pushes_the_groups_selection_rates_together(tmp_path):
    # The sequences give the group away, and women are far more often positive.
    women = np.resize([True, True, False], COUNT)
    label = np.where(women ^ (np.arange(COUNT) % 8 == 0), "depression", "normal")
    face = [each + 10 * woman for each, woman in zip(noise()["face"], women, strict=True)]
    arms = [{"kind": "fairness_penalty", "strengths": [10]}]
    changes = {"arms": arms, "criterion": "statistical_parity", "training": {"epochs": 4}}
    folder = staged(dataset(tmp_path, {"face": face}, label=label), tmp_path / "part", **changes)
    plain, penalized = fit(folder)["logits"].reshape(2, -1)
    own = women[TRAINED:]
    assert (
        penalized[own].mean() - penalized[~own].mean()
        < (plain[own].mean() - plain[~own].mean()) / 2
    )


def test_training_does_not_see_the_held_out_sequences(data, tmp_path):
    changed = {
        name: [*own[:TRAINED], *(x * 9 for x in own[TRAINED:])] for name, own in noise().items()
    }
    arms = [{"kind": "mixup"}, {"kind": "masked"}]
    first = fit(staged(data, tmp_path / "first", arms=arms))
    second = fit(staged(dataset(tmp_path, changed), tmp_path / "second", arms=arms))
    assert not np.allclose(first.pop("logits"), second.pop("logits"))
    np.testing.assert_equal(first, second)


def test_the_reported_spec_repeats_the_study(data):
    outcome = data.study(**spec())
    reported = outcome.report.provenance.spec.model_dump(mode="json")
    assert reported["model"]["streams"] == ["face", "voice"]
    assert data.study(**reported).predictions.frame.equals(outcome.predictions.frame)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"width": 30}}, "`width` of 30 cannot be shared among 8 `heads`"),
        ({"model": {"streams": ["audio"]}}, "reads 'audio', and the dataset's streams are 'face'"),
        ({"model": {"streams": ["face", "Face"]}}, "names a stream twice"),
        ({"model": {"hidden": [4]}}, "`hidden` is a setting of mlp"),
        ({"model": {"width": 2048}}, "limit `network_weights`. Lower model.width"),
        ({"model": {"kind": "mlp"}}, "holds sequences, which a model of kind mlp cannot read"),
        ({"model": {"kind": "mlp"}, "arms": [{"kind": "masked"}]}, "needs a length policy"),
        ({"features": ["face"]}, "choose its inputs with model.streams"),
        ({"positive": "odd"}, "odd"),
    ],
)
def test_a_spec_that_cannot_run_is_refused_before_training(data, changes, message):
    with pytest.raises(InputError, match=message):
        data.plan(**changes)


def test_a_table_is_refused_by_the_detector(data):
    with pytest.raises(InputError, match="reads sequences, and this dataset is a table"):
        plan_study(data.table, resolve_spec("dvlog"))


def test_columns_of_the_labels_can_still_be_studied_by_name(data):
    assert not data.plan(model={"kind": "logistic"}, features=["face_steps"]).reads_sequences


def test_only_a_sequence_that_is_read_whole_can_be_too_long(data):
    limits, masked = Limits(sequence_steps=20), StudyOverrides(arms=[{"kind": "masked"}])
    assert plan_study(data.table, resolve_spec("dvlog"), limits, data.widths).reads_sequences
    with pytest.raises(InputError, match=r"sample at row \d+ of labels.csv has more than 20 steps"):
        plan_study(data.table, resolve_spec("dvlog", masked), limits, data.widths)
