"""This check looks for drift in the mix of groups, the label rates or the errors."""

from collections.abc import Iterator

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.checks.definition import CheckDefinition, spec_field
from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.effects import CheckResult, Effect, compare
from paritywatch.diagnosis.estimates import proportions
from paritywatch.diagnosis.levels import quantile_codes
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Numbers
from paritywatch.stats.partition import Partition

_PERIODS = 3
"""Three periods are the fewest that show a rise and fall as well as a trend."""


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare each later period with the first, overall and in each group."""
    assert data.times
    periods = _periods(data, data.times)
    if len(periods.names) < 2:
        return CheckResult.inconclusive(f"Column {periods.column!r} holds fewer than two times.")
    reason = data.why_errors_are_unknown() if data.spec.has_output else ""
    return CheckResult(list(_shifts(data, periods)), inconclusive_reason=reason)


def _periods(data: DiagnosisInputs, times: Numbers) -> Partition:
    codes, cells = quantile_codes(times.values, _PERIODS), data.table.column(times.column)
    names = []
    for period in range(codes.max() + 1):
        within = np.where(codes == period, times.values, np.nan)
        ends = (str(cells[int(end(within))]) for end in (np.nanargmin, np.nanargmax))
        names.append(" to ".join(dict.fromkeys(ends)))
    return data.partition(times.column, names, codes)


def _shifts(data: DiagnosisInputs, periods: Partition) -> Iterator[Effect]:
    def shift(measure: MeasureName, what: str, outcomes: Codes) -> Iterator[Effect]:
        # An outcome that never occurs does not drift, though a ratio of its rates is undefined.
        if (outcomes == 1).any():
            rates = proportions(periods, outcomes)
            yield from compare(measure, what, rates, data.band, by_group=False)

    rates: list[tuple[MeasureName, str, Codes]] = [
        ("label_rate_ratio", "Rate of positive labels", data.labels),
        ("error_rate_ratio", "Error rate", data.errors),
    ]
    for rate in rates:
        yield from shift(*rate)
    for attribute in data.attributes:
        for level in range(len(attribute.names)):
            member, who = attribute.membership(level), attribute.describe(level)
            effects = list(shift("group_share_ratio", f"Share of rows of {who}", member))
            # Shifts in opposite directions cancel in the rates of all rows.
            for measure, what, outcomes in rates:
                effects += shift(measure, f"{what} for {who}", np.where(member == 1, outcomes, -1))
            yield from (effect.for_group(attribute, level) for effect in effects)


CHECK = CheckDefinition(
    "temporal",
    run,
    requirements=[spec_field("timestamp", "when each row was recorded")],
    question="the data shifts over time",
    found="The data shifts over time, so what a model learned from one period may not hold in "
    "another.",
    clear="The group mix, label rates and any errors are steady over time.",
    advice="Find out what changed then. Train on recent rows, test on later ones, and audit the "
    "deployed model on a schedule.",
    mitigations=["retrain"],
)
