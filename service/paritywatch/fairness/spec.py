"""What a user asks of an audit."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from paritywatch.fairness.metrics.criteria import CRITERIA, PAPER_CRITERIA, CriterionName
from paritywatch.inputs.roles import (
    DEFAULT_THRESHOLD,
    ColumnRoles,
    Confidence,
    RatioBand,
    one_or_many,
)
from paritywatch.inputs.values import Value


def _default_criteria(fields: dict[str, Any]) -> list[CriterionName]:
    labeled = fields.get("label") is not None
    return [name for name in PAPER_CRITERIA if labeled or not CRITERIA[name].needs_labels]


class AuditSpec(ColumnRoles):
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
    change from that model to this one."""
    baseline_threshold: float | None = None
    """The baseline's own threshold. By default, `threshold`."""
    classes: list[Value] | None = Field(default=None, min_length=3, max_length=20)
    """Every value of label and prediction, for an audit of each class against the rest."""
    reference: dict[str, Value] = Field(default_factory=dict)
    """For each sensitive column, the group to compare with. By default, the one with most rows.
    The intersection can have its own, as in {"sex × race": "male × white"}."""
    criteria: list[CriterionName] = Field(default_factory=_default_criteria, min_length=1)
    """The criteria that decide the verdict; the others are still reported. By default statistical
    parity, equal opportunity, equalized odds and equal accuracy."""
    band: RatioBand = Field(default=[0.8, 1.2])
    """The lowest and highest ratio that count as fair."""
    confidence: Confidence = 0.95
    """The level of every interval."""
    weight: str | None = None
    """The column of sampling weights. Only their proportions matter."""
    intersections: bool = False
    """Also compare the combinations of all sensitive columns."""
    missing_values: list[Value] = Field(default_factory=list)
    """Values of a sensitive column that mean 'unknown', as an empty cell does."""

    def columns(self, available: Iterable[str] = ()) -> list[str]:
        """Return the columns that the audit reads.

        Pass a table's `available` columns to include those that may be an unnamed subject column,
        so that the audit can warn of it.
        """
        return list(dict.fromkeys([*self.role_columns(), *self.possible_subjects(available)]))

    def output_columns(self) -> list[str]:
        """Return the columns that a model filled in. A row is used only if it has all of them."""
        names = (self.prediction, self.score, self.baseline_score)
        return [name for name in names if name is not None]

    def role_columns(self) -> list[str]:
        """Return the columns that are named in a role, the model's output among them."""
        names = [self.label, *self.output_columns(), *self.sensitive, self.subject, self.weight]
        return [name for name in names if name is not None]

    @field_validator("criteria", mode="before")
    @classmethod
    def _one_criterion_is_a_list(cls, names: object) -> object:
        return one_or_many(names)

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
