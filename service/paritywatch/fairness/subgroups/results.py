"""An audit's search, from its inputs to what its report says."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from paritywatch.arrays import DECIMALS
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.columns import SearchColumn
from paritywatch.fairness.subgroups.measures import Measure, measures_of
from paritywatch.fairness.subgroups.report import MeasureName, Subgroup, SubgroupSearch
from paritywatch.fairness.subgroups.scan import Candidate
from paritywatch.fairness.subgroups.scope import FEWEST_SUBJECTS
from paritywatch.fairness.subgroups.search import Found, search
from paritywatch.fairness.subgroups.wording import depends_on_effect, headline, on_search
from paritywatch.fairness.verdicts.band import rounded_ratio
from paritywatch.reporting.estimate import UNDEFINED, Estimate, ends
from paritywatch.reporting.findings import Finding
from paritywatch.stats.intervals import Interval


@dataclass(frozen=True)
class SearchReport:
    """The parts of an audit's report that come from `search`. Without it, there are none."""

    subgroups: list[Subgroup] | None = None
    search: SubgroupSearch | None = None
    findings: tuple[Finding, ...] = ()
    sentence: str | None = None
    """What the summary says, if a subgroup was found."""


class _Searched(NamedTuple):
    """What is kept of a measure once it has been searched."""

    name: MeasureName
    words: str
    comparisons: int
    complete: bool


def search_subgroups(
    inputs: AuditInputs, everyone: Measurements, labeling: Labeling
) -> SearchReport:
    """Search the columns in the spec's `search`. The measures share the error rate equally."""
    spec = inputs.spec
    if not spec.search:
        return SearchReport()
    columns = [column for column in inputs.search_columns if column.conditions]
    makers, fewest = (
        measures_of(inputs, everyone, labeling),
        max(FEWEST_SUBJECTS, spec.min_subjects),
    )
    listed: list[tuple[Subgroup, list[str]]] = []
    also_worse: defaultdict[str, dict[Candidate, list[str]]] = defaultdict(dict)

    def search_on(measure: Measure) -> _Searched:
        known = also_worse[measure.kind]
        result = search(
            columns,
            measure.values,
            alpha=(1 - spec.confidence) / len(makers),
            fewest=fewest,
            known=list(known),
            matters=partial(_scores_are_off, measure),
        )
        for candidate in result.confirmed:
            known[candidate].append(measure.words)
        for found in result.found:
            listed.append(
                (_describe(inputs, columns, measure, found), known.setdefault(found.candidate, []))
            )
        return _Searched(measure.name, measure.words, result.comparisons, result.complete)

    done = [search_on(make()) for make in makers]
    subgroups = [each.model_copy(update={"also_worse_in": words}) for each, words in listed]
    subgroups.sort(key=partial(_rank, spec))
    covered = SubgroupSearch(
        measures=[each.words for each in done],
        comparisons=sum(each.comparisons for each in done),
        fewest_subjects=fewest,
        complete=all(each.complete for each in done),
    )
    unused = [column.name for column in inputs.search_columns if not column.conditions]
    searched = {each.name for each in done}
    findings = tuple(on_search(spec, subgroups, covered, searched, unused))
    return SearchReport(subgroups, covered, findings, headline(subgroups, spec))


def _rank(spec: AuditSpec, subgroup: Subgroup) -> tuple[bool, bool, bool, float]:
    """Put errors before selection, deciding rates before others, and then the largest certain harm.

    A regression's harm is in the outcome's units, and comes before that of its decisions.
    """
    about_scores = subgroup.measure == "calibration" or RATES[subgroup.measure].at_equal_score
    extra, people = about_scores and "sufficiency" not in spec.criteria, subgroup.shortfall.low
    harm = (
        subgroup.subjects * min(map(abs, ends(subgroup.difference))) if people is None else people
    )
    return depends_on_effect(subgroup, spec), extra, people is not None, -harm


def _mean_score(measure: Measure, found: Found) -> float | None:
    if measure.scores is None:
        return None
    weights = found.gap.weights * found.members[measure.values.rows]
    return round(float(np.average(measure.scores, weights=weights)), DECIMALS)


def _scores_are_off(measure: Measure, found: Found) -> bool:
    """Tell whether a subgroup's own scores are wrong, and not only unlike everybody else's."""
    score, (low, high) = _mean_score(measure, found), ends(_estimate(found.gap.own))
    return score is None or not low <= score <= high


def _describe(
    inputs: AuditInputs,
    columns: list[SearchColumn],
    measure: Measure,
    found: Found,
) -> Subgroup:
    conditions, words = zip(
        *(columns[at].describe(each) for at, each in zip(*found.candidate, strict=True)),
        strict=True,
    )
    gap, members = found.gap, found.members
    rows = subjects = int(np.count_nonzero(members))
    if inputs.subjects is not None:
        subjects = int(np.count_nonzero(np.bincount(inputs.subjects[members])))
    measured = members[measure.values.rows] & (gap.weights > 0)
    shortfall = UNDEFINED
    if measure.values.binary:
        people = _people(inputs, measure, found, subjects) * (1 if gap.is_higher else -1)
        value, *bounds = (round(people * each.item(), 1) for each in gap.difference)
        shortfall = Estimate.of(value, *sorted(bounds))
    return Subgroup(
        conditions=list(conditions),
        description=" and ".join(words),
        measure=measure.name,
        class_name=measure.class_name,
        rows=rows,
        subjects=subjects,
        measured_rows=int(np.count_nonzero(measured)),
        estimate=_estimate(gap.own),
        rest=_estimate(gap.rest),
        difference=_estimate(gap.difference),
        ratio=UNDEFINED if gap.ratio is None else _estimate(gap.ratio),
        shortfall=shortfall,
        mean_score=_mean_score(measure, found),
        also_worse_in=[],
    )


def _people(inputs: AuditInputs, measure: Measure, found: Found, subjects: int) -> float:
    """Count those of a subgroup's `subjects` to whom its gap applies, as a group's are counted."""
    values, members = measure.values, found.members
    weights = np.ones(len(members)) if inputs.weights is None else inputs.weights
    corrected = None if values.reweigh is None else values.reweigh(members)
    compared = members[values.rows] & (found.gap.weights > 0)
    total = (weights if corrected is None else corrected)[values.rows[compared]].sum()
    if inputs.spec.weight is not None:  # Its weighted share is of a population, and not of these.
        return len(np.unique(values.subjects[compared]))
    people = float(subjects * total / (weights @ members))
    if inputs.repeated_subjects is None or inputs.spec.unit == "subject":
        return people
    return max(people, len(np.unique(values.subjects[compared])))


def _estimate(interval: Interval) -> Estimate:
    return Estimate.of(*(rounded_ratio(end.item()) for end in interval))
