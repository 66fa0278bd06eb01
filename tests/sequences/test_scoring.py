"""A stored detector, scoring a dataset of sequences."""

from dataclasses import replace

import numpy as np
import pytest

from paritywatch.errors import InputError
from paritywatch.shard_format import Context
from paritywatch.studies import load_model, plan_scoring
from paritywatch_workers.training.running import run_shard
from tests.sequences.samples import COLUMNS, COUNT, WIDTHS, dataset, noise, spec

ARMS = ["baseline", "masked", "resample", "reject_option"]


@pytest.fixture(scope="module")
def outcome(data):
    return data.study(**spec(arms=[{"kind": kind} for kind in ARMS], seeds=[1, 11]))


def score(content, data, folder):
    # The process that reads the result is not the one that wrote the shard.
    plan_scoring(load_model(content), data.table, data.widths).write(data.stage(folder))
    result = run_shard(Context(folder, lambda share: None, "cpu"))
    return plan_scoring(load_model(content), data.table, data.widths).read(result)


@pytest.mark.parametrize("arm", ARMS)
def test_it_repeats_the_studys_held_out_predictions(outcome, data, tmp_path, arm):
    predictions, held_out = score(outcome.models[arm], data, tmp_path), outcome.predictions.frame
    assert predictions.scores[-18:] == pytest.approx(held_out[f"{arm}_score"].to_list(), abs=1e-6)
    assert predictions.decisions[-18:] == (held_out[f"{arm}_prediction"] == "depression").to_list()
    cut = any("longer than the 12 steps" in warning for warning in predictions.warnings)
    assert cut == (arm in ("baseline", "reject_option"))


def test_a_masked_score_is_the_same_alone_in_a_dataset_of_other_streams(outcome, data, tmp_path):
    together = score(outcome.models["masked"], data, tmp_path / "all").scores
    assert np.ptp(together) > 0.01
    for row in (0, 7, COUNT - 1):
        streams = {name.upper(): [own[row]] for name, own in reversed(noise().items())}
        columns = {name: values[:1] for name, values in COLUMNS.items()}
        one = dataset(tmp_path / str(row), {"extra": [np.ones((3, 3))]} | streams, **columns)
        (alone,) = score(outcome.models["masked"], one, tmp_path / f"part-{row}").scores
        assert alone == pytest.approx(together[row], abs=1e-6)


@pytest.mark.parametrize(
    ("widths", "message"),
    [
        (None, "this dataset is a table"),
        ({"face": 3}, "The model reads 'voice'"),
        (WIDTHS | {"voice": 5}, "'voice' has 5 features, and the model was trained on 2"),
    ],
)
def test_other_streams_are_refused(outcome, data, widths, message):
    with pytest.raises(InputError, match=message):
        plan_scoring(load_model(outcome.models["baseline"]), data.table, widths)


def test_only_a_rule_that_differs_by_group_needs_the_group(outcome, data):
    table = replace(data.table, frame=data.table.frame.drop("gender", "label"))
    plan_scoring(load_model(outcome.models["baseline"]), table, WIDTHS)
    with pytest.raises(InputError, match="no column 'gender'"):
        plan_scoring(load_model(outcome.models["reject_option"]), table, WIDTHS)


def test_records_are_refused(outcome):
    with pytest.raises(InputError, match="reads sequences, not rows"):
        load_model(outcome.models["baseline"]).predict([{"gender": "f"}])


def test_another_models_result_is_refused(outcome, data, tmp_path):
    score(outcome.models["masked"], data, tmp_path)
    scoring = plan_scoring(load_model(outcome.models["baseline"]), data.table, WIDTHS)
    with pytest.raises(ValueError, match="not the result of this scoring"):
        scoring.read(tmp_path / "result.npz")
