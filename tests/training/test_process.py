"""The training process, as its supervisor meets it."""

import pytest

from benchmarks.study_runs import train_shard
from paritywatch.shard_format import Result, load
from paritywatch.studies import write_shard
from tests.studies.cohorts import plan
from tests.training.processes import train


def test_it_trains_a_shard_without_the_service_and_reports_rising_progress(tmp_path):
    expected = load(train_shard(plan(), 0, tmp_path / "here"), Result).logits
    write_shard(plan(), 0, tmp_path)
    status, messages = train(tmp_path, ["paritywatch.studies", "polars", "pydantic", "celery"])
    progress = [message["progress"] for message in messages]
    assert (status, progress[-1], sorted(progress)) == (0, 1, progress)
    assert progress[0] < 1
    assert load(tmp_path / "result.npz", Result).logits == pytest.approx(expected, abs=1e-3)


def test_without_torch_it_names_the_extra_to_install(tmp_path):
    write_shard(plan(), 0, tmp_path)
    status, (message,) = train(tmp_path, ["torch"])
    assert status == 1
    assert "pip install 'paritywatch[train]'" in message["error"]


def test_a_diverging_loss_ends_in_a_message_and_no_result(tmp_path):
    write_shard(plan(training={"epochs": 2, "learning_rate": 1e6}), 0, tmp_path)
    status, messages = train(tmp_path)
    assert status == 1
    assert "Lower training.learning_rate" in messages[-1]["error"]
    assert not (tmp_path / "result.npz").exists()
