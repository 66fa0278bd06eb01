"""Findings about how the columns were read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import combinations

import polars as pl

from paritywatch.fairness.metrics.counts import Floats
from paritywatch.fairness.metrics.scores import are_probabilities
from paritywatch.fairness.report import Finding
from paritywatch.fairness.spec import DEFAULT_THRESHOLD, AuditSpec
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.ids import Ids
from paritywatch.inputs.outcomes import Outcomes
from paritywatch.reporting.format import series
from paritywatch.table import Table

THRESHOLD_OFF_SCALE = "threshold_off_scale"

_PERHAPS_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing", "?", "-"}
_ORNAMENT = re.compile(r"[\u0300-\u036f]|[.,;]+$|(?<=[^\W\d])[ _-]+(?=[^\W\d])")
"""An accent, a closing stop, or what joins two words. Not a sign, as in the blood group A-."""
_PAIRS_LISTED = 5


def on_positive(spec: AuditSpec, outcomes: Outcomes) -> list[Finding]:
    if outcomes.positive_occurs or not outcomes.columns or spec.positive is None:
        return []
    message = (
        f"The positive value {spec.positive!r} occurs in no row, so every label and prediction "
        "counts as negative. Check its spelling."
    )
    return [Finding(code="positive_absent", severity="warning", message=message)]


def on_threshold(spec: AuditSpec, scores: Floats | None) -> Iterator[Finding]:
    """Not a refusal: 0.5 may be meant, and a stored spec cannot tell it from the default."""
    if scores is None or spec.prediction is not None or spec.threshold != DEFAULT_THRESHOLD:
        return
    if not are_probabilities(scores):
        yield Finding(
            code=THRESHOLD_OFF_SCALE,
            severity="warning",
            message=f"Column {spec.score!r} runs from {scores.min():g} to {scores.max():g}, but "
            f"`threshold` is {spec.threshold:g}, the default for probabilities. Unless the model "
            "really decides there, these results are not about its decisions: set `threshold`.",
        )


def on_ids(table: Table, spec: AuditSpec, ids: Ids | None) -> Iterator[Finding]:
    for name in spec.possible_subjects(table.columns):
        # Not `table.column`, which would refuse a column that nobody asked for if it is nested.
        column = table.frame.get_column(name).drop_nulls()
        # One value throughout, as in a trial's STUDYID, names no person.
        if column.dtype != pl.Object and 1 < (people := column.n_unique()) < len(column):
            yield Finding(
                code="repeated_ids",
                severity="warning",
                message=f"Column {name!r} looks like an id, and its {len(column):,} rows hold only "
                f"{people:,} different values. Each row was counted as another person, so the "
                "intervals may be far too narrow. If it says whose row it is, name it as "
                "`subject`.",
            )
    if ids is not None and (twins := len(ids.names) - ids.names.str.to_lowercase().n_unique()):
        yield Finding(
            code="ids_differ_in_case",
            severity="warning",
            message=f"In column {spec.subject!r}, {twins:,} of the ids differ from another only in "
            "letter case. They were counted as different people. If they are not, spell them "
            "alike.",
        )


def on_names(grouping: Grouping) -> Iterator[Finding]:
    if merged := grouping.groups.merged:
        listed = series([" = ".join(map(repr, spellings)) for spellings in merged])
        yield Finding(
            code="group_names_merged",
            severity="info",
            message=f"In column {grouping.name!r}, these spellings count as one group: {listed}.",
        )
    if pairs := [f"{a!r} and {b!r}" for a, b in _lookalikes(grouping.groups.names)]:
        yield Finding(
            code="group_names_alike",
            severity="warning",
            message=f"In column {grouping.name!r}, these were kept as different groups: "
            f"{'; '.join(pairs[:_PAIRS_LISTED])}. If they mean the same, spell them alike.",
        )
    if doubtful := [repr(n) for n in grouping.groups.names if n.casefold() in _PERHAPS_MISSING]:
        yield Finding(
            code="group_may_mean_unknown",
            severity="warning",
            message=f"In column {grouping.name!r}, {series(doubtful)} was kept as a group, since "
            "it may be a real one. If it means 'unknown', list it in `missing_values`.",
        )


def _lookalikes(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Names that differ only in accents or punctuation, and initials such as F beside female."""
    bare = [_ORNAMENT.sub("", unicodedata.normalize("NFD", name.casefold())) for name in names]
    initials = [key[:1] for key in bare if len(key) > 1 and key.isalpha()]
    # Among many letters, as of grades or wards, one that starts a word is chance.
    abbreviated = all(key in initials for key in bare if len(key) == 1)
    for (first, a), (second, b) in combinations(zip(names, bare, strict=True), 2):
        if a == b or (abbreviated and (a + b).isalpha() and (a == b[:1] or b == a[:1])):
            yield first, second
