"""This module reads and validates a mitigation's inputs. Every refusal happens here."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paritywatch.arrays import Floats, Mask
from paritywatch.errors import InputError
from paritywatch.fairness.decisions import threshold_for_top
from paritywatch.fairness.inputs import AuditInputs, read_inputs
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.spec import AuditSpec
from paritywatch.frames import column_key
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.values import listing
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.mitigation.budget import Budget, fills_budget, row_sizes
from paritywatch.mitigation.constraint import Constraint
from paritywatch.mitigation.group_gaps import GroupGaps
from paritywatch.mitigation.net_benefit import implied_miss_cost
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.table import Table

_REFUSED = {
    "task": (
        "A mitigation needs a label with two values, so it takes no `task: regression`. Audit the "
        "regression, or recode its label as above or below a value."
    ),
    "search": (
        "A mitigation sets thresholds for the groups in `sensitive`, and not for subgroups. Leave "
        "out `search`, and search in an audit of the decisions that its policy makes."
    ),
    "baseline_score": (
        "A mitigation's baseline is the model as it is. Leave out `baseline_score`, or compare the "
        "two models in an audit."
    ),
    "suppress_below": (
        "A mitigation does not take `suppress_below`, since two of its policies can differ for a "
        "few people. Audit the decisions of the policy that you choose with it instead."
    ),
    "strata": (
        "A mitigation does not take `strata`, since its thresholds equalize unadjusted rates. "
        "Mitigate each stratum's rows apart, or audit a policy's decisions with `strata`."
    ),
    "compare": (
        "A mitigation does not take `compare`, since a policy changes which group is most favored. "
        "Name today's most favored group in `reference`."
    ),
}
"""These fields of an audit have no meaning in a mitigation."""


@dataclass(frozen=True)
class MitigationInputs:
    """The validated inputs of a mitigation, which `prepare` returns and `mitigate` takes."""

    rows: AuditInputs
    """Their decisions are the model's, with its threshold raised if that exceeds the budget."""
    scores: Floats
    """These are the scores of `rows`, which a mitigation always has. Higher is more positive."""
    attribute: int
    """This is the position in `rows.groupings` of the attribute whose groups get thresholds."""
    goal: Constraint
    options: MitigationOptions
    """The options have their defaults filled in."""
    over_budget: AuditInputs | None = None
    """These are the rows with the model's own decisions, if `rows` had to have fewer."""

    @property
    def threshold(self) -> float:
        """Return the score from which the decisions of `rows` are positive."""
        return _threshold(self.rows)

    @cached_property
    def labeling(self) -> Labeling:
        """Return how the labels are missing, which follows the model's own decisions."""
        return Labeling.of(self.over_budget or self.rows)

    @cached_property
    def gaps(self) -> GroupGaps:
        """Return the gaps in the decisions of `rows`."""
        return GroupGaps.of(self.rows, self.attribute, self.options.criterion, self.labeling)

    @cached_property
    def labeled_rows(self) -> AuditInputs:
        """Return the rows with the labels and weights that rates of errors must use."""
        return self.labeling.corrected(self.rows, self.grouping.groups)

    @property
    def grouping(self) -> Grouping:
        """Return the groups that get thresholds."""
        return self.rows.groupings[self.attribute]


def prepare(
    table: Table, spec: AuditSpec, options: MitigationOptions, *, limits: Limits = DEFAULT_LIMITS
) -> MitigationInputs:
    """Read and validate everything that `mitigate` needs.

    Args:
        table: The rows, with scores from a model that was not trained on them.
        spec: An audit's spec that names a `score`.
        options: The criterion, the target and the cross-validation settings.
        limits: The limits on the input, such as the number of groups.

    Raises:
        InputError: The table, the spec and the options do not fit together.

    Example:
        >>> spec = AuditSpec(label="ill", score="risk", sensitive=["sex"])
        >>> inputs = prepare(table, spec, MitigationOptions(criterion="equalized_odds"))
    """
    options = options.for_effect(spec.effect)
    attribute = _choose_attribute(spec, options.attribute)
    target = options.target_in(spec.band)
    rows = read_inputs(table, _with_criterion(spec, options), limits=limits)
    if rows.spec.sensitive != spec.sensitive:  # A column with a single group was left out.
        attribute = _attribute_among(rows, spec.sensitive[attribute : attribute + 1])
    if rows.scores is None:
        raise InputError(
            "A mitigation moves thresholds, so it needs the model's scores and not only its "
            "decisions. Name their column in `score`."
        )
    _check_labels(rows, options)
    scores = rows.scores
    _check_predictions(table, rows, scores >= _threshold(rows))
    subjects = len(rows.scores) if rows.subjects is None else int(rows.subjects.max()) + 1
    if subjects < 2:
        raise InputError(
            f"Column {spec.subject!r} names only one subject, but a policy must be fitted on some "
            "and evaluated on others. Add more subjects."
        )
    grouping, labeling = rows.groupings[attribute], Labeling.of(rows)
    miss_cost = options.miss_cost or _implied_cost(labeling, grouping, scores)
    budget, limit = options.budget or spec.top, None
    if budget:
        rows = _within_budget(rows, scores, budget)
        limit = Budget.of(
            budget, rows.decisions > 0, grouping.groups.codes, row_sizes(rows, budget)
        )
    gaps = GroupGaps.of(rows, attribute, options.criterion, labeling)
    fills = fills_budget(spec.top, options.budget, options.miss_cost, spec.effect)
    goal = Constraint(
        options.criterion,
        gaps.reference,
        spec.band,
        target,
        options.min_sensitivity,
        miss_cost=np.inf if miss_cost and fills else miss_cost or 1,
        smooth=True,
        budget=limit,
        no_leveling_down=True,
        effect=spec.effect,
        tied=gaps.tied,
        negligible=gaps.negligible,
    )
    filled = {
        "attribute": grouping.name if len(grouping.columns) == 1 else None,
        "target": goal.ratios,
        "folds": min(options.folds, subjects),
        "miss_cost": miss_cost,
        "budget": budget,
    }
    options = options.model_copy(update=filled)
    over_budget = None if rows is labeling.inputs else labeling.inputs
    return MitigationInputs(rows, scores, attribute, goal, options, over_budget)


