"""The rows that a model would be shown if their people belonged to another group."""

from dataclasses import replace

import numpy as np
import polars as pl

from paritywatch.arrays import Rows
from paritywatch.diagnosis.causal.graph import descendants
from paritywatch.diagnosis.causal.scm import Mechanism, World
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import draw_from_each, generator
from paritywatch.inputs.features import Categories, Feature, Numbers
from paritywatch.inputs.numbers import read_numbers
from paritywatch.stats.partition import Partition
from paritywatch.table import Table

DRAWS = 12
_FITTED_ROWS = 40_000


class Worlds:
    """For one sensitive column, and a model that reads `inputs`."""

    def __init__(self, data: DiagnosisInputs, attribute: Partition, inputs: list[str]) -> None:
        self._data, self._attribute, self._inputs = data, attribute, inputs
        groups = {a.column: Categories(a.column, tuple(a.names), a.codes) for a in data.attributes}
        self._world: World = data.nodes | groups
        # What is no input and leads to none cannot change a decision.
        reached = [
            column
            for column in descendants(data.graph, attribute.column)
            if {column, *descendants(data.graph, column)} & {*inputs}
        ]
        self._examples = {
            column: self._example_rows(feature)
            for column in (attribute.column, *reached)
            if isinstance(feature := self._world[column], Categories)
        }
        self.fitted_rows = draw_from_each(attribute.codes, _FITTED_ROWS // len(attribute.names))
        self.mechanisms = self._fit(reached, self.fitted_rows) if reached else []

    def actual(self, rows: Rows) -> Table:
        return self._table(rows, {c: self._world[c].take(rows) for c in self._affected()})

    def changed(self, rows: Rows, group: int, mechanisms: list[Mechanism]) -> Table:
        """With the rows put into that group, and the change carried through the mechanisms."""
        actual = {column: feature.take(rows) for column, feature in self._world.items()}
        column, names = self._attribute.column, tuple(self._attribute.names)
        changed = actual | {column: Categories(column, names, np.full(len(rows), group))}
        random = generator()
        for mechanism in mechanisms:
            chance = random.random((2, len(rows)))
            changed[mechanism.effect.column] = mechanism.respond(actual, changed, chance)
        return self._table(rows, {column: changed[column] for column in self._affected()})

    def _affected(self) -> list[str]:
        return [self._attribute.column, *(m.effect.column for m in self.mechanisms)]

    def _fit(self, effects: list[str], rows: Rows) -> list[Mechanism]:
        world = {column: feature.take(rows) for column, feature in self._world.items()}
        people, subjects = np.unique(self._data.subjects[rows], return_inverse=True)
        luck = generator().normal(size=(DRAWS, len(people)))
        graph = self._data.graph
        return [Mechanism.fit(world, effect, graph[effect], subjects, luck) for effect in effects]

    def _example_rows(self, feature: Categories) -> Rows:
        """For each category, a row whose cell can stand for it. Of a range, the median."""
        data, order = self._data, np.arange(len(feature.codes))
        if data.spec.bins_for(feature.column):
            values = read_numbers(data.table, feature.column, data.spec.missing_values)
            order = np.argsort(values, kind="stable")
        order = order[np.argsort(feature.codes[order], kind="stable")]
        codes, kinds = feature.codes[order], np.arange(len(feature.names))
        return order[(np.searchsorted(codes, kinds) + np.searchsorted(codes, kinds, "right")) // 2]

    def _table(self, rows: Rows, features: dict[str, Feature]) -> Table:
        """Cells keep the type and spelling of the data, but for numbers that can change."""
        table = self._data.table
        columns = []
        for column in self._inputs:
            feature, source = features.get(column), rows
            if isinstance(feature, Numbers):
                columns.append(pl.Series(column, feature.values, nan_to_null=True))
                continue
            if feature:
                original = self._world[column]
                assert isinstance(original, Categories)
                moved = feature.codes != original.codes[rows]
                source = rows.copy()
                source[moved] = self._examples[column][feature.codes[moved]]
            columns.append(table.frame.get_column(column).gather(source))
        lines = pl.Series(rows + 1) if table.lines is None else table.lines.gather(rows)
        return replace(table, frame=pl.DataFrame(columns), lines=lines)
