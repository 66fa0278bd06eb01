"""Which of an audit's rates a search can measure, and how much work that is."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.fairness.metrics.rates import RATES, Mean, Proportion, RateName

MOST_COLUMNS = 30
MOST_CONDITIONS = 3
FEWEST_SUBJECTS = 20
"""A subgroup, and the rest, need this many subjects in a rate's denominator."""


def is_searchable(criterion: CriterionName) -> bool:
    """Tell whether a criterion's rates are means over rows, in which one direction is worse."""
    formulas = (RATES[rate].formula for rate in CRITERIA[criterion].rates)
    return all(isinstance(formula, Proportion | Mean) for formula in formulas)


def searched_rates(criteria: Iterable[CriterionName]) -> list[RateName]:
    """Return the criteria's rates in the order in which they are searched, but for sufficiency's.

    A rate and its complement, such as the true positive and false negative rates, find the same
    subgroups, so only the first is kept.
    """
    distinct: dict[object, RateName] = {}
    for name in (rate for each in filter(is_searchable, criteria) for rate in CRITERIA[each].rates):
        formula = RATES[name].formula
        if isinstance(formula, Mean):
            distinct[name] = name
        elif isinstance(formula, Proportion) and not RATES[name].needs_scores:
            distinct.setdefault(frozenset(map(frozenset, (formula.hits, formula.misses))), name)
    # A gap in an earlier rate explains one in a later, and so is the better description.
    order = {"mean_error": -1, "accuracy": 1, "selection_rate": 2}
    return sorted(distinct.values(), key=lambda name: order.get(name, 0))


def column_sets(columns: Sequence[object]) -> list[tuple[int, ...]]:
    """Return each set of columns that a subgroup's conditions can be on, as their positions."""
    sizes = range(1, MOST_CONDITIONS + 1)
    return [each for size in sizes for each in combinations(range(len(columns)), size)]
