"""The searches against brute force, which shares no code with them."""

from itertools import product

import numpy as np
import pytest

from paritywatch.mitigation import (
    Constraint,
    cut_scores,
    reject_option,
    search_group_thresholds,
    search_reject_option,
)
from paritywatch.mitigation.budget import Budget

FORMULAS = {
    "statistical_parity": lambda tn, fp, fn, tp: [(tp + fp) / (tn + fp + fn + tp)],
    "equal_opportunity": lambda tn, fp, fn, tp: [tp / (tp + fn)],
    "equalized_odds": lambda tn, fp, fn, tp: [tp / (tp + fn), fp / (fp + tn)],
    "equal_accuracy": lambda tn, fp, fn, tp: [(tp + tn) / (tn + fp + fn + tp)],
    "balanced_accuracy_equality": lambda tn, fp, fn, tp: [tp / (tp + fn) + tn / (tn + fp)],
    "conditional_use_accuracy_equality": lambda tn, fp, fn, tp: [tp / (tp + fp), tn / (tn + fn)],
    "treatment_equality": lambda tn, fp, fn, tp: [fn / fp],
    "error_balance_equality": lambda tn, fp, fn, tp: [fp / (fp + tn) / (fn / (fn + tp))],
    "equalizing_disincentives": lambda tn, fp, fn, tp: [tp / (tp + fn) - fp / (fp + tn)],
    "predictive_parity": lambda tn, fp, fn, tp: [tp / (tp + fp)],
    "predictive_equality": lambda tn, fp, fn, tp: [fp / (fp + tn)],
    "false_negative_rate_parity": lambda tn, fp, fn, tp: [fn / (fn + tp)],
    "false_omission_rate_parity": lambda tn, fp, fn, tp: [fn / (fn + tn)],
}
EPSILON = 1e-9


class Sample:
    def __init__(self, seed, groups=2, rows_each=40, digits=1, weighted=False):
        rng = np.random.default_rng(seed)
        self.groups, self.codes = groups, np.repeat(np.arange(groups), rows_each)
        self.labels = rng.integers(0, 2, len(self.codes))
        logits = rng.normal(1.6 * self.labels - 0.5 - 0.6 * self.codes)
        self.scores = (1 / (1 + np.exp(-logits))).round(digits)
        self.weights = rng.uniform(0.2, 1, len(logits)) if weighted else np.ones(len(logits))

    def cuts(self):
        return cut_scores(self.scores, self.labels, self.codes, self.groups, weights=self.weights)

    def cells(self, decisions, group):
        own = self.codes == group
        return np.bincount(2 * self.labels[own] + decisions[own], self.weights[own], 4)

    def correct(self, decisions):
        return self.weights[decisions == self.labels].sum()

    def rates(self, decisions, group, criterion, floor=0):
        """None if the group's decisions are not allowed."""
        _, _, fn, tp = cells = self.cells(decisions, group)
        skill = FORMULAS["equalizing_disincentives"]
        (own,) = skill(*self.cells(self.scores >= 0.5, group))
        if not tp or tp / (tp + fn) < floor or (own > 0 and skill(*cells)[0] < own / 4 - EPSILON):
            return None
        with np.errstate(all="ignore"):
            rates = np.array(FORMULAS[criterion](*cells))
        return rates if np.isfinite(rates).all() else None

    def meets(self, decisions, criterion, floor=0):
        rates = [self.rates(decisions, g, criterion, floor) for g in range(self.groups)]
        if any(each is None for each in rates):
            return False
        reference, others = rates[0], np.array(rates[1:])
        if criterion == "equalizing_disincentives":
            return (abs(others - reference) <= 0.05 + EPSILON).all()
        return (abs(others - reference) <= 0.1 * reference + EPSILON).all()

    def best(self, all_decisions, criterion, floor=0):
        allowed = (d for d in all_decisions if self.meets(d, criterion, floor))
        return max(map(self.correct, allowed), default=None)

    def under_all_thresholds(self):
        each = [np.unique(self.scores[self.codes == group]) for group in range(self.groups)]
        return (self.scores >= np.array(chosen)[self.codes] for chosen in product(*each))

    def under_reject_option(self, favored, tau, two_sided):
        """As the paper words it, in whole thousandths so that the region's edges are exact."""
        thousandths, edge = (1000 * self.scores).round(), round(1000 * tau)
        doubtful = (1000 - edge <= thousandths) & (thousandths <= edge)
        decisions = self.scores >= 0.5
        decisions[doubtful & (self.codes == favored)] = True
        if two_sided:
            decisions[doubtful & (self.codes != favored)] = False
        return decisions


