"""Training a shard's detectors, with a checkpoint after each epoch, and scoring with them."""

import numpy as np
import torch
from numpy.typing import NDArray

from paritywatch.sequences import Sequences
from paritywatch.shard_format import (
    SEQUENCES,
    Context,
    Detector,
    Floats,
    Network,
    Result,
    ScoringTask,
    Shard,
    Trained,
)
from paritywatch_workers.training.detector.checkpoints import Checkpoint, Checkpoints
from paritywatch_workers.training.detector.inputs import Inputs, fit_scaling, streams_of
from paritywatch_workers.training.detector.trainer import OnExamples, Scorer, Trainer
from paritywatch_workers.training.devices import device_for
from paritywatch_workers.training.divergence import has_diverged

LARGE_BATCH = 2**18
"""More threads repay their overhead once a batch's steps times the width exceed this."""
_THREADS = torch.get_num_threads()


def train(shard: Shard[Network], context: Context) -> Result:
    """Train a shard of detectors, resuming from the checkpoint in its folder if there is one."""
    masked = any(each.detector and each.detector.length_policy == "masked" for each in shard.tasks)
    whole = ", or use `resample` in place of `masked`" if masked else ""
    hint = f"Lower training.batch_size, model.length, model.width or model.layers{whole}."
    with device_for(context, hint) as (device, description):
        return shard.result(_train(shard, context, device), description)


def score(shard: Shard[ScoringTask], context: Context) -> Result:
    """Score every sample of the folder's sequences with each of a shard's stored detectors."""
    sequences, outputs = Sequences.open(context.folder / SEQUENCES), []
    rows = np.arange(sequences.samples)
    on_examples = _progress(context, 0, len(rows) * len(shard.tasks))
    hint = "Score on a worker with more, or train with a lower model.width or model.length."
    torch.set_num_threads(_THREADS)
    with device_for(context, hint) as (device, description):
        for task in shard.tasks:
            _require_match(task.detector, task.steps, sequences)
            scorer = Scorer(Inputs(sequences, task.detector, task.weights), device)
            scorer.load_weights(task.weights)
            outputs.append(Trained(scorer.score(rows, on_examples)))
        return shard.result(outputs, description)


def _train(shard: Shard[Network], context: Context, device: torch.device) -> list[Trained]:
    sequences = Sequences.open(context.folder / SEQUENCES)
    scalings: dict[bytes, dict[str, Floats]] = {}

    def inputs_of(network: Network) -> Inputs:
        assert network.detector
        _require_match(network.detector, network.training_set.inputs, sequences)
        rows = np.unique(network.training_set.examples["row"])
        if rows.tobytes() not in scalings:
            scalings[rows.tobytes()] = fit_scaling(sequences, network.detector, rows)
        return Inputs(sequences, network.detector, scalings[rows.tobytes()])

    with Checkpoints(context.folder, shard.fingerprint) as checkpoints:
        start = checkpoints.latest()
        finished, total = start.finished, sum(map(_examples, shard.tasks))
        done = sum(map(_examples, shard.tasks[: len(finished)]))
        done += start.epochs * len(shard.tasks[len(finished)].training_set)
        on_examples = _progress(context, done, total)
        for network in shard.tasks[len(finished) :]:
            trainer = Trainer(network, inputs_of(network), device)
            torch.set_num_threads(_THREADS if _is_large(network, trainer.inputs) else 1)
            if start.state:
                trainer.load_state(start.state)
            epochs, start = range(start.epochs, network.epochs), Checkpoint()
            for epoch in epochs:
                if not trainer.loss.isfinite():
                    break
                trainer.train_epoch(epoch, on_examples)
                checkpoints.save(Checkpoint(finished, epoch + 1, trainer.state()))
            finished.append(_finish(trainer, on_examples))
    return finished


def _examples(network: Network) -> int:
    return network.epochs * len(network.training_set) + len(network.scored)


def _is_large(network: Network, inputs: Inputs) -> bool:
    steps = inputs.steps(network.training_set.examples).sum(axis=0).mean()
    return bool(steps * network.batch_size * inputs.detector.width > LARGE_BATCH)


def _progress(context: Context, done: int, total: int) -> OnExamples:
    def on_examples(count: int) -> None:
        nonlocal done
        done += count
        context.on_progress(done / total)

    return on_examples


def _require_match(detector: Detector, expected: NDArray[np.number], sequences: Sequences) -> None:
    """Refuse another dataset's file, which would otherwise train on the wrong labels."""
    steps = np.transpose([stream.steps for stream in streams_of(sequences, detector)])
    if not np.array_equal(steps, expected):
        raise ValueError(f"{sequences.path} does not hold the sequences of this shard's table.")


def _finish(trainer: Trainer, on_examples: OnExamples) -> Trained:
    network = trainer.network
    logits = trainer.score(network.scored, on_examples)
    diverged = has_diverged(network, logits, float(trainer.loss))
    return Trained(logits, trainer.weights() if network.keep_weights else {}, diverged)
