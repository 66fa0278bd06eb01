"""paritywatch audits models for fairness, with confidence intervals clustered by subject."""

from typing import TYPE_CHECKING

from paritywatch.errors import InputError

if TYPE_CHECKING:
    from paritywatch.fairness.report import Report
    from paritywatch.mitigation.report import MitigationReport

__all__ = ["InputError", "audit", "mitigate"]


def audit(table: object, **spec: object) -> "Report":
    """Audit a model's predictions for fairness, with a confidence interval on every comparison.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns or a list of records.
        **spec: The fields of `paritywatch.fairness.spec.AuditSpec`. The usual ones are:
            `sensitive`, the columns whose groups are compared; `label`, the column of true
            outcomes; `prediction`, the column of decisions, or else `score` with `threshold`;
            `subject`, the column of ids, if a person can have several rows; `reference`, the group
            to compare with in each sensitive column; and `criteria`, which decide the verdict.

    Returns:
        The report, with its `verdict`, its `summary` and each group's rates and comparisons.

    Raises:
        InputError: The table or the spec cannot be used. The message says how to fix it.

    Example:
        >>> import paritywatch
        >>> table = {
        ...     "sex": ["female"] * 200 + ["male"] * 400,
        ...     "hired": [1, 0, 0, 0] * 50 + [1, 0] * 200,
        ... }
        >>> report = paritywatch.audit(table, prediction="hired", sensitive=["sex"])
        >>> report.verdict
        'unfair'
        >>> comparison = report.attributes[0].comparisons[0]
        >>> comparison.criterion, comparison.group, comparison.ratio.value
        ('statistical_parity', 'female', 0.5)
    """
    # Imported here, so that importing any part of the package does not load NumPy and polars.
    from pydantic import ValidationError

    from paritywatch import fairness
    from paritywatch.fairness.spec import AuditSpec
    from paritywatch.schema import describe_errors
    from paritywatch.table import Table

    try:
        checked = AuditSpec.model_validate(spec)
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None
    return fairness.audit(Table.of(table, checked.columns), checked)


def mitigate(table: object, **keywords: object) -> "MitigationReport":
    """Compare decision policies on a model's scores, on held-out subjects, and recommend one.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns or a list of records.
        **keywords: The keywords of `audit`, of which `label`, `score` and `sensitive` are needed,
            and the fields of `paritywatch.mitigation.MitigationOptions`, such as `criterion`, the
            criterion to meet, and `min_sensitivity`, the lowest true positive rate allowed.

    Returns:
        The report, which names the `recommended` candidate and holds each one's policy and audit.

    Raises:
        InputError: The table or a keyword cannot be used. The message says how to fix it.

    Example:
        This model scores women too low, so it misses half of those who are ill.

        >>> import paritywatch
        >>> table = {
        ...     "sex": ["female"] * 400 + ["male"] * 600,
        ...     "ill": [0, 0, 1, 1] * 250,
        ...     "risk": [0.1, 0.2, 0.4, 0.6] * 100 + [0.2, 0.4, 0.6, 0.8] * 150,
        ... }
        >>> report = paritywatch.mitigate(table, label="ill", score="risk", sensitive=["sex"])
        >>> report.candidates[0].name, report.candidates[0].within_band
        ('none', False)
        >>> [each.within_band for each in report.candidates if each.name == report.recommended]
        [True]
    """
    from paritywatch.mitigation.library import mitigate_table

    return mitigate_table(table, keywords)
