"""Choosing the features or the streams that a study's model reads."""

from paritywatch.errors import InputError
from paritywatch.inputs.features import Categories, Feature, read_feature
from paritywatch.inputs.values import listing
from paritywatch.limits import Limits
from paritywatch.studies.config import DETECTOR
from paritywatch.studies.data.streams import Stream, Widths, find_streams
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


def read_streams(
    table: Table, spec: StudySpec, widths: Widths | None, limits: Limits
) -> list[Stream]:
    """Return the streams that the study's model reads, which are none for a model of columns."""
    if not spec.learner.reads_sequences:
        if widths and spec.features is None:
            raise InputError(
                f"The dataset holds sequences, which a model of kind {spec.model.kind} cannot "
                f"read. Set model.kind to {DETECTOR} or, to train on columns of labels.csv, name "
                "them in `features`."
            )
        return []
    policies = [spec.length_policy(arm) for arm in spec.arms]
    return find_streams(table, spec.model.streams, widths, policies, limits)
