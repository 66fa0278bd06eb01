"""This module runs a mitigation without a service."""

from collections.abc import Mapping

from paritywatch.fairness.spec import AuditSpec
from paritywatch.library.sources import Source
from paritywatch.mitigation import MitigationOptions, MitigationReport, mitigate, prepare
from paritywatch.schema import checked, refuse_unknown


def read_spec(fields: Mapping[str, object]) -> tuple[AuditSpec, MitigationOptions]:
    """Check a mitigation's keywords, and divide them into an audit's spec and the options."""
    own = MitigationOptions.model_fields
    refuse_unknown(fields, [*AuditSpec.model_fields, *own])
    spec = checked(AuditSpec, {name: fields[name] for name in fields if name not in own})
    return spec, checked(MitigationOptions, {name: fields[name] for name in fields if name in own})


def run(source: Source, spec: AuditSpec, options: MitigationOptions) -> MitigationReport:
    """Compare policies on the source's scores."""
    inputs = prepare(source.table, spec, options, limits=source.limits)
    return mitigate(inputs, data_sha256=source.sha256).report
