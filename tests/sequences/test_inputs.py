"""What the model reads of a sequence under each length policy, and in which passes."""

import re
import threading
from pathlib import Path

import numpy as np
import pytest

from benchmarks.sequence_runs import CPU
from paritywatch.sequences import Sequences, StreamShape
from paritywatch.shard_format import EXAMPLE, Detector
from paritywatch_workers.training.detector import micro_batches
from paritywatch_workers.training.detector.inputs import Inputs, fit_scaling

UNSCALED = {"scaling.0.mean": np.float32([0]), "scaling.0.scale": np.float32([1])}


def inputs_of(folder, arrays, policy="masked", length=4, width=8, scaling=UNSCALED):
    arrays = [np.asarray(array, np.float32).reshape(len(array), -1) for array in arrays]
    shape = StreamShape("s", arrays[0].shape[1], list(map(len, arrays)))
    sequences = Sequences.write(folder / "sequences.bin", [shape], arrays)
    return Inputs(sequences, Detector(["s"], [shape.width], width, 1, 1, length, policy), scaling)


def examples_of(rows, partners=None, share=1):
    examples = np.zeros(len(rows), EXAMPLE)
    examples["row"], examples["partner"], examples["share"] = rows, partners or rows, share
    return examples


@pytest.mark.parametrize(
    ("policy", "length", "expected"),
    [
        ("truncate", 4, [[1, 2, 0, 0], [1, 2, 3, 4]]),
        ("truncate", 3, [[1, 2, 0, 0], [1, 2, 3, 0]]),
        ("resample", 4, [[1, 1, 2, 2], [1.5, 3.5, 5.5, 7.5]]),
        ("masked", 4, [[1, 2, 0, 0, 0, 0, 0, 0], [1, 2, 3, 4, 5, 6, 7, 8]]),
    ],
)
def test_each_policy_gives_what_a_hand_calculation_does(tmp_path, policy, length, expected):
    (stream,), masks = inputs_of(tmp_path, [[1, 2], range(1, 9)], policy, length).read(
        examples_of([0, 1])
    )
    assert stream[..., 0].tolist() == expected
    assert [mask.tolist() for mask in masks] == [[[1, 0], [1, 1]]] * (policy == "masked")


def test_resampling_misses_no_step_however_brief(tmp_path):
    (stream,), _ = inputs_of(tmp_path, np.eye(50), "resample", 7).read(examples_of(range(50)))
    assert (stream.sum(dim=(1, 2)) > 0.1).all()


def test_a_blend_is_as_long_as_its_longer_part(tmp_path):
    (stream,), (mask,) = inputs_of(tmp_path, [[4], [8] * 5]).read(examples_of([0], [1], 0.75))
    assert (stream[0, :, 0].tolist(), mask.tolist()) == ([5, 2, 2, 2, 2, 0, 0, 0], [[True, True]])


def test_scaling_comes_from_the_training_rows_and_survives_a_large_mean(tmp_path):
    arrays = [[[1e7, 3], [1e7 + 2, 3]], [[1e7 + 4, 3]], [[3e38, 9], [1e7 + 2, -3e38]]]
    plain = inputs_of(tmp_path, arrays)
    scaling = fit_scaling(plain.sequences, plain.detector, np.array([0, 1]))
    assert scaling["scaling.0.mean"].tolist() == [1e7 + 2, 3]
    assert scaling["scaling.0.scale"][0] == pytest.approx(np.sqrt(8 / 3))
    # A wild value saturates, and a feature that was constant in training stays at 0.
    (stream,), _ = Inputs(plain.sequences, plain.detector, scaling).read(examples_of([2]))
    assert stream[0, :2].tolist() == [[1e6, 0], [0, 0]]


def test_passes_hold_every_example_once_with_little_padding_and_bounded_size(tmp_path):
    steps = np.random.default_rng(0).lognormal(6, 0.7, 32).astype(int)
    inputs = inputs_of(tmp_path, map(np.zeros, steps), width=512)
    runs = micro_batches.divide(inputs, examples_of(range(32)), CPU)
    sizes = [len(run) * steps[run].max() for run in runs]
    assert sorted(np.concatenate(runs)) == list(range(32))
    assert sum(sizes) < 1.25 * steps.sum() < 0.6 * 32 * steps.max()
    assert 512 * max(sizes) <= micro_batches.LARGEST_ON_CPU


def test_reading_ahead_keeps_the_order_and_holds_only_a_few():
    begun, second = [], threading.Event()

    def make(order):
        begun.append(order)
        if order == 1:
            second.set()
        assert second.wait(30)  # the first cannot end until the second has begun
        return order

    made = micro_batches.ahead(make, range(50))
    assert next(made) == 0
    assert len(begun) <= micro_batches.READ_AHEAD + 1
    assert list(made) == list(range(1, 50))


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux")
def test_memory_does_not_grow_with_what_has_been_read(tmp_path):
    def mapped():
        status = Path("/proc/self/status").read_text()
        return 1024 * sum(map(int, re.findall(r"Rss(?:File|Shmem):\s*(\d+)", status)))

    plain = inputs_of(tmp_path, [np.ones((1000, 100), np.float32)] * 200)  # 80 MB
    before = mapped()
    scaling = fit_scaling(plain.sequences, plain.detector, np.arange(200))
    assert mapped() - before < 20e6
    for row in range(200):
        Inputs(plain.sequences, plain.detector, scaling).read(examples_of([row]))
    assert mapped() - before < 20e6
