"""The files that a part of a study is trained from, and the one that it comes back in.

`paritywatch_workers.training.part` is the other side of this format.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paritywatch.arrays import Floats, Rows
from paritywatch.studies.choices import TrainingSettings
from paritywatch.studies.encoding import encode, fit_encodings
from paritywatch.studies.folds import Sample
from paritywatch.studies.gaps import describe_gaps
from paritywatch.studies.networks import Network
from paritywatch.studies.plan import Plan
from paritywatch.studies.recipes import make_recipe
from paritywatch.studies.streams import describe_detector, lengths

Weights = dict[str, NDArray[np.float32]]
"""A network's tensors by name."""


@dataclass(frozen=True)
class Results:
    """What training gave for each network of a plan."""

    scored: dict[Network, NDArray[np.float32]]
    """The log-odds of the rows that its sample scores."""
    weights: dict[Network, Weights]
    """Only of the networks that may be stored."""
    diverged: set[tuple[Sample, TrainingSettings]]
    """The points of a grid at which any of a sample's networks did."""
    devices: list[str]

    def logits(self, networks: Sequence[Network], rows: Rows) -> Floats:
        """(networks, rows): the log-odds of the positive class. They share one sample."""
        positions = np.searchsorted(networks[0].sample.scored, rows)
        return np.array([self.scored[network][positions] for network in networks], np.float64)


def write_part(plan: Plan, index: int, folder: Path) -> None:
    """Everything that `python -m paritywatch_workers.training FOLDER` needs to train this part,
    but for sequences.bin if the plan `reads_sequences`."""
    arrays: dict[str, Any] = {}
    networks = plan.networks[index]
    numbers = {sample: n for n, sample in enumerate(dict.fromkeys(n.sample for n in networks))}
    arms = {arm.name: arm for arm in plan.spec.arms}
    searched = len(plan.spec.grid.around(plan.spec.training)) > 1

    def once(name: str, make: Callable[[], NDArray[Any]]) -> str:
        if name not in arrays:
            arrays[name] = make()
        return name

    def inputs(rows: Rows) -> NDArray[Any]:
        if plan.reads_sequences:
            return lengths(plan.streams)
        return encode(fit_encodings(plan.features, rows), plan.features)

    def describe(network: Network) -> dict[str, object]:
        sample, arm, seed = network.sample, arms[network.arm], network.seed
        place, rows = numbers[sample], sample.train
        recipe = f"{place}/recipe/{arm.name}" + (f"/{seed}" if arm.kind == "mixup" else "")
        if network.strength and f"{place}/signs" not in arrays:
            gaps = describe_gaps(plan.spec.criterion, plan.cohort, rows)
            arrays.update({f"{place}/signs": gaps.signs, f"{place}/terms": gaps.terms})
        penalty = {"signs": f"{place}/signs", "terms": f"{place}/terms"}
        detector = describe_detector(plan.spec, arm, plan.streams)
        return {
            "inputs": once(f"{place}/inputs", lambda: inputs(rows)),
            "recipe": once(recipe, lambda: make_recipe(arm, plan.cohort, rows, seed)),
            "scored": once(f"{place}/scored", lambda: sample.scored),
            "model": {
                "hidden": plan.spec.model.hidden_layers,
                "detector": detector and detector.model_dump(),
            },
            "weights": None,
            "training": network.settings.model_dump(),
            "seed": seed,
            "penalty": penalty | {"strength": network.strength} if network.strength else None,
            "keep_weights": sample is plan.final.sample,
            "may_diverge": searched,
        }

    save_part(folder, f"{plan.fingerprint}/{index}", list(map(describe, networks)), arrays)


def save_part(
    folder: Path, fingerprint: str, networks: Sequence[object], arrays: Mapping[str, Any]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "part.json").write_text(
        json.dumps({"fingerprint": fingerprint, "networks": networks})
    )
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)


@contextmanager
def open_result(path: Path, fingerprint: str, name: str) -> Iterator[Mapping[str, NDArray[Any]]]:
    with np.load(path) as result:
        if result["fingerprint"] != fingerprint:
            raise ValueError(f"{path} is not the result of {name}.")
        yield result


def read_results(plan: Plan, paths: Sequence[Path]) -> Results:
    """From each part's `result.npz`, in the order of the parts."""
    diverged, devices = set(), set()
    logits: dict[Network, NDArray[np.float32]] = {}
    weights: dict[Network, Weights] = {}
    for index, (networks, path) in enumerate(zip(plan.networks, paths, strict=True)):
        fingerprint = f"{plan.fingerprint}/{index}"
        with open_result(path, fingerprint, f"part {index} of this study") as result:
            devices.add(str(result["device"]))
            ends = np.cumsum([len(network.sample.scored) for network in networks])
            logits |= dict(zip(networks, np.split(result["logits"], ends[:-1]), strict=True))
            diverged |= {(n.sample, n.settings) for n in compress(networks, result["diverged"])}
            for name in result:
                if name.startswith("weights/"):
                    _, position, tensor = name.split("/")
                    weights.setdefault(networks[int(position)], {})[tensor] = result[name]
    return Results(logits, weights, diverged, sorted(devices))


def probability(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
