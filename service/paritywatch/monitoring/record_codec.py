"""The stored form of a prediction's values, and the way back from it to a table.

A record's `cells` are one line of numbers: decision, score, weight, and for each sensitive column
or column of strata a position in the deployment's list of groups. Of a column with `bins`, only the
bin is kept. A regression has its prediction in the decision's place.
"""

import math
from collections.abc import Sequence

import polars as pl

from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.groups import read_groups
from paritywatch.table import Table

KnownGroups = dict[str, list[str | None]]
"""For each grouped column, every group seen so far. A list only ever grows at its end, and has None
in the place of a group that went with an undone batch."""


def outcome_field(task: str | None) -> tuple[str, type[pl.DataType]]:
    """Return the field of a record that holds its outcome, and the type of that field."""
    return ("quantity", pl.Float64) if task == "regression" else ("label", pl.Int8)


def pack(
    decisions: pl.Series, scores: pl.Series, weights: pl.Series, groups: Sequence[pl.Series]
) -> pl.Series:
    """Encode each prediction's values as one line of `cells`."""
    texts = [each.cast(pl.String).fill_null("") for each in (decisions, scores, weights, *groups)]
    fields = pl.DataFrame({str(place): text for place, text in enumerate(texts)})
    return fields.select(cells=pl.concat_str(pl.all(), separator=",")).to_series()


def groups_in(cells: pl.Expr) -> pl.Expr:
    """Select the part of `cells` that holds the groups."""
    return cells.str.splitn(",", 4).struct.field("field_3")


def is_usable(cells: pl.Expr, spec: AuditSpec) -> pl.Expr:
    """Select whether a record has every output that the spec names, and a weight above 0."""
    decision, score, weight = (cells.str.splitn(",", 4).struct[place] for place in range(3))
    named = {spec.prediction: decision, spec.score: score}
    filled = [text != "" for name, text in named.items() if name is not None]
    return pl.all_horizontal(*filled, weight.cast(pl.Float64, strict=False).ne_missing(0))


def unpack(records: pl.DataFrame, spec: AuditSpec, known: KnownGroups) -> tuple[Table, AuditSpec]:
    """Decode stored records into a table, and return it with the spec under which to read it."""
    grouped = spec.grouped_columns()
    fields = records["cells"].str.split_exact(",", 2 + len(grouped)).struct.unnest()
    decisions, scores, weights, *groups = fields.select(pl.all().replace("", None))
    columns = {
        spec.label: records["label"],
        spec.prediction: decisions.cast(outcome_field(spec.task)[1]),
        spec.score: scores.cast(pl.Float64),
        spec.weight: weights.cast(pl.Float64),
        spec.subject: records["subject"],
    }
    for name, codes in zip(grouped, groups, strict=True):
        columns[name] = group_cells(spec, name, known.get(name, [])).gather(codes.cast(pl.UInt32))
    coded = {
        "positive": None,
        "classes": spec.classes and list(range(len(spec.classes))),
        "missing_values": [],
        "bins": {name: spec.bins_for(name) or [] for name in grouped},
    }
    frame = pl.DataFrame({name: cells for name, cells in columns.items() if name is not None})
    return Table(frame), spec.after_selection().model_copy(update=coded)


def group_cells(spec: AuditSpec, column: str, names: Sequence[str | None]) -> pl.Series:
    """Return, for each of these groups, a cell value that belongs to it."""
    if not (edges := spec.bins_for(column)):
        return pl.Series(names, dtype=pl.String)
    members = [math.nextafter(edges[0], -math.inf), *edges]
    bins = read_groups(Table.of({"members": members}), "members", bins=edges).names
    return pl.Series(
        [None if name is None else members[bins.index(name)] for name in names], dtype=pl.Float64
    )
