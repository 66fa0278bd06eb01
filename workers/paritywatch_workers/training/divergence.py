"""Telling a network that diverged from one that learned."""

import numpy as np

from paritywatch.shard_format import Floats, Network, TrainingError

MAX_LOSS = 3.0
"""This is a training loss in nats. Guessing gives 0.69, and so does an untrained network."""


def has_diverged(network: Network, logits: Floats, loss: float) -> bool:
    """Tell whether training diverged. Outside a grid search, that raises `TrainingError`."""
    if not (np.isfinite(logits).all() and np.isfinite(loss)):
        symptom = "its weights overflowed"
    elif loss > MAX_LOSS:
        symptom = f"its loss ended at {loss:.3g}, where guessing gives 0.69"
    else:
        return False
    if network.may_diverge:
        return True
    penalty = f", or take {network.gaps.strength:g} out of `strengths`" if network.gaps else ""
    raise TrainingError(
        f"Training diverged at a learning rate of {network.learning_rate:g} (seed "
        f"{network.seed}): {symptom}. Lower training.learning_rate{penalty}."
    )
