"""This module defines the spec of a diagnosis."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from paritywatch.diagnosis.codes import CheckCode
from paritywatch.fairness.metrics.rates import Effect
from paritywatch.fairness.spec import AuditSpec
from paritywatch.frames import column_key
from paritywatch.inputs.roles import (
    DEFAULT_THRESHOLD,
    ColumnRoles,
    RatioBand,
    ShareOrCount,
    check_column_names,
    check_features,
)
from paritywatch.schema import Input

Amount = Annotated[float, Field(ge=0, le=1e15)]

_INSTEAD = {
    "task": "leave it out, and recode a regression's label as above or below a value",
    "strata": "list the column in `features` to see how much of each gap it accounts for",
    "compare": "name the group to compare with in `reference`",
    "criteria": "name the decision's `effect` to choose the gap that comes first",
    "band": "set `ratio` in `tolerances`",
}
"""This is the advice for those fields of an audit that a diagnosis has a counterpart of."""


class Tolerances(Input):
    """The sizes beyond which an effect matters."""

    ratio: RatioBand = Field([0.8, 1.25])
    """A ratio of two sizes or rates is tolerated between these two values."""
    missing_gap: float = Field(0.05, gt=0, lt=1)
    """Two groups' shares of missing values may differ by this much."""
    auc_gap: float = Field(0.1, gt=0, lt=1)
    """A feature's AUC for the label may differ between two groups by this much."""
    proxy_auc: float = Field(0.65, gt=0.5, lt=1)
    """Features may predict membership of a group with an AUC of up to this."""
    unlike_share: float = Field(0.05, gt=0, lt=1)
    """Up to this share of similar pairs may be treated too differently."""
    changed_share: float = Field(0.01, gt=0, lt=1)
    """Up to this share of decisions may change with the sensitive attribute."""


class CausalEdge(Input):
    """One directed edge of a causal graph, between two columns."""

    cause: str
    """The edge starts at this column."""
    effect: str
    """The edge points to this column."""


