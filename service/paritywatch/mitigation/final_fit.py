"""This module fits every method to all rows, which gives the policies that are stored."""

from dataclasses import dataclass, replace

from paritywatch.mitigation.constraint import Fit
from paritywatch.mitigation.cross_fitting import CrossFitting
from paritywatch.mitigation.effects import FrontierPoint
from paritywatch.mitigation.findings import on_fitting
from paritywatch.mitigation.frontier import trace_frontier
from paritywatch.mitigation.methods import METHODS, tau_skip_reason
from paritywatch.mitigation.policy import CandidateName
from paritywatch.mitigation.report import SkippedCandidate
from paritywatch.mitigation.rules import Rule
from paritywatch.mitigation.threshold_search import search_group_thresholds
from paritywatch.reporting.findings import Finding


@dataclass(frozen=True)
class FinalFit:
    """This is all that a mitigation takes from the sweeps of all rows, which are large."""

    fits: dict[CandidateName, Fit]
    skipped: list[SkippedCandidate]
    unprotected: Rule | None
    """If per-group thresholds missed the target, these are the ones that may level down."""
    frontier: list[FrontierPoint]
    findings: list[Finding]


def fit_all_rows(fitting: CrossFitting) -> FinalFit:
    """Fit each method that can be tried, and say why the others cannot."""
    inputs, sweeps = fitting.inputs, fitting.sweeps()
    skip_reasons = {name: method.skip_reason(inputs) for name, method in METHODS.items()}
    fits = fitting.fit([name for name in METHODS if not skip_reasons[name]], sweeps)
    skip_reasons |= {name: tau_skip_reason(name, fit, sweeps, inputs) for name, fit in fits.items()}
    fits = {name: fit for name, fit in fits.items() if not skip_reasons[name]}
    unprotected = None
    if inputs.gaps.differing and not fits["group_thresholds"].on_target:
        free = replace(inputs.goal, no_leveling_down=False)
        unprotected = search_group_thresholds(sweeps, free).rule
    return FinalFit(
        fits,
        [SkippedCandidate(name=name, reason=why) for name, why in skip_reasons.items() if why],
        unprotected,
        trace_frontier(inputs, sweeps),
        list(on_fitting(inputs, sweeps, fits)),
    )
