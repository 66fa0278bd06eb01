"""This module holds the recommendation rule that mitigations and studies share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from paritywatch.arrays import Mask
from paritywatch.fairness.change.comparison import change, within_band
from paritywatch.fairness.change.report import Change
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.mitigation import reasons
from paritywatch.mitigation.candidate_score import CandidateScore, all_within
from paritywatch.mitigation.flags import flags, unstable
from paritywatch.mitigation.report import Flag


@dataclass(frozen=True)
class Trial:
    """A candidate or an arm, given by its decisions on held-out subjects.

    Args:
        name: The name to recommend it by.
        decisions: The held-out decision for each row.
        by_seed: The decisions that each seed gave, to show whether the verdict depends on it.
        refitted: The decisions of the policy that was fitted on all rows, if that will be used.

    Example:
        >>> Trial("lower_threshold", scores >= 0.4)
    """

    name: str
    decisions: Mask
    by_seed: Sequence[Mask] = ()
    refitted: Mask | None = None


@dataclass(frozen=True)
class Appraisal:
    """One trial's evaluation against the baseline.

    Args:
        change: The paired change from the baseline.
        within_band: Whether all of the criterion's ratios are in the band, or None without any.
        gain_holds: Whether it is significantly fairer, allowing for the number of trials.
        flags: The warnings to weigh before using it.
    """

    change: Change
    within_band: bool | None
    gain_holds: bool
    flags: list[Flag]


@dataclass(frozen=True)
class Recommendation:
    """The name of the trial to use, with the reason in words."""

    name: str
    reason: str
    appraisals: dict[str, Appraisal]
    """This holds every trial's appraisal, by name."""

    @property
    def flags(self) -> list[Flag]:
        """Return the flags of the recommended trial."""
        return self.appraisals[self.name].flags


def recommend(
    rows: AuditInputs, trials: Sequence[Trial], criterion: CriterionName, attribute: int = 0
) -> Recommendation:
    """Recommend the baseline, unless another trial is significantly fairer.

    Args:
        rows: The rows that every trial decides. Their own decisions are not used.
        trials: The baseline, which is `none` or a study's `baseline`, and then the others.
        criterion: The criterion to bring within the band.
        attribute: The position in `rows.groupings` of the attribute that is evaluated.

    Example:
        >>> trials = [Trial("none", scores >= 0.5), Trial("lower_threshold", scores >= 0.4)]
        >>> print(recommend(rows, trials, "equal_opportunity").reason)
    """
    before = replace(rows, decisions=trials[0].decisions)
    grouping = rows.groupings[attribute]
    judged = [within is not None for within in within_band(before, grouping, criterion)]

    def score_trial(trial: Trial) -> CandidateScore:
        after = replace(rows, decisions=trial.decisions)
        step = change(before, after, tried=len(trials) - 1, same_model=trial is trials[0])
        return CandidateScore(trial.name, step, criterion, attribute)

    def is_within(decisions: Mask) -> bool | None:
        each = within_band(replace(rows, decisions=decisions), grouping, criterion)
        return all_within(list(compress(each, judged)))

    def appraise(trial: Trial, candidate: CandidateScore) -> Appraisal:
        raised = flags(candidate, [is_within(decisions) for decisions in trial.by_seed])
        if trial.refitted is not None:
            differing = int(np.count_nonzero(trial.refitted != trial.decisions))
            raised += unstable(candidate, differing, is_within(trial.refitted))
        return Appraisal(candidate.change, candidate.within_band, candidate.gain_holds, raised)

    scored = [score_trial(trial) for trial in trials]
    appraisals = {t.name: appraise(t, s) for t, s in zip(trials, scored, strict=True)}
    baseline, *others = scored
    eligible = [each for each in others if each.gain_holds and not each.near_chance]
    if baseline.within_band is not False or not eligible:
        return Recommendation(baseline.name, reasons.for_baseline(baseline, others), appraisals)
    # Candidates within the band have no violation, so the most accurate of them wins.
    choice = max(eligible, key=lambda candidate: (-candidate.total_violation(), candidate.sort_key))
    return Recommendation(choice.name, reasons.for_alternative(choice, eligible), appraisals)
