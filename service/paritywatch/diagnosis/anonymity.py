"""This module keeps subjects' ids out of a report, which outlives the erasure of their rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from paritywatch.arrays import Codes
from paritywatch.inputs.features import Categories, Feature
from paritywatch.inputs.ids import Ids
from paritywatch.table import Table

_NEARLY_ALL = 0.9


def without_ids(levels: Categories, ids: Ids | None, table: Table) -> Categories:
    """Rename each category that is its own subject's id, by where that subject is in the table."""
    if ids is None:
        return levels
    names = list(levels.names)
    for code in pl.Series(names, dtype=pl.String).is_in(ids.names.implode()).arg_true():
        rows = np.flatnonzero(levels.codes == code)
        if (ids.names.gather(ids.codes[rows]) == names[code]).all():
            names[code] = f"the subject at {table.locate(int(rows[0]))}"
    return replace(levels, names=tuple(names))


def is_another_id(feature: Feature, ids: Ids | None) -> bool:
    """Tell whether a column names the subjects a second time, as a name or a copied id does."""
    if ids is None or feature.missing.all():
        return False
    known = ~feature.missing
    if isinstance(feature, Categories):
        return _is_one_to_one(feature.codes[known], ids.codes[known])
    numbers = ids.names.cast(pl.Float64, strict=False).to_numpy()
    return bool((feature.values == numbers[ids.codes])[known].all())


def _is_one_to_one(values: Codes, subjects: Codes) -> bool:
    """Tell whether values and subjects pair off, but for a few such as people who share a name."""
    pairs = pl.DataFrame({"value": values, "subject": subjects}).unique()
    return min(column.n_unique() for column in pairs) > _NEARLY_ALL * pairs.height
