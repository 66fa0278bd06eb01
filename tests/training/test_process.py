"""The training process, as its supervisor meets it."""

import json
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.study_runs import train_part
from paritywatch.studies import write_part
from tests.studies.cohorts import plan

RUN = "import runpy, sys; {}; runpy.run_module('paritywatch_workers.training', run_name='__main__')"


def train(folder, without=()):
    """Its exit status and messages, on a machine that lacks those packages."""
    hide = f"sys.modules.update(dict.fromkeys({list(without)}))"
    command = [sys.executable, "-c", RUN.format(hide), folder]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=120)
    return done.returncode, list(map(json.loads, done.stdout.splitlines()))


def test_it_trains_a_part_without_the_service_and_reports_rising_progress(tmp_path):
    expected = np.load(train_part(plan(), 0, tmp_path / "here"))["logits"]
    write_part(plan(), 0, tmp_path)
    status, messages = train(tmp_path, ["paritywatch", "polars", "pydantic", "celery"])
    progress = [message["progress"] for message in messages]
    assert (status, progress[-1], sorted(progress)) == (0, 1, progress)
    assert progress[0] < 1
    assert np.load(tmp_path / "result.npz")["logits"] == pytest.approx(expected, abs=1e-3)


def test_without_torch_it_names_the_extra_to_install(tmp_path):
    write_part(plan(), 0, tmp_path)
    status, (message,) = train(tmp_path, ["torch"])
    assert status == 1
    assert "pip install 'paritywatch[train]'" in message["error"]


def test_a_diverging_loss_ends_in_a_message_and_no_result(tmp_path):
    write_part(plan(training={"epochs": 2, "learning_rate": 1e6}), 0, tmp_path)
    status, messages = train(tmp_path)
    assert status == 1
    assert "Lower training.learning_rate" in messages[-1]["error"]
    assert not (tmp_path / "result.npz").exists()
