"""Training that is killed, runs out of memory, diverges or must wait for a GPU."""

import json
import os
import re
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

from paritywatch.shard_format import TrainingError
from paritywatch_workers.training import devices
from paritywatch_workers.training.detector.trainer import Trainer
from tests.sequences.samples import dataset, fit, noise, staged

SEVERAL = {
    "training": {"epochs": 3},
    "arms": [{"kind": "masked"}, {"kind": "fairness_penalty", "strengths": [1]}],
}
"""Three networks, of which the last has a penalty."""


class StoppedError(Exception):
    pass


def interrupt(folder, at):
    def on_progress(share):
        if share > at:
            raise StoppedError

    with pytest.raises(StoppedError):
        fit(folder, on_progress=on_progress)


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    return fit(staged(data, tmp_path_factory.mktemp("unbroken"), **SEVERAL))


@pytest.mark.parametrize("at", [0.1, 0.3, 0.45, 0.8, 0.99])
def test_a_resumed_shard_ends_exactly_as_an_unbroken_one(data, unbroken, tmp_path, at):
    interrupt(staged(data, tmp_path / "first", **SEVERAL), at)
    second, shares = staged(data, tmp_path / "second", **SEVERAL), []
    (tmp_path / "first/checkpoint.npz").rename(second / "checkpoint.npz")
    np.testing.assert_equal(fit(second, on_progress=shares.append), unbroken)
    assert shares[0] > at - 1 / 12  # an epoch
    assert shares[-1] == 1


def test_a_process_with_only_torch_and_numpy_is_killed_and_its_shard_resumes(data, tmp_path):
    whole = fit(staged(data, tmp_path / "whole", training={"epochs": 40}))
    folder, shares = staged(data, tmp_path / "killed", training={"epochs": 40}), []
    code = (
        "import sys; sys.modules.update(polars=None, pydantic=None, safetensors=None);"
        "from paritywatch_workers.training import __main__ as m; m.SECONDS_BETWEEN_REPORTS = 0;"
        "m.main()"
    )
    command, only_cpu = (
        [sys.executable, "-c", code, folder],
        os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=only_cpu) as child:
        next(line for line in child.stdout if json.loads(line)["progress"] > 0.3)
        child.kill()
    np.testing.assert_equal(fit(folder, on_progress=shares.append), whole)
    assert shares[0] > 0.2


@pytest.mark.parametrize(
    "fault", ["another shard's", "cut short", "of version 0.1.0", "empty", "flipped"]
)
def test_a_checkpoint_that_cannot_be_trusted_is_ignored(data, unbroken, tmp_path, fault):
    seeds = [2] if fault == "another shard's" else [1]
    interrupt(staged(data, tmp_path / "first", **SEVERAL, seeds=seeds), 0.2)
    content = bytearray((tmp_path / "first/checkpoint.npz").read_bytes())
    if fault == "flipped":
        content[len(content) // 2 : len(content) // 2 + 500] = b"\xff" * 500
    end = {"cut short": len(content) // 2, "empty": 0}.get(fault)
    folder, shares = staged(data, tmp_path / "second", **SEVERAL), []
    (folder / "checkpoint.npz").write_bytes(content[:end])
    if fault == "of version 0.1.0":
        np.savez(folder / "checkpoint.npz", identity="1/abc/0", epochs=2, diverged=[])
    np.testing.assert_equal(fit(folder, on_progress=shares.append), unbroken)
    assert shares[0] < 0.1


def test_the_sequences_of_another_dataset_are_refused(data, tmp_path):
    folder = staged(data, tmp_path / "part")
    (folder / "sequences.bin").unlink()
    dataset(folder, noise(seed=1))
    with pytest.raises(ValueError, match="does not hold the sequences of this shard"):
        fit(folder)


def test_divergence_names_the_learning_rate(data, tmp_path):
    with pytest.raises(TrainingError, match=r"diverged at a learning rate of 1000 .* Lower train"):
        fit(staged(data, tmp_path, training={"learning_rate": 1000}))


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
def test_running_out_of_memory_names_the_settings_to_lower(data, unbroken, tmp_path):
    folder = staged(data, tmp_path, model={"width": 1024, "streams": ["face"], "length": 100_000})
    used = int(re.search(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + 60 * 2**20, hard))
    try:
        with pytest.raises(
            TrainingError, match=r"out of memory\. Lower training.batch_size, model"
        ):
            fit(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def test_under_masked_that_message_offers_another_policy(data, tmp_path, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(Trainer, "train_epoch", exhaust)
    with pytest.raises(TrainingError, match="use `resample` in place of `masked`"):
        fit(staged(data, tmp_path, model={"length_policy": "masked"}))


def test_a_job_takes_a_free_gpu_and_waits_while_there_is_none(tmp_path, monkeypatch):
    monkeypatch.setenv(devices.LOCK_FOLDER, str(tmp_path))

    def third():
        with devices.claim(["a", "b"]) as index:
            return index

    with ThreadPoolExecutor(1) as pool, devices.claim(["a", "b"]) as first:
        with devices.claim(["a", "b"]) as second:
            waiting = pool.submit(third)
            with pytest.raises(TimeoutError):
                waiting.result(0.5)
        assert (first, second, waiting.result(30)) == (0, 1, 1)
