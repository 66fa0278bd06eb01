"""This package fits decision policies to a model's scores, and recommends one of them."""

from paritywatch.mitigation.constraint import Constraint, Fit
from paritywatch.mitigation.mitigating import MitigationResult, mitigate
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.mitigation.policy import CandidateName, Decisions, Policy
from paritywatch.mitigation.preparation import MitigationInputs, prepare
from paritywatch.mitigation.recommendation import Appraisal, Recommendation, Trial, recommend
from paritywatch.mitigation.reject_search import search_reject_option
from paritywatch.mitigation.report import Candidate, Flag, MitigationReport
from paritywatch.mitigation.rules import Rule, reject_option, unchanged
from paritywatch.mitigation.threshold_search import search_group_thresholds
from paritywatch.mitigation.threshold_sweep import ThresholdSweep, cut_scores

__all__ = [
    "Appraisal",
    "Candidate",
    "CandidateName",
    "Constraint",
    "Cuts",
    "Decisions",
    "Fit",
    "Flag",
    "Goal",
    "MitigationInputs",
    "MitigationOptions",
    "MitigationReport",
    "MitigationResult",
    "Outcome",
    "Policy",
    "Prepared",
    "Recommendation",
    "Rule",
    "ThresholdSweep",
    "Trial",
    "cut_scores",
    "mitigate",
    "prepare",
    "recommend",
    "reject_option",
    "search_group_thresholds",
    "search_reject_option",
    "unchanged",
]

# Version 0.1.0 released these under other names, which keep working.
Cuts = ThresholdSweep
Goal = Constraint
Outcome = MitigationResult
Prepared = MitigationInputs
