"""What a study's tuning maximizes: net benefit within the target, without leveling down."""

from collections.abc import Sequence

import numpy as np

from paritywatch.arrays import Codes, Floats
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.mitigation import Constraint
from paritywatch.mitigation.constraint import LEAST_SKILL
from paritywatch.mitigation.leveling_down import Leveling, protected_rates
from paritywatch.mitigation.net_benefit import implied_miss_cost
from paritywatch.studies.planning.plan import Plan

_WIDENINGS = np.linspace(0, 1, 200, endpoint=False)


def miss_cost_of(
    plan: Plan,
    scores: Floats,
    labels: Codes,
    weights: Floats | None,
    label_weights: Floats | None = None,
) -> float:
    """Return the spec's `miss_cost`, or else the one that the baseline implies in these rows.

    A `threshold` states a preference even where the budget overrides it.
    """
    if plan.spec.miss_cost:
        return plan.spec.miss_cost
    decisions = scores >= (plan.spec.threshold or plan.operating_point.threshold_for(scores))
    return implied_miss_cost(scores, labels, decisions, weights, label_weights)


def choose_model(
    counts: Sequence[Counts], constraint: Constraint, names: Sequence[str]
) -> tuple[int, bool]:
    """Return the position of the best model, and whether it meets the target.

    Of the models that do not level down, it has the most net benefit among those nearest the
    target.

    Args:
        counts: Each model's counts, for the rows of unknown group and then for each group. The
            first model is the baseline.
        constraint: The target and the cost of a miss.
        names: The groups' names.
    """
    by_group = [Counts(*np.array(each)[:, 1:]) for each in counts]
    compared = [group for group in range(len(names)) if group not in constraint.tied]
    protected = protected_rates(constraint.criterion, constraint.effect)

    def levels_down(after: Counts) -> bool:
        rates = (lambda name: RATES[name](by_group[0])), (lambda name: RATES[name](after))
        return Leveling(protected, names, compared, *rates).harm(compared) is not None

    misses = np.where(list(map(levels_down, by_group)), np.inf, _misses(by_group, constraint))
    benefits = np.array([each.tp.sum() - each.fp.sum() / constraint.miss_cost for each in counts])
    best = int(np.lexsort((-benefits, misses))[0]) if misses.min() < np.inf else 0
    return best, bool(misses[best] == 0)


def _misses(counts: Sequence[Counts], constraint: Constraint) -> Floats:
    """Return, for each model, how far the target must be widened to hold its rates.

    The first model is the baseline, and a rate that it has must not become undefined.
    """
    rates = np.array([constraint.rates(each) for each in counts])  # (models, rates, groups)
    reference = rates[..., [constraint.reference]]
    defined = np.isfinite(rates[0]) & np.isfinite(reference[0])
    defined[:, list(constraint.tied)] = False
    if defined.sum(axis=1).max() < 2:
        return np.full(len(counts), np.inf)
    limits = (constraint.limits(reference, widening) for widening in _WIDENINGS)
    held = [((low <= rates) & (rates <= high))[:, defined].all(axis=1) for low, high in limits]
    misses = np.where(held, _WIDENINGS[:, None], 1).min(axis=0)
    # Deciding everyone alike gives parity, but the model is useless.
    overall = Counts(*np.sum(counts, axis=2).T)
    skills = np.nan_to_num(RATES["informedness"](overall))
    useful = (overall.tp > 0) & (skills >= min(LEAST_SKILL * skills[0], skills[0]))
    return np.where(useful, misses, np.inf)
