"""What a user asks of an audit."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from paritywatch.fairness.context import Context
from paritywatch.fairness.metrics.criteria import CRITERIA, DEFAULT_CRITERIA, CriterionName, Task
from paritywatch.fairness.metrics.rates import RATES, Direction, Effect, RateName
from paritywatch.fairness.subgroups.scope import MOST_COLUMNS, is_searchable
from paritywatch.frames import column_key
from paritywatch.inputs.roles import (
    DEFAULT_THRESHOLD,
    ColumnRoles,
    Confidence,
    RatioBand,
    ShareOrCount,
    check_column_names,
)
from paritywatch.inputs.values import Value, one_or_many

_NEEDS = [
    ("top", "score", "it selects rows by their scores"),
    ("lower_is_positive", "score", "it says which scores are positive"),
    ("unit", "subject", "it counts each subject once"),
    ("unlabeled", "label", "it says what an empty label means"),
]
_EXCLUDES = [
    ("top", "threshold", "each says which scores are selected"),
    ("top", "prediction", "each says which rows are selected"),
    ("compare", "reference", "the most favored group takes the reference's place"),
    ("effect", "classes", "no one of several classes is the positive decision"),
    ("unlabeled", "classes", "no one of several classes is the negative label"),
    ("suppress_below", "search", "two subgroups can differ by a few people"),
    ("suppress_below", "baseline_score", "two models' decisions can differ for a few people"),
    ("suppress_below", "classes", "only the counts of a binary decision can be hidden"),
]
_NOT_IN_A_REGRESSION = {
    "positive": "a number has no positive value: `threshold` or `top` says what is selected",
    "classes": "a number has no classes",
    "unlabeled": "a number has no negative value: write 0 where there was none",
    "baseline_score": "the change is measured only between binary decisions",
}


def _default_criteria(fields: dict[str, Any]) -> list[CriterionName]:
    if fields.get("label") is None:
        return ["statistical_parity"]
    on_decisions = DEFAULT_CRITERIA[fields.get("effect")]
    if fields.get("task") != "regression":
        return list(on_decisions)
    on_errors: list[CriterionName] = ["error_parity", "bias_parity"]
    selects = fields.get("top") is not None or fields.get("threshold") != DEFAULT_THRESHOLD
    return [
        *(on_errors if fields.get("prediction") else ()),
        "sufficiency",
        *(on_decisions if selects else ()),
    ]


class AuditSpec(ColumnRoles):
    """Which columns play which role, and what counts as fair."""

    task: Task = "classification"
    """With `regression`, `label` and `prediction` are numbers, such as costs. A `score` may then be
    on any scale, and `threshold` or `top` adds an audit of the decisions that follow."""
    label: str | None = None
    """The column of true outcomes. Without it, only statistical parity can be judged."""
    prediction: str | None = None
    """The column of the model's decisions or, in a regression, of its predicted outcomes."""
    score: str | None = None
    """The column of the model's scores, which need not be probabilities."""
    threshold: float = DEFAULT_THRESHOLD
    """Without `prediction`, a score at or above this is a positive decision. In a regression it
    applies to the score, or else to the prediction."""
    top: ShareOrCount | None = None
    """In place of `threshold`, select the highest scores: a share of the rows if below 1, and
    otherwise a number of rows. Tied scores never push the selection over it."""
    lower_is_positive: bool = False
    """Whether low scores mean a positive decision: those at or below `threshold`, or the lowest."""
    effect: Effect | None = None
    """What a positive decision does to the person: `assistive`, as care or a job is, or
    `punitive`, as detention is. It sets who is worse off, and the default `criteria`."""
    baseline_score: str | None = None
    """The column of another model's scores on the same rows. The report's `change` is then the
    change from that model to this one."""
    baseline_threshold: float | None = None
    """The baseline's own threshold. By default it has the same `threshold` or `top`."""
    classes: list[Value] | None = Field(default=None, min_length=3, max_length=20)
    """Every value of label and prediction, for an audit of each class against the rest."""
    reference: dict[str, Value] = Field(default_factory=dict)
    """For each sensitive column, the group to compare with. By default, the one with most rows.
    The intersection can have its own, as in {"sex × race": "male × white"}."""
    criteria: list[CriterionName] = Field(default_factory=_default_criteria, min_length=1)
    """The criteria that decide the verdict; the others are still reported. By default statistical
    parity, equal opportunity, equalized odds and equal accuracy. For an assistive `effect` they are
    equal opportunity and false negative rate parity, and for a punitive one predictive equality.
    A regression has error parity, bias parity and sufficiency, and the others if it selects."""
    band: RatioBand = Field(default=[0.8, 1.2])
    """The lowest and highest ratio that count as fair."""
    compare: Literal["reference", "most_favored"] = "reference"
    """Compare each group with the reference or, as the four-fifths rule does, with the group that
    each rate treats best."""
    strata: list[str] = Field(default_factory=list, max_length=5)
    """The columns to compare within, such as a site. Each comparison is adjusted for them."""
    search: list[str] = Field(default_factory=list, max_length=MOST_COLUMNS)
    """The columns in which to look for subgroups, of up to three conditions, that are served worse
    than the rest. The report lists them in `subgroups`."""
    negligible: float = Field(default=0, ge=0)
    """A difference in a rate that is too small to matter. A rate whose difference is surely within
    it is fair, and is unfair only if the difference is surely beyond it. In a regression it is in
    the outcome's units, and does not apply to the rates of decisions."""
    min_subjects: int = Field(default=0, ge=0)
    """Groups with fewer subjects are reported, but do not decide the verdict."""
    unlabeled: Literal["unknown", "negative"] = "unknown"
    """What an empty label means. It is `negative` if only events are recorded."""
    unit: Literal["row", "subject"] = "row"
    """What counts once in a rate: each row, or each subject however many rows they have."""
    planned_ratio: float = Field(default=1, gt=0)
    """The true ratio for which `subjects_needed` is planned. By default, the groups are alike."""
    confidence: Confidence = 0.95
    """The level of every interval."""
    weight: str | None = None
    """The column of sampling weights. Only their proportions matter."""
    intersections: bool = False
    """Also compare the combinations of all sensitive columns."""
    missing_values: list[Value] = Field(default_factory=list)
    """Values of a sensitive or searched column, or of a stratum, that mean 'unknown', as an empty
    cell does."""
    suppress_below: int | None = Field(default=None, ge=2, le=1000)
    """Hide every count from 1 to this minus 1, and all that would reveal one. A hidden count is -1,
    and a hidden estimate is null."""
    context: Context | None = None
    """Text for documents: the model's name and intended use, words for the outcome and the
    decision, and the data's source and dates."""

    @property
    def score_column(self) -> str | None:
        """The column that ranks the rows: the score, or else a regression's prediction."""
        return self.prediction if self.score is None and self.task == "regression" else self.score

    @property
    def score_sign(self) -> int:
        """What a score is multiplied by, so that a higher one is the more positive."""
        return -1 if self.lower_is_positive else 1

    @property
    def makes_decisions(self) -> bool:
        """Whether there are decisions to audit, which a regression has only on request.

        A stored spec cannot tell a threshold of 0.5 from none, so there its criteria say it.
        """
        return (
            self.task != "regression"
            or self.top is not None
            or self.threshold != DEFAULT_THRESHOLD
            or bool(self.on_decisions)
        )

    @property
    def on_decisions(self) -> list[CriterionName]:
        """The criteria that a regression can be judged by only if it makes decisions."""
        return [name for name in self.criteria if CRITERIA[name].mean is None]

    def favorable(self, rate: RateName) -> Direction | None:
        """Return which way of a rate serves a group better, or None if neither does."""
        defined = RATES[rate]
        direction = defined.favorable(self.effect)
        # Unlike a positive label, a numeric outcome does not turn around with `lower_is_positive`.
        if self.lower_is_positive and defined.is_mean and defined.selects_more:
            return "lower" if direction == "higher" else "higher"
        return direction

    def columns(self, available: Iterable[str] = ()) -> list[str]:
        """Return the columns that the audit reads.

        Pass a table's `available` columns to include those that may be an unnamed subject column,
        or may name the model, so that the audit can warn of them.
        """
        named = [*self.role_columns(), *self.selection_columns()]
        available = list(available)
        doubtful = [*self.possible_subjects(available), *self.possible_models(available)]
        return list(dict.fromkeys([*named, *doubtful]))

    def output_columns(self) -> list[str]:
        """Return the columns that a model filled in. A row is used only if it has all of them."""
        names = (self.prediction, self.score, self.baseline_score)
        return [name for name in names if name is not None]

    def role_columns(self) -> list[str]:
        """Return the columns that are named in a role, the model's output among them."""
        names = [self.label, *self.output_columns(), *self.grouped_columns()]
        return [name for name in (*names, self.subject, self.weight) if name is not None]

    def binary_columns(self) -> list[str]:
        """Return the label and the prediction, unless they hold several classes or numbers."""
        if self.classes or self.task == "regression":
            return []
        return [name for name in (self.label, self.prediction) if name is not None]

    def grouped_columns(self) -> list[str]:
        """Return the sensitive columns, the strata, and the columns that are searched."""
        return [*self.sensitive, *self.strata, *self.search]

    @field_validator("criteria", "strata", "search", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, names: object) -> object:
        return one_or_many(names)

    @model_validator(mode="after")
    def _has_decisions(self) -> Self:
        if self.prediction is None and self.score is None:
            raise ValueError("name a `prediction` column, a `score` column or both")
        if self.classes and (self.score is not None or self.positive is not None):
            raise ValueError("with `classes`, name a `prediction` and no `score` or `positive`")
        return self

    @model_validator(mode="after")
    def _fields_suit_the_task(self) -> Self:
        on_errors = [name for name in self.criteria if CRITERIA[name].needs_regression]
        if self.task != "regression":
            if on_errors:
                raise ValueError(f"{on_errors[0]} is about numbers: set `task: regression`")
            if self.negligible >= 1:
                raise ValueError("`negligible` is a difference between rates: give one below 1")
            return self
        if field := min(self._given_fields() & set(_NOT_IN_A_REGRESSION), default=None):
            reason = _NOT_IN_A_REGRESSION[field]
            raise ValueError(
                f"`{field}` cannot be combined with `task: regression`, since {reason}"
            )
        if on_errors and self.prediction is None:
            raise ValueError(f"{on_errors[0]} needs a `prediction` in the outcome's units")
        return self

    @model_validator(mode="after")
    def _a_regression_selects_on_request(self) -> Self:
        if self.task != "regression":
            return self
        if self.top is None and "threshold" not in self.model_fields_set:
            if self.label is None:
                raise ValueError("a regression needs a `label`, or `threshold` or `top` to select")
            if names := self.on_decisions:
                raise ValueError(f"{names[0]} is about decisions: give `threshold` or `top`")
        if "threshold" in self._given_fields() and not self.makes_decisions:
            if "criteria" in self.model_fields_set:
                raise ValueError(
                    f"a `threshold` of {self.threshold:g} is also the default, so list a criterion "
                    "about its decisions in `criteria`, such as statistical_parity"
                )
            self.criteria.extend(DEFAULT_CRITERIA[self.effect])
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
            if self.score_column is None and CRITERIA[name].needs_scores:
                raise ValueError(f"{name} in `criteria` is about scores: name a `score` column")
        return self

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        given = self._given_fields()
        if self.task == "regression":  # Its prediction is a score, and not a decision.
            given = given - {"prediction"} | {"score"}
        for field, other, reason in _NEEDS:
            if field in given and other not in given:
                raise ValueError(f"`{field}` needs a `{other}` column, since {reason}")
        for field, other, reason in _EXCLUDES:
            if field in given and other in given:
                raise ValueError(f"`{field}` cannot be combined with `{other}`, since {reason}")
        return self

    @model_validator(mode="after")
    def _strata_have_no_other_role(self) -> Self:
        check_column_names("strata", self.strata)
        strata = set(map(column_key, self.strata))
        roles = [("sensitive", column) for column in self.sensitive]
        for role, column in [*roles, ("label", self.label), ("prediction", self.prediction)]:
            if column is not None and column_key(column) in strata:
                raise ValueError(f"{column!r} is in `strata`, so it cannot also be `{role}`")
        return self

    @model_validator(mode="after")
    def _search_has_a_meaning(self) -> Self:
        check_column_names("search", self.search)
        searched = set(map(column_key, self.search))
        for role in ("label", "prediction", "score", "subject"):
            if (column := getattr(self, role)) is not None and column_key(column) in searched:
                raise ValueError(f"{column!r} is the `{role}`, so take it out of `search`")
        scored = self.label is not None and self.score_column is not None
        if searched and not scored and not any(map(is_searchable, self.criteria)):
            raise ValueError(
                f"`search` compares means over rows, and {self.criteria[0]} is none. Add a "
                "criterion such as equalized_odds to `criteria`"
            )
        return self

    @model_validator(mode="after")
    def _values_name_used_columns(self) -> Self:
        self.check_values_are_read(self.role_columns())
        return self

    def _given_fields(self) -> set[str]:
        """Return the fields that differ from their defaults, and `threshold` if it was chosen.

        A stored spec spells out every default, and so does a generated client. There, the default
        threshold was not chosen.
        """
        given = set(self.model_dump(exclude_defaults=True, exclude={"criteria"}))
        if not {"confidence", "intersections"} <= self.model_fields_set:
            given |= {"threshold"} & self.model_fields_set
        return given
