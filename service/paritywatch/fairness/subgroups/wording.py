"""What a report says in words about a search for subgroups."""

from collections.abc import Collection, Iterator, Sequence

from paritywatch.fairness.explain.wording import about, two_shares
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.report import MeasureName, Subgroup, SubgroupSearch
from paritywatch.fairness.subgroups.scope import is_searchable, searched_rates
from paritywatch.fairness.subgroups.search import MOST_FOUND
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.reporting.estimate import ends
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import counted, number, quantity, series


def depends_on_effect(subgroup: Subgroup, spec: AuditSpec) -> bool:
    """Tell whether a subgroup is worse off only if a positive decision helps, which is not said."""
    return spec.effect is None and subgroup.measure == "selection_rate"


def is_mean(subgroup: Subgroup) -> bool:
    """Tell whether a subgroup's measure is in a regression's units, and so no share."""
    return subgroup.measure != "calibration" and RATES[subgroup.measure].is_mean


def measure_words(subgroup: Subgroup) -> str:
    """Name the rate that a subgroup's `estimate` is."""
    if subgroup.measure == "calibration":
        return "outcome rate"
    return rate_words(subgroup.measure, subgroup.class_name)


def notes(subgroup: Subgroup, spec: AuditSpec) -> Iterator[str]:
    """Yield what a table says beside a subgroup's measure."""
    if depends_on_effect(subgroup, spec):
        yield "worse if a positive decision helps"
    if subgroup.mean_score is not None:
        yield f"at a mean score of {number(subgroup.mean_score)}"
    if subgroup.also_worse_in:
        yield f"also worse in {series(subgroup.also_worse_in)}"


def headline(subgroups: Sequence[Subgroup], spec: AuditSpec) -> str | None:
    """Write the summary's sentence, which is about the first subgroup."""
    if not subgroups:
        return None
    first = subgroups[0]
    found = f"{counted(len(subgroups), 'subgroup')} served worse than the rest"
    which, less = "" if len(subgroups) == 1 else "most of all ", _selected_less(first)
    if depends_on_effect(first, spec):
        found += " if a positive decision helps"
    elif spec.effect is None and less is not None and (not less) in map(_selected_less, subgroups):
        which = f"most of all, if a positive decision {'helps' if less else 'harms'}, "
    people = counted(first.subjects, "subject" if spec.subject else "row")
    return (
        f"The search found {found}, {which}the {people} where {first.description}: "
        f"{_figures(first, spec)}."
    )


def _selected_less(subgroup: Subgroup) -> bool | None:
    """Tell whether the harm lies in fewer positive decisions, or in more. None if in neither."""
    rate = RATES[
        "outcome_at_equal_score" if subgroup.measure == "calibration" else subgroup.measure
    ]
    direction = "higher" if (subgroup.difference.value or 0) > 0 else "lower"
    return None if rate.selects_more is None or rate.is_mean else direction != rate.selects_more


def _figures(subgroup: Subgroup, spec: AuditSpec) -> str:
    values = subgroup.estimate.value or 0, subgroup.rest.value or 0
    own, other = map(quantity, values) if is_mean(subgroup) else two_shares(*values)
    adjusted = "adjusted " if spec.strata else ""
    rates = f"their {adjusted}{measure_words(subgroup)} is {own} against {other}"
    if is_mean(subgroup):
        value, low, high = map(quantity, (subgroup.difference.value, *ends(subgroup.difference)))
        return f"{rates}, a difference of {value} ({low} to {high})"
    people = "with the outcome"
    if subgroup.measure == "calibration":
        rates += " expected from their scores"
    else:
        people = RATES[subgroup.measure].people or people
    if subgroup.shortfall.value is None or not (count := about(subgroup.shortfall.value)):
        return rates
    direction = "more" if (subgroup.difference.value or 0) > 0 else "fewer"
    least, most = map(about, ends(subgroup.shortfall))
    size = f"{count:,} {direction} {'person' if count == 1 else 'people'} {people}"
    return f"{rates}, or about {size} ({f'{least:,} to' if least else 'at most'} {most:,})"


def on_search(
    spec: AuditSpec,
    subgroups: Sequence[Subgroup],
    covered: SubgroupSearch,
    searched: Collection[MeasureName],
    unused: Sequence[str],
) -> Iterator[Finding]:
    """Say what the search shows, and what it could not look at."""
    among = f"{counted(covered.comparisons, 'comparison')} of {series(covered.measures)}"
    if subgroups:
        more = f" It lists at most {MOST_FOUND} for a measure, and there are more."
        yield finding(
            "subgroups_served_worse",
            f"The search found {counted(len(subgroups), 'subgroup')} served worse than the rest, "
            f"allowing for its {among}.{'' if covered.complete else more} They do not count toward "
            "the verdict, which is about the groups in `sensitive`. A subgroup's conditions say "
            "where the gap is, and not what causes it.",
        )
    elif covered.comparisons:
        yield finding(
            "no_subgroup_found",
            f"The search found no subgroup that is surely served worse, in {among}. That does not "
            "show that there is none: among so many, a small subgroup needs a large gap to stand "
            f"out, and those with under {covered.fewest_subjects:,} subjects were not compared.",
        )
    gaps = list(_not_covered(spec, covered, searched, unused))
    if gaps:
        yield finding("search_incomplete", " ".join(gaps))


def _not_covered(
    spec: AuditSpec,
    covered: SubgroupSearch,
    searched: Collection[MeasureName],
    unused: Sequence[str],
) -> Iterator[str]:
    if not covered.comparisons:
        yield (
            "The search compared nothing, since no subgroup and its rest each have "
            f"{covered.fewest_subjects:,} subjects to measure."
        )
    elif unused:
        yield (
            f"The search could not use {series(list(map(repr, unused)))}, in which all rows are "
            "alike or every value is rare."
        )
    if left := [CRITERIA[name].words for name in spec.criteria if not is_searchable(name)]:
        yield f"The search leaves out {series(left)}, since it compares only means over rows."
    unknown = [RATES[rate].words for rate in searched_rates(spec.criteria) if rate not in searched]
    scored = spec.label is not None and spec.score_column is not None
    if scored and not {"calibration", *CRITERIA["sufficiency"].rates_in(spec.task)} & {*searched}:
        unknown.append("calibration")
    if unknown:
        yield f"The search leaves out {series(unknown)}, which these rows and labels leave unknown."
