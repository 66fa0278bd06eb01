"""Which of a table's columns a study's model reads. Nothing here is fitted."""

from collections.abc import Sequence

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows
from paritywatch.errors import InputError
from paritywatch.inputs.features import Categories, Feature, Numbers, read_feature
from paritywatch.inputs.values import listing
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table, resolve_column

_FEW_CATEGORIES = 20


def read_features(table: Table, spec: StudySpec) -> list[Feature]:
    """Read the features that the spec names, or by default the columns without another role."""
    columns = [resolve_column(name, table.columns) for name in spec.features_in(table.columns)]
    if not columns:
        raise InputError("There is no column to learn from. Add some, or name them in `features`.")
    codes = {resolve_column(name, table.columns) for name in spec.categorical}
    if unread := codes.difference(columns):
        raise InputError(
            f"`categorical` names {listing(unread)}, which the model does not read. Add that to "
            "`features`, or take it out of `categorical`."
        )
    features = [
        read_feature(table, c, spec.missing_values, categorical=c in codes) for c in columns
    ]
    most = max(table.rows // 2, _FEW_CATEGORIES)
    for each in features:
        # A model could learn such a column by heart.
        if isinstance(each, Categories) and each.column not in codes and len(each.names) > most:
            raise InputError(
                f"Column {each.column!r} holds {len(each.names):,} different values in "
                f"{table.rows:,} rows, as an id or a date would, and the limit here is {most:,} "
                "categories. List the `features` without it, or merge its rare values."
            )
    return features


def values_of(feature: Feature) -> Floats | Codes:
    """Return each row's number, or the code of its category."""
    return feature.values if isinstance(feature, Numbers) else feature.codes


def varies(feature: Feature, rows: Rows) -> bool:
    """Tell whether these rows differ in the feature, if only by lacking it."""
    values = values_of(feature)[rows]
    return not np.array_equal(values, np.full_like(values, values[0]), equal_nan=True)


def count_inputs(features: Sequence[Feature]) -> int:
    """Return the most inputs that a network can have. A fold may need fewer."""
    return sum(
        (len(each.names) if isinstance(each, Categories) else 1) + int(each.missing.any())
        for each in features
    )
