"""What a mitigation answers."""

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
    """Something to weigh before using a candidate or an arm."""

    code: FlagCode
    """The kind of trouble. It stays the same across releases."""
    message: str
    """What happened here, with the figures."""


class Candidate(Output):
    name: CandidateName
    """The method, or `none` for the model as it is."""
    policy_id: str | None
    """Null where nothing is stored, as in the library."""
    policy: Policy
    """Refitted on all rows."""
    on_target: bool | None
    """Whether the policy meets the target on the rows it was fitted to. Null for `none`."""
    audit: Report
    """Of held-out decisions: each subject's come from a policy that was fitted without them.
    AUC, calibration and threshold curves are the same for all, and are in the audit of `none`."""
    change: Change
    """From `none`, on the same held-out decisions."""
    within_band: bool | None
    """Whether the criterion's held-out ratios are all in the band. Null if there are none."""
    gain_holds: bool
    """Whether it is sure to be fairer than `none`, allowing for the number of candidates."""
    flags: list[Flag]
    """What to weigh before using it."""


class SkippedCandidate(Output):
    name: CandidateName
    """The method."""
    reason: str
    """Why it cannot be tried on these scores, or with these options."""


class MitigationReport(Output):
    schema_version: int
    """Of this report's layout."""
    criterion: CriterionName
    """The one that was mitigated."""
    columns: list[str]
    """Those of the attribute that was mitigated."""
    recommended: CandidateName
    """The name of the candidate to use, which may well be `none`."""
    reason: str
    """Why, in a few plain sentences."""
    flags: list[Flag]
    """The recommended candidate's."""
    candidates: list[Candidate]
    """`none` is the first."""
    skipped: list[SkippedCandidate]
    """The methods that were not tried."""
    findings: list[Finding]
    """About the fitting. Each candidate's audit has those about the data."""
    options: MitigationOptions
    """With their defaults filled in."""
    provenance: Provenance
    """What the report was made from."""
