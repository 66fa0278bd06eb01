"""What a user asks of a diagnosis."""

from collections.abc import Iterable
from typing import Annotated, Any, Self, get_args

from pydantic import Field, model_validator

from paritywatch.diagnosis.codes import CheckCode
from paritywatch.frames import column_key
from paritywatch.inputs.roles import (
    DEFAULT_THRESHOLD,
    ColumnRoles,
    RatioBand,
    check_column_names,
    check_features,
)
from paritywatch.schema import Input

Amount = Annotated[float, Field(ge=0, le=1e15)]


class Tolerances(Input):
    """How large an effect must be to matter."""

    ratio: RatioBand = Field([0.8, 1.25])
    """The lowest and highest harmless ratio of two sizes or rates."""
    missing_gap: float = Field(0.05, gt=0, lt=1)
    """The largest harmless gap between two groups' shares of missing values."""
    auc_gap: float = Field(0.1, gt=0, lt=1)
    """The largest harmless gap between two groups in a feature's AUC for the label."""
    proxy_auc: float = Field(0.65, gt=0.5, lt=1)
    """The highest harmless AUC with which features tell a group from the rest."""
    unlike_share: float = Field(0.05, gt=0, lt=1)
    """The largest harmless share of similar pairs that are treated too differently."""
    changed_share: float = Field(0.01, gt=0, lt=1)
    """The largest harmless share of decisions that change with the sensitive attribute."""


class CausalEdge(Input):
    """One arrow of a causal graph, between two columns."""

    cause: str
    """The column that the arrow leaves."""
    effect: str
    """The column that it points to."""


class DiagnosisSpec(ColumnRoles):
    """Which columns play which role. A check that lacks one says so, and the others still run."""

    label: str
    """The column of true outcomes."""
    features: list[str] = Field([])
    """The columns that the model takes, or would take."""
    prediction: str | None = None
    """The column of the model's decisions, on rows that it was not trained on."""
    score: str | None = None
    """The column of the model's scores, on rows that it was not trained on."""
    threshold: float = DEFAULT_THRESHOLD
    """A score at or above this is a positive decision, unless `prediction` gives that."""
    timestamp: str | None = None
    """The column of dates or times, or of numbers that rise with time."""
    split: str | None = None
    """The column that divides the rows, as into train and test, or into folds."""
    source: str | None = None
    """The column that says where a label came from, such as the site or the rater."""
    connections: str | None = None
    """The column that counts a person's links to others."""
    population: dict[str, dict[str, Amount]] = Field({})
    """For a sensitive column, each group's share or count in the population that the model is
    meant for, as in {"sex": {"female": 0.51, "male": 0.49}}."""
    length: int | None = Field(None, ge=1, le=10**9)
    """The number of steps at which sequences are cut."""
    steps: list[str] = Field([], max_length=20)
    """The columns that give each row's number of steps. By default those whose names end in
    `_steps`, which a dataset of sequences has for each stream."""
    feature_weights: dict[str, Amount] = Field({})
    """How much each feature counts toward the distance between two people. By default 1, and 0
    for a sensitive column."""
    lipschitz: float = Field(1, gt=0, le=1e6)
    """How far two scores may differ for each standard deviation of distance."""
    model_id: str | None = None
    """The stored model that `counterfactual` scores rows with."""
    endpoint_id: str | None = None
    """In place of `model_id`: the endpoint of a deployed model."""
    graph: list[CausalEdge] = Field([], max_length=1000)
    """What causes what, for `counterfactual`. Without it, the attribute alone is flipped."""
    categorical: list[str] = Field([])
    """Columns whose numbers are codes. A column of words is categorical anyway."""
    checks: list[CheckCode] = Field(list(get_args(CheckCode)), min_length=1)
    """The checks to run. By default, all."""
    tolerances: Tolerances = Tolerances()
    """How large an effect must be to matter."""
    confidence: float = Field(0.95, ge=0.5, le=0.9999)
    """The level of every interval. Clean data raises a check in at most 1 − this of diagnoses."""

    def columns(self, available: Iterable[str] = ()) -> list[str]:
        """The columns that the diagnosis reads. Pass a table's `available` columns: some checks
        look at those that the spec does not name."""
        available = list(available)
        searches = self.has_output and self.features and "omitted_variable" in self.checks
        further = (
            available
            if searches or self.model_id or self.endpoint_id
            else [*self.possible_subjects(available), *self.steps_in(available)]
        )
        nodes = [name for edge in self.graph for name in (edge.cause, edge.effect)]
        named = [*self.roles(), *self.features, *nodes, *self.categorical, *self.steps]
        return list(dict.fromkeys([*named, *further]))

    def roles(self) -> list[str]:
        """The columns that are named as something other than a feature."""
        outputs = [self.prediction, self.score]
        context = [self.subject, self.timestamp, self.split, self.source, self.connections]
        return [n for n in (self.label, *self.sensitive, *outputs, *context) if n is not None]

    def steps_in(self, available: Iterable[str]) -> list[str]:
        """The columns that give the length of each row's sequences."""
        if self.length is None:
            return []
        return self.steps or [c for c in available if column_key(c).endswith("_steps")]

    @property
    def has_output(self) -> bool:
        return self.score is not None or self.prediction is not None

    @model_validator(mode="before")
    @classmethod
    def _one_attribute_needs_no_nesting(cls, fields: Any) -> Any:
        match fields:
            case {"sensitive": str(column) | [str(column)], "population": dict(shares)}:
                if any(not isinstance(share, dict) for share in shares.values()):
                    return fields | {"population": {column: shares}}
        return fields

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if self.model_id is not None and self.endpoint_id is not None:
            raise ValueError("give `model_id` or `endpoint_id`, not both")
        return self

    @model_validator(mode="after")
    def _options_name_known_columns(self) -> Self:
        roles = ("label", "subject", "score", "prediction")
        check_features(self.features, {role: getattr(self, role) for role in roles})
        check_column_names("population", self.population, ("sensitive", self.sensitive))
        check_column_names("feature_weights", self.feature_weights, ("features", self.features))
        return self
