"""This module runs an audit without a service."""

from collections.abc import Mapping

from paritywatch import fairness
from paritywatch.fairness.report import Report
from paritywatch.fairness.spec import AuditSpec
from paritywatch.library.sources import Source
from paritywatch.schema import checked


def read_spec(fields: Mapping[str, object]) -> AuditSpec:
    """Check an audit's keywords, and return its spec."""
    return checked(AuditSpec, fields)


def run(source: Source, spec: AuditSpec) -> Report:
    """Audit the source's rows."""
    return fairness.audit(source.table, spec, data_sha256=source.sha256, limits=source.limits)
