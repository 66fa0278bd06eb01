"""This module defines the report of a mitigation."""

from typing import Literal

from paritywatch.fairness.change.report import Change
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.report import Provenance, Report
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.mitigation.policy import CandidateName, Policy
from paritywatch.reporting.findings import Finding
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
    """Weigh these warnings before using the policy."""


class SkippedCandidate(Output):
    """A method that could not be tried."""

    name: CandidateName
    """This is the method's name."""
    reason: str
    """This says why it cannot be tried on these scores, or with these options."""


class MitigationReport(Output):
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