class DiagnosisSpec(ColumnRoles):
    """The columns' roles in a diagnosis.

    A check that lacks an input says so, and the others still run.\f

    Example:
        >>> spec = DiagnosisSpec(label="ill", sensitive=["sex"], features=["age"], score="risk")
    """

    label: str
    """This column holds the true outcomes."""
    features: list[str] = Field([])
    """The model takes these columns, or would take them."""
    prediction: str | None = None
    """This column holds the model's decisions, on rows that it was not trained on."""
    score: str | None = None
    """This column holds the model's scores, on rows that it was not trained on."""
    threshold: float = DEFAULT_THRESHOLD
    """A score at or above this is a positive decision, unless `prediction` gives that."""
    top: ShareOrCount | None = None
    """In place of `threshold`, select the highest scores: a share of the rows if below 1, and
    otherwise a number of rows. Tied scores never push the selection over it."""
    lower_is_positive: bool = False
    """Whether low scores mean a positive decision: those at or below `threshold`, or the lowest."""
    effect: Effect | None = None
    """What a positive decision does to the person: `assistive`, as care or a job is, or
    `punitive`, as detention is. It sets who is worse off, and which gap comes first."""
    unlabeled: Literal["unknown", "negative"] = "unknown"
    """What an empty label means. It is `negative` if only events are recorded."""
    negligible: float = Field(0, ge=0, lt=1)
    """A difference in a rate that is too small to matter. A gap is listed only if it is surely
    beyond it."""
    timestamp: str | None = None
    """This column holds dates or times, or numbers that increase with time."""
    split: str | None = None
    """This column divides the rows into train and test, or into folds."""
    source: str | None = None
    """This column says where a label came from, such as the site or the rater."""
    connections: str | None = None
    """This column counts a person's links to others."""
    population: dict[str, dict[str, Amount]] = Field({})
    """For a sensitive column, this gives each group's share or count in the population that the
    model is meant for, as in {"sex": {"female": 0.51, "male": 0.49}}."""
    length: int | None = Field(None, ge=1, le=10**9)
    """Sequences are truncated at this number of steps."""
    steps: list[str] = Field([], max_length=20)
    """These columns give each row's number of steps. The default is those whose names end in
    `_steps`, which a dataset of sequences has for each stream."""
    feature_weights: dict[str, Amount] = Field({})
    """These weigh the features in the distance between two people. The default is 1, and 0 for a
    sensitive column."""
    lipschitz: float = Field(1, gt=0, le=1e6)
    """Two scores may differ by this much for each standard deviation of distance."""
    model_id: str | None = None
    """The `counterfactual` check scores rows with this stored model."""
    endpoint_id: str | None = None
    """In place of `model_id`, it scores rows with the deployed model at this endpoint."""
    graph: list[CausalEdge] = Field([], max_length=1000)
    """This is the causal graph for `counterfactual`. Without it, only the attribute is flipped."""
    categorical: list[str] = Field([])
    """The numbers in these columns are category codes. A column of words is categorical anyway."""
    checks: list[CheckCode] = Field(list(get_args(CheckCode)), min_length=1)
    """These checks are run. The default is all of them."""
    tolerances: Tolerances = Tolerances()
    """These say how large an effect must be to matter."""
    confidence: float = Field(0.95, ge=0.5, le=0.9999)
    """This is the confidence level of every interval. The false alarm rate of a whole diagnosis is
    at most 1 minus this."""

    def columns(self, available: Iterable[str] = ()) -> list[str]:
        """List the columns that the diagnosis reads.

        Pass a table's `available` columns, since some checks read those that the spec does not
        name.
        """
        available = list(available)
        further = (
            available
            if self._searches_other_columns or self.model_id or self.endpoint_id
            else [
                *self.possible_subjects(available),
                *self.possible_models(available),
                *self.steps_in(available),
            ]
        )
        return list(dict.fromkeys([*self._named(), *self.selection_columns(), *further]))

    def _named(self) -> list[str]:
        nodes = [name for edge in self.graph for name in (edge.cause, edge.effect)]
        return [*self.roles(), *self.features, *nodes, *self.categorical, *self.steps]

    def possible_models(self, available: Iterable[str]) -> list[str]:
        """List the columns that may name the model, unless the spec gives them a meaning."""
        named = set(map(column_key, self._named()))
        others = [column for column in available if column_key(column) not in named]
        return super().possible_models(others) if self.has_output else []

    def binary_columns(self) -> list[str]:
        """List the label and the prediction."""
        return [name for name in (self.label, self.prediction) if name is not None]

    def roles(self) -> list[str]:
        """List the columns that are named as something other than a feature."""
        outputs = [self.prediction, self.score]
        context = [self.subject, self.timestamp, self.split, self.source, self.connections]
        return [n for n in (self.label, *self.sensitive, *outputs, *context, self.count) if n]

    def steps_in(self, available: Iterable[str]) -> list[str]:
        """List the columns that give the length of each row's sequences."""
        if self.length is None:
            return []
        return self.steps or [c for c in available if column_key(c).endswith("_steps")]

    @property
    def _searches_other_columns(self) -> bool:
        return bool(self.has_output and self.features and "omitted_variable" in self.checks)

    @property
    def has_output(self) -> bool:
        """Tell whether the spec names a model's scores or decisions."""
        return self.score is not None or self.prediction is not None

    @model_validator(mode="before")
    @classmethod
    def _one_attribute_needs_no_nesting(cls, fields: Any) -> Any:
        match fields:
            case {"sensitive": str(column) | [str(column)], "population": dict(shares)}:
                if any(not isinstance(share, dict) for share in shares.values()):
                    return fields | {"population": {column: shares}}
        return fields

    @model_validator(mode="before")
    @classmethod
    def _has_no_field_of_audits_alone(cls, fields: Any) -> Any:
        for name in fields if isinstance(fields, dict) else ():
            if name in AuditSpec.model_fields and name not in cls.model_fields:
                advice = _INSTEAD.get(name, "leave it out")
                raise ValueError(f"`{name}` is an option of audits, not of diagnoses: {advice}")
        return fields

    @model_validator(mode="after")
    def _has_one_decision_rule(self) -> Self:
        if self.lower_is_positive and self.score is None and self.endpoint_id is None:
            raise ValueError("`lower_is_positive` needs a `score` column or an `endpoint_id`")
        if self.top is None:
            return self
        if self.score is None:
            raise ValueError("`top` needs a `score` column, since it selects rows by their scores")
        # A stored spec spells out every default, and so does a generated client.
        given = self.model_fields_set
        is_chosen = "threshold" in given and not {"confidence", "lipschitz"} <= given
        if is_chosen or self.threshold != DEFAULT_THRESHOLD or self.prediction is not None:
            other = "threshold" if self.prediction is None else "prediction"
            raise ValueError(f"`top` cannot be combined with `{other}`, since each gives decisions")
        return self

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if self.model_id is not None and self.endpoint_id is not None:
            raise ValueError("give `model_id` or `endpoint_id`, not both")
        return self

    @model_validator(mode="after")
    def _options_name_known_columns(self) -> Self:
        roles = ("label", "subject", "score", "prediction", "count")
        check_features(self.features, {role: getattr(self, role) for role in roles})
        if not self._searches_other_columns:
            self.check_values_are_read(self._named())
        check_column_names("population", self.population, ("sensitive", self.sensitive))
        check_column_names("feature_weights", self.feature_weights, ("features", self.features))
        return self
