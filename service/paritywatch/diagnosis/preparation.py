"""This module reads and validates a diagnosis's inputs. Every refusal happens here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from paritywatch.arrays import Codes, Floats
from paritywatch.diagnosis import roles
from paritywatch.diagnosis.anonymity import without_ids
from paritywatch.diagnosis.causal.graph import Graph, read_graph
from paritywatch.diagnosis.decision_rule import DecisionRule
from paritywatch.diagnosis.effects import Tolerance
from paritywatch.diagnosis.labels import selective_labels
from paritywatch.diagnosis.scorer import Scorer
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.errors import InputError
from paritywatch.inputs.features import Categories, Feature, Numbers, read_categories, read_feature
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.ids import Ids
from paritywatch.inputs.labeled import read_labeled
from paritywatch.inputs.numbers import read_against
from paritywatch.inputs.outcomes import SCORE_HINT, Outcomes
from paritywatch.inputs.roles import DEFAULT_THRESHOLD
from paritywatch.inputs.selection import Selection, select_rows
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.input_findings import one_decision
from paritywatch.stats.partition import Partition
from paritywatch.table import Table, resolve_column

_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class DiagnosisInputs:
    """The validated inputs of a diagnosis, which `prepare` returns and `diagnose` takes.

    Every array has one entry for each row, and every column has its name in the table.
    """

    table: Table
    """These rows match `where`, and are recoded by `values` and repeated by `count`."""
    spec: DiagnosisSpec
    """The spec has `positive` and `reference` filled in."""
    labels: Codes
    """Each label is 1, 0, or -1 where it is missing."""
    decisions: Codes
    """These are coded as `labels` are. All are missing if the spec names no output of a model."""
    scores: Floats | None
    """These are as the table has them, whichever way is positive."""
    ids: Ids | None
    subjects: Codes
    """Without `ids`, each row has a number of its own."""
    groupings: Sequence[Grouping]
    attributes: Sequence[Partition]
    """These are the same groups as partitions, which the estimators take."""
    features: Sequence[Feature]
    weights: dict[str, float]
    """These weigh the features in the distance between people. They sum to 1."""
    targets: dict[str, dict[str, float]]
    """For an attribute, this holds each group's share of the target population."""
    times: Numbers | None
    split: Categories | None
    source: Categories | None
    connections: Numbers | None
    steps: Sequence[Numbers]
    graph: Graph
    nodes: dict[str, Feature]
    """These are the graph's columns, except for the attributes."""
    scorer: Scorer | None = None
    """This is the model to score rows with, which `diagnose` fills in."""
    selection: Selection | None = None
    """This says how `table` was made from the caller's, if `prepare` made it."""

    @cached_property
    def rule(self) -> DecisionRule:
        """Return the rule that turns a score into a decision."""
        return DecisionRule.of(self.spec, self.scores)

    @property
    def band(self) -> Tolerance:
        """Return the tolerance for a ratio of sizes or rates."""
        return Tolerance.ratio(self.spec.tolerances.ratio)

    @cached_property
    def one_decision(self) -> Finding | None:
        """Return the warning that the decisions are all alike, if they are."""
        made = self.decisions[self.decisions >= 0]
        if len(made) and made.min() == made.max():
            which = "Every" if made[0] else "No"
        elif len(made) and made.mean() >= _NEARLY_ALL and self._has_default_threshold_off_scale():
            which = "Nearly every"
        else:
            return None
        threshold = None if self.spec.prediction or self.spec.top else self.spec.threshold
        words = one_decision(which, threshold, "top" if self.spec.top else "positive")
        return finding("one_decision", ". ".join(words))

    @cached_property
    def selective_labels(self) -> Finding | None:
        """Return the warning that the labeled rows misstate error rates, if they do."""
        return selective_labels(self.labels, self.decisions, self.attributes)

    def _has_default_threshold_off_scale(self) -> bool:
        """Detect scores such as 0 to 100 at the default threshold, which a few do fall below."""
        if self.scores is None or self.spec.prediction is not None:
            return False
        is_default = self.spec.threshold == DEFAULT_THRESHOLD and self.spec.top is None
        return bool(is_default and np.nanmax(self.scores) > 1)

    @cached_property
    def errors(self) -> Codes:
        """Mark wrong decisions with 1, right ones with 0 and unknown ones with -1.

        Under `one_decision` all are unknown, since they would only repeat the labels.
        """
        known = (self.labels >= 0) & (self.decisions >= 0) & (not self.one_decision)
        return np.where(known, self.labels != self.decisions, -1).astype(np.int8)

    def why_errors_are_unknown(self) -> str:
        """Explain why no decision can be called right or wrong, or return '' if some can."""
        if (self.errors >= 0).any():
            return ""
        alike = self.one_decision
        return alike.message if alike else "No row has both a label and a decision."

    def why_no_errors(self) -> str:
        """Explain why there are no errors to compare, or return '' if there are some."""
        if (self.errors == 1).any():
            return ""
        return self.why_errors_are_unknown() or (
            "The model makes no error on these rows, so there is none to compare. Check that it "
            "was not trained on them."
        )

    @cached_property
    def unused_columns(self) -> list[str]:
        """List the columns that have no role in the spec and whose headers do not suggest an id."""
        spec, columns = self.spec, self.table.columns
        ids = spec.possible_subjects(columns)
        used = {resolve_column(name, columns) for name in [*spec.roles(), *spec.features, *ids]}
        return [column for column in columns if column not in used]

    def read_feature(self, column: str) -> Feature:
        """Read any column of the table as a feature."""
        return _read_feature(self.table, self.spec, self.ids, column)

    def features_besides(self, attribute: Partition) -> list[Feature]:
        """List the features other than the attribute's own column."""
        return [feature for feature in self.features if feature.column != attribute.column]

    def model_inputs(self) -> list[str]:
        """List the columns that the scorer reads, which are none without a scorer."""
        names = self.scorer.columns() if self.scorer else ()
        return list(dict.fromkeys(resolve_column(name, self.table.columns) for name in names))

    def partition(self, column: str, names: Sequence[str], codes: Codes) -> Partition:
        """Partition the rows by these codes, with the first level as the reference."""
        return Partition(column, names, codes, self.subjects)


