"""This module decomposes a gap by feature, and a gap in selection by base rates and errors."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.effects import Bounds
from paritywatch.diagnosis.gaps.measuring import Difference, measure, significant
from paritywatch.diagnosis.gaps.surrogate import ByFeature, Surrogate
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import generator
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.stats.decomposition import BLOCKS, Decomposition, kitagawa
from paritywatch.stats.folds import stratified_group_kfold

_MIN_FREEDOM = 4
"""A jackknife over fewer than five subjects of a group gives no interval worth showing."""


@dataclass(frozen=True)
class Account:
    """A significant difference, with whichever decompositions the rows support."""

    difference: Difference
    by_feature: ByFeature | None
    by_rate: Decomposition | None
    """This is Kitagawa's split of a difference in selection rates."""

    def amount(self, columns: Collection[str]) -> Bounds | None:
        """Return the part of the difference that these features account for together."""
        if self.by_feature is None:
            return None
        names = [*self.by_feature.names, self.difference.attribute.column]
        chosen = [position for position, name in enumerate(names) if name in columns]
        confidence = self.difference.data.spec.confidence
        return Bounds(*self.by_feature.decomposition.amount(chosen, confidence))


@dataclass(frozen=True)
class Gaps:
    """Every difference that a diagnosis measured, with an account of those that are significant."""

    data: DiagnosisInputs

    @cached_property
    def differences(self) -> list[Difference]:
        """Compare every group with its reference."""
        return measure(self.data)

    @cached_property
    def accounts(self) -> list[Account]:
        """Decompose the significant differences, with the gravest first."""
        return account_for(self.data, significant(self.data, self.differences))

    def leading(self, attribute: str | None, rates: Collection[str] = RATES) -> list[Account]:
        """List the gravest gap, among these rates, of each group that is worse off."""
        first: dict[int, Account] = {}
        for account in self.accounts:
            difference = account.difference
            if difference.attribute.column == attribute and difference.rates.name in rates:
                first.setdefault(difference.behind_and_ahead[0], account)
        return list(first.values())

    def has_error_rates(self, attribute: str | None) -> bool:
        """Tell whether the attribute's groups were compared on their errors."""
        own = (each for each in self.differences if each.attribute.column == attribute)
        return any(RATES[each.rates.name].better for each in own)

    def are_negligible(self, attribute: str | None, features: Collection[str] = ()) -> bool:
        """Tell whether all of an attribute's gaps, or these features' parts, surely do not matter.

        Only error rates can show that, since equal selection can hide unequal errors.
        """
        accounts = {account.difference: account for account in self.accounts}

        def is_negligible(difference: Difference) -> bool:
            account = accounts.get(difference)
            if not (features and account and account.by_feature):
                return difference.is_negligible(difference.bounds)
            amounts = filter(None, map(account.amount, [features, *([each] for each in features)]))
            is_identified = set(features).isdisjoint(account.by_feature.ambiguous)
            return is_identified and all(map(difference.is_negligible, amounts))

        own = [each for each in self.differences if each.attribute.column == attribute]
        return self.has_error_rates(attribute) and all(map(is_negligible, own))


def account_for(data: DiagnosisInputs, differences: Sequence[Difference]) -> list[Account]:
    """Decompose each of the differences, and keep their order."""
    accounts = {each: Account(each, None, None) for each in differences}
    for attribute in data.attributes:
        own = [d for d in differences if d.attribute is attribute and _freedom(d) >= _MIN_FREEDOM]
        if not own:
            continue
        blocks = stratified_group_kfold(attribute.codes, data.subjects, BLOCKS, generator())
        surrogate = Surrogate.fit(data, attribute, blocks)
        for each in own:
            by_feature = surrogate.decompose(each, _freedom(each)) if surrogate else None
            accounts[each] = Account(each, by_feature, _by_rate(each, blocks))
    return list(accounts.values())


def _freedom(difference: Difference) -> float:
    return float(difference.rates.measured.subjects[difference.pair].min()) - 1


def _by_rate(difference: Difference, blocks: Codes) -> Decomposition | None:
    data, groups = difference.data, difference.attribute.codes
    if difference.rates.name != "selection_rate" or data.selective_labels:
        return None
    rows = np.isin(groups, difference.pair) & (data.labels >= 0) & (data.decisions >= 0)
    places = blocks, groups != difference.group, data.labels, data.decisions
    shape = BLOCKS, 2, 2, 2
    cells = np.ravel_multi_index([place[rows] for place in places], shape)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    # Each group needs both labels, whichever block is left out.
    if counts.any(axis=3).sum(axis=0).min() < 2:
        return None
    return kitagawa(counts.astype(np.float64), _freedom(difference))
