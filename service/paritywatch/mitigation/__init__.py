"""Decision policies fitted on a model's scores, and the rule for recommending one."""

from paritywatch.mitigation.constraint import Fit, Goal
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.mitigation.outcome import Outcome, mitigate
from paritywatch.mitigation.policy import CandidateName, Decisions, Policy
from paritywatch.mitigation.preparation import Prepared, prepare
from paritywatch.mitigation.recommendation import Appraisal, Recommendation, Trial, recommend
from paritywatch.mitigation.reject_search import search_reject_option
from paritywatch.mitigation.report import Candidate, Flag, MitigationReport
from paritywatch.mitigation.rules import Rule, reject_option, unchanged
from paritywatch.mitigation.threshold_search import search_group_thresholds
from paritywatch.mitigation.threshold_sweep import Cuts, cut_scores

__all__ = [
    "Appraisal",
    "Candidate",
    "CandidateName",
    "Cuts",
    "Decisions",
    "Fit",
    "Flag",
    "Goal",
    "MitigationOptions",
    "MitigationReport",
    "Outcome",
    "Policy",
    "Prepared",
    "Recommendation",
    "Rule",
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
