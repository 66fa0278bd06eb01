"""This module decomposes a gap by feature, and a gap in selection by base rates and errors."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis.effects import Bounds
from paritywatch.diagnosis.gaps.measuring import Difference
from paritywatch.diagnosis.gaps.surrogate import ByFeature, Surrogate
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import generator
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
    cells = np.ravel_multi_index([place[rows].astype(np.intp) for place in places], shape)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    # Each group needs both labels, whichever block is left out.
    if counts.any(axis=3).sum(axis=0).min() < 2:
        return None
    return kitagawa(counts.astype(np.float64), _freedom(difference))
