"""The files that a part of a study arrives in, and the one that it leaves in.

`paritywatch.studies.parts` is the other side of this format. Every choice about the data (folds,
scaling, mixing, weights) was made there: this side only fits networks to what it is given.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


class TrainingError(Exception):
    """A failure that a user can mend. The message is for them."""


@dataclass(frozen=True, eq=False)
class Examples:
    """A training set, as a recipe: each example blends a row of `inputs` with a partner row."""

    inputs: Floats
    """(rows, features). For a detector, whose inputs are in another file, each stream's steps."""
    recipe: NDArray[np.void]
    """Per example: `row`, `partner`, `share` (the row's), `target`, `weight` and `cell`."""

    def __len__(self) -> int:
        return len(self.recipe)

    @property
    def width(self) -> int:
        return int(self.inputs.shape[1])

    def features(self) -> Floats:
        features: Floats = self.inputs[self.recipe["row"]]
        mixed = self.recipe["share"] < 1
        share, partner = self.recipe["share"][mixed, None], self.recipe["partner"][mixed]
        features[mixed] = share * features[mixed] + (1 - share) * self.inputs[partner]
        return features


@dataclass(frozen=True, eq=False)
class Gaps:
    """Gaps between groups, `signs @ log(terms @ [1, *selection])`, from the share of each cell's
    examples that is selected. An example whose cell is 0 counts in none."""

    signs: Floats
    """(gaps, terms)"""
    terms: Floats
    """(terms, 1 + cells)"""
    strength: float
    """The loss gains this times the square of each gap, while that is small."""


@dataclass(frozen=True)
class Detector:
    streams: Sequence[str]
    features: Sequence[int]
    """Each stream's values per step."""
    width: int
    heads: int
    layers: int
    length: int
    length_policy: Literal["truncate", "masked", "resample"]


@dataclass(frozen=True, eq=False)
class Network:
    """One network to train, and the rows of its inputs to score afterwards."""

    examples: Examples
    scored: NDArray[np.integer[Any]]
    hidden: tuple[int, ...]
    seed: int
    epochs: int
    batch_size: int
    learning_rate: float
    gaps: Gaps | None = None
    keep_weights: bool = False
    may_diverge: bool = False
    """Whether other settings are tried too, so that to diverge is a result and no error."""
    detector: Detector | None = None
    """If it is one, and no perceptron."""
    weights: Mapping[str, Floats] = field(default_factory=dict)
    """Of a stored detector, which has no epochs and only scores."""

    @property
    def steps(self) -> int:
        """Per epoch. The last batch may be short."""
        return -(-len(self.examples) // self.batch_size)


@dataclass(frozen=True)
class Trained:
    logits: Floats
    """The log-odds of the positive class, for each scored row."""
    weights: dict[str, Floats]
    diverged: bool


@dataclass(frozen=True)
class Part:
    fingerprint: str
    networks: list[Network]


def read_part(folder: Path) -> Part:
    described = json.loads((folder / "part.json").read_text())
    with np.load(folder / "arrays.npz") as stored:
        arrays = dict(stored)

    @cache
    def examples(inputs: str, recipe: str) -> Examples:
        return Examples(arrays[inputs], arrays[recipe])

    def gaps(signs: str, terms: str, strength: float) -> Gaps:
        return Gaps(arrays[signs], arrays[terms], strength)

    def weights(prefix: str) -> dict[str, Floats]:
        return {n.removeprefix(prefix): arrays[n] for n in arrays if n.startswith(prefix)}

    networks = [
        Network(
            examples=examples(network["inputs"], network["recipe"]),
            scored=arrays[network["scored"]],
            hidden=tuple(network["model"]["hidden"]),
            seed=network["seed"],
            gaps=network["penalty"] and gaps(**network["penalty"]),
            keep_weights=network["keep_weights"],
            may_diverge=network["may_diverge"],
            detector=network["model"]["detector"] and Detector(**network["model"]["detector"]),
            weights=weights(network["weights"]) if network["weights"] else {},
            **network["training"],
        )
        for network in described["networks"]
    ]
    return Part(described["fingerprint"], networks)


def write_result(folder: Path, part: Part, trained: Sequence[Trained], device: str) -> Path:
    arrays: dict[str, Any] = {
        "fingerprint": part.fingerprint,
        "device": device,
        "logits": np.concatenate([each.logits for each in trained]),
        "diverged": [each.diverged for each in trained],
    }
    for index, each in enumerate(trained):
        arrays |= {f"weights/{index}/{name}": array for name, array in each.weights.items()}
    return save_whole(folder / "result.npz", arrays)


def save_whole(path: Path, arrays: Mapping[str, Any]) -> Path:
    """A reader finds the old file or the new one, and never half of either."""
    unfinished = path.with_stem(f"unfinished-{path.stem}")
    np.savez(unfinished, allow_pickle=False, **arrays)
    return unfinished.replace(path)
