"""Preparing mapped sequences for the model: standardized, fitted to a length, and mixed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from paritywatch.sequences import Sequences, Stream
from paritywatch.shard_format import Detector, Floats, TrainingExamples
from paritywatch_workers.training.detector.model import STRIDE

FURTHEST = 1e6
"""Inputs are clipped at this many standard deviations, so that an outlier cannot overflow."""


@dataclass(frozen=True)
class Inputs:
    """This reads training examples in the form that one detector takes."""

    sequences: Sequences
    detector: Detector
    scaling: Mapping[str, Floats]
    """This holds `scaling.N.mean` and `scaling.N.scale` for the detector's Nth stream."""

    def steps(self, examples: TrainingExamples) -> NDArray[np.int64]:
        """Return the lengths, of shape (streams, examples). A blend has the longer of its two."""
        streams = streams_of(self.sequences, self.detector)
        if self.detector.length_policy != "masked":
            return np.full((len(streams), len(examples)), self.detector.length)
        rows, partners = examples["row"], examples["partner"]
        return np.array([np.maximum(each.steps[rows], each.steps[partners]) for each in streams])

    def read(
        self, examples: TrainingExamples, *, pinned: bool = False
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Return the model's streams, padded with zeros, and their masks if the policy has any."""
        streams, masks = [], []
        for index, stream in enumerate(streams_of(self.sequences, self.detector)):
            tokens = -(-self.steps(examples)[index] // STRIDE)
            shape = len(examples), STRIDE * int(tokens.max()), stream.width
            streams.append(torch.empty(shape, dtype=torch.float32, pin_memory=pinned))
            for example, out in zip(examples, streams[-1].numpy(), strict=True):
                self._fill(index, stream[example["row"]], out)
                if (share := example["share"]) < 1:
                    partner = np.empty_like(out)
                    self._fill(index, stream[example["partner"]], partner)
                    out[:] = share * out + (1 - share) * partner
            if self.detector.length_policy == "masked":
                masks.append(torch.from_numpy(np.arange(tokens.max()) < tokens[:, None]))
        self.sequences.release()
        return streams, masks

    def _fill(self, index: int, values: Floats, out: Floats) -> None:
        if self.detector.length_policy == "truncate":
            values = values[: self.detector.length]
        elif self.detector.length_policy == "resample":
            values = resample(values, self.detector.length)
        real, out[len(values) :] = out[: len(values)], 0
        with np.errstate(over="ignore"):
            np.subtract(values, self.scaling[f"scaling.{index}.mean"], out=real)
            real /= self.scaling[f"scaling.{index}.scale"]
        real.clip(-FURTHEST, FURTHEST, out=real)


def streams_of(sequences: Sequences, detector: Detector) -> list[Stream]:
    """Return the streams that the detector reads, in its order."""
    by_name = {stream.name: stream for stream in sequences.streams}
    return [by_name[name] for name in detector.streams]


def resample(values: Floats, length: int) -> Floats:
    """Make each new step the mean of the old ones that it overlaps.

    Interpolation would skip steps, and with them any brief signal.
    """
    image = torch.tensor(values)[None, None].permute(0, 3, 1, 2)
    return functional.adaptive_avg_pool2d(image, (1, length))[0, :, 0].T.numpy()


def fit_scaling(
    sequences: Sequences, detector: Detector, rows: NDArray[np.integer]
) -> dict[str, Floats]:
    """Return each feature's mean and standard deviation over all steps of these rows.

    A constant feature gets an infinite scale and so always reads 0, since its weights would stay
    random.
    """
    scaling: dict[str, Floats] = {}
    for index, stream in enumerate(streams_of(sequences, detector)):
        # Distances from one of the values keep the squares of a large mean from cancelling.
        origin = stream[rows[0]][0].astype(np.float64)
        total, squares = np.zeros((2, stream.width))
        for row in rows:
            distances = stream[row] - origin
            total += distances.sum(axis=0)
            squares += np.einsum("sf,sf->f", distances, distances)
            sequences.release()
        steps = stream.steps[rows].sum()
        scale = np.sqrt(squares / steps - (total / steps) ** 2).astype(np.float32)
        scaling[f"scaling.{index}.mean"] = (origin + total / steps).astype(np.float32)
        scaling[f"scaling.{index}.scale"] = np.where(scale > 0, scale, np.float32(np.inf))
    return scaling
