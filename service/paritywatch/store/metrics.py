"""An audit's comparisons as rows of the metrics table."""

from sqlalchemy import insert
from sqlalchemy.orm import Session

from paritywatch.fairness.report import Report
from paritywatch.store.tables import Job, Metric


def add_metrics(session: Session, audit: Job, report: Report) -> None:
    rows = [
        {
            "project_id": audit.project_id,
            "audit_id": audit.id,
            "attribute": " × ".join(attribute.columns),
            "group_name": comparison.group,
            "class_name": comparison.class_name,
            "criterion": comparison.criterion,
            "ratio": comparison.ratio.value,
            "ratio_low": comparison.ratio.low,
            "ratio_high": comparison.ratio.high,
            "difference": comparison.difference.value,
            "difference_low": comparison.difference.low,
            "difference_high": comparison.difference.high,
            "verdict": comparison.verdict,
        }
        for attribute in report.attributes
        for comparison in attribute.comparisons
    ]
    if rows:
        # With RETURNING, SQLAlchemy sends one statement, and not one for each row.
        session.connection().execute(insert(Metric).returning(Metric.id), rows)