def agree(sample, fit, best, criterion, floor=0):
    """Gives whether the goal could be met at all."""
    decisions = fit.rule.decide(sample.scores, sample.codes)
    assert fit.on_target == (best is not None) == sample.meets(decisions, criterion, floor)
    assert best is None or sample.correct(decisions) == pytest.approx(best)
    return fit.on_target


@pytest.mark.parametrize("criterion", FORMULAS)
@pytest.mark.parametrize(
    ("groups", "weighted", "floor"), [(2, False, 0), (2, True, 0.7), (3, False, 0)]
)
def test_group_thresholds_are_the_most_accurate_of_all(criterion, groups, weighted, floor):
    met = []
    for seed in range(12 if groups == 2 else 3):
        sample = Sample(seed, groups, weighted=weighted)
        fit = search_group_thresholds(
            sample.cuts(), Constraint(criterion, 0, min_sensitivity=floor)
        )
        best = sample.best(sample.under_all_thresholds(), criterion, floor)
        met.append(agree(sample, fit, best, criterion, floor))
        assert fit.exact
    assert any(met)


@pytest.mark.parametrize("criterion", ["statistical_parity", "equal_opportunity", "equal_accuracy"])
@pytest.mark.parametrize("two_sided", [False, True])
def test_the_searched_reject_option_is_the_most_accurate_of_all(criterion, two_sided):
    met = []
    for seed in range(8):
        sample = Sample(seed, rows_each=100, digits=2)
        fit = search_reject_option(sample.cuts(), Constraint(criterion, 0), two_sided=two_sided)
        every = product((0, 1), np.arange(50, 101) / 100, [two_sided])
        best = sample.best((sample.under_reject_option(*each) for each in every), criterion)
        met.append(agree(sample, fit, best, criterion))
    assert any(met)


@pytest.mark.parametrize("two_sided", [False, True])
def test_of_many_groups_the_reject_option_favors_those_that_are_behind(two_sided):
    sample, behind = Sample(3, rows_each=300, digits=2), np.array([1, 0, 1, 1, 0])
    copies = [sample.cuts()[group] for group in behind]
    many = search_reject_option(copies, Constraint("equal_opportunity", 1), two_sided=two_sided)
    assert many.on_target
    assert many.rule.favored.tolist() == behind.tolist()


@pytest.mark.parametrize("two_sided", [False, True])
def test_the_reject_region_includes_both_edges_at_every_tau(two_sided):
    sample = Sample(0, rows_each=101)
    sample.scores = np.tile(np.arange(101) / 100, 2)
    for tau in np.arange(50, 101) / 100:
        rule = reject_option(np.array([False, True]), tau, two_sided=two_sided)
        expected = sample.under_reject_option(1, tau, two_sided)
        assert (rule.decide(sample.scores, sample.codes) == expected).all()


def test_the_reject_region_follows_the_models_threshold():
    rule = reject_option(np.array([False, True]), 0.75, two_sided=True, threshold=0.2)
    assert rule.thresholds == pytest.approx([0.6, 0.1])


def test_a_fixed_tau_is_kept_and_favors_the_group_that_is_behind():
    cuts = Sample(0, rows_each=500, digits=3).cuts()
    for reference in (0, 1):
        fit = search_reject_option(cuts, Constraint("equal_opportunity", reference), tau=0.53)
        assert (fit.rule.tau, fit.rule.favored.tolist()) == (0.53, [False, True])
        assert not fit.on_target


