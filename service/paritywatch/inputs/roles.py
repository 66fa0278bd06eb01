"""This module says which columns play which role. Every spec is built on it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from paritywatch.frames import column_key
from paritywatch.inputs.outcomes import means_one
from paritywatch.inputs.recoding import MAX_LISTED, ColumnValues
from paritywatch.inputs.values import Value, one_or_many
from paritywatch.schema import Input

CROSS = " × "
"""This joins the names of an intersection's columns, and of its groups."""
DEFAULT_THRESHOLD = 0.5

_PERSON = (
    "subject|subj|patient|participant|person|individual|respondent|user|client|customer|speaker|"
    "student|member|applicant|employee|defendant|entity"
)
_NUMBERED = "record|study|case|pat|usubj"
"""These count only with an id after them. Alone, they may well name an outcome or a feature."""
_ID = "id|no|nr|nbr|num|number"
_SUBJECT_HEADER = re.compile(
    rf"({_PERSON})[\W_]*({_ID}|code)?|({_NUMBERED})[\W_]*({_ID})|id|pid|uid|mrn", re.I
)
_MODEL_HEADER = re.compile(
    r"((ml|ai)[\W_]*)?(model|classifier|algorithm|estimator|checkpoint)"
    r"([\W_]*(id|name|version|ver|type|key|tag|variant))?|version|run[\W_]*(id|name)"
)
_COUNT_HEADER = re.compile(
    r"(nr?|num|number)([\W_].*)?|(.*[\W_])?(n|counts?|cnt|freq|frequency)|total|people|persons"
)


def _surrounds_parity(band: list[float]) -> list[float]:
    if not 0 < band[0] < 1 < band[1]:
        raise ValueError("give one ratio between 0 and 1 and one above 1, as in [0.8, 1.25]")
    return band


def _count_is_whole(limit: float) -> float:
    if limit > 1 and not limit.is_integer():
        raise ValueError("give a share below 1, such as 0.1, or a whole number of rows")
    return limit


ShareOrCount = Annotated[float, Field(gt=0), AfterValidator(_count_is_whole)]
RatioBand = Annotated[
    list[float], Field(min_length=2, max_length=2), AfterValidator(_surrounds_parity)
]
Confidence = Annotated[float, Field(ge=0.5, le=1 - 1e-9)]
_Listed = Annotated[list[Value], Field(min_length=1, max_length=MAX_LISTED)]
Where = dict[str, Annotated[_Listed, BeforeValidator(one_or_many)]]


