"""Choosing a device, on a machine without a GPU. Torch's answers about GPUs are simulated."""

import re
import warnings
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from paritywatch.errors import InputError
from paritywatch.shard_format import DEVICE, Context, TrainingError
from paritywatch.studies import conclude_study, write_shard
from paritywatch_workers.training import devices, perceptrons
from paritywatch_workers.training.detector import micro_batches
from paritywatch_workers.training.running import run_shard
from paritywatch_workers.worker import working
from tests.sequences import samples
from tests.studies.cohorts import BASELINE, findings, plan

GPU = torch.device("cuda", 0)
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def gpus(monkeypatch, tmp_path):
    """Call it with a fault, or None, for each GPU that torch is to see."""
    monkeypatch.setenv(devices.LOCK_FOLDER, str(tmp_path))
    monkeypatch.setattr(torch, "set_flush_denormal", lambda on: None)
    ones = torch.ones

    def install(*faults, gigabytes=16):
        def allocate(*shape, device):
            if fault := faults[device.index]:
                raise RuntimeError(
                    f"{fault}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1"
                )
            return ones(*shape)

        def properties(index):
            return SimpleNamespace(uuid=f"u{index}", total_memory=gigabytes * 2**30)

        monkeypatch.setattr(torch, "ones", allocate)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
        monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: f"card {device.index}")
        monkeypatch.setattr(torch.cuda, "device", nullcontext)

    return install


def chosen():
    with devices.free_device() as held:
        return held.description


@pytest.mark.parametrize(
    ("wanted", "faults", "expected"),
    [
        ("", [], "cpu"),
        ("auto", [None], "cuda (card 0)"),
        ("CUDA", [NO_KERNEL, None], "cuda (card 1)"),
        ("cpu", [None], "cpu"),
        ("auto", [NO_KERNEL] * 2, f"cpu, since no GPU could be used: {NO_KERNEL}"),
    ],
)
def test_training_takes_a_gpu_only_if_it_computes(gpus, monkeypatch, wanted, faults, expected):
    monkeypatch.setenv(DEVICE, wanted)
    gpus(*faults)
    devices.check_device()
    assert chosen() == expected


@pytest.mark.parametrize("attempt", [chosen, devices.check_device])
@pytest.mark.parametrize(
    ("wanted", "message"), [("cuda", f"no GPU can be used: {NO_KERNEL}. "), ("gpu", "auto, cpu or")]
)
def test_a_device_that_cannot_be_had_is_an_error(gpus, monkeypatch, attempt, wanted, message):
    monkeypatch.setenv(DEVICE, wanted)
    gpus(NO_KERNEL)
    with pytest.raises(TrainingError, match=message):
        attempt()


def test_a_worker_starts_beside_another_that_fills_the_gpu(gpus, monkeypatch):
    monkeypatch.setenv(DEVICE, "cuda")
    gpus("CUDA error: out of memory")
    with devices.claim(["u0"]):
        assert devices.check_device() is None


def test_a_training_worker_does_not_start_without_the_gpu_that_it_was_told_to_use(monkeypatch):
    monkeypatch.setenv(DEVICE, "cuda")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="no GPU can be used"), working(None, ["training"]):
        pass


@pytest.mark.usefixtures("gpus")
def test_a_broken_driver_is_named_in_the_report_and_the_log(monkeypatch, tmp_path, capsys):
    def is_available():
        warnings.warn("CUDA initialization: The NVIDIA driver is too old", stacklevel=1)
        return False

    monkeypatch.delenv(DEVICE, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    planned = plan(arms=BASELINE, seeds=[1], checks=[])
    write_shard(planned, 0, tmp_path)
    result = conclude_study(planned, [run_shard(Context(tmp_path, lambda share: None))])
    assert "driver is too old" in findings(result)["gpu_unusable"]
    assert "driver is too old" in capsys.readouterr().err


def test_a_gpu_trains_with_strictly_deterministic_algorithms(gpus, monkeypatch, tmp_path):
    modes = []
    monkeypatch.setenv(DEVICE, "cuda")
    # The real switch imports torch's compiler, which takes seconds.
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda *a, **k: modes.append((a, k)))
    gpus(None)
    with devices.device_for(Context(tmp_path, print), hint=""):
        assert modes == [((True,), {"warn_only": False})]
    assert modes[1] == ((False,), {})


class FloatOperations(TorchFunctionMode):
    """It records the name of every torch function that is given a tensor of floats."""

    def __init__(self):
        self.names = set()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if args and isinstance(args[0], torch.Tensor) and args[0].is_floating_point():
            self.names.add(plain_name(func.__name__))
        return func(*args, **kwargs or {})


def plain_name(name):
    return name.replace("_", "").lower()


def test_training_calls_nothing_that_deterministic_cuda_refuses(tmp_path):
    listed = torch.use_deterministic_algorithms.__doc__.split("operations will throw a")[1]
    refused = set(map(plain_name, re.findall(r"\* :\w+:`[\w.]+\.(\w+)`", listed)))
    assert {"avgpool3d", "interpolate"} <= refused
    arms = [{"kind": "fairness_penalty", "strengths": [0.1]}]
    write_shard(plan(arms=arms, top=0.2, training={"epochs": 1}), 0, tmp_path / "table")
    data = samples.dataset(tmp_path / "data")
    samples.staged(data, tmp_path / "sequences", arms=[*arms, {"kind": "masked"}])
    with FloatOperations() as used:
        for folder in ("table", "sequences"):
            samples.fit(tmp_path / folder)
    assert {"lerp", "scaleddotproductattention"} <= used.names
    assert not used.names & refused


def test_passes_and_stacks_grow_with_the_gpus_memory(gpus, tmp_path):
    detector = samples.trainer(samples.dataset(tmp_path / "data"), tmp_path).inputs.detector

    def sizes(gigabytes, weights=0):
        gpus(None, gigabytes=gigabytes)
        return micro_batches.largest_pass(detector, weights, GPU), perceptrons.stack_limits(GPU)[0]

    assert np.divide(sizes(80), sizes(4)) == pytest.approx([20, 20])
    assert sizes(4, weights=10**8)[0] < 0.6 * sizes(4)[0]


@pytest.mark.parametrize("streams", [1, 2, 5])
@pytest.mark.parametrize("model", [{}, {"layers": 4}, {"length_policy": "masked", "layers": 2}])
def test_the_size_of_a_pass_allows_for_all_that_autograd_keeps(tmp_path, streams, model):
    data = samples.dataset(tmp_path / "data", samples.noise({f"s{n}": 4 for n in range(streams)}))
    own = samples.trainer(data, tmp_path, model={"width": 32, "length": 40} | model)
    examples, kept = own.network.training_set.examples, {}
    weights = {each.untyped_storage().data_ptr() for each in own.model.parameters()}

    def keep(tensor):
        if (storage := tensor.untyped_storage()).data_ptr() not in weights:
            kept[storage.data_ptr()] = storage.nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        own.model(*own.inputs.read(examples))
    size = len(examples) * own.inputs.steps(examples).sum(axis=0).max() * 32
    estimate = 4 * size * micro_batches.numbers_kept(own.inputs.detector)
    assert estimate / 4 < sum(kept.values()) < estimate
