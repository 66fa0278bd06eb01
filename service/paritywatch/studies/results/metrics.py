"""An arm's performance and ratios with each seed, their means, and its uncertainty."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from paritywatch.arrays import Floats, Mask, divide
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.counts import Counts, cells_of
from paritywatch.fairness.metrics.criteria import CRITERIA, PAPER_CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, RateName
from paritywatch.fairness.verdicts.band import FairnessBand, rounded_ratio
from paritywatch.reporting.estimate import estimates, finite
from paritywatch.stats import estimators
from paritywatch.stats.partition import Partition
from paritywatch.studies.report import GroupUncertainty, Headline, Metrics, SeedMetrics


class SeedMetricsTable:
    """This holds the confusion counts of one or more sets of decisions on the same rows."""

    def __init__(self, rows: AuditInputs, decisions: Sequence[Mask]) -> None:
        grouping = rows.groupings[0]
        self._names, self._reference = grouping.groups.names, grouping.reference or 0
        self._band = rows.spec.band
        # The rows of unknown group come first, for the overall counts.
        units, size = grouping.groups.codes + 1, len(self._names) + 1
        each = [Counts.of(cells_of(rows.labels, d), units, size, rows.weights) for d in decisions]
        cells = np.array(each).swapaxes(0, 1)  # (cells, sets, units)
        self._groups, self._overall = Counts(*cells[..., 1:]), Counts(*cells.sum(axis=2))

    def overall(self, rate: RateName) -> Floats:
        """Return a rate over all rows, for each set of decisions."""
        return RATES[rate](self._overall)

    def weighted_f1(self) -> Floats:
        """Return the two classes' F1 scores weighted by their rows, for each set of decisions."""
        c = self._overall
        negative = RATES["f1"](c._replace(tp=c.tn, tn=c.tp, fp=c.fn, fn=c.fp))
        # A class's F1 is undefined only if it has no rows, and then it has no weight either.
        weighted = np.nan_to_num([(c.tp + c.fn) * self.overall("f1"), (c.tn + c.fp) * negative])
        return divide(weighted.sum(axis=0), c.total(("tp", "fn", "tn", "fp")))

    def headline(self, criterion: CriterionName) -> tuple[Headline | None, Floats]:
        """Return the headline of the sets' mean, and that same comparison in each set."""
        rates, band = CRITERIA[criterion].rates, FairnessBand.of(criterion, self._band)
        values = np.array([RATES[rate](self._groups) for rate in rates])  # (rates, sets, groups)
        judged = band.against_reference(values, self._reference)
        # A seed that leaves a ratio undefined must not blank the other seeds' too.
        known = np.isfinite(judged)
        mean = divide(np.where(known, judged, 0).sum(axis=1), known.sum(axis=1))

        def severity(place: tuple[int, int]) -> tuple[bool, float]:
            value = band.rounded(mean[place])
            return not band.contains(value), band.distance(value)

        defined = np.flatnonzero(np.isfinite(mean).all(axis=0)).tolist()
        groups = [group for group in defined if group != self._reference]
        if not groups:
            return None, np.full(judged.shape[1], np.nan)
        rate, group = max(((r, g) for g in groups for r in range(len(rates))), key=severity)
        headline = Headline(
            criterion=criterion,
            group=self._names[group],
            rate=rates[rate],
            judged_on=band.judged_on,
            value=band.rounded(mean[rate, group]),
        )
        return headline, judged[rate, :, group]


def tabulate(
    rows: AuditInputs, seeds: Sequence[int], decisions: Sequence[Mask]
) -> tuple[Metrics, list[SeedMetrics], list[Headline]]:
    """Return the mean metrics, each seed's metrics, and the headlines of their ratios."""
    table = SeedMetricsTable(rows, decisions)
    headlines = {criterion: table.headline(criterion) for criterion in PAPER_CRITERIA}
    columns: dict[str, Floats] = {
        "accuracy": table.overall("accuracy"),
        "precision": table.overall("precision"),
        "recall": table.overall("true_positive_rate"),
        "f1": table.overall("f1"),
        "weighted_f1": table.weighted_f1(),
    }
    for criterion, (_, ratios) in headlines.items():
        columns[criterion] = ratios
    return (
        Metrics(**{name: _shown(values.mean()) for name, values in columns.items()}),
        [
            SeedMetrics(seed=seed, **{name: _shown(each[index]) for name, each in columns.items()})
            for index, seed in enumerate(seeds)
        ],
        [headline for headline, _ in headlines.values() if headline],
    )


def group_uncertainty(rows: AuditInputs, scores: Floats) -> list[GroupUncertainty]:
    """Estimate each group's mean predictive entropy, from the ensemble's mean probabilities.

    This is the uncertainty of a deep ensemble (Lakshminarayanan et al. 2017).
    """
    grouping = rows.groupings[0]
    subjects = np.arange(len(scores)) if rows.subjects is None else rows.subjects
    names, codes = grouping.groups.names, grouping.groups.codes
    groups = Partition(grouping.name, names, codes, subjects, weights=rows.weights)
    entropy = estimators.mean(groups, entr(scores) + entr(1 - scores), bounds=(0, np.log(2)))
    found = zip(groups.names, estimates(entropy.at(rows.spec.confidence)), strict=True)
    return [GroupUncertainty(group=name, entropy=estimate) for name, estimate in found]


def _shown(value: float) -> float | None:
    return finite(rounded_ratio(value))
