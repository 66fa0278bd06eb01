"""Scoring sequences with a stored model, which needs torch and so runs in the training process."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from paritywatch.errors import InputError
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.shard_format import SHARD, Result, ScoringTask, Shard, save
from paritywatch.studies.data.streams import Stream, Widths, find_streams, lengths
from paritywatch.studies.learners.depression_detector import SCORING_ENTRY_POINT
from paritywatch.studies.models import Model, Predictions
from paritywatch.studies.planning.shards import probability
from paritywatch.table import Table


@dataclass(frozen=True)
class Scoring:
    """This is a checked request to score a dataset of sequences with a stored model."""

    model: Model
    table: Table
    streams: list[Stream]

    def write(self, folder: Path) -> None:
        """Write the shard for the training process. The caller adds sequences.bin to the folder."""
        assert self.model.card.detector
        detector = replace(self.model.card.detector, streams=[each.name for each in self.streams])
        steps = lengths(self.streams)
        tasks = [ScoringTask(detector, steps, weights) for weights in self.model.weights()]
        save(folder / SHARD, Shard(self._fingerprint, SCORING_ENTRY_POINT, tasks))

    def read(self, result: Path) -> Predictions:
        """Return the predictions from the result file that the training process wrote."""
        stored = Result.read(result, self._fingerprint, "this scoring")
        logits = stored.logits.reshape(len(self.model.card.seeds), -1).astype(np.float64)
        if not (finite := np.isfinite(logits).all(axis=0)).all():
            raise InputError(
                f"The sample at {self.table.locate(int(finite.argmin()))} of labels.csv overflowed "
                "the model. Check that its values are on the scale of the training data."
            )
        return self.model.decide(self.table, probability(logits).mean(axis=0), self._warnings())

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(self.model.to_bytes() + lengths(self.streams).tobytes()).hexdigest()

    def _warnings(self) -> list[str]:
        detector = self.model.card.detector
        assert detector
        cut = (lengths(self.streams) > detector.length).any(axis=1)
        if detector.length_policy != "truncate" or not cut.any():
            return []
        first = self.table.locate(int(cut.argmax()))
        return [
            f"{cut.sum():,} of {cut.size:,} samples, first at {first}, are longer than the "
            f"{detector.length:,} steps that this model reads. Their ends play no part in their "
            "scores."
        ]


def plan_scoring(
    model: Model, table: Table, streams: Widths | None, limits: Limits = DEFAULT_LIMITS
) -> Scoring:
    """Check that a model of sequences can score a dataset, or raise `InputError`.

    Args:
        model: A model that `reads_sequences`.
        table: The dataset's table of labels, with each sample's lengths.
        streams: The number of features in each of the dataset's streams, by name.
        limits: The limits on the size of the work.

    Example:
        scoring = plan_scoring(model, table, {"acoustic": 25, "visual": 136})
        scoring.write(folder)
    """
    detector = model.card.detector
    if detector is None:
        raise ValueError("This model reads a table. Call its `predict`.")
    found = find_streams(table, detector.streams, streams, [detector.length_policy], limits)
    for stream, width in zip(found, detector.features, strict=True):
        if stream.width != width:
            raise InputError(
                f"Stream {stream.name!r} has {stream.width:,} features, and the model was trained "
                f"on {width:,}. Send the same features, in the same order."
            )
    model.decide(table, np.zeros(table.rows))  # a rule that differs by group needs that column
    return Scoring(model, table, found)
