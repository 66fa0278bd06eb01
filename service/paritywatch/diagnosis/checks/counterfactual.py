"""This check looks for decisions that change when the sensitive attribute does."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product

import numpy as np
from scipy.special import stdtrit

from paritywatch.arrays import Mask, Rows
from paritywatch.diagnosis.causal.counterfactuals import DRAWS, Counterfactuals
from paritywatch.diagnosis.causal.scm import Mechanism
from paritywatch.diagnosis.checks.definition import CheckDefinition, Requirement
from paritywatch.diagnosis.codes import MeasureName
from paritywatch.diagnosis.effects import Bounds, CheckResult, Effect, Side, Tolerance, exactly
from paritywatch.diagnosis.estimates import proportions
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.scorer import decide
from paritywatch.diagnosis.subsample import simple_sample
from paritywatch.reporting.format import counted
from paritywatch.stats.partition import Partition
from paritywatch.table import Table

_GROUP_ROWS = 2_000
_TYPICAL_MAX = 1.5
"""The largest of `DRAWS` normal draws is beyond this, to one side or the other, 4 times in 5."""
_MODEL = "`model_id` or `endpoint_id` (a model to score rows with)"
_NONDETERMINISTIC = (
    "The model decided the same rows differently when asked twice, so no change can be attributed "
    "to the attribute. Fix its seed, or turn off its dropout."
)


@dataclass(frozen=True)
class _Intervention:
    """An intervention that puts some rows of one group into another."""

    attribute: Partition
    origin: int
    target: int
    rows: Rows
    counterfactuals: Counterfactuals
    decide: Callable[[Table], Mask]

    @cached_property
    def actual(self) -> Mask:
        return self.decide(self.counterfactuals.actual(self.rows))

    def is_repeatable(self) -> bool:
        return np.array_equal(self.actual, self.decide(self.counterfactuals.actual(self.rows)))

    def changes(self, mechanisms: list[Mechanism]) -> Mask:
        changed = self.decide(self.counterfactuals.changed(self.rows, self.target, mechanisms))
        return np.not_equal(changed, self.actual)

    def share(self, changes: Mask) -> Side:
        name, subjects = self.attribute.names[self.origin], self.attribute.subjects[self.rows]
        return Side(proportions(Partition.whole(name, subjects), changes), 0)

    def effect(self, measure: MeasureName, condition: str, tolerance: Tolerance) -> Effect:
        """Describe the intervention as an effect of 0, for the caller to fill in."""
        origin, target = self.attribute.describe(self.origin), self.attribute.names[self.target]
        words = f"Share of decisions that change if {origin} becomes {target!r} {condition}"
        return Effect(measure, words, exactly(0), tolerance).for_group(self.attribute, self.origin)


def run(data: DiagnosisInputs) -> CheckResult:
    """Estimate the share of decisions that change between each group and the reference."""
    assert data.scorer
    inputs = data.model_inputs()
    tolerance = Tolerance.above(data.spec.tolerances.changed_share, 0)
    ask = partial(decide, data.scorer, rule=data.rule)
    effects: list[Effect] = []
    scored, sampled = np.zeros(data.table.rows, bool), False
    decisions: set[bool] = set()
    for attribute in data.attributes:
        counterfactuals = Counterfactuals(data, attribute, inputs)
        to_reference = [(level, attribute.reference) for level in attribute.others()]
        for origin, target in (pair for each in to_reference for pair in (each, each[::-1])):
            members = np.flatnonzero(attribute.codes == origin)
            rows = simple_sample(members, _GROUP_ROWS)
            intervention = _Intervention(attribute, origin, target, rows, counterfactuals, ask)
            if counterfactuals.mechanisms or attribute.column in inputs:
                if not intervention.is_repeatable():
                    return CheckResult.inconclusive(_NONDETERMINISTIC)
                scored[rows], sampled = True, sampled or len(rows) < len(members)
                decisions.update(intervention.actual.tolist())
            flip = _flipped(intervention, tolerance, is_input=attribute.column in inputs)
            if counterfactuals.mechanisms:
                # Beside a graph, a flip alone describes no real person, and is only context.
                effects += [_propagated(intervention, tolerance), replace(flip, tolerance=None)]
            else:
                effects.append(flip)
    note = (
        "This holds as far as the graph is right and each of its edges is linear."
        if data.graph
        else "This is only a flip of the attribute, with all else fixed: give a `graph` to "
        "propagate the change to the features that it affects."
    )
    reason = (
        "The model decides every row alike. If it answers with scores, check that the "
        f"`threshold`, {data.rule.threshold:g}, is on their scale."
    ) * (len(decisions) == 1)
    return CheckResult(effects, note, reason, sampled_rows=int(scored.sum()) if sampled else None)


def _flipped(intervention: _Intervention, tolerance: Tolerance, *, is_input: bool) -> Effect:
    effect = intervention.effect("changed_by_flip", "and nothing else changes", tolerance)
    if not is_input:
        return replace(effect, remark=f"The model does not read {effect.attribute!r}.")
    side = intervention.share(intervention.changes([]))
    return replace(effect, at=side.at, sides=[side])


def _propagated(intervention: _Intervention, tolerance: Tolerance) -> Effect:
    """Estimate the share of decisions that change when the graph propagates the intervention.

    The fitted coefficients are uncertain too. The interval runs from the rows that change under
    every perturbation of them, to those that change under the worst one.
    """
    attribute, mechanisms = intervention.attribute, intervention.counterfactuals.mechanisms
    fitted = intervention.changes(mechanisms)
    side = intervention.share(fitted)
    degrees = attribute.clusters.sizes[[intervention.origin, intervention.target]].min() - 1

    def at(confidence: float) -> Bounds:
        if not degrees:
            return Bounds(float(fitted.mean()), 0, 1)
        scale = float(stdtrit(degrees, (1 + confidence) / 2)) / _TYPICAL_MAX
        draws = product(range(DRAWS), (scale, -scale))
        models = ([mechanism.perturbed(*draw) for mechanism in mechanisms] for draw in draws)
        runs = [fitted, *map(intervention.changes, models)]
        always = intervention.share(np.all(runs, axis=0)).at(confidence)
        at_most = intervention.share(max(runs, key=np.count_nonzero)).at(confidence)
        return Bounds(float(fitted.mean()), always.low, at_most.high)

    effect = intervention.effect("changed_by_graph", "and its effects follow", tolerance)
    rows = counted(len(intervention.counterfactuals.fitted_rows), "row")
    return replace(effect, at=cache(at), sides=[side], remark=f"The edges were fitted on {rows}.")


CHECK = CheckDefinition(
    "counterfactual",
    run,
    requirements=[Requirement("model_id", _MODEL, lambda data: data.scorer is not None)],
    question="decisions change with the sensitive attribute",
    found="Some people would get another decision if they were in another group.",
    clear="Decisions stay the same when the sensitive attribute changes.",
    advice="Remove the attribute from the model, and replace each feature that it affects with "
    "its residual once that effect is taken out.",
    mitigations=["remove_feature", "fairness_penalty"],
)
