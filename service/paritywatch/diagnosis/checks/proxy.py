"""Features that tell a sensitive group from the rest, on subjects that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.diagnosis import held_out
from paritywatch.diagnosis.checks.definition import FEATURES, Definition
from paritywatch.diagnosis.effects import Effect, Examination, Side, Tolerance
from paritywatch.diagnosis.estimates import aucs, with_doubled_variance
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import draw_from_each
from paritywatch.inputs.features import Feature
from paritywatch.stats.partition import Partition

_SIDE_ROWS = 15_000
"""Of a group, and of the rest. An AUC on that many is within about 0.01."""


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    harm = Tolerance.above(data.spec.tolerances.proxy_auc, 0.5)
    effects: list[Effect] = []
    sampled = []
    for attribute in data.attributes:
        features = data.features_besides(attribute)
        for part in attribute.one_vs_rest_levels() if features else ():
            member = attribute.membership(part)
            rows = draw_from_each(member, _SIDE_ROWS)
            if len(rows) < np.count_nonzero(member >= 0):
                sampled.append(len(rows))
            some = [feature.take(rows) for feature in features]
            effects += _proxies(attribute.take(rows), part, some, harm)
    doubt = "" if effects else "There is no feature but the sensitive column itself."
    return Examination(effects, doubt=doubt, sampled_rows=max(sampled, default=None))


def _proxies(
    attribute: Partition, part: int, features: Sequence[Feature], harm: Tolerance
) -> Iterator[Effect]:
    member, subjects = attribute.membership(part), attribute.subjects
    everyone = Partition.whole("held-out rows", subjects)

    def effect(scores: Floats, what: str, column: str | None) -> Effect:
        auc = Side(with_doubled_variance(aucs(everyone, scores, member)), 0)
        words = f"AUC of {what} for {attribute.describe(part)}"
        return Effect(
            "proxy_auc", words, auc.at, harm, (), attribute.column, attribute.names[part], column
        )

    folds = held_out.level_folds(subjects, member)
    for feature in features:
        scores = held_out.by_levels(feature, member, subjects, folds)
        yield effect(scores, repr(feature.column), feature.column)
    if len(features) > 1:
        scores = held_out.by_trees(features, member, subjects)
        joint = effect(scores, "all features together", None)
        yield replace(joint, measure="joint_proxy_auc", summarizes=True)


CHECK = Definition(
    "proxy",
    examine,
    needs=[FEATURES],
    question="the features reveal a sensitive group",
    found="The features reveal a sensitive group, so a model could act on it without being told. "
    "That does not show that this model does.",
    clear="The features do not reveal a sensitive group.",
    advice="Drop a proxy that has no bearing on the outcome. Where it has, or where many features "
    "reveal the group together, train with a fairness penalty or set thresholds by group.",
    mitigations=["remove_feature", "fairness_penalty", "group_thresholds"],
)
