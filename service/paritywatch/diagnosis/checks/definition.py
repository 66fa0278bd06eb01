"""What a check consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from paritywatch.diagnosis.codes import CheckCode, Remedy
from paritywatch.diagnosis.effects import Examination
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.scorer import Scorer


@dataclass(frozen=True)
class Need:
    field: str
    """Of the spec."""
    words: str
    met: Callable[[DiagnosisInputs, Scorer | None], bool]


@dataclass(frozen=True)
class Definition:
    code: CheckCode
    examine: Callable[[DiagnosisInputs, Scorer | None], Examination]
    needs: Sequence[Need]
    question: str
    """Completes 'The data cannot settle whether ...'."""
    found: str
    """What the data shows, and what that can and cannot say about a cause."""
    clear: str
    advice: str
    mitigations: Sequence[Remedy]


def named(field: str, what: str) -> Need:
    """The need for a field of the spec to be filled in."""
    return Need(field, f"`{field}` ({what})", lambda data, _: bool(getattr(data.spec, field)))


FEATURES = named("features", "the model's inputs")
SUBJECT = named("subject", "whose row it is")
OUTPUT = Need("score", "`score` or `prediction`", lambda data, _: data.spec.has_output)
