"""This module reads and validates a mitigation's inputs. Every refusal happens here."""

from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.errors import InputError
from paritywatch.fairness.inputs import AuditInputs, read_inputs
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.spec import AuditSpec
from paritywatch.frames import column_key
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.roles import no_regression_in
from paritywatch.inputs.values import listing
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.mitigation.constraint import Constraint
from paritywatch.mitigation.options import MitigationOptions
from paritywatch.table import Table


@dataclass(frozen=True)
class MitigationInputs:
    """The validated inputs of a mitigation, which `prepare` returns and `mitigate` takes."""

    rows: AuditInputs
    scores: Floats
    """These are the scores of `rows`, which a mitigation always has."""
    attribute: int
    """This is the position in `rows.groupings` of the attribute whose groups get thresholds."""
    goal: Constraint
    options: MitigationOptions
    """The options have their defaults filled in."""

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
    attribute = _choose_attribute(spec, options.attribute)
    target = options.target_in(spec.band)
    rows = read_inputs(table, _with_criterion(spec, options), limits=limits)
    if rows.scores is None:
        raise InputError(
            "A mitigation moves thresholds, so it needs the model's scores and not only its "
            "decisions. Name their column in `score`."
        )
    _check_labels(rows, options)
    _check_predictions(table, rows, rows.scores)
    subjects = len(rows.scores) if rows.subjects is None else int(rows.subjects.max()) + 1
    if subjects < 2:
        raise InputError(
            f"Column {spec.subject!r} names only one subject, but a policy must be fitted on some "
            "and evaluated on others. Add more subjects."
        )
    grouping = rows.groupings[attribute]
    reference = grouping.reference or 0
    goal = Constraint(options.criterion, reference, spec.band, target, options.min_sensitivity)
    filled = {
        "attribute": grouping.name if len(grouping.columns) == 1 else None,
        "target": goal.ratios,
        "folds": min(options.folds, subjects),
    }
    return MitigationInputs(rows, rows.scores, attribute, goal, options.model_copy(update=filled))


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
    if spec.task == "regression":
        raise InputError(f"{no_regression_in('A mitigation')}.")
    if CRITERIA[options.criterion].needs_regression:
        raise InputError(f"{options.criterion} is for a regression, which has no mitigation.")
    if spec.baseline_score is not None:
        raise InputError(
            "A mitigation's baseline is the model as it is. Leave out `baseline_score`, or compare "
            "the two models in an audit."
        )
    if spec.label is None and CRITERIA[options.criterion].needs_labels:
        raise InputError(
            f"{options.criterion} needs true outcomes. Name a `label` column, or set `criterion` "
            "to statistical_parity."
        )
    criteria = list(dict.fromkeys([*spec.criteria, options.criterion]))
    return spec.model_copy(update={"criteria": criteria})


def _check_labels(rows: AuditInputs, options: MitigationOptions) -> None:
    if rows.labels is None:
        if options.min_sensitivity:
            raise InputError("`min_sensitivity` needs true outcomes. Name a `label` column.")
        return
    for code, kind in ((1, "positive"), (0, "negative")):
        if not (rows.labels == code).any():
            raise InputError(
                f"Column {rows.spec.label!r} holds no {kind} label, so it cannot show what a "
                "threshold costs. Add such rows, or leave out `label` and mitigate "
                "statistical_parity."
            )


def _check_predictions(table: Table, rows: AuditInputs, scores: Floats) -> None:
    """Refuse predictions that do not follow from the threshold, since policies start from it."""
    spec = rows.spec
    differing = np.flatnonzero(rows.decisions != (scores >= spec.threshold))
    if len(differing):
        first = differing[0]
        raise InputError(
            f"Column {spec.prediction!r} is {'positive' if rows.decisions[first] else 'negative'} "
            f"at {table.locate(np.flatnonzero(rows.used)[first])}, where the score is "
            f"{scores[first]:g} and `threshold` is {spec.threshold:g}. Set `threshold` to the one "
            "that the model uses, or leave out `prediction`."
        )