def prepare(
    table: Table,
    spec: DiagnosisSpec,
    *,
    model_columns: Sequence[str] = (),
    limits: Limits = DEFAULT_LIMITS,
) -> DiagnosisInputs:
    """Read and validate everything that the spec names.

    Args:
        table: The rows to diagnose.
        spec: The columns' roles, and the checks to run.
        model_columns: A scorer's `columns()`, to learn now whether the table has them.
        limits: The limits on the input, such as the number of features.

    Raises:
        InputError: The table does not fit the spec, or is over a limit.

    Example:
        >>> spec = DiagnosisSpec(label="ill", sensitive=["sex"], features=["age", "visits"])
        >>> report = diagnose(prepare(table, spec))
    """
    for name in [*spec.columns(), *model_columns]:
        table.coded(name)
    selection = select_rows(table, spec, limits)
    table = selection.table
    if not table.rows:
        raise InputError("There are no rows to diagnose. Send at least one row for each group.")

    def named(name: str) -> str:
        return resolve_column(name, table.columns)

    rows = read_labeled(table, spec, limits, hint=SCORE_HINT, prediction=spec.prediction)

    def levels(name: str) -> Categories:
        return without_ids(roles.read_levels(table, named(name), spec), rows.ids, table)

    attributes = [
        Partition(named(g.name), g.groups.names, g.groups.codes, rows.subjects, g.reference or 0)
        for g in rows.groupings
    ]
    sensitive = {attribute.column: attribute for attribute in attributes}
    graph = read_graph(spec.graph, table.columns, sensitive)
    _enforce(limits, len({*spec.features, *graph}), attributes)
    read = partial(_read_feature, table, spec, rows.ids)
    features = [read(named(name)) for name in spec.features]
    scores = None if spec.score is None else read_against(table, spec.score, [spec.threshold])
    labels = rows.outcomes.columns[0]
    references = {a.column: a.names[a.reference] for a in attributes}
    return DiagnosisInputs(
        table=table,
        selection=selection,
        spec=spec.model_copy(update={"positive": rows.outcomes.positive, "reference": references}),
        labels=np.maximum(labels, 0) if spec.unlabeled == "negative" else labels,
        decisions=_decisions(table, spec, rows.outcomes, scores),
        scores=scores,
        ids=rows.ids,
        subjects=rows.subjects,
        groupings=rows.groupings,
        attributes=attributes,
        features=features,
        weights=roles.read_weights(spec, [feature.column for feature in features], sensitive),
        targets={
            named(column): roles.read_target(sensitive[named(column)], amounts)
            for column, amounts in spec.population.items()
        },
        times=roles.read_timestamps(table, named(spec.timestamp)) if spec.timestamp else None,
        split=levels(spec.split) if spec.split else None,
        source=levels(spec.source) if spec.source else None,
        connections=roles.read_counts(table, named(spec.connections)) if spec.connections else None,
        steps=[roles.read_counts(table, named(name)) for name in spec.steps_in(table.columns)],
        graph=graph,
        nodes={column: read(column) for column in graph if column not in sensitive},
    )


def _read_feature(table: Table, spec: DiagnosisSpec, ids: Ids | None, column: str) -> Feature:
    """Read a feature, treating numbers as categories if there are at most two, as in a flag."""
    categorical = column in {resolve_column(name, table.columns) for name in spec.categorical}
    feature = read_feature(table, column, spec.missing_values, categorical=categorical)
    if isinstance(feature, Numbers):
        known = feature.values[~feature.missing]
        if ((known.min(initial=np.inf) < known) & (known < known.max(initial=-np.inf))).any():
            return feature
        numbers = pl.Series(column, feature.values, nan_to_null=True)
        return read_categories(Table(numbers.to_frame()), column, ())
    return without_ids(feature, ids, table)


def _enforce(limits: Limits, columns: int, attributes: Sequence[Partition]) -> None:
    limits.enforce("diagnosis_features", columns, "The spec names {} features", "Name fewer.")
    limits.enforce(
        "diagnosis_comparisons",
        columns * sum(len(attribute.names) for attribute in attributes),
        "Features times groups come to {}",
        "Name fewer features or sensitive columns, or merge rare groups.",
    )


def _decisions(
    table: Table, spec: DiagnosisSpec, outcomes: Outcomes, scores: Floats | None
) -> Codes:
    decisions: Codes = np.full(table.rows, -1, np.int8)
    if spec.prediction is not None:
        decisions = outcomes.columns[1]
    elif scores is not None:
        rule = DecisionRule.of(spec, scores)
        decisions = np.where(np.isnan(scores), -1, rule(scores)).astype(np.int8)
    for name, missing in (
        (spec.label, outcomes.columns[0] < 0),
        (spec.score, np.isnan(scores if scores is not None else 0)),
        (spec.prediction, decisions < 0),
    ):
        if name is not None and missing.all():
            raise InputError(f"No row has a value in {name!r}. Fill it in, or name another column.")
    return decisions
