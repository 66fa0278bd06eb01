"""This module stores a fitted rule as JSON that gives the same decisions wherever it is applied."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise, product
from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from paritywatch.arrays import Codes, Floats
from paritywatch.errors import InputError
from paritywatch.inputs.groups import read_groups
from paritywatch.inputs.numbers import read_against
from paritywatch.inputs.recoding import StoredValues, recode_as_stored, store_values
from paritywatch.inputs.roles import CROSS, ColumnRoles
from paritywatch.inputs.values import listing, match_key, spelling
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.rules import Rule
from paritywatch.schema import Output, describe_errors
from paritywatch.table import Table

CandidateName = Literal["none", "reject_option", "reject_option_two_sided", "group_thresholds"]


class PolicyColumn(Output):
    """A sensitive column that the policy reads."""

    name: str
    """This is the column's header. Letter case does not matter."""
    bins: list[float]
    """In a numeric column, a new group starts at each of these values. The list is empty if each
    value is a group."""


class PolicyGroup(Output):
    """A group that the policy was fitted on, with its threshold."""

    values: list[str]
    """These name the group in each of the policy's `sensitive` columns. Letter case does not
    matter."""
    threshold: float
    """A score at or above this is positive or, with `lower_is_positive`, one at or below it."""
    favored: bool | None
    """For a reject option, this says whether the group's rows in the reject region become
    positive."""


class Decisions(Output):
    """A policy's decisions for a batch of rows."""

    decisions: list[bool]
    """There is one decision for each row, in order."""
    fallback_rows: list[int]
    """These rows, counted from 0, have a group that is unknown or that the policy was not fitted
    on."""
    fallback_threshold: float
    """This threshold decided the `fallback_rows`."""
    warning: str | None
    """This warns of any `fallback_rows`, and of scores that seem to be on another scale."""


