"""A fitted decision rule, as JSON that gives the same decisions wherever it is applied."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product
from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from paritywatch.arrays import Codes, Floats
from paritywatch.errors import InputError
from paritywatch.inputs.groups import read_groups
from paritywatch.inputs.numbers import read_against
from paritywatch.inputs.roles import CROSS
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
    """Its header. Letter case does not matter."""
    bins: list[float]
    """For numbers, the values at which a new group starts. Empty if each value is a group."""


class PolicyGroup(Output):
    values: list[str]
    """The group in each of the policy's `sensitive` columns. Letter case does not matter."""
    threshold: float
    """A score at or above this is positive."""
    favored: bool | None
    """For a reject option, whether the group's rows in the reject region become positive."""


class Decisions(Output):
    decisions: list[bool]
    """One for each row, in order."""
    fallback_rows: list[int]
    """The rows, counted from 0, whose group is unknown or one that the policy was not fitted on."""
    fallback_threshold: float
    """The threshold that decided those rows."""
    warning: str | None
    """Says so in words if there are any, or if the scores seem to be on another scale."""


class Policy(Output):
    """A row is positive when its score reaches the threshold of its group."""

    schema_version: Literal[1]
    """Of this format."""
    kind: CandidateName
    """The method that chose the thresholds. All kinds are applied alike."""
    score: str
    """The column of the model's scores."""
    score_range: list[float] = Field(min_length=2, max_length=2)
    """The lowest and highest score that it was fitted on."""
    sensitive: list[PolicyColumn]
    """Empty for `none`, which treats all rows alike."""
    missing_values: list[str]
    """Values of a sensitive column that mean 'unknown', as an empty cell does."""
    groups: list[PolicyGroup]
    """Those that it was fitted on."""
    fallback_threshold: float
    """The model's own threshold. It decides a row whose group is unknown or not in `groups`."""
    tau: float | None
    """For a reject option, the τ from which the thresholds follow."""

    @classmethod
    def of(cls, kind: CandidateName, rule: Rule, problem: MitigationInputs) -> Self:
        """The rule that was fitted to this problem, with names in place of group codes."""
        rows, grouping = problem.rows, problem.grouping
        spec, columns = rows.spec, () if kind == "none" else grouping.columns
        names = [g.groups.names for column in columns for g in rows.groupings if g.name == column]
        occupied = np.flatnonzero(grouping.groups.rows()) if columns else ()
        cells = list(product(*names))
        return cls(
            schema_version=1,
            kind=kind,
            score=spec.score or "score",
            score_range=[problem.scores.min(), problem.scores.max()],
            sensitive=[PolicyColumn(name=c, bins=spec.bins_for(c) or []) for c in columns],
            missing_values=[spelling(value) for value in spec.missing_values],
            groups=[
                PolicyGroup(
                    values=list(cells[group]),
                    threshold=float(rule.thresholds[group]),
                    favored=None if rule.favored is None else bool(rule.favored[group]),
                )
                for group in occupied
            ],
            fallback_threshold=rule.fallback,
            tau=rule.tau,
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Load a policy as it was downloaded, or as `model_dump_json` wrote it."""
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise InputError(
                f"This is not a policy that this version can apply. "
                f"{describe_errors(error.errors())} Download the policy again."
            ) from error

    def columns(self) -> list[str]:
        """The columns that `decide` reads."""
        return list(dict.fromkeys([self.score, *(column.name for column in self.sensitive)]))

    def decide(self, table: object, *, limits: Limits = DEFAULT_LIMITS) -> Decisions:
        """Decide each row of a pandas, polars or Arrow table or a dict of columns."""
        rows = table if isinstance(table, Table) else Table.of(table, self.columns())
        # As the audit reads them, so that these are the decisions that the report judged.
        scores = read_against(rows, self.score, [self.fallback_threshold])
        if (missing := np.isnan(scores)).any():
            raise InputError(
                f"Column {self.score!r} has no score at {rows.locate(int(missing.argmax()))}, so "
                "that row cannot be decided. Fill in the model's score, or leave the row out."
            )
        if self.tau is not None and (strays := (scores < 0) | (scores > 1)).any():
            row = int(strays.argmax())
            raise InputError(
                f"Column {self.score!r} holds {scores[row]:g} at {rows.locate(row)}, but this "
                "policy was fitted on probabilities. Send scores between 0 and 1."
            )
        codes, strangers = self._match(rows, limits)
        rule = Rule(np.array([group.threshold for group in self.groups]), self.fallback_threshold)
        fallback = np.flatnonzero(codes < 0).tolist() if self.sensitive else []
        warnings = self._fallback_warning(rows, fallback, strangers), self._scale_warning(scores)
        return Decisions(
            decisions=rule.decide(scores, codes).tolist(),
            fallback_rows=fallback,
            fallback_threshold=self.fallback_threshold,
            warning=" ".join(filter(None, warnings)) or None,
        )

    def _match(self, rows: Table, limits: Limits) -> tuple[Codes, list[str]]:
        """Each row's position in `groups` or -1, and the names of the groups that are not there."""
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
        strangers = [CROSS.join(cell) for cell in cells if all(cell) and _key(cell) not in fitted]
        return codes[positions], strangers

    def _fallback_warning(self, rows: Table, fallback: list[int], strangers: list[str]) -> str:
        if not fallback:
            return ""
        named = f" It was not fitted on {listing(strangers)}." if strangers else ""
        return (
            f"The policy does not know the group of {len(fallback):,} of {rows.rows:,} rows, first "
            f"at {rows.locate(fallback[0])}.{named} There the model's own threshold, "
            f"{self.fallback_threshold:g}, decided."
        )

    def _scale_warning(self, scores: Floats) -> str:
        """Percentages sent in place of probabilities, say, would all be decided alike."""
        low, high = self.score_range
        strays = np.count_nonzero((scores < low) | (scores > high))
        if 2 * strays <= len(scores):
            return ""
        return (
            f"{strays:,} of {len(scores):,} scores lie outside {low:g} to {high:g}, the range that "
            "the policy was fitted on. Check that they come from the same model, on the same scale."
        )

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        keys = {_key(group.values) for group in self.groups}
        if len(keys) < len(self.groups) or any(len(key) != len(self.sensitive) for key in keys):
            raise ValueError("each group must occur once, with a value for each sensitive column")
        if any(low >= high for column in self.sensitive for low, high in pairwise(column.bins)):
            raise ValueError("`bins` must be in rising order")
        return self


def _key(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(match_key, values))
