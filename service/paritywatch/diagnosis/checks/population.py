"""This check looks for groups of unequal size or, given a target population, of the wrong size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.checks.definition import CheckDefinition
from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.effects import CheckResult, Effect, Side, Tolerance, exactly
from paritywatch.diagnosis.estimates import proportions
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.reporting.format import counted
from paritywatch.stats.partition import Partition


@dataclass(frozen=True)
class _Units:
    """The rows or the subjects of an attribute, each with its group code and its subject."""

    noun: Literal["row", "subject"]
    attribute: Partition
    codes: Codes
    subjects: Codes

    @cached_property
    def _all(self) -> Partition:
        return Partition.whole("all", self.subjects)

    def share(self, name: str, outcomes: Codes | None = None) -> Side:
        """Estimate a group's share of all units, or the share of 1s in `outcomes` if given."""
        names = self.attribute.names
        if outcomes is None:
            level = names.index(name) if name in names else len(names)
            outcomes = np.where(self.codes < 0, np.int8(-1), self.codes == level)
        measured, named = proportions(self._all, outcomes), replace(self._all, names=[name])
        people = dict(zip(names, self.attribute.clusters.sizes, strict=True)).get(name, 0)
        return Side(replace(measured, partition=named, subjects=np.array([people], float)), 0)


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare each group's rows and subjects with the reference's, and with any target."""
    effects: list[Effect] = []
    for attribute in data.attributes:
        kinds = [_Units("row", attribute, attribute.codes, data.subjects)]
        if attribute.repeats:
            clusters = attribute.clusters
            kinds.append(_Units("subject", attribute, clusters.group, clusters.subject))
        target = data.targets.get(attribute.column)
        for units in kinds:
            # A population need not be balanced, so a target takes the place of equal sizes.
            effects += _to_reference(units, None if target else data.band)
            if target:
                effects += _to_target(units, target, data.band)
    return CheckResult(effects)


def _to_reference(units: _Units, band: Tolerance | None) -> Iterator[Effect]:
    attribute, codes = units.attribute, units.codes
    reference = attribute.names[attribute.reference]
    reference_share = units.share(reference)
    measure: MeasureName = "row_ratio" if units.noun == "row" else "subject_ratio"
    # The reference is the largest group, which could have been any of them.
    tests = len(attribute.names) / 2
    for level in attribute.others():
        name = attribute.names[level]
        people = counted(int(attribute.clusters.sizes[level]), "subject")
        of_the_two = np.where(codes == attribute.reference, np.int8(0), np.int8(-1))
        of_the_two[codes == level] = 1
        odds = units.share(name, of_the_two).transformed(lambda p: p / (1 - p) if p < 1 else np.inf)
        words = f"Number of {units.noun}s, {name!r} ÷ {reference!r} in {attribute.column!r}"
        remark = f"The rows of {name!r} come from {people}." if attribute.repeats else ""
        sides = [units.share(name), reference_share]
        effect = Effect(measure, words, odds, band, sides, remark=remark, tests=tests)
        yield effect.for_group(attribute, level)


def _to_target(units: _Units, target: dict[str, float], band: Tolerance) -> Iterator[Effect]:
    column, what, distance = units.attribute.column, f"Share of {units.noun}s", 0.0
    by_row = units.noun == "row"
    measure: MeasureName = "row_share_to_target" if by_row else "subject_share_to_target"
    for name, wanted in target.items():
        share = units.share(name)
        distance += abs(share.at(0.5).value - wanted) / 2
        words = f"{what} ÷ the target's {wanted:.1%}, for {name!r} in {column!r}"
        at = share.transformed(partial(_ratio_to, wanted))
        yield Effect(measure, words, at, band, [share], column, name)
    words = f"{what} that would have to change their {column!r} to be on target"
    yield Effect("distance_from_target", words, exactly(distance), None, attribute=column)


def _ratio_to(target: float, share: float) -> float:
    return share / target


CHECK = CheckDefinition(
    "population",
    run,
    requirements=[],
    question="a group is under-represented",
    found="The groups are out of proportion, so a model may learn less about the smaller ones.",
    clear="The groups are in proportion.",
    advice="Recruit more people from the smaller groups. If a model errs more on them, try mixup "
    "or reweighting meanwhile, which rebalance the rows but cannot stand in for absent people.",
    mitigations=["mixup", "reweighting", "collect_data"],
)
