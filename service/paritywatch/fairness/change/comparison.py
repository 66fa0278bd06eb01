"""What changes from a baseline to another model, in fairness and in each group's performance."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.fairness.change.auc import auc_changes
from paritywatch.fairness.change.pairing import PairedRate, Pairing
from paritywatch.fairness.change.report import (
    AttributeChange,
    Change,
    ChangeVerdict,
    ComparisonChange,
    GroupChange,
    RateChange,
    RateChanges,
)
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName, reported_criteria
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.rates import RateName
from paritywatch.fairness.verdicts.band import FairnessBand, rounded_difference
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.groups import Groups
from paritywatch.reporting.estimate import Estimate, ends, finite
from paritywatch.stats.intervals import Interval
from paritywatch.stats.multiplicity import bonferroni

_PERFORMANCE = cast("list[RateName]", list(RateChanges.model_fields))


def change(
    before: AuditInputs,
    after: AuditInputs,
    *,
    tried: int = 1,
    same_model: bool = False,
    labeling: Labeling | None = None,
) -> Change:
    """Compare two sets of binary decisions on the same rows.

    `tried` is how many models are compared with this baseline. Only for the `same_model` is the
    change exactly 0: two models that agree on these rows may yet differ on others. `labeling`
    corrects the rates for missing labels. Criteria about scores are left out, and with strata all
    criteria are, since the change in an adjusted gap is not estimated.
    """
    paired = partial(PairedComparison, before, after, same_model, labeling)
    everyone = Groups(("overall",), np.zeros(len(before.decisions), np.int8))
    reported = reported_criteria(before.spec.criteria, labeled=before.labels is not None)
    criteria = [n for n in reported if not CRITERIA[n].needs_scores and before.strata is None]

    def attribute(grouping: Grouping) -> AttributeChange:
        own, reference = paired(grouping.groups, criteria), grouping.reference
        return AttributeChange(
            columns=list(grouping.columns),
            reference=None if reference is None else grouping.groups.names[reference],
            groups=own.group_changes(),
            comparisons=[
                comparison
                for name in criteria
                if reference is not None
                for comparison in own.comparisons(name, reference, tried)
            ],
        )

    overall = paired(everyone).group_changes()[0]
    return Change(overall=overall, attributes=list(map(attribute, before.groupings)))


class PairedComparison:
    """The change from one model to the other, in the groups of one attribute."""

    def __init__(
        self,
        before: AuditInputs,
        after: AuditInputs,
        same_model: bool,
        labeling: Labeling | None,
        groups: Groups,
        criteria: Sequence[CriterionName] = (),
    ) -> None:
        self.before, self.after, self.groups = before, after, groups
        self.same_model = same_model
        compared = [rate for name in criteria for rate in CRITERIA[name].rates]
        names, size = list(dict.fromkeys([*_PERFORMANCE, *compared])), len(groups.names)
        # The rankings are freed before the pairing is made, since each takes much memory.
        self.aucs = auc_changes(labeling.corrected(after, groups) if labeling else after, groups)
        self.rates = Pairing.of(before, after, groups.codes, size).rates(names)
        if labeling and (corrected := labeling.corrected(before, groups)) is not before:
            pairing = Pairing.of(corrected, after, groups.codes, size)
            self.rates |= pairing.rates([name for name in names if name != "selection_rate"])

    def group_changes(self) -> list[GroupChange]:
        """Describe how each group's decisions, rates and, with a baseline's scores, AUC change."""
        confidence, names = self.before.spec.confidence, self.groups.names
        was, now = self.before.decisions, self.after.decisions
        rows = self.groups.rows()
        selected, rejected = (
            Groups(names, self.groups.codes[moved]).rows() for moved in (now > was, now < was)
        )
        rates = {name: self._rate_changes(self.rates[name], confidence) for name in _PERFORMANCE}
        return [
            GroupChange(
                name=name,
                rows=int(rows[group]),
                newly_selected=int(selected[group]),
                newly_rejected=int(rejected[group]),
                rates=RateChanges(**{rate: changes[group] for rate, changes in rates.items()}),
                auc=self.aucs[group] if self.aucs else None,
            )
            for group, name in enumerate(names)
        ]

    def _rate_changes(self, rate: PairedRate, confidence: float) -> list[RateChange]:
        before, after = (values.tolist() for values in rate.values)
        differences = self._estimates(rate.difference(confidence))
        return [
            RateChange(before=finite(was), after=finite(now), difference=difference)
            for was, now, difference in zip(before, after, differences, strict=True)
        ]

    def comparisons(
        self, criterion: CriterionName, reference: int, tried: int
    ) -> Iterator[ComparisonChange]:
        """Describe how each of a criterion's comparisons changes."""
        spec, rates = self.before.spec, CRITERIA[criterion].rates
        band = FairnessBand.of(criterion, spec.band)
        by_ratio = band.judged_on == "ratio"
        others = [group for group in range(len(self.groups.names)) if group != reference]
        corrected = bonferroni(1 - spec.confidence, tried * len(others) * len(rates))
        for name in rates:
            rate = self.rates[name]
            before, after = (_judged(values, reference, band) for values in rate.values)
            levels = spec.confidence, corrected
            gains, strict = map(self._estimates, rate.gains(reference, levels, by_ratio=by_ratio))
            for group in others:
                yield ComparisonChange(
                    criterion=criterion,
                    group=self.groups.names[group],
                    rate=name,
                    judged_on=band.judged_on,
                    band=list(band.edges),
                    before=finite(before[group]),
                    after=finite(after[group]),
                    within_band_before=band.contains(before[group]),
                    within_band_after=band.contains(after[group]),
                    gain=gains[group],
                    verdict=_verdict(strict[group]),
                )

    def _estimates(self, interval: Interval) -> list[Estimate]:
        numbers = np.where(np.isnan(interval.value), np.nan, interval)
        if self.same_model:
            numbers[1:] = numbers[0]
        return [Estimate.of(*map(rounded_difference, each)) for each in numbers.T.tolist()]


def _judged(rate: Floats, reference: int, band: FairnessBand) -> list[float]:
    return list(map(band.rounded, band.against_reference(rate, reference).tolist()))


def _verdict(gain: Estimate) -> ChangeVerdict:
    if gain.value is None:
        return "undefined"
    low, high = ends(gain)
    return "fairer" if low > 0 else "less_fair" if high < 0 else "inconclusive"
