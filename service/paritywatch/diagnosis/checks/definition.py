"""This module defines what a check consists of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from paritywatch.diagnosis.codes import CheckCode, Remedy
from paritywatch.diagnosis.effects import CheckResult
from paritywatch.diagnosis.preparation import DiagnosisInputs


@dataclass(frozen=True)
class Requirement:
    """An input without which a check cannot run."""

    field: str
    """A report lists this field of the spec in `needs` if the requirement is not met."""
    words: str
    is_met: Callable[[DiagnosisInputs], bool]


@dataclass(frozen=True)
class CheckDefinition:
    """A check's function and requirements, with the sentences that report each status."""

    code: CheckCode
    run: Callable[[DiagnosisInputs], CheckResult]
    requirements: Sequence[Requirement]
    question: str
    """This completes the sentence 'The data cannot settle whether ...'."""
    found: str
    """This says what the data shows, and what that can and cannot say about a cause."""
    clear: str
    advice: str
    mitigations: Sequence[Remedy]


def spec_field(field: str, what: str) -> Requirement:
    """Require that a field of the spec is filled in. `what` explains it in the message."""
    return Requirement(field, f"`{field}` ({what})", lambda data: bool(getattr(data.spec, field)))


FEATURES = spec_field("features", "the model's inputs")
SUBJECT = spec_field("subject", "whose row it is")
OUTPUT = Requirement("score", "`score` or `prediction`", lambda data: data.spec.has_output)
