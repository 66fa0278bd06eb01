"""The change in AUC from the baseline's scores to the audited model's."""

from paritywatch.fairness.change.report import RateChange
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.scores import rounded_estimates
from paritywatch.inputs.groups import Groups
from paritywatch.stats.paired_auc import paired_aucs
from paritywatch.stats.ranking import Ranking


def auc_changes(inputs: AuditInputs, groups: Groups) -> list[RateChange] | None:
    """Describe how each group's AUC changes, or return None if a score or the label is absent."""
    if not inputs.sorted_baseline_scores or not inputs.sorted_scores or inputs.labels is None:
        return None
    rest = inputs.labels, inputs.weights, inputs.repeated_subjects
    first, second = (
        Ranking.of_sorted(scores, *rest).divided(groups.codes, len(groups.names))
        for scores in (inputs.sorted_baseline_scores, inputs.sorted_scores)
    )
    estimates = map(rounded_estimates, paired_aucs(first, second, inputs.spec.confidence))
    return [
        RateChange(before=before.value, after=after.value, difference=difference)
        for before, after, difference in zip(*estimates, strict=True)
    ]
