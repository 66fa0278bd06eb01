"""This module defines the report of a diagnosis."""

from pydantic import Field

from paritywatch.diagnosis.codes import (
    CheckCode,
    CheckStatus,
    EvidenceStatus,
    GapRate,
    MeasureName,
    Remedy,
)
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.reporting.presentable import Presentable
from paritywatch.schema import Output


class EvidenceSide(Output):
    """One side of a comparison: a group, a period, a source or a column's level."""

    name: str
    """This is the name as the data spells it, or a range of values."""
    count: int | None
    """If `value` is a proportion, this is its numerator."""
    total: int
    """`value` is measured on this many rows, subjects, pairs or steps."""
    subjects: int
    """This many people contribute to `total`."""
    value: Estimate
    """This is the proportion, mean or AUC on this side."""


class Evidence(Output):
    """One estimated effect, with its tolerance and status."""

    measure: MeasureName
    """This says what kind of number `effect` is."""
    attribute: str | None
    """This is the sensitive column, if the effect concerns one."""
    group: str | None
    """This is the group of `attribute` that the effect concerns."""
    column: str | None
    """This is any other column that the effect concerns, such as a feature, the source or the
    timestamp."""
    effect: Estimate
    """This is the effect size. Its interval is not corrected for the number of comparisons."""
    tolerated_low: float | None
    """An effect below this matters. It is null if there is no lower limit."""
    tolerated_high: float | None
    """An effect above this matters. It is null if there is no upper limit."""
    status: EvidenceStatus
    """`context` is for information, and does not bear on the check's status."""
    description: str
    """This states the effect in a sentence or two."""
    sides: list[EvidenceSide]
    """These are the estimates that were compared. Of two, the second is the reference."""


class PairMember(Output):
    """One of the two rows of an `UnlikePair`."""

    location: str
    """This says where the row is in the file, such as 'line 12'."""
    subject: str | None
    """This is null, since a report holds no subject's id. Version 0.1.0 stored the id here."""
    groups: list[str | None]
    """This is the row's group in each sensitive column."""
    output: float
    """This is the score or, without one, the decision as 0 or 1."""


class UnlikePair(Output):
    """Two similar people whom the model treats differently."""

    first: PairMember
    """This person has the higher output."""
    second: PairMember
    """This person has the lower output."""
    distance: float
    """The distance between them is in standard deviations of the weighted features."""
    gap: float
    """Their outputs differ by this much, from 0 to 1. It is 1 for a pair that is listed for its
    decisions."""
    allowed: float
    """Their distance allows a gap of this much."""


class Check(Output):
    """The result of looking for one source of bias."""

    code: CheckCode
    """This names the cause that was looked for."""
    status: CheckStatus
    """It is `found` if an effect is beyond its tolerance and statistically significant, and `clear`
    if every interval is within its tolerance. Otherwise it is `inconclusive`, or `not_checked` if
    an input is missing."""
    message: str
    """This says what the status means here, with the first piece of evidence."""
    effect: Estimate | None
    """This is the effect size of the first piece of evidence."""
    evidence: list[Evidence]
    """The strongest evidence comes first. At most 100 pieces are listed."""
    comparisons: int
    """This many effects were tested, whether they are listed or not."""
    pairs: list[UnlikePair]
    """For `awareness`, these are the similar pairs that are treated most differently."""
    sampled_rows: int | None
    """If the check used a sample, this is its number of rows. Of several samples, it is the
    largest."""
    needs: list[str]
    """If the status is `not_checked`, these are the missing fields of the spec, or
    `unused_columns`."""
    advice: str
    """This says what to do next."""
    mitigations: list[Remedy]
    """If the status is `found`, these mitigations address the cause, best first."""


class GapPart(Output):
    """The part of a gap that one feature accounts for."""

    name: str
    """This is the feature's column."""
    share: Estimate
    """The feature accounts for this share of the gap. It is negative if the feature narrows the
    gap, and can be above 1 if others do."""
    ambiguous: bool
    """If this is true, the feature repeats another feature or the group, so the rows cannot say how
    the share divides between them. The interval does not allow for that."""


class SelectionSplit(Output):
    """Kitagawa's split of a gap in selection rates, on the labeled rows. The shares add up to 1."""

    base_rates: Estimate
    """This share would remain if both groups had the same true and false positive rates."""
    true_positive_rate: Estimate
    """This share comes from the gap among people with a positive label."""
    false_positive_rate: Estimate
    """This share comes from the gap among people with a negative label."""


class ExplainedGap(Output):
    """A gap between a group and the reference that chance does not explain, with its parts.

    The parts are accounting, and not proof of cause.
    """

    attribute: str
    """This is the sensitive column."""
    group: str
    """This group is compared with the reference."""
    reference: str
    """This is the reference group."""
    rate: GapRate
    """This rate differs. It is `prevalence`, the rate of positive labels, if the spec names no
    output of a model."""
    group_rate: Estimate
    """This is the group's rate."""
    reference_rate: Estimate
    """This is the reference's rate."""
    difference: Estimate
    """This is the group's rate minus the reference's."""
    worse_off: str
    """Of the two groups, this one is worse off, given the decision's `effect`. Without one, it has
    more errors, or else fewer positives."""
    shortfall: Estimate
    """At the other group's rate, this many people of `worse_off` would be better off."""
    parts: list[GapPart]
    """Each feature has a part, and the largest share comes first. The list is empty if there are no
    features or too few people."""
    unexplained: Estimate
    """The features leave this share unexplained. With the parts' shares, it adds up to 1."""
    split: SelectionSplit | None
    """For a gap in selection rates, this divides the same gap into base rates and error rates."""
    description: str
    """This states the gap and its largest parts in a few sentences."""
    notes: list[str]
    """These sentences say what limits the parts."""

    def largest_parts(self, count: int) -> list[GapPart]:
        """Return the parts that widen or narrow the gap most, in the order of `parts`."""
        largest = sorted(self.parts, key=lambda part: -abs(part.share.value or 0))[:count]
        return [part for part in self.parts if part in largest]


class Cause(Output):
    """A cause that a check found, with the number of people whom it affects."""

    code: CheckCode
    """This is the check that found it."""
    people_affected: Estimate
    """It accounts for this many people of the gap in `description`, and is negative if it narrows
    that gap. It is null if the rows cannot show it. Causes overlap, so sizes do not add up."""
    harmless: bool
    """If this is true, the cause surely accounts for no gap in selection or error rates."""
    description: str
    """This says what `people_affected` counts."""


class DiagnosisProvenance(Output):
    """A record of what a diagnosis was made from."""

    data_sha256: str
    """This is the hash of the uploaded file or, without one, of the columns that were read."""
    spec: DiagnosisSpec
    """The spec has its defaults filled in."""
    version: str
    """This version of paritywatch made the report."""


class DiagnosisReport(Presentable):
    """The results of the checks for sources of bias."""

    schema_version: int
    """This is the version of the report's layout."""
    summary: str
    """This gives the largest cause and the gravest gap, and then lists the checks by status."""
    rows: int
    """The table has this many rows."""
    subjects: int
    """This is the number of subjects, which equals `rows` if the spec names no `subject`."""
    checks: list[Check]
    """These are the checks that the spec asks for, always in the same order."""
    causes: list[Cause] = Field([])
    """These are the checks that are `found`, ranked by the people affected."""
    gaps: list[ExplainedGap] = Field([])
    """These are the significant gaps between the groups, with the gravest first."""
    findings: list[Finding]
    """These findings are about how the columns were read."""
    provenance: DiagnosisProvenance
    """This records what the report was made from."""
