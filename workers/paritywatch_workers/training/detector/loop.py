"""Trains a part's detectors one after another, with a checkpoint after each epoch."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from paritywatch.sequences import Sequences
from paritywatch_workers.training.detector.checkpoints import Checkpoint, Checkpoints
from paritywatch_workers.training.detector.inputs import Inputs, fit_scaling, streams_of
from paritywatch_workers.training.detector.learner import Learner, OnExamples
from paritywatch_workers.training.part import Floats, Network, Part, Trained, TrainingError
from paritywatch_workers.training.perceptrons import DIVERGED

SEQUENCES = "sequences.bin"
LARGE_BATCH = 2**18
"""Steps times width in one batch, beyond which more threads pay for their waiting."""
_THREADS = torch.get_num_threads()


def train_detectors(
    part: Part, folder: Path, device: torch.device, on_progress: Callable[[float], None]
) -> list[Trained]:
    """`folder` holds the sequences, and the checkpoint of an earlier attempt if there is one."""
    sequences = Sequences.open(folder / SEQUENCES)
    scalings: dict[bytes, dict[str, Floats]] = {}

    def inputs_of(network: Network) -> Inputs:
        assert network.detector
        _require_match(network, sequences)
        rows = np.unique(network.examples.recipe["row"])
        if rows.tobytes() not in scalings and not network.weights:
            scalings[rows.tobytes()] = fit_scaling(sequences, network.detector, rows)
        return Inputs(sequences, network.detector, network.weights or scalings[rows.tobytes()])

    with Checkpoints(folder, part.fingerprint) as checkpoints:
        start = checkpoints.latest()
        finished, total = start.finished, sum(map(_examples, part.networks))
        done = sum(map(_examples, part.networks[: len(finished)]))
        done += start.epochs * len(part.networks[len(finished)].examples)

        def on_examples(count: int) -> None:
            nonlocal done
            done += count
            on_progress(done / total)

        for network in part.networks[len(finished) :]:
            learner = Learner(network, inputs_of(network), device)
            torch.set_num_threads(_THREADS if _is_large(network, learner.inputs) else 1)
            if start.state:
                learner.load_state(start.state)
            elif network.weights:
                learner.load_weights(network.weights)
            epochs, start = range(start.epochs, network.epochs), Checkpoint()
            for epoch in epochs:
                if not learner.loss.isfinite():
                    break
                learner.train_epoch(epoch, on_examples)
                checkpoints.save(Checkpoint(finished, epoch + 1, learner.state()))
            finished.append(_finish(learner, on_examples))
    return finished


def _examples(network: Network) -> int:
    return network.epochs * len(network.examples) + len(network.scored)


def _is_large(network: Network, inputs: Inputs) -> bool:
    if not network.epochs:
        return True
    steps = inputs.steps(network.examples.recipe).sum(axis=0).mean()
    return bool(steps * network.batch_size * inputs.detector.width > LARGE_BATCH)


def _require_match(network: Network, sequences: Sequences) -> None:
    """Another dataset's file would otherwise train without complaint, on the wrong labels."""
    assert network.detector
    steps = np.transpose([stream.steps for stream in streams_of(sequences, network.detector)])
    if not np.array_equal(steps, network.examples.inputs):
        raise ValueError(f"{sequences.path} does not hold the sequences of this part's table.")


def _finish(learner: Learner, on_examples: OnExamples) -> Trained:
    network, logits, loss = learner.network, learner.score(on_examples), float(learner.loss)
    overflowed = not (math.isfinite(loss) and np.isfinite(logits).all())
    diverged = overflowed or loss > DIVERGED
    if diverged and not network.may_diverge:
        symptom = "its weights overflowed" if overflowed else f"its loss ended at {loss:.3g}"
        raise TrainingError(
            f"Training diverged at a learning rate of {network.learning_rate:g} (seed "
            f"{network.seed}): {symptom}. Lower training.learning_rate."
        )
    return Trained(logits, learner.weights() if network.keep_weights else {}, diverged)