def _threshold(rows: AuditInputs) -> float:
    """Return the threshold on `rows.scores`, even if a column gives the decisions."""
    given = rows.spec.score_sign * rows.spec.threshold
    return given if rows.threshold is None else rows.threshold


def _implied_cost(labeling: Labeling, grouping: Grouping, scores: Floats) -> float | None:
    rows = labeling.inputs
    labeled = labeling.corrected(rows, grouping.groups)
    if labeled.labels is None:
        return None
    decisions = rows.decisions > 0
    return implied_miss_cost(scores, labeled.labels, decisions, rows.weights, labeled.weights)


def _within_budget(rows: AuditInputs, scores: Floats, budget: float) -> AuditInputs:
    """Return the rows, with their threshold raised if it selects more than the budget."""
    threshold = _threshold(rows)
    raised = threshold_for_top(scores, budget, row_sizes(rows, budget))
    for name, at in (("top", threshold), ("budget", raised)):
        if at == np.inf:
            raise InputError(
                f"`{name}` leaves no positive decision among these {len(scores):,} rows, since "
                "rows whose scores tie are selected together or not at all. Raise it."
            )
    if not ((threshold <= scores) & (scores < raised)).any():
        return rows
    given = rows.spec.score_sign * raised
    spec = rows.spec.model_copy(update={"threshold": given, "top": None, "prediction": None})
    return replace(rows, spec=spec, decisions=scores >= raised, threshold=raised)


def _attribute_among(rows: AuditInputs, chosen: list[str]) -> int:
    """Return the position of the chosen column or, if none is given, of the intersection."""
    if not chosen:
        return len(rows.groupings) - 1
    if chosen[0] not in rows.spec.sensitive:
        raise InputError(
            f"Column {chosen[0]!r} holds only one group, so there is no gap to narrow. Name "
            "another `attribute`."
        )
    return rows.spec.sensitive.index(chosen[0])


def _choose_attribute(spec: AuditSpec, named: str | None) -> int:
    if named is not None:
        keys = [column_key(column) for column in spec.sensitive]
        if column_key(named) not in keys:
            raise InputError(
                f"`attribute` is {named!r}, which is not in `sensitive`. Choose one of "
                f"{listing(spec.sensitive)}."
            )
        return keys.index(column_key(named))
    if len(spec.sensitive) == 1:
        return 0
    if spec.intersections:
        return len(spec.sensitive)
    raise InputError(
        f"`sensitive` names {listing(spec.sensitive)}. Say in `attribute` whose groups get their "
        "own thresholds, or set `intersections` to give one to each combination."
    )


def _with_criterion(spec: AuditSpec, options: MitigationOptions) -> AuditSpec:
    """Return the spec with the mitigated criterion among those that decide a verdict."""
    if refused := spec.model_dump(exclude_defaults=True, include=set(_REFUSED)):
        raise InputError(" ".join(_REFUSED[name] for name in refused))
    if CRITERIA[options.criterion].needs_regression:
        raise InputError(f"{options.criterion} is for a regression, which has no mitigation.")
    if spec.label is None and CRITERIA[options.criterion].needs_labels:
        raise InputError(
            f"{options.criterion} needs true outcomes. Name a `label` column, or set `criterion` "
            "to statistical_parity."
        )
    criteria = list(dict.fromkeys([*spec.criteria, options.criterion]))
    return spec.model_copy(update={"criteria": criteria})


def _check_labels(rows: AuditInputs, options: MitigationOptions) -> None:
    if rows.labels is None:
        for name in ("min_sensitivity", "miss_cost"):
            if getattr(options, name):
                raise InputError(f"`{name}` needs true outcomes. Name a `label` column.")
        return
    for code, kind in ((1, "positive"), (0, "negative")):
        if not (rows.labels == code).any():
            raise InputError(
                f"Column {rows.spec.label!r} holds no {kind} label, so it cannot show what a "
                "threshold costs. Add such rows, or leave out `label` and mitigate "
                "statistical_parity."
            )


def _check_predictions(table: Table, rows: AuditInputs, expected: Mask) -> None:
    """Refuse predictions that do not follow from the threshold, since policies start from it."""
    spec, scores = rows.spec, rows.given_scores
    differing = np.flatnonzero(rows.decisions != expected)
    if len(differing) and scores is not None:
        first = differing[0]
        row = np.flatnonzero(rows.used)[first]
        place = table.locate(row if rows.source_rows is None else rows.source_rows[row])
        raise InputError(
            f"Column {spec.prediction!r} is {'positive' if rows.decisions[first] else 'negative'} "
            f"at {place}, where the score is "
            f"{scores[first]:g} and `threshold` is {spec.threshold:g}. Set `threshold` to the one "
            "that the model uses, or leave out `prediction`."
        )
