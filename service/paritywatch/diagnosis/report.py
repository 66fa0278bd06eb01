"""This module defines the report of a diagnosis."""

from paritywatch.diagnosis.codes import CheckCode, CheckStatus, EvidenceStatus, MeasureName, Remedy
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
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
    """This is the subject's id. It is null if the spec names no `subject`."""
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


class DiagnosisProvenance(Output):
    """A record of what a diagnosis was made from."""

    data_sha256: str
    """This is the hash of the uploaded file or, without one, of the columns that were read."""
    spec: DiagnosisSpec
    """The spec has its defaults filled in."""
    version: str
    """This version of paritywatch made the report."""


class DiagnosisReport(Output):
    """The results of the checks for sources of bias."""

    schema_version: int
    """This is the version of the report's layout."""
    summary: str
    """This lists the checks by status, in a few sentences."""
    rows: int
    """The table has this many rows."""
    subjects: int
    """This is the number of subjects, which equals `rows` if the spec names no `subject`."""
    checks: list[Check]
    """These are the checks that the spec asks for, always in the same order."""
    findings: list[Finding]
    """These findings are about how the columns were read."""
    provenance: DiagnosisProvenance
    """This records what the report was made from."""
