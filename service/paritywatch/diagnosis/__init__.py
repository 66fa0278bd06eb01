"""This package looks for the sources of a bias.

`prepare` reads a table by its spec. `diagnose` then has each check estimate effects, tests them,
accounts for the gaps between the groups, and builds the report.
"""

from paritywatch.diagnosis.assessment import applicable_checks, causes_by_remedy, diagnose
from paritywatch.diagnosis.codes import CheckCode, Remedy
from paritywatch.diagnosis.preparation import DiagnosisInputs, prepare
from paritywatch.diagnosis.report import Check, DiagnosisReport
from paritywatch.diagnosis.scorer import Scorer
from paritywatch.diagnosis.spec import DiagnosisSpec

__all__ = [
    "Check",
    "CheckCode",
    "DiagnosisInputs",
    "DiagnosisReport",
    "DiagnosisSpec",
    "Prepared",
    "Remedy",
    "Scorer",
    "applicable_checks",
    "causes_by_remedy",
    "diagnose",
    "prepare",
]

# Version 0.1.0 released these under other names, which keep working.
Prepared = DiagnosisInputs
