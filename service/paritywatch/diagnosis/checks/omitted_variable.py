"""Errors that a column explains, which the model does not use."""

from collections.abc import Iterator

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis import held_out
from paritywatch.diagnosis.checks.definition import FEATURES, OUTPUT, Definition, Need
from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, compare
from paritywatch.diagnosis.estimates import adjusted_shares
from paritywatch.diagnosis.levels import level_codes, level_names, quantile_codes
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.errors import InputError
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.reporting.format import counted, series

_COLUMNS = 100
_QUANTILES, _CATEGORIES = 3, 12
_ROWS_IN_A_STRATUM, _STRATA = 25, 200


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    if doubt := data.why_no_errors():
        return Examination([], doubt=doubt)
    read = {column: _read(data, column) for column in data.spare_columns[:_COLUMNS]}
    usable = [feature for feature in read.values() if feature]
    strata = _strata(data) if usable else data.decisions
    effects = [effect for feature in usable for effect in _explained(data, feature, strata)]

    skipped = [repr(column) for column, feature in read.items() if not feature]
    note = f"Left out as ids, dates, free text or mixed values: {series(skipped)}." * bool(skipped)
    doubt = "" if effects else "No unused column has values to compare."
    if beyond := data.spare_columns[_COLUMNS:]:
        doubt = f"The search stopped {counted(len(beyond), 'column')} short, at {beyond[0]!r}."
    return Examination(effects, note, doubt)


def _read(data: DiagnosisInputs, column: str) -> Feature | None:
    """Nobody named this column, so one that cannot be a feature is no reason to refuse."""
    try:
        feature = data.read(column)
    except InputError:
        return None
    if isinstance(feature, Numbers):
        whole, kinds = (feature.values % 1 == 0).all(), len(np.unique(feature.values))
        # A row number follows the label if the file is sorted by it.
        is_id = whole and kinds == data.table.rows and np.ptp(feature.values) < 2 * kinds
    else:
        is_id = 2 * len(feature.names) > data.table.rows
    return None if is_id else feature


def _strata(data: DiagnosisInputs) -> Codes:
    """Rows of which the model knows the same. Within one, a column that only echoes the features
    has nothing left to explain."""
    risk = data.scores
    if risk is None:
        risk = held_out.by_trees(data.features, data.labels, data.subjects)
    parts = int(np.clip(data.table.rows // _ROWS_IN_A_STRATUM, 1, _STRATA))
    return np.asarray(2 * quantile_codes(risk, parts) + (data.decisions == 1))


def _explained(data: DiagnosisInputs, feature: Feature, strata: Codes) -> Iterator[Effect]:
    codes = level_codes(feature, _QUANTILES if isinstance(feature, Numbers) else _CATEGORIES)
    names = level_names(feature, codes)
    if feature.missing.any():
        codes, names = np.where(codes < 0, len(names), codes), [*names, "(missing)"]
    levels = data.divide(feature.column, names, codes)
    band = Tolerance.ratio(data.spec.tolerances.ratio)
    # Misses at one end of a column and false alarms at the other leave the error rate level.
    labels = np.where(data.errors < 0, -1, data.labels)
    rates: list[tuple[MeasureName, str, Codes]] = [
        ("adjusted_label_rate_ratio", "Rate of positive labels", labels),
        ("adjusted_error_rate_ratio", "Error rate", data.errors),
    ]
    for measure, what, outcomes in rates:
        adjusted = adjusted_shares(levels, outcomes, strata)
        what += " among rows that the model sees alike"
        yield from compare(measure, what, adjusted, band, by_group=False)


CHECK = Definition(
    "omitted_variable",
    examine,
    needs=[
        FEATURES,
        OUTPUT,
        Need(
            "unused_columns",
            "a column that the spec does not name",
            lambda data, _: bool(data.spare_columns),
        ),
    ],
    question="an unused column explains the model's errors",
    found="A column that the model does not use goes with its errors. It may be a missing input, "
    "or only a consequence of the outcome.",
    clear="No unused column explains the errors. What was never recorded cannot be checked.",
    advice="If the column is known before the decision, and is fair to use, add it to the features "
    "and train again.",
    mitigations=["add_feature"],
)
