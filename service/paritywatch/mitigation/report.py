"""This module defines the report of a mitigation."""

from typing import Literal

from paritywatch.fairness.change.report import Change
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.report import Provenance, Report
from paritywatch.mitigation.effects import BudgetUse, FrontierPoint, GroupImpact
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.mitigation.policy import CandidateName, Policy
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.presentable import Presentable
from paritywatch.schema import Output

FlagCode = Literal[
    "partial",
    "leveling_down",
    "overshoot",
    "other_criteria_worse",
    "seed_dependent",
    "near_chance",
    "unstable",
]


class Flag(Output):
    """A warning to weigh before using a candidate or an arm."""

    code: FlagCode
    """This names the kind of problem. It stays the same across releases."""
    message: str
    """This says what happened, with the figures."""


class Candidate(Output):
    """One method's policy, with its results on held-out subjects."""

    name: CandidateName
    """This is the method, or `none` for the model as it is."""
    policy_id: str | None
    """This is the stored policy's id. It is null where nothing is stored, as in the library."""
    policy: Policy
    """The policy is refitted on all rows."""
    on_target: bool | None
    """This says whether the policy meets the target on the rows that it was fitted to. It is null
    for `none`."""
    audit: Report
    """This audits the held-out decisions: each subject's come from a policy that was fitted without
    them. AUC, calibration and threshold curves are the same for all candidates, and are in the
    audit of `none`."""
    change: Change
    """This is the paired change from `none`, on the same held-out decisions."""
    within_band: bool | None
    """This says whether all of the criterion's held-out ratios are in the band. It is null if there
    are none."""
    gain_holds: bool
    """This says whether it is significantly fairer than `none`, allowing for the number of
    candidates."""
    flags: list[Flag]
    """Weigh these warnings before using the policy. With `leveling_down` or `near_chance`, it is
    never recommended over `none`."""
    net_benefit: Estimate | None = None
    """This is the held-out true positives less the false positives divided by `miss_cost`, per
    1,000 labeled rows. It is null in a report of version 0.1.0."""
    net_benefit_change: Estimate | None = None
    """This is the paired change in `net_benefit` from `none`."""
    impact: list[GroupImpact] | None = None
    """This counts the positive decisions and the true cases that each group gains or loses."""
    budget: BudgetUse | None = None
    """This says how much of the budget the policy uses. It is null without a budget."""


class Provisional(Output):
    """A policy that probably helps, though these subjects are too few to prove it."""

    name: CandidateName
    """This names the candidate. It is not the recommended one."""
    reason: str
    """This says what it would change, and how weak the evidence is."""


class SkippedCandidate(Output):
    """A method that could not be tried."""

    name: CandidateName
    """This is the method's name."""
    reason: str
    """This says why it cannot be tried on these scores, or with these options."""


class MitigationReport(Presentable):
    """The candidates of a mitigation, and the recommendation among them."""

    schema_version: int
    """This is the version of the report's layout."""
    criterion: CriterionName
    """This criterion was mitigated."""
    columns: list[str]
    """These columns make up the attribute that was mitigated."""
    recommended: CandidateName
    """This names the candidate to use, which is often `none`."""
    reason: str
    """This explains the recommendation in a few sentences."""
    flags: list[Flag]
    """These are the recommended candidate's flags."""
    provisional: Provisional | None = None
    """Where `none` is recommended for lack of proof, this may offer a policy to try with care."""
    miss_cost: float | None = None
    """One miss was worth this many false alarms. It is null without labels, and in a report of
    version 0.1.0."""
    frontier: list[FrontierPoint] | None = None
    """This is the trade-off between net benefit and disparity, from the least disparity up. It is
    empty without labels, and null in a report of version 0.1.0."""
    candidates: list[Candidate]
    """These are the methods that were tried, with `none` first."""
    skipped: list[SkippedCandidate]
    """These methods could not be tried."""
    findings: list[Finding]
    """These findings are about the fitting. Each candidate's audit has those about the data."""
    options: MitigationOptions
    """The options have their defaults filled in."""
    provenance: Provenance
    """This records what the report was made from."""