class ColumnRoles(Input):
    """These fields name the columns of labels, groups and subjects, and say how to read them."""

    # A pandas table that was made from an array has integers for column names.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str | None = None
    """The column of true outcomes."""
    positive: Value | None = None
    """The positive value of label and prediction. 0/1, true/false and yes/no need none."""
    sensitive: list[str] = Field(min_length=1, max_length=10)
    """The columns whose groups are compared."""
    subject: str | None = None
    """The column of subject ids, such as patients'. Without it, rows are treated as independent."""
    reference: dict[str, Value] = Field(default_factory=dict)
    """For each sensitive column, the group to compare with. By default, the one with most rows."""
    bins: dict[str, list[float]] = Field(default_factory=dict)
    """For a numeric sensitive column, the values at which a new group starts. An empty list makes
    each value a group."""
    missing_values: list[Value] = Field(default_factory=list)
    """Values of a feature or a sensitive column that mean 'unknown', as an empty cell does."""
    values: dict[str, ColumnValues] = Field(default_factory=dict)
    """For any column, which of its values are missing, positive or merged under one name, as in
    {"risk": {"missing": [-1]}}."""
    where: Where = Field(default_factory=dict)
    """Use only the rows that hold one of the listed values in each of these columns, as in
    {"model": ["v2"]}."""
    count: str | None = None
    """The column that says how many people a row stands for. The result is that of a table in which
    each row is repeated so often."""

    def selection_columns(self) -> list[str]:
        """Return the columns that `where`, `count` and `values` name."""
        return [*self.where, *filter(None, [self.count]), *self.values]

    def values_for(self, columns: Iterable[str | None]) -> dict[str, ColumnValues]:
        """Return the entries of `values` that are about these columns."""
        keys = {column_key(column) for column in columns if column is not None}
        return {name: rules for name, rules in self.values.items() if column_key(name) in keys}

    def after_selection(self) -> Self:
        """Return the spec for rows to which `values`, `where` and `count` have been applied."""
        return self.model_copy(update={"values": {}, "where": {}, "count": None})

    def filters(self, column: str) -> bool:
        """Tell whether `where` names a column."""
        return column_key(column) in map(column_key, self.where)

    def may_identify(self, column: str) -> bool:
        """Tell whether a column may hold ids, whose values no message or finding quotes."""
        is_subject = self.subject is not None and column_key(column) == column_key(self.subject)
        return is_subject or suggests_subject(column)

    def check_values_are_read(self, columns: Iterable[str]) -> None:
        """Refuse an entry in `values` for a column that is neither among these nor selects rows."""
        read = set(map(column_key, [*columns, *self.where, *filter(None, [self.count])]))
        for column in self.values:
            if column_key(column) not in read:
                raise ValueError(f"`values` names {column!r}, which has no role in the spec")

    def role_columns(self) -> list[str]:
        """Return the columns that are named in a role."""
        return [name for name in (self.label, *self.sensitive, self.subject) if name is not None]

    def binary_columns(self) -> list[str]:
        """Return the columns whose values are read as positive or negative."""
        return [] if self.label is None else [self.label]

    def grouped_columns(self) -> list[str]:
        """Return the columns whose values are read as groups, and which may so have `bins`."""
        return self.sensitive

    def possible_subjects(self, available: Iterable[str]) -> list[str]:
        """If no subject is named, return the unused columns whose headers suggest one."""
        if self.subject is not None or self.count is not None:
            return []
        used = set(map(column_key, self.role_columns()))
        return [c for c in available if suggests_subject(c) and column_key(c) not in used]

    def possible_models(self, available: Iterable[str]) -> list[str]:
        """Return the unused columns whose headers suggest that they name a model or its version."""
        used = set(map(column_key, [*self.role_columns(), *self.where]))
        keys = {column: column_key(column) for column in available}
        return [c for c, key in keys.items() if _MODEL_HEADER.fullmatch(key) and key not in used]

    def without_sensitive(self, columns: Sequence[str]) -> Self:
        """Return the spec without these sensitive columns, and without what it says of them."""
        keys = set(map(column_key, columns))
        update = {
            field: {k: v for k, v in getattr(self, field).items() if column_key(k) not in keys}
            for field in ("reference", "bins", "values")
        }
        kept = [name for name in self.sensitive if name not in columns]
        return self.model_copy(update={**update, "sensitive": kept})

    def reference_for(self, column: str) -> Value | None:
        """Return the reference group that is named for a sensitive column, if one is."""
        return {column_key(k): v for k, v in self.reference.items()}.get(column_key(column))

    def bins_for(self, column: str) -> list[float] | None:
        """Return the bins that are given for a sensitive column, if any are."""
        return {column_key(k): v for k, v in self.bins.items()}.get(column_key(column))

    @field_validator("sensitive", mode="before")
    @classmethod
    def _one_column_is_a_list(cls, names: object) -> object:
        return one_or_many(names)

    @field_validator("positive", mode="before")
    @classmethod
    def _positive_is_one_value(cls, positive: object) -> object:
        return one_positive(positive)

    @field_validator("bins")
    @classmethod
    def _edges_ascend(cls, bins: dict[str, list[float]]) -> dict[str, list[float]]:
        for column, edges in bins.items():
            if any(low >= high for low, high in pairwise(edges)):
                raise ValueError(f"list the edges for {column!r} in ascending order, each once")
        return bins

    @model_validator(mode="after")
    def _options_name_sensitive_columns(self) -> Self:
        check_column_names("sensitive", self.sensitive)
        crossed = [*self.sensitive, CROSS.join(self.sensitive)]
        check_column_names("reference", self.reference, among=("sensitive", crossed))
        check_column_names("bins", self.bins, among=("sensitive", self.grouped_columns()))
        return self

    @model_validator(mode="after")
    def _selection_is_consistent(self) -> Self:
        check_column_names("where", self.where)
        check_column_names("values", self.values)
        if self.count and column_key(self.count) in map(column_key, self.role_columns()):
            raise ValueError(f"{self.count!r} is the `count`, so it cannot have another role")
        for column in [name for name, rules in self.values.items() if rules.positive]:
            if column_key(column) not in map(column_key, self.binary_columns()):
                raise ValueError(
                    f"`values` lists positive values for {column!r}, which is not a `label` or a "
                    "`prediction` with two classes"
                )
            if not means_one(self.positive):
                raise ValueError(
                    f"`values` lists the positive values of {column!r}, so list the other column's "
                    "there too, and leave out `positive`"
                )
        return self


def suggests_subject(column: str) -> bool:
    """Tell whether a header reads like that of a column of people's ids."""
    return bool(_SUBJECT_HEADER.fullmatch(column_key(column)))


def suggests_count(column: str) -> bool:
    """Tell whether a header reads like that of a number of people."""
    return bool(_COUNT_HEADER.fullmatch(column_key(column)))


def one_positive(positive: object) -> object:
    """Refuse several values as `positive`, and name the field that takes them."""
    if isinstance(positive, list | tuple | set):
        raise ValueError(
            "it takes one value. For several positive values, list them for each column in "
            '`values`, as in {"grade": {"positive": ["A", "B"]}}'
        )
    return positive


def check_column_names(
    field: str, columns: Iterable[str], among: tuple[str, Sequence[str]] | None = None
) -> None:
    """Refuse a field that names a column twice, or one that is not `among` another field's."""
    known, named = set(map(column_key, among[1] if among else ())), set()
    for column in columns:
        if (key := column_key(column)) in named:
            raise ValueError(f"`{field}` names a column twice: {column!r}")
        if among and key not in known:
            raise ValueError(f"`{field}` names {column!r}, which is not in `{among[0]}`")
        named.add(key)


def check_features(features: Sequence[str], roles: Mapping[str, str | None]) -> None:
    """Refuse features that repeat, or that include a column which has one of these roles."""
    check_column_names("features", features)
    for role, column in roles.items():
        if column is not None and column_key(column) in map(column_key, features):
            raise ValueError(f"{column!r} is the {role}, so take it out of `features`")
