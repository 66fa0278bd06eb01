"""Audits: `read_inputs` checks a table against a spec, and `build_report` measures and judges."""

from paritywatch.fairness.auditing import audit, build_report
from paritywatch.fairness.inputs import AuditInputs, read_inputs

__all__ = [
    "AuditInputs",
    "Observations",
    "assess",
    "audit",
    "build_report",
    "observe",
    "read_inputs",
]

# Version 0.1.0 released these under other names, which keep working.
Observations = AuditInputs
assess = build_report
observe = read_inputs
