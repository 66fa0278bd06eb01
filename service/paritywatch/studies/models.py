"""An arm's stored model: one safetensors file with its weights, encodings and decision rule."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from paritywatch.arrays import Floats
from paritywatch.errors import InputError
from paritywatch.inputs.features import Categories, Feature, Numbers, read_categories
from paritywatch.inputs.numbers import read_numbers
from paritywatch.inputs.recoding import StoredValues, recode_as_stored
from paritywatch.inputs.values import are_missing, listing
from paritywatch.mitigation import Policy
from paritywatch.schema import Output
from paritywatch.shard_format import Detector, Weights
from paritywatch.studies.config import ModelKind
from paritywatch.studies.data.encoding import Encoding, OneHot, category_keys
from paritywatch.studies.learners import LEARNERS
from paritywatch.studies.learners.definition import TableLearner
from paritywatch.studies.planning.shards import probability
from paritywatch.table import Table, resolve_column

_METADATA_KEY = "paritywatch.model"
_ROWS_AT_ONCE = 4096


class Predictions(Output):
    """These are a stored model's scores and decisions for some rows."""

    scores: list[float]
    """Each row, in order, has this probability of the positive class."""
    decisions: list[bool]
    """The arm's own decision rule gives each row this decision."""
    warnings: list[str]
    """These name values that the rows hold and the training rows did not."""


class ModelCard(Output):
    """The card describes all of a model but its weights. It is the JSON in the file's metadata."""

    schema_version: Literal[1]
    arm: str
    kind: ModelKind
    hidden: list[int]
    seeds: list[int] = Field(min_length=1)
    """The score is the mean of the probabilities from these seeds' models."""
    label: str
    positive: str
    inputs: list[Encoding]
    """This is empty for a model of sequences."""
    detector: Detector | None
    """This is null for a model of columns."""
    missing_values: list[str]
    policy: Policy
    values: list[StoredValues] = Field(default_factory=list, exclude_if=lambda values: not values)
    """These features are recoded first, as the study's `values` said. It is left out if empty."""


@dataclass(frozen=True)
class Model:
    """This is an arm's trained model with its decision rule, as `load_model` returns it."""

    card: ModelCard
    tensors: Weights
    """Each is named `SEED.` followed by the name that its learner gave it."""

    @property
    def reads_sequences(self) -> bool:
        """Tell whether the model scores through `plan_scoring` instead of `predict`."""
        return LEARNERS[self.card.kind].reads_sequences

    def weights(self) -> list[Weights]:
        """Return each seed's tensors, under their names without the seed."""
        return [
            {n.removeprefix(prefix): t for n, t in self.tensors.items() if n.startswith(prefix)}
            for prefix in (f"{seed}." for seed in self.card.seeds)
        ]

    def to_bytes(self) -> bytes:
        """Return the safetensors file that `load_model` opens."""
        return safetensors.save(self.tensors, {_METADATA_KEY: self.card.model_dump_json()})

    def columns(self) -> list[str]:
        """Return the columns that `predict` reads: the features, and any that names the group."""
        features = [encoding.column for encoding in self.card.inputs]
        return list(dict.fromkeys([*features, *(c.name for c in self.card.policy.sensitive)]))

    def predict(self, table: object) -> Predictions:
        """Return a score and a decision for each row of a table.

        Args:
            table: A pandas, polars or Arrow table, a dict of columns or a list of records,
                with every one of `columns()`.

        Raises:
            InputError: A column is absent or unreadable, or the model reads sequences.

        Example:
            found = model.predict([{"age": 54, "visits": 3, "sex": "female"}])
            found.scores, found.decisions, found.warnings
        """
        learner = LEARNERS[self.card.kind]
        if not isinstance(learner, TableLearner):
            raise InputError(
                "This model reads sequences, not rows. Upload an archive of them as a dataset, and "
                "score that."
            )
        card = self.card
        rows = recode_as_stored(Table.of(table, self.columns()), card.values)
        features = [self._read(rows, encoding) for encoding in card.inputs]
        scores, weights = np.zeros(rows.rows), self.weights()
        for start in range(0, rows.rows, _ROWS_AT_ONCE):
            span = slice(start, start + _ROWS_AT_ONCE)
            some = [feature.take(span) for feature in features]
            # In float32, a score's last digits would depend on the rows that it is sent with.
            inputs = learner.encode(card.inputs, some).astype(np.float64)
            logits = np.array([learner.logits(each, inputs) for each in weights])
            scores[span] = probability(logits).mean(axis=0)
        return self.decide(rows, scores, list(_unfamiliar(learner, rows, card.inputs, features)))

    def decide(self, rows: Table, scores: Floats, warnings: Sequence[str] = ()) -> Predictions:
        """Apply the arm's rule to this model's scores for these rows."""
        scored = rows.frame.with_columns(pl.Series(self.card.policy.score, scores))
        decided = self.card.policy.decide(replace(rows, frame=scored))
        return Predictions(
            scores=scores.tolist(),
            decisions=decided.decisions,
            warnings=[warning for warning in (*warnings, decided.warning) if warning],
        )

    def _read(self, rows: Table, encoding: Encoding) -> Feature:
        column, missing = resolve_column(encoding.column, rows.columns), self.card.missing_values
        if isinstance(encoding, OneHot):
            # Version 0.1.0 could learn a category such as -99.90 though -99.9 meant 'unknown'.
            learned = [name for name in encoding.categories if name]
            missing = [value for value in missing if not any(are_missing(learned, [value]))]
            return replace(read_categories(rows, column, missing), column=encoding.column)
        return Numbers(encoding.column, read_numbers(rows, column, missing))


def load_model(content: bytes) -> Model:
    """Open a model that a study stored. Nothing in the file is executed.

    Args:
        content: The bytes of the safetensors file, as downloaded or as `--save` wrote it.

    Raises:
        InputError: The bytes are not a model that this version can load.

    Example:
        model = load_model(Path("results/baseline.safetensors").read_bytes())
    """
    try:
        tensors = safetensors.load(content)
        # The library reads metadata only from a path. The header is JSON after its own length.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return Model(ModelCard.model_validate_json(header["__metadata__"][_METADATA_KEY]), tensors)
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(
            "This is not a model that this version of paritywatch can load. Download it again, or "
            "run its study anew."
        ) from error


def _unfamiliar(
    learner: TableLearner, rows: Table, encodings: Sequence[Encoding], features: Sequence[Feature]
) -> Iterator[str]:
    for encoding, feature in zip(encodings, features, strict=True):
        if isinstance(encoding, OneHot):
            assert isinstance(feature, Categories)
            strange = encoding.positions(feature) < 0
            keys = category_keys(feature)
            names = listing(keys[code] for code in np.unique(feature.codes[strange]))
            what = f"holds {names}"
        else:
            assert isinstance(feature, Numbers)
            strange = feature.missing & (not encoding.marks_missing)
            what = "is empty"
        if strange.any():
            yield (
                f"Column {feature.column!r} {what} in {strange.sum():,} of {rows.rows:,} rows, "
                f"first at {rows.locate(int(strange.argmax()))}, and in no training row. "
                f"{learner.explain_unfamiliar(encoding)}"
            )
