"""Decisions that change when the sensitive attribute does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from scipy.special import stdtrit

from paritywatch.arrays import Mask, Rows
from paritywatch.diagnosis.causal.counterfactuals import DRAWS, Worlds
from paritywatch.diagnosis.causal.scm import Mechanism
from paritywatch.diagnosis.checks.definition import Definition, Need
from paritywatch.diagnosis.effects import Bounds, Effect, Examination, Side, Tolerance, exactly
from paritywatch.diagnosis.estimates import shares
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.scorer import Scorer, decide
from paritywatch.diagnosis.subsample import draw
from paritywatch.reporting.format import counted
from paritywatch.stats.partition import Partition
from paritywatch.table import Table

_GROUP_ROWS = 2_000
_FARTHEST = 1.5
"""The largest of `DRAWS` normal draws is beyond this, to one side or the other, 4 times in 5."""
_ERRATIC = (
    "The model decided the same rows differently when asked twice, so no change can be put down to "
    "the attribute. Fix its seed, or turn off its dropout."
)


@dataclass(frozen=True)
class _Move:
    """Some rows of one group, put into another."""

    attribute: Partition
    origin: int
    target: int
    rows: Rows
    worlds: Worlds
    decide: Callable[[Table], Mask]

    @cached_property
    def actual(self) -> Mask:
        return self.decide(self.worlds.actual(self.rows))

    def is_repeatable(self) -> bool:
        return np.array_equal(self.actual, self.decide(self.worlds.actual(self.rows)))

    def changes(self, mechanisms: list[Mechanism]) -> Mask:
        changed = self.decide(self.worlds.changed(self.rows, self.target, mechanisms))
        return np.not_equal(changed, self.actual)

    def share(self, changes: Mask) -> Side:
        name, subjects = self.attribute.names[self.origin], self.attribute.subjects[self.rows]
        return Side(shares(Partition.whole(name, subjects), changes), 0)


def examine(data: DiagnosisInputs, scorer: Scorer | None) -> Examination:
    assert scorer
    inputs = data.inputs_of(scorer)
    harm = Tolerance.above(data.spec.tolerances.changed_share, 0)
    ask = partial(decide, scorer, threshold=data.spec.threshold)
    effects: list[Effect] = []
    scored, sampled = np.zeros(data.table.rows, bool), False
    decisions: set[bool] = set()
    for attribute in data.attributes:
        worlds = Worlds(data, attribute, inputs)
        for origin, target in _routes(attribute):
            members = np.flatnonzero(attribute.codes == origin)
            move = _Move(attribute, origin, target, draw(members, _GROUP_ROWS), worlds, ask)
            if worlds.mechanisms or attribute.column in inputs:
                if not move.is_repeatable():
                    return Examination([], doubt=_ERRATIC)
                scored[move.rows], sampled = True, sampled or len(move.rows) < len(members)
                decisions.update(move.actual.tolist())
            flip = _flipped(move, harm, is_input=attribute.column in inputs)
            # Beside a graph, a flip alone describes no real person, and is only for comparison.
            carried = [_carried(move, harm)] if worlds.mechanisms else []
            effects += [*carried, replace(flip, tolerance=None) if carried else flip]
    note = (
        "This holds as far as the graph is right and each of its arrows is linear."
        if data.graph
        else "This is only a flip of the attribute, with all else fixed: give a `graph` to carry "
        "the change to the features that it affects."
    )
    doubt = (
        "The model decides every row alike. If it answers with scores, check that the "
        f"`threshold`, {data.spec.threshold:g}, is on their scale."
    ) * (len(decisions) == 1)
    return Examination(effects, note, doubt, sampled_rows=int(scored.sum()) if sampled else None)


def _routes(attribute: Partition) -> Iterator[tuple[int, int]]:
    for part in attribute.others():
        yield part, attribute.reference
        yield attribute.reference, part


def _flipped(move: _Move, harm: Tolerance, *, is_input: bool) -> Effect:
    attribute = move.attribute
    effect = Effect(
        "changed_by_flip",
        _words(move, "and nothing else changes"),
        exactly(0),
        harm,
        attribute=attribute.column,
        group=attribute.names[move.origin],
    )
    if not is_input:
        return replace(effect, remark=f"The model does not read {attribute.column!r}.")
    side = move.share(move.changes([]))
    return replace(effect, at=side.at, sides=[side])


def _carried(move: _Move, harm: Tolerance) -> Effect:
    """The fitted arrows are uncertain too. The interval runs from the rows that change however the
    coefficients are nudged within their errors, to those that change under the worst nudge."""
    attribute, mechanisms = move.attribute, move.worlds.mechanisms
    fitted = move.changes(mechanisms)
    side = move.share(fitted)
    freedom = attribute.clusters.sizes[[move.origin, move.target]].min() - 1

    def at(level: float) -> Bounds:
        if not freedom:
            return Bounds(float(fitted.mean()), 0, 1)
        reach = float(stdtrit(freedom, (1 + level) / 2)) / _FARTHEST
        nudges = [(each, by) for each in range(DRAWS) for by in (reach, -reach)]
        runs = [fitted, *(move.changes([m.nudged(*n) for m in mechanisms]) for n in nudges)]
        surely = move.share(np.all(runs, axis=0)).at(level)
        perhaps = move.share(max(runs, key=np.count_nonzero)).at(level)
        return Bounds(float(fitted.mean()), surely.low, perhaps.high)

    return Effect(
        "changed_by_graph",
        _words(move, "and its effects follow"),
        cache(at),
        harm,
        [side],
        attribute.column,
        attribute.names[move.origin],
        remark=f"The arrows were fitted on {counted(len(move.worlds.fitted_rows), 'row')}.",
    )


def _words(move: _Move, condition: str) -> str:
    origin, target = move.attribute.describe(move.origin), move.attribute.names[move.target]
    return f"Share of decisions that change if {origin} becomes {target!r} {condition}"


CHECK = Definition(
    "counterfactual",
    examine,
    needs=[
        Need(
            "model_id",
            "`model_id` or `endpoint_id` (a model to score rows with)",
            lambda _, scorer: scorer is not None,
        )
    ],
    question="decisions change with the sensitive attribute",
    found="Some people would get another decision if they were in another group.",
    clear="Decisions stay the same when the sensitive attribute changes.",
    advice="Remove the attribute from the model, and replace each feature that it affects with "
    "what is left of it once that effect is taken out.",
    mitigations=["remove_feature", "fairness_penalty"],
)
