"""This check looks for features that predict a sensitive group on held-out subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from paritywatch.arrays import Floats
from paritywatch.diagnosis import held_out
from paritywatch.diagnosis.checks.definition import FEATURES, CheckDefinition
from paritywatch.diagnosis.effects import CheckResult, Effect, Side, Tolerance
from paritywatch.diagnosis.estimates import aucs, with_doubled_variance
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.subsample import stratified_sample
from paritywatch.inputs.features import Feature
from paritywatch.stats.partition import Partition

_SIDE_ROWS = 15_000
"""This many rows are sampled from a group and from the rest, which gives an AUC to about 0.01."""


def run(data: DiagnosisInputs) -> CheckResult:
    """Estimate the held-out AUC for each group, of each feature and of all features together."""
    tolerance = Tolerance.above(data.spec.tolerances.proxy_auc, 0.5)
    effects: list[Effect] = []
    sampled = []
    for attribute in data.attributes:
        features = data.features_besides(attribute)
        for level in attribute.one_vs_rest_levels() if features else ():
            member = attribute.membership(level)
            rows = stratified_sample(member, _SIDE_ROWS)
            if len(rows) < np.count_nonzero(member >= 0):
                sampled.append(len(rows))
            some = [feature.take(rows) for feature in features]
            effects += _proxies(attribute.take(rows), level, some, tolerance)
    reason = "" if effects else "There is no feature other than the sensitive column itself."
    return CheckResult(effects, inconclusive_reason=reason, sampled_rows=max(sampled, default=None))


def _proxies(
    attribute: Partition, level: int, features: Sequence[Feature], tolerance: Tolerance
) -> Iterator[Effect]:
    member, subjects = attribute.membership(level), attribute.subjects
    everyone = Partition.whole("held-out rows", subjects)

    def effect(scores: Floats, what: str, column: str | None) -> Effect:
        auc = Side(with_doubled_variance(aucs(everyone, scores, member)), 0)
        words = f"AUC of {what} for {attribute.describe(level)}"
        proxy = Effect("proxy_auc", words, auc.at, tolerance, column=column)
        return proxy.for_group(attribute, level)

    folds = held_out.encoding_folds(subjects, member)
    for feature in features:
        scores = held_out.target_encoding(feature, member, subjects, folds)
        yield effect(scores, repr(feature.column), feature.column)
    if len(features) > 1:
        scores = held_out.boosted_tree_scores(features, member, subjects)
        joint = effect(scores, "all features together", None)
        yield replace(joint, measure="joint_proxy_auc", summarizes=True)


CHECK = CheckDefinition(
    "proxy",
    run,
    requirements=[FEATURES],
    question="the features reveal a sensitive group",
    found="The features reveal a sensitive group, so a model could act on it without being told. "
    "That does not show that this model does.",
    clear="The features do not reveal a sensitive group.",
    advice="Drop a proxy that has no bearing on the outcome. Where it has, or where many features "
    "reveal the group together, train with a fairness penalty or set thresholds by group.",
    mitigations=["remove_feature", "fairness_penalty", "group_thresholds"],
)
