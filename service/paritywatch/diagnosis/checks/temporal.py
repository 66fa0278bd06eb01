"""A group mix, label rates or errors that shift over time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.checks.definition import Definition, named
from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, compare
from paritywatch.diagnosis.estimates import shares
from paritywatch.diagnosis.levels import quantile_codes
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Numbers
from paritywatch.stats.partition import Partition

_PERIODS = 3
"""The fewest that show a rise and fall as well as a trend."""


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    assert data.times
    periods = _periods(data, data.times)
    if len(periods.names) < 2:
        return Examination([], doubt=f"Column {periods.column!r} holds fewer than two times.")
    doubt = data.why_errors_are_unknown() if data.spec.has_output else ""
    return Examination(list(_shifts(data, periods)), doubt=doubt)


def _periods(data: DiagnosisInputs, times: Numbers) -> Partition:
    codes, cells = quantile_codes(times.values, _PERIODS), data.table.column(times.column)
    names = []
    for period in range(codes.max() + 1):
        within = np.where(codes == period, times.values, np.nan)
        ends = (str(cells[int(end(within))]) for end in (np.nanargmin, np.nanargmax))
        names.append(" to ".join(dict.fromkeys(ends)))
    return data.divide(times.column, names, codes)


def _shifts(data: DiagnosisInputs, periods: Partition) -> Iterator[Effect]:
    band = Tolerance.ratio(data.spec.tolerances.ratio)

    def shift(measure: MeasureName, what: str, outcomes: Codes) -> Iterator[Effect]:
        # What never happens does not shift, though a ratio of its rates is undefined.
        if (outcomes == 1).any():
            yield from compare(measure, what, shares(periods, outcomes), band, by_group=False)

    rates: list[tuple[MeasureName, str, Codes]] = [
        ("label_rate_ratio", "Rate of positive labels", data.labels),
        ("error_rate_ratio", "Error rate", data.errors),
    ]
    for rate in rates:
        yield from shift(*rate)
    for attribute in data.attributes:
        for part, group in enumerate(attribute.names):
            member, who = attribute.membership(part), attribute.describe(part)
            effects = list(shift("group_share_ratio", f"Share of rows of {who}", member))
            # Shifts in opposite directions cancel in the rates of all rows.
            for measure, what, outcomes in rates:
                effects += shift(measure, f"{what} for {who}", np.where(member == 1, outcomes, -1))
            yield from (replace(e, attribute=attribute.column, group=group) for e in effects)


CHECK = Definition(
    "temporal",
    examine,
    needs=[named("timestamp", "when each row was recorded")],
    question="the data shifts over time",
    found="The data shifts over time, so what a model learned from one period may not hold in "
    "another.",
    clear="The group mix, label rates and any errors are steady over time.",
    advice="Find out what changed then. Train on recent rows, test on later ones, and audit the "
    "deployed model on a schedule.",
    mitigations=["retrain"],
)
