"""An audit's comparisons as rows of the metrics table."""

from pydantic_core import to_json
from sqlalchemy import insert, text
from sqlalchemy.orm import Session

from paritywatch.fairness.report import Report
from paritywatch.store.database import is_sqlite
from paritywatch.store.tables import Job, Metric


def add_metrics(session: Session, audit: Job, report: Report) -> None:
    """Insert one row for each comparison in an audit's report."""
    rows = [
        {
            "project_id": audit.project_id,
            "audit_id": audit.id,
            "attribute": attribute.name,
            "group_name": comparison.group,
            "class_name": comparison.class_name,
            "criterion": comparison.criterion,
            "ratio": comparison.ratio.value,
            "ratio_low": comparison.ratio.low,
            "ratio_high": comparison.ratio.high,
            "difference": comparison.difference.value,
            "difference_low": comparison.difference.low,
            "difference_high": comparison.difference.high,
            "tolerance": comparison.tolerance,
            "verdict": comparison.verdict,
        }
        for attribute in report.attributes
        for comparison in attribute.comparisons
    ]
    if not rows:
        return
    if is_sqlite(session):
        session.execute(insert(Metric), rows)
    else:
        # One JSON parameter is several times faster than a parameter for each cell.
        names = ", ".join(rows[0])
        source = "json_populate_recordset(NULL::metrics, CAST(:rows AS json))"
        statement = text(f"INSERT INTO metrics ({names}) SELECT {names} FROM {source}")
        session.execute(statement, {"rows": to_json(rows).decode()})
