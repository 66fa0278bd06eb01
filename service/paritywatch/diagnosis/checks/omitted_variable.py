"""This check looks for a column that the model does not use and that explains its errors."""

from collections.abc import Iterator

import numpy as np

from paritywatch.arrays import Codes
from paritywatch.diagnosis import held_out
from paritywatch.diagnosis.anonymity import is_another_id
from paritywatch.diagnosis.checks.definition import FEATURES, OUTPUT, CheckDefinition, Requirement
from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.effects import CheckResult, Effect, compare
from paritywatch.diagnosis.estimates import standardized_ratios
from paritywatch.diagnosis.levels import level_codes, level_names, quantile_codes
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.errors import InputError
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.reporting.format import counted, series

_COLUMNS = 100
_QUANTILES, _CATEGORIES = 3, 12
_ROWS_IN_A_STRATUM, _STRATA = 25, 200
_UNUSED_COLUMN = Requirement(
    "unused_columns", "a column that the spec does not name", lambda data: bool(data.unused_columns)
)


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare label and error rates across each unused column, at equal predicted risk."""
    if reason := data.why_no_errors():
        return CheckResult.inconclusive(reason)
    read = {column: _read(data, column) for column in data.unused_columns[:_COLUMNS]}
    usable = [feature for feature in read.values() if feature]
    strata = _strata(data) if usable else data.decisions
    effects = [effect for feature in usable for effect in _explained(data, feature, strata)]

    skipped = [repr(column) for column, feature in read.items() if not feature]
    note = f"Left out as ids, dates, free text or mixed values: {series(skipped)}." * bool(skipped)
    reason = "" if effects else "No unused column has values to compare."
    if beyond := data.unused_columns[_COLUMNS:]:
        reason = f"The search stopped {counted(len(beyond), 'column')} short, at {beyond[0]!r}."
    return CheckResult(effects, note, reason)


def _read(data: DiagnosisInputs, column: str) -> Feature | None:
    """Read an unused column, or return None for an id or one that cannot be a feature."""
    try:
        feature = data.read_feature(column)
    except InputError:
        return None
    if isinstance(feature, Numbers):
        whole, kinds = (feature.values % 1 == 0).all(), len(np.unique(feature.values))
        # A row number follows the label if the file is sorted by it.
        is_id = whole and kinds == data.table.rows and np.ptp(feature.values) < 2 * kinds
    else:
        is_id = 2 * len(feature.names) > data.table.rows
    return None if is_id or is_another_id(feature, data.ids) else feature


def _strata(data: DiagnosisInputs) -> Codes:
    """Stratify the rows by predicted risk and decision.

    Within a stratum, a column that only repeats the features has nothing left to explain.
    """
    risk = data.scores
    if risk is None:
        risk = held_out.boosted_tree_scores(data.features, data.labels, data.subjects)
    bins = int(np.clip(data.table.rows // _ROWS_IN_A_STRATUM, 1, _STRATA))
    return np.asarray(2 * quantile_codes(risk, bins) + (data.decisions == 1))


def _explained(data: DiagnosisInputs, feature: Feature, strata: Codes) -> Iterator[Effect]:
    codes = level_codes(feature, _QUANTILES if isinstance(feature, Numbers) else _CATEGORIES)
    names = level_names(feature, codes)
    if feature.missing.any():
        codes, names = np.where(codes < 0, len(names), codes), [*names, "(missing)"]
    levels = data.partition(feature.column, names, codes)
    # Misses at one end of a column and false alarms at the other leave the error rate flat.
    labels = np.where(data.errors < 0, -1, data.labels)
    rates: list[tuple[MeasureName, str, Codes]] = [
        ("adjusted_label_rate_ratio", "Rate of positive labels", labels),
        ("adjusted_error_rate_ratio", "Error rate", data.errors),
    ]
    for measure, what, outcomes in rates:
        adjusted = standardized_ratios(levels, outcomes, strata)
        what += " among rows with the same predicted risk"
        yield from compare(measure, what, adjusted, data.band, by_group=False)


CHECK = CheckDefinition(
    "omitted_variable",
    run,
    requirements=[FEATURES, OUTPUT, _UNUSED_COLUMN],
    question="an unused column explains the model's errors",
    found="A column that the model does not use is associated with its errors. It may be a "
    "missing input, or only a consequence of the outcome.",
    clear="No unused column explains the errors. What was never recorded cannot be checked.",
    advice="If the column is known before the decision, and is fair to use, add it to the features "
    "and train again.",
    mitigations=["add_feature"],
)