def test_a_target_out_of_reach_gets_the_nearest_thresholds():
    # Group 0 can find 1/2 or all of its positives, and group 1 only 1/3 or 2/3 before it has to
    # select everyone. The nearest ratios to 1 are 2/3 and 4/3.
    scores = np.array([0.9, 0.6, 0.1, 0.9, 0.4, 0.1, 0.2])
    labels, codes = np.array([1, 1, 0, 1, 1, 1, 0]), np.array([0, 0, 0, 1, 1, 1, 1])
    fit = search_group_thresholds(
        cut_scores(scores, labels, codes, 2), Constraint("equal_opportunity", 0)
    )
    assert fit.rule.decide(scores, codes).tolist() == [1, 0, 0, 1, 1, 0, 0]
    assert not fit.on_target


def test_without_labels_parity_changes_the_fewest_decisions():
    sample = Sample(1, digits=2)
    own = sample.scores >= 0.5
    cuts = cut_scores(sample.scores, None, sample.codes, 2)
    rule = search_group_thresholds(cuts, Constraint("statistical_parity", 0)).rule

    def at_parity(decisions):
        first, second = decisions.reshape(2, -1).sum(axis=1)
        return 9 * first <= 10 * second <= 11 * first

    fewest = min((d != own).sum() for d in sample.under_all_thresholds() if at_parity(d))
    decisions = rule.decide(sample.scores, sample.codes)
    assert at_parity(decisions)
    assert (decisions != own).sum() == fewest > 0


def test_a_small_group_does_not_move_the_thresholds_of_large_ones():
    sample, goal = Sample(2, groups=3, rows_each=1000, digits=3), Constraint("equalized_odds", 0)

    def thresholds(rows):
        cuts = cut_scores(sample.scores[:rows], sample.labels[:rows], sample.codes[:rows], 3)
        return search_group_thresholds(cuts, goal).rule.thresholds.tolist()

    assert thresholds(2012)[:2] == thresholds(2000)[:2]
    assert thresholds(2012)[2] != 0.5 == thresholds(2000)[2]


def test_neighboring_floats_are_still_told_apart():
    low, high = 0.3, np.nextafter(0.3, 1)
    scores, labels = np.array([0.1, 0.9, low, high]), np.array([0, 1, 0, 1])
    codes = np.array([0, 0, 1, 1])
    fit = search_group_thresholds(
        cut_scores(scores, labels, codes, 2), Constraint("equalized_odds", 0)
    )
    assert fit.rule.decide(scores, codes).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("criterion", ["equal_opportunity", "false_negative_rate_parity"])
@pytest.mark.parametrize("groups", [2, 3])
def test_within_a_budget_and_without_leveling_down_the_most_net_benefit_is_found(criterion, groups):
    shortfalls, limits = [], {"miss_cost": 3, "no_leveling_down": True}
    for seed in range(24 if groups == 2 else 4):
        sample = Sample(seed, groups, rows_each=60)
        ill, worth = sample.labels == 1, np.where(sample.labels, 1, -1 / 3)

        def found(decisions, sample=sample, ill=ill):
            return np.bincount(sample.codes[ill], decisions[ill]) / np.bincount(sample.codes[ill])

        own = sample.scores >= 0.5
        goal = Constraint(criterion, 0, budget=Budget(own.mean()), **limits)
        fit = search_group_thresholds(sample.cuts(), goal)
        decided = fit.rule.decide(sample.scores, sample.codes)
        assert decided.sum() <= own.sum()
        floor = found(own).min() + 0.1 * np.ptp(found(own)) - EPSILON
        allowed = [
            worth @ each
            for each in sample.under_all_thresholds()
            if each.sum() <= own.sum()
            and found(each).min() >= floor
            and sample.meets(each, criterion)
        ]
        if allowed:
            assert fit.on_target
            shortfalls.append(max(allowed) - worth @ decided)
    assert shortfalls
    assert shortfalls == pytest.approx([0] * len(shortfalls), abs=EPSILON if groups == 2 else 1)
