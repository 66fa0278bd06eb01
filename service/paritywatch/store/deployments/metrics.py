"""The comparisons of a deployment's audits as rows, which its history and its gauges read."""

from collections.abc import Iterator

from pydantic_core import to_json
from sqlalchemy import insert, text
from sqlalchemy.orm import Session

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Report
from paritywatch.monitoring.most_favored import leading_criteria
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
    if rows and is_sqlite(session):
        session.execute(insert(Metric), rows)
    elif rows:
        # One JSON parameter is several times faster than a parameter for each cell.
        names = ", ".join(rows[0])
        source = "json_populate_recordset(NULL::metrics, CAST(:rows AS json))"
        statement = text(f"INSERT INTO metrics ({names}) SELECT {names} FROM {source}")
        session.execute(statement, {"rows": to_json(rows).decode()})
    session.add_all(_leaders(audit, report))


def _leaders(job: Job, report: Report) -> Iterator[Metric]:
    """Yield metrics at parity for the most favored groups, so that their series have no gaps."""
    for attribute, group, criterion, verdict in leading_criteria(report):
        metric = Metric(project_id=job.project_id, audit_id=job.id, attribute=attribute)
        metric.group_name, metric.criterion, metric.verdict = group, criterion, verdict
        if verdict != "undefined":
            metric.difference = metric.difference_low = metric.difference_high = 0
            if CRITERIA[criterion].tolerance is None and criterion != "bias_parity":
                metric.ratio = metric.ratio_low = metric.ratio_high = 1
        yield metric
