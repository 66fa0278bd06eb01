"""What a user asks of an audit."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from paritywatch.fairness.metrics.criteria import CRITERIA, PAPER_CRITERIA, CriterionName
from paritywatch.frames import column_key
from paritywatch.inputs.values import Value
from paritywatch.schema import Input

CROSS = " × "
"""Joins the names of an intersection's columns, and of its groups."""
DEFAULT_THRESHOLD = 0.5

_PERSON = (
    "subject|subj|patient|participant|person|individual|respondent|user|client|customer|speaker|"
    "student|member|applicant|employee|defendant|entity"
)
_NUMBERED = "record|study|case|pat|usubj"
"""Alone, these may well name an outcome or a feature."""
_ID = "id|no|nr|nbr|num|number"
_SUBJECT_HEADER = re.compile(
    rf"({_PERSON})[\W_]*({_ID}|code)?|({_NUMBERED})[\W_]*({_ID})|id|pid|uid|mrn", re.I
)


def _default_criteria(fields: dict[str, Any]) -> list[CriterionName]:
    labeled = fields.get("label") is not None
    return [name for name in PAPER_CRITERIA if labeled or not CRITERIA[name].needs_labels]


class AuditSpec(Input):
    """Which columns play which role, and what counts as fair."""

    label: str | None = None
    """The column of true outcomes. Without it, only statistical parity can be judged."""
    prediction: str | None = None
    """The column of the model's decisions."""
    score: str | None = None
    """The column of the model's scores, which need not be probabilities."""
    threshold: float = DEFAULT_THRESHOLD
    """Without `prediction`, a score at or above this is a positive decision."""
    baseline_score: str | None = None
    """The column of another model's scores on the same rows. The report's `change` is then the
    step from that model to this one."""
    baseline_threshold: float | None = None
    """The baseline's own threshold. By default, `threshold`."""
    sensitive: list[str] = Field(min_length=1, max_length=10)
    """The columns whose groups are compared."""
    subject: str | None = None
    """The column that says whose row it is. Without it, each row counts as another person."""
    positive: Value | None = None
    """The positive value of label and prediction. 0/1, true/false and yes/no need none."""
    classes: list[Value] | None = Field(default=None, min_length=3, max_length=20)
    """Every value of label and prediction, for an audit of each class against the rest."""
    reference: dict[str, Value] = Field(default_factory=dict)
    """For each sensitive column, the group to compare with. By default, the one with most rows.
    The intersection can have its own, as in {"sex × race": "male × white"}."""
    criteria: list[CriterionName] = Field(default_factory=_default_criteria, min_length=1)
    """The criteria that decide the verdict; the others are still reported. By default statistical
    parity, equal opportunity, equalized odds and equal accuracy."""
    band: list[float] = Field(default=[0.8, 1.2], min_length=2, max_length=2)
    """The lowest and highest ratio that count as fair."""
    confidence: float = Field(default=0.95, ge=0.5, le=1 - 1e-9)
    """The level of every interval."""
    weight: str | None = None
    """The column of sampling weights. Only their proportions matter."""
    bins: dict[str, list[float]] = Field(default_factory=dict)
    """For a numeric sensitive column, the values at which a new group starts. An empty list makes
    each value a group."""
    intersections: bool = False
    """Also compare the combinations of all sensitive columns."""
    missing_values: list[Value] = Field(default_factory=list)
    """Values of a sensitive column that mean 'unknown', as an empty cell does."""

    def columns(self, available: Iterable[str] = ()) -> list[str]:
        """The columns that the audit reads.

        Pass a table's `available` columns to include those that may be an unnamed subject column,
        so that the audit can warn of it.
        """
        return list(dict.fromkeys([*self._named_columns(), *self.possible_subjects(available)]))

    def possible_subjects(self, available: Iterable[str]) -> list[str]:
        """If no subject is named, the unused columns whose headers suggest one."""
        if self.subject is not None:
            return []
        used = {column_key(name) for name in self._named_columns()}
        return [
            c
            for c in available
            if _SUBJECT_HEADER.fullmatch(column_key(c)) and column_key(c) not in used
        ]

    def output_columns(self) -> list[str]:
        """The columns that a model filled in. A row is used only if it has a value in each."""
        names = (self.prediction, self.score, self.baseline_score)
        return [name for name in names if name is not None]

    def _named_columns(self) -> list[str]:
        names = [self.label, *self.output_columns(), *self.sensitive, self.subject, self.weight]
        return [name for name in names if name is not None]

    @field_validator("sensitive", "criteria", mode="before")
    @classmethod
    def _one_is_a_list(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names

    @field_validator("band")
    @classmethod
    def _band_surrounds_parity(cls, band: list[float]) -> list[float]:
        if not 0 < band[0] < 1 < band[1]:
            raise ValueError("give one ratio between 0 and 1 and one above 1, as in [0.8, 1.25]")
        return band

    @field_validator("bins")
    @classmethod
    def _edges_rise(cls, bins: dict[str, list[float]]) -> dict[str, list[float]]:
        for column, edges in bins.items():
            if any(low >= high for low, high in pairwise(edges)):
                raise ValueError(f"list the edges for {column!r} in rising order, each once")
        return bins

    @model_validator(mode="after")
    def _has_decisions(self) -> Self:
        if self.prediction is None and self.score is None:
            raise ValueError("name a `prediction` column, a `score` column or both")
        if self.classes and (self.score is not None or self.positive is not None):
            raise ValueError("with `classes`, name a `prediction` and no `score` or `positive`")
        return self

    @model_validator(mode="after")
    def _baseline_is_comparable(self) -> Self:
        if self.baseline_score is None and self.baseline_threshold is not None:
            raise ValueError("`baseline_threshold` needs a `baseline_score` column")
        if self.baseline_score is not None and self.classes:
            raise ValueError("`baseline_score` compares binary decisions: leave out `classes`")
        return self

    @model_validator(mode="after")
    def _criteria_have_labels(self) -> Self:
        for name in self.criteria:
            if self.label is None and CRITERIA[name].needs_labels:
                raise ValueError(f"{name} needs true outcomes: name a `label` column")
        return self

    @model_validator(mode="after")
    def _options_name_sensitive_columns(self) -> Self:
        sensitive = {column_key(name) for name in self.sensitive}
        if len(sensitive) < len(self.sensitive):
            raise ValueError("`sensitive` names a column twice")
        for option, columns in (("reference", self.reference), ("bins", self.bins)):
            if len({column_key(column) for column in columns}) < len(columns):
                raise ValueError(f"`{option}` names a column twice")
            for column in columns:
                crossed = option == "reference" and column_key(column) == column_key(
                    CROSS.join(self.sensitive)
                )
                if column_key(column) not in sensitive and not crossed:
                    raise ValueError(f"`{option}` names {column!r}, which is not in `sensitive`")
        return self

    def reference_for(self, column: str) -> Value | None:
        return next(
            (v for k, v in self.reference.items() if column_key(k) == column_key(column)), None
        )

    def bins_for(self, column: str) -> list[float] | None:
        return next((v for k, v in self.bins.items() if column_key(k) == column_key(column)), None)
