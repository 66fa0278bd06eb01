"""Groups of unequal size or, given a target population, of the wrong size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.checks.definition import Definition
from paritywatch.diagnosis.effects import Bounds, Effect, Examination, Side, Tolerance, exactly
from paritywatch.diagnosis.estimates import shares
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.reporting.format import counted
from paritywatch.stats.partition import Partition

Unit = Literal["row", "subject"]


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    band = Tolerance.ratio(data.spec.tolerances.ratio)
    effects: list[Effect] = []
    for attribute in data.attributes:
        units: list[tuple[Unit, Codes, Codes]] = [("row", attribute.codes, data.subjects)]
        if attribute.repeats:
            units.append(("subject", attribute.clusters.group, attribute.clusters.subject))
        target = data.targets.get(attribute.column)
        for unit, codes, subjects in units:
            everyone = Partition.whole("all", subjects)
            # A population need not be balanced, so a target takes the place of equal sizes.
            effects += _to_reference(attribute, unit, codes, everyone, None if target else band)
            if target:
                effects += _to_target(attribute, unit, codes, everyone, target, band)
    return Examination(effects)


def _side(attribute: Partition, name: str, everyone: Partition, outcomes: Codes) -> Side:
    """The group's share of the units that count, with the group's own number of subjects."""
    measured = shares(replace(everyone, names=(name,)), outcomes)
    people = dict(zip(attribute.names, attribute.clusters.sizes, strict=True)).get(name, 0)
    return Side(replace(measured, subjects=np.array([people], float)), 0)


def _share_of_all(attribute: Partition, name: str, everyone: Partition, codes: Codes) -> Side:
    part = attribute.names.index(name) if name in attribute.names else len(attribute.names)
    return _side(attribute, name, everyone, np.where(codes < 0, -1, codes == part))


def _to_reference(
    attribute: Partition, unit: Unit, codes: Codes, everyone: Partition, band: Tolerance | None
) -> Iterator[Effect]:
    reference = attribute.names[attribute.reference]
    largest = _share_of_all(attribute, reference, everyone, codes)
    for part in attribute.others():
        name = attribute.names[part]
        of_the_two = np.select([codes == part, codes == attribute.reference], [1, 0], -1)
        yield Effect(
            "row_ratio" if unit == "row" else "subject_ratio",
            f"Number of {unit}s, {name!r} ÷ {reference!r} in {attribute.column!r}",
            partial(_odds, _side(attribute, name, everyone, of_the_two)),
            band,
            [_share_of_all(attribute, name, everyone, codes), largest],
            attribute.column,
            name,
            remark=_people(attribute, part) if attribute.repeats else "",
            # The reference is the largest group, which could have been any of them.
            tries=len(attribute.names) / 2,
        )


def _to_target(
    attribute: Partition,
    unit: Unit,
    codes: Codes,
    everyone: Partition,
    target: dict[str, float],
    band: Tolerance,
) -> Iterator[Effect]:
    distance = 0.0
    for name, wanted in target.items():
        share = _share_of_all(attribute, name, everyone, codes)
        distance += abs(share.at(0.5).value - wanted) / 2
        yield Effect(
            "row_share_to_target" if unit == "row" else "subject_share_to_target",
            f"Share of {unit}s ÷ the target's {wanted:.1%}, for {name!r} in {attribute.column!r}",
            partial(_relative, share, wanted),
            band,
            [share],
            attribute.column,
            name,
        )
    words = f"Share of {unit}s that would have to change their {attribute.column!r} to be on target"
    yield Effect("distance_from_target", words, exactly(distance), None, attribute=attribute.column)


def _odds(share: Side, level: float) -> Bounds:
    return Bounds(*(end / (1 - end) if end < 1 else np.inf for end in share.at(level)))


def _relative(share: Side, wanted: float, level: float) -> Bounds:
    return Bounds(*(end / wanted for end in share.at(level)))


def _people(attribute: Partition, part: int) -> str:
    people = counted(int(attribute.clusters.sizes[part]), "subject")
    return f"The rows of {attribute.names[part]!r} come from {people}."


CHECK = Definition(
    "population",
    examine,
    needs=[],
    question="a group is under-represented",
    found="The groups are out of proportion, so a model may learn less about the smaller ones.",
    clear="The groups are in proportion.",
    advice="Recruit more people from the smaller groups. Meanwhile try mixup or reweighting, which "
    "rebalance the rows but cannot stand in for people who are absent.",
    mitigations=["mixup", "reweighting", "collect_data"],
)
