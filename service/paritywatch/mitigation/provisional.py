"""This module offers a policy on weaker evidence, to a cohort too small to prove a gain."""

from paritywatch.mitigation import reasons
from paritywatch.mitigation.candidate_score import CandidateScore
from paritywatch.mitigation.report import Provisional

METHOD = "reject_option"
"""It has one parameter, so few subjects can fit it, and it takes no positive decision away."""
_DIFFERS, _OUTSIDE = 0.9, 0.6
"""A gap's interval must exclude parity at the first confidence, and the band at the second."""


def offer(candidate: CandidateScore) -> Provisional | None:
    """Offer the reject option if the baseline is probably unfair, and it helps without harm."""
    differing = candidate.before.differing_at(_DIFFERS)
    probable = any(gap.verdict_at(_OUTSIDE) == "unfair" for gap in differing)
    narrows = candidate.total_violation() < candidate.total_violation(before=True)
    if not (probable and narrows and candidate.is_safe):
        return None
    return Provisional(name="reject_option", reason=reasons.for_provisional(candidate))
