"""The GPU's results against the CPU's, for the detector and the stacked networks."""

import numpy as np
import pytest
import torch

from benchmarks.sequence_runs import CPU, LATE_SIGNAL, late_signal
from paritywatch.errors import InputError
from paritywatch.shard_format import DEVICE, Result, TrainingError, load
from paritywatch.studies import write_shard
from paritywatch_workers.supervision import check_device, train
from paritywatch_workers.training.detector import micro_batches
from tests.sequences.samples import fit, quietly, score, staged, trainer
from tests.sequences.test_faults import SEVERAL, interrupt
from tests.studies import cohorts

pytestmark = pytest.mark.cuda

GPU = torch.device("cuda", 0)
POLICIES = ["truncate", "masked", "resample"]


def trained(data, folder, device, policy, reduced):
    model = {"width": 32, "length_policy": policy}
    own = trainer(
        data,
        folder,
        device,
        model=model,
        arms=[{"kind": "mixup"}],
        training={"learning_rate": 1e-3},
    )
    own.reduced = reduced
    for epoch in range(2):
        own.train_epoch(epoch, quietly)
    return own


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("reduced", "tolerance"), [(False, 2e-3), (True, 0.1)])
def test_the_detector_trains_as_on_the_cpu(data, tmp_path, policy, reduced, tolerance):
    expected = score(trained(data, tmp_path / "cpu", CPU, policy, False))
    scores = score(trained(data, tmp_path / "gpu", GPU, policy, reduced))
    assert scores == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("policy", POLICIES)
def test_weights_from_the_gpu_score_alike_on_the_cpu(data, tmp_path, policy):
    gpu = trained(data, tmp_path / "gpu", GPU, policy, True)
    cpu = trained(data, tmp_path / "cpu", CPU, policy, False)
    cpu.load_weights(gpu.weights())
    assert score(gpu) == pytest.approx(score(cpu), abs=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"seeds": list(range(12))},  # enough small networks to be interleaved
        {"model": {"hidden": [32, 8]}, "training": {"epochs": 3, "learning_rate": 1e-3}},
        {"arms": [{"kind": "fairness_penalty", "strengths": [0.1]}]},
    ],
)
def test_stacked_networks_train_as_on_the_cpu(tmp_path, changes):
    write_shard(cohorts.plan(**changes), 0, tmp_path)
    expected = fit(tmp_path)["logits"]
    assert fit(tmp_path, GPU)["logits"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("policy", POLICIES)
def test_the_detector_repeats_itself_to_the_last_bit(data, tmp_path, policy):
    model = {"width": 64, "length": 2000, "length_policy": policy}
    first, second = (fit(staged(data, tmp_path / name, model=model), GPU) for name in "ab")
    assert np.array_equal(first["logits"], second["logits"])


def test_stacked_networks_repeat_themselves_to_the_last_bit(tmp_path):
    write_shard(cohorts.plan(arms=[{"kind": "fairness_penalty"}], top=0.2), 0, tmp_path)
    assert np.array_equal(fit(tmp_path, GPU)["logits"], fit(tmp_path, GPU)["logits"])


def test_a_batch_too_large_for_the_gpu_goes_through_it_in_passes(data, tmp_path, monkeypatch):
    memory, model = 2**29, {"width": 128, "length": 8000, "layers": 2}
    monkeypatch.setattr(micro_batches, "total_memory", lambda device: memory)
    torch.cuda.reset_peak_memory_stats(GPU)
    fit(staged(data, tmp_path, model=model, training={"epochs": 1, "batch_size": 24}), GPU)
    assert memory / 16 < torch.cuda.max_memory_allocated(GPU) < memory


def test_the_operators_device_is_used_or_else_refused(data, tmp_path, monkeypatch):
    monkeypatch.setenv(DEVICE, "cpu")
    assert load(train(staged(data, tmp_path), lambda share: None), Result).device == "cpu"
    monkeypatch.setenv(DEVICE, "cuda")
    check_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="sees no GPU"):
        check_device()


def test_a_checkpoint_from_a_cpu_worker_resumes_on_a_gpu(data, tmp_path):
    expected, shares = fit(staged(data, tmp_path / "cpu", **SEVERAL))["logits"], []
    folder = staged(data, tmp_path / "gpu", **SEVERAL)
    interrupt(folder, 0.85)
    assert fit(folder, GPU, shares.append)["logits"] == pytest.approx(expected, abs=0.2)
    assert shares[0] > 0.75


def test_a_study_on_the_gpu_reaches_the_cpus_conclusion(tmp_path):
    report = late_signal(tmp_path).study(GPU, **LATE_SIGNAL, seeds=[1]).report
    assert report.recommended in ("masked", "resample")
    assert report.provenance.devices == [f"cuda ({torch.cuda.get_device_name(0)})"]


def test_the_training_process_takes_the_gpu(data, tmp_path):
    result = load(train(staged(data, tmp_path), lambda share: None), Result)
    assert result.device.startswith("cuda (")


def test_running_out_of_gpu_memory_names_the_settings_and_training_goes_on(data, tmp_path):
    large = staged(data, tmp_path / "large", model={"width": 256, "length": 50_000})
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**28 / torch.cuda.mem_get_info(GPU)[1], GPU)
    try:
        with pytest.raises(TrainingError, match=r"out of GPU memory\. Lower training.batch_size"):
            fit(large, GPU)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, GPU)
    assert np.isfinite(fit(staged(data, tmp_path / "small"), GPU)["logits"]).all()