class Policy(Output):
    """A deterministic rule: a row is positive when its score reaches its group's threshold.

    A mitigation's report holds one for each candidate.\f

    Example:
        >>> policy = Policy.from_json(Path("policy.json").read_bytes())
        >>> decisions = policy.decide({"risk": [0.45], "sex": ["female"]}).decisions
    """

    schema_version: Literal[1]
    """This is the version of the policy format."""
    kind: CandidateName
    """This method chose the thresholds. All kinds are applied alike."""
    score: str
    """This column holds the model's scores."""
    score_range: list[float] = Field(min_length=2, max_length=2)
    """These are the lowest and highest score that the policy was fitted on."""
    sensitive: list[PolicyColumn]
    """These columns define the groups. The list is empty for `none`, which treats all rows
    alike."""
    missing_values: list[str]
    """These values of a sensitive column mean 'unknown', as an empty cell does."""
    groups: list[PolicyGroup]
    """The policy was fitted on these groups."""
    fallback_threshold: float
    """This is the model's own threshold. It decides a row whose group is unknown or not in
    `groups`."""
    tau: float | None
    """For a reject option, the thresholds follow from this τ."""
    lower_is_positive: bool = Field(default=False, exclude_if=lambda lower: not lower)
    """If this is true, a score at or below its threshold is positive. Otherwise it is left out."""
    values: list[StoredValues] = Field(default_factory=list, exclude_if=lambda values: not values)
    """These columns are recoded first, as the spec's `values` said. It is left out if empty."""

    @classmethod
    def of(cls, kind: CandidateName, rule: Rule, problem: MitigationInputs) -> "Policy":
        """Make a policy from a rule that the method `kind` has fitted to a mitigation's inputs."""
        spec, grouping = problem.rows.spec, problem.grouping
        names = {each.name: each.groups.names for each in problem.rows.groupings}
        cells = list(product(*(names[column] for column in grouping.columns)))
        return name_rule(
            kind,
            rule,
            spec,
            columns=grouping.columns,
            groups={int(code): cells[code] for code in np.flatnonzero(grouping.groups.rows())},
            score=spec.score or "score",
            score_range=[problem.scores.min(), problem.scores.max()],
            lower_is_positive=spec.lower_is_positive,
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Load a policy as it was downloaded, or as `model_dump_json` wrote it.

        Args:
            text: The policy's JSON.

        Raises:
            InputError: The text is not a policy that this version can apply.

        Example:
            >>> policy = Policy.from_json(Path("policy.json").read_bytes())
        """
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"This is not a policy that this version can apply. "
                f"{describe_errors(error.errors())} Download the policy again."
            ) from error

    def columns(self) -> list[str]:
        """Return the names of the columns that `decide` reads.

        Example:
            >>> policy.columns()
            ['risk', 'sex']
        """
        return list(dict.fromkeys([self.score, *(column.name for column in self.sensitive)]))

    def decide(self, table: object, *, limits: Limits = DEFAULT_LIMITS) -> Decisions:
        """Decide each row by the threshold of its group.

        Args:
            table: A pandas, polars or Arrow table, a dict of columns or a list of records. It
                needs the columns that `columns` names.
            limits: The limits on the input, such as the number of groups.

        Returns:
            The decisions in row order, with the rows that got the fallback threshold.

        Raises:
            InputError: A column or a score is missing, or a reject option is given a score
                outside 0 to 1.

        Example:
            With thresholds of 0.4 for women and 0.5 for men:

            >>> policy.decide({"risk": [0.45, 0.45], "sex": ["female", "male"]}).decisions
            [True, False]
        """
        rows = table if isinstance(table, Table) else Table.of(table, self.columns())
        rows = recode_as_stored(rows, self.values)
        # The scores are read as an audit reads them, so that the decisions match the report's.
        scores = read_against(rows, self.score, [self.fallback_threshold])
        if (missing := np.isnan(scores)).any():
            raise InputError(
                f"Column {self.score!r} has no score at {rows.locate(int(missing.argmax()))}, so "
                "that row cannot be decided. Fill in the model's score, or leave the row out."
            )
        if self.tau is not None and (outside := (scores < 0) | (scores > 1)).any():
            row = int(outside.argmax())
            raise InputError(
                f"Column {self.score!r} holds {scores[row]:g} at {rows.locate(row)}, but this "
                "policy was fitted on probabilities. Send scores between 0 and 1."
            )
        codes, unseen = self._match(rows, limits)
        sign = -1 if self.lower_is_positive else 1
        thresholds = np.array([group.threshold for group in self.groups])
        rule = Rule(sign * thresholds, sign * self.fallback_threshold)
        fallback = np.flatnonzero(codes < 0).tolist() if self.sensitive else []
        warnings = self._fallback_warning(rows, fallback, unseen), self._scale_warning(scores)
        return Decisions(
            decisions=rule.decide(sign * scores, codes).tolist(),
            fallback_rows=fallback,
            fallback_threshold=self.fallback_threshold,
            warning=" ".join(filter(None, warnings)) or None,
        )

    def _match(self, rows: Table, limits: Limits) -> tuple[Codes, list[str]]:
        """Return each row's position in `groups` or -1, and the names of the unseen groups."""
        if not self.sensitive:
            return np.full(rows.rows, -1), []
        read = partial(read_groups, rows, missing_values=self.missing_values, limits=limits)
        columns = [read(column.name, bins=column.bins) for column in self.sensitive]
        shape = [len(column.names) + 1 for column in columns]
        combined = np.ravel_multi_index([column.codes + 1 for column in columns], shape)
        met, positions = np.unique(combined, return_inverse=True)
        cells = [
            [("", *column.names)[code] for column, code in zip(columns, cell, strict=True)]
            for cell in zip(*np.unravel_index(met, shape), strict=True)
        ]
        fitted = {_key(group.values): code for code, group in enumerate(self.groups)}
        codes = np.array([fitted.get(_key(cell), -1) for cell in cells], np.intp)
        unseen = [CROSS.join(cell) for cell in cells if all(cell) and _key(cell) not in fitted]
        return codes[positions], unseen

    def _fallback_warning(self, rows: Table, fallback: list[int], unseen: list[str]) -> str:
        if not fallback:
            return ""
        named = f" It was not fitted on {listing(unseen)}." if unseen else ""
        return (
            f"The policy does not know the group of {len(fallback):,} of {rows.rows:,} rows, first "
            f"at {rows.locate(fallback[0])}.{named} Those rows were decided by the model's own "
            f"threshold, {self.fallback_threshold:g}."
        )

    def _scale_warning(self, scores: Floats) -> str:
        """Warn if most scores are out of range, as percentages in place of probabilities are."""
        low, high = self.score_range
        outside = np.count_nonzero((scores < low) | (scores > high))
        if 2 * outside <= len(scores):
            return ""
        return (
            f"{outside:,} of {len(scores):,} scores lie outside {low:g} to {high:g}, the range "
            "that the policy was fitted on. Check that they come from the same model and scale."
        )

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        keys = {_key(group.values) for group in self.groups}
        if len(keys) < len(self.groups) or any(len(key) != len(self.sensitive) for key in keys):
            raise ValueError("each group must occur once, with a value for each sensitive column")
        if any(low >= high for column in self.sensitive for low, high in pairwise(column.bins)):
            raise ValueError("`bins` must be in ascending order")
        return self


def name_rule(
    kind: CandidateName,
    rule: Rule,
    spec: ColumnRoles,
    *,
    columns: Sequence[str],
    groups: Mapping[int, Sequence[str]],
    score: str,
    score_range: Sequence[float],
    lower_is_positive: bool = False,
) -> Policy:
    """Make a policy from a fitted rule, with names in place of group codes.

    Args:
        kind: The method that fitted the rule. A policy of kind `none` reads no group.
        rule: The thresholds, on scores of which the higher is the more positive.
        spec: The spec that says how the columns are read.
        columns: The sensitive columns that define the groups.
        groups: Each group's value in each of those columns, by its code.
        score: The name of the scores' column.
        score_range: The lowest and highest score, on the rule's scale.
        lower_is_positive: Whether the column holds the negatives of those scores.
    """
    sign = -1 if lower_is_positive else 1
    if kind == "none":
        columns, groups = (), {}
    return Policy(
        schema_version=1,
        kind=kind,
        score=score,
        score_range=sorted(sign * end for end in score_range),
        sensitive=[PolicyColumn(name=name, bins=spec.bins_for(name) or []) for name in columns],
        missing_values=list(map(spelling, spec.missing_values)),
        groups=[
            PolicyGroup(
                values=list(values),
                threshold=sign * float(rule.thresholds[code]),
                favored=None if rule.favored is None else bool(rule.favored[code]),
            )
            for code, values in groups.items()
        ],
        fallback_threshold=sign * rule.fallback,
        tau=rule.tau,
        lower_is_positive=lower_is_positive,
        values=store_values(spec.values_for([score, *columns])),
    )


def _key(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(match_key, values))
