"""Fairness audits with intervals that respect who the rows belong to."""

from typing import TYPE_CHECKING

from paritywatch.errors import InputError

if TYPE_CHECKING:
    from paritywatch.fairness.report import Report
    from paritywatch.mitigation.report import MitigationReport

__all__ = ["InputError", "audit", "mitigate"]


def audit(table: object, **spec: object) -> "Report":
    """Audit the predictions in a pandas, polars or Arrow table, or in a dict of columns.

    The keywords are the fields of `paritywatch.fairness.spec.AuditSpec`:

        report = paritywatch.audit(frame, label="ill", score="risk", sensitive=["sex"])

    A table or a spec that cannot be used raises `InputError`, which says how to mend it.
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
    """Compare decision policies on a table's scores, and recommend one.

    The keywords are those of `audit`, and the fields of `paritywatch.mitigation.MitigationOptions`.
    """
    from paritywatch.mitigation.library import mitigate_table

    return mitigate_table(table, keywords)
