"""Where a bias comes from: table and spec -> prepared columns -> effects -> statuses -> report."""

from paritywatch.diagnosis.assessment import applicable_checks, causes_by_remedy, diagnose
from paritywatch.diagnosis.codes import CheckCode, Remedy
from paritywatch.diagnosis.preparation import Prepared, prepare
from paritywatch.diagnosis.report import Check, DiagnosisReport
from paritywatch.diagnosis.scorer import Scorer
from paritywatch.diagnosis.spec import DiagnosisSpec

__all__ = [
    "Check",
    "CheckCode",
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
