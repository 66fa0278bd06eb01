"""What a diagnosis answers."""

from paritywatch.diagnosis.codes import CheckCode, CheckStatus, EvidenceStatus, MeasureName, Remedy
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.reporting.estimate import Estimate
from paritywatch.reporting.findings import Finding
from paritywatch.schema import Output

SCHEMA_VERSION = 1


class EvidenceSide(Output):
    """One of the things that are compared: a group, a period, a source or a column's level."""

    name: str
    """As the data spells it, or a range of values."""
    count: int | None
    """If `value` is a share: how many of `total`."""
    total: int
    """The rows, subjects, pairs or steps that `value` is measured on."""
    subjects: int
    """The people behind `total`."""
    value: Estimate
    """The share, mean or AUC on this side."""


class Evidence(Output):
    """One measured effect."""

    measure: MeasureName
    """What kind of number `effect` is."""
    attribute: str | None
    """The sensitive column, if the effect concerns one."""
    group: str | None
    """The group of `attribute` that it concerns."""
    column: str | None
    """The other column that it concerns: a feature, the source or the timestamp, for instance."""
    effect: Estimate
    """Its size. The interval is not corrected for the number of comparisons."""
    tolerated_low: float | None
    """An effect below this matters. Null if none does."""
    tolerated_high: float | None
    """An effect above this matters. Null if none does."""
    status: EvidenceStatus
    """`context` is for information, and does not bear on the check's status."""
    description: str
    """All of this in a sentence or two."""
    sides: list[EvidenceSide]
    """What was compared. Of two, the second is the reference."""


class PairMember(Output):
    location: str
    """Where the row is in the file, such as 'line 12'."""
    subject: str | None
    """Null if the spec names no `subject`."""
    groups: list[str | None]
    """One for each sensitive column."""
    output: float
    """The score or, without one, the decision as 0 or 1."""


class UnlikePair(Output):
    """Two similar people whom the model treats differently."""

    first: PairMember
    """The one with the higher output."""
    second: PairMember
    """The one with the lower output."""
    distance: float
    """In standard deviations of the weighted features."""
    gap: float
    """Between their outputs, from 0 to 1. It is 1 for a pair listed for its decisions."""
    allowed: float
    """The gap that their distance allows."""


class Check(Output):
    code: CheckCode
    """The cause that was looked for."""
    status: CheckStatus
    """`found`: an effect matters, and chance does not explain it. `clear`: every interval excludes
    an effect that matters."""
    message: str
    """What the status means here, with the first piece of evidence."""
    effect: Estimate | None
    """The size of the first piece of evidence."""
    evidence: list[Evidence]
    """What bears most on the status comes first. At most 100 pieces."""
    comparisons: int
    """How many effects were judged, listed or not."""
    pairs: list[UnlikePair]
    """For `awareness`: the worst pairs."""
    sampled_rows: int | None
    """If the check looked at a sample, how many rows that had; of several, the largest."""
    needs: list[str]
    """If `not_checked`: the fields of the spec that it lacks, or `unused_columns`."""
    advice: str
    """What to do next."""
    mitigations: list[Remedy]
    """If `found`: what fits this cause, best first."""


class DiagnosisProvenance(Output):
    data_sha256: str
    """The hash of the uploaded file or, where there is none, of the columns that were read."""
    spec: DiagnosisSpec
    """With its defaults filled in."""
    version: str
    """Of paritywatch."""


class DiagnosisReport(Output):
    schema_version: int
    """Of this report's layout."""
    summary: str
    """The checks by status, in a few sentences."""
    rows: int
    """In the table."""
    subjects: int
    """As many as `rows` if the spec names no `subject`."""
    checks: list[Check]
    """Those that the spec asks for, always in the same order."""
    findings: list[Finding]
    """About how the columns were read."""
    provenance: DiagnosisProvenance
    """What the report was made from."""
