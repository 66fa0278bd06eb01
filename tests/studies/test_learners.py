"""A learner that is no network, has no epochs and needs no torch, defined in this one module."""

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

from paritywatch.errors import InputError
from paritywatch.shard_format import Trained
from paritywatch.studies import (
    StudyOverrides,
    StudySpec,
    conclude_study,
    load_model,
    plan_study,
    resolve_spec,
    write_shard,
)
from paritywatch.studies.learners import LEARNERS
from paritywatch.studies.learners.definition import Cost, TableLearner
from paritywatch.table import Table
from tests.training.processes import train

FEATURES = ["symptom", "sleep"]


class NaiveBayes(TableLearner):
    entry_point = f"{__name__}:fit"
    capabilities = frozenset({"sample weights"})

    def cost(self, setup, limits):
        return Cost(weights=4 * len(setup.sources), inputs=len(setup.sources), work=10)

    def encode(self, encodings, features):
        return np.stack([feature.values for feature in features], axis=1)

    def logits(self, weights, inputs):
        squares = (inputs[:, None] - weights["mean"]) ** 2 / weights["variance"]
        joint = np.log(weights["prior"]) - (squares + np.log(weights["variance"])).sum(axis=2) / 2
        return joint[:, 1] - joint[:, 0]


def fit(shard, context):
    def one(task):
        data = task.training_set
        model = GaussianNB().fit(data.features(), data.examples["target"], data.examples["weight"])
        weights = {"mean": model.theta_, "variance": model.var_, "prior": model.class_prior_}
        logits = NaiveBayes().logits(weights, data.inputs[task.scored])
        return Trained(logits, weights if task.keep_weights else {})

    return shard.result(list(map(one, shard.tasks)))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    # The kinds that a spec accepts are fixed on import, so it takes the place of one.
    monkeypatch.setitem(LEARNERS, "logistic", NaiveBayes())


def spec(**changes):
    fields = {"label": "ill", "sensitive": ["sex"], "features": FEATURES, "seeds": [1]}
    return resolve_spec(None, StudyOverrides(**fields, model={"kind": "logistic"}, **changes))


def test_its_study_runs_in_a_process_without_torch_and_its_stored_model_predicts(tmp_path):
    # The training process imports this module, and the cohorts import torch.
    from tests.studies.cohorts import GIVEN, SPLIT

    kinds = ["reweighting", "group_label_reweighting", "reject_option", "group_thresholds"]
    plan = plan_study(Table.of(SPLIT), spec(protocol=GIVEN, arms=[{"kind": k} for k in kinds]))
    write_shard(plan, 0, tmp_path)
    assert train(tmp_path, without=["torch"]) == (0, [{"progress": 1}])
    result = conclude_study(plan, [tmp_path / "result.npz"])

    training, test = SPLIT.filter(split="train"), SPLIT.filter(split="test")
    inverse_size = 1 / training.select(pl.len().over("sex")).to_numpy().ravel()
    for arm, weights in (("baseline", None), ("reweighting", inverse_size)):
        peer = GaussianNB().fit(training[FEATURES].to_numpy(), training["ill"], weights)
        expected = peer.predict_proba(test[FEATURES].to_numpy())[:, 1]
        assert result.predictions.frame[f"{arm}_score"].to_numpy() == pytest.approx(expected, 1e-5)
    for arm, content in result.models.items():
        found, held_out = load_model(content).predict(test), result.predictions.frame
        assert found.scores == pytest.approx(held_out[f"{arm}_score"].to_list())
        assert found.decisions == (held_out[f"{arm}_prediction"] == 1).to_list()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arms": [{"kind": "mixup"}]}, "'mixup' needs blended examples"),
        ({"arms": [{"kind": "fairness_penalty"}]}, "'fairness_penalty' needs a custom loss"),
        ({"arms": [{"kind": "masked"}]}, "'masked' needs a length policy"),
        ({"training": {"epochs": 5}}, "not trained in epochs"),
        ({"grid": {"epochs": [5, 10]}}, "not trained in epochs"),
    ],
)
def test_what_has_no_meaning_for_it_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        spec(**changes)


def test_the_default_arms_are_those_that_it_supports_also_once_the_spec_is_stored():
    stored = StudySpec.model_validate(spec().model_dump(mode="json"))
    assert [arm.kind for arm in stored.arms] == ["baseline", "reweighting", "reject_option"]
    assert "mixup" in [arm.kind for arm in resolve_spec("depresjon").arms]
