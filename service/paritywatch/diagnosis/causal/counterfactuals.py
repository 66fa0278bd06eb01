"""This module builds the rows that a model would see if their people were in another group."""

from dataclasses import replace

import numpy as np
import polars as pl

from paritywatch.arrays import Rows
from paritywatch.diagnosis.causal.graph import descendants
from paritywatch.diagnosis.causal.scm import Mechanism, NodeValues
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import generator, stratified_sample
from paritywatch.inputs.features import Categories, Feature, Numbers
from paritywatch.inputs.numbers import read_numbers
from paritywatch.stats.partition import Partition
from paritywatch.table import Table

DRAWS = 12
_FITTED_ROWS = 40_000


class Counterfactuals:
    """The counterfactual rows for one sensitive column and a model that reads `inputs`."""

    def __init__(self, data: DiagnosisInputs, attribute: Partition, inputs: list[str]) -> None:
        self._data, self._attribute, self._inputs = data, attribute, inputs
        groups = {a.column: Categories(a.column, tuple(a.names), a.codes) for a in data.attributes}
        self._nodes: NodeValues = data.nodes | groups
        # A column cannot change a decision unless it is an input or an ancestor of one.
        reached = [
            column
            for column in descendants(data.graph, attribute.column)
            if {column, *descendants(data.graph, column)} & {*inputs}
        ]
        self._examples = {
            column: self._example_rows(feature)
            for column in (attribute.column, *reached)
            if isinstance(feature := self._nodes[column], Categories)
        }
        self.fitted_rows = stratified_sample(attribute.codes, _FITTED_ROWS // len(attribute.names))
        self.mechanisms = self._fit(reached, self.fitted_rows) if reached else []

    def actual(self, rows: Rows) -> Table:
        """Return the model's inputs for these rows as they are."""
        return self._table(rows, {c: self._nodes[c].take(rows) for c in self._affected()})

    def changed(self, rows: Rows, group: int, mechanisms: list[Mechanism]) -> Table:
        """Return the rows as members of `group`, with the change propagated by `mechanisms`."""
        actual = {column: feature.take(rows) for column, feature in self._nodes.items()}
        column, names = self._attribute.column, tuple(self._attribute.names)
        changed = actual | {column: Categories(column, names, np.full(len(rows), group))}
        random = generator()
        for mechanism in mechanisms:
            uniforms = random.random((2, len(rows)))
            changed[mechanism.effect.column] = mechanism.counterfactual(actual, changed, uniforms)
        return self._table(rows, {column: changed[column] for column in self._affected()})

    def _affected(self) -> list[str]:
        return [self._attribute.column, *(m.effect.column for m in self.mechanisms)]

    def _fit(self, effects: list[str], rows: Rows) -> list[Mechanism]:
        nodes = {column: feature.take(rows) for column, feature in self._nodes.items()}
        people, subjects = np.unique(self._data.subjects[rows], return_inverse=True)
        noise = generator().normal(size=(DRAWS, len(people)))
        graph = self._data.graph
        return [Mechanism.fit(nodes, effect, graph[effect], subjects, noise) for effect in effects]

    def _example_rows(self, feature: Categories) -> Rows:
        """Return a row whose cell represents each category. For a range, it is the median."""
        data, order = self._data, np.arange(len(feature.codes))
        if data.spec.bins_for(feature.column):
            values = read_numbers(data.table, feature.column, data.spec.missing_values)
            order = np.argsort(values, kind="stable")
        order = order[np.argsort(feature.codes[order], kind="stable")]
        codes, kinds = feature.codes[order], np.arange(len(feature.names))
        return order[(np.searchsorted(codes, kinds) + np.searchsorted(codes, kinds, "right")) // 2]

    def _table(self, rows: Rows, features: dict[str, Feature]) -> Table:
        """Build the model's inputs. Unchanged cells keep the type and spelling of the data."""
        table = self._data.selection.given if self._data.selection else self._data.table
        columns = []
        for column in self._inputs:
            feature, source = features.get(column), rows
            if isinstance(feature, Numbers):
                columns.append(pl.Series(column, feature.values, nan_to_null=True))
                continue
            if feature:
                original = self._nodes[column]
                assert isinstance(original, Categories)
                moved = feature.codes != original.codes[rows]
                source = rows.copy()
                source[moved] = self._examples[column][feature.codes[moved]]
            columns.append(table.frame.get_column(column)[source])
        lines = pl.Series(rows + 1) if table.lines is None else table.lines[rows]
        return replace(table, frame=pl.DataFrame(columns), lines=lines)
