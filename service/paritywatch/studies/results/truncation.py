"""What cutting sequences at one length removes from each group."""

from collections.abc import Iterator

import numpy as np

from paritywatch.reporting.findings import Finding, finding
from paritywatch.studies.data.streams import lengths
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.report import GroupTruncation, Truncation

NOTABLE_GAP = 0.05
"""Two groups that differ by this much in the share of samples or steps cut get a finding."""


def measure_truncation(plan: Plan) -> Truncation | None:
    """Count what truncation removes from all the dataset's samples, if any arm truncates."""
    spec, groups = plan.spec, plan.cohort.groups
    arms = [arm.name for arm in spec.arms if spec.length_policy(arm) == "truncate"]
    if not arms:
        return None
    steps = lengths(plan.streams)
    lost = np.maximum(steps - spec.model.length, 0).sum(axis=1)

    def describe(code: int, name: str) -> GroupTruncation:
        own = groups.codes == code
        samples, cut = int(own.sum()), int(np.count_nonzero(lost[own]))
        total, dropped = int(steps[own].sum()), int(lost[own].sum())
        return GroupTruncation(
            group=name,
            samples=samples,
            samples_cut=cut,
            share_cut=cut / samples,
            steps=total,
            steps_lost=dropped,
            share_lost=dropped / total,
        )

    present = [(code, name) for code, name in enumerate(groups.names) if code in groups.codes]
    return Truncation(length=spec.model.length, arms=arms, groups=[describe(*g) for g in present])


def on_truncation(plan: Plan, truncation: Truncation | None) -> Iterator[Finding]:
    """Yield a finding if truncation removes notably more from one group than from another."""
    if truncation is None:
        return
    groups = truncation.groups
    shares = np.array([[each.share_cut, each.share_lost] for each in groups]).T
    gaps = np.ptp(shares, axis=1).round(12)
    if gaps.max() < NOTABLE_GAP:
        return
    most, least = (groups[pick(shares[gaps.argmax()])] for pick in (np.argmax, np.argmin))
    whole = [name for name in plan.arm_names if name not in truncation.arms]
    hint = f"Compare the baseline with {whole[0]}" if whole else "Add an arm of kind masked"
    yield finding(
        "uneven_truncation",
        f"Cutting at {truncation.length:,} steps shortens {most.share_cut:.0%} of the "
        f"samples of {most.group!r} and {least.share_cut:.0%} of those of {least.group!r}, which "
        f"lose {most.share_lost:.0%} and {least.share_lost:.0%} of their steps. Mixing, weights "
        f"and thresholds cannot bring back what was cut. {hint} to see what that costs.",
    )
