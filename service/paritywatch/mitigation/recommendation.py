"""This module holds the recommendation rule that mitigations and studies share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paritywatch.arrays import Mask
from paritywatch.fairness.change.comparison import change
from paritywatch.fairness.change.report import Change
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.criteria import CriterionName
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.inputs.groups import Groups
from paritywatch.mitigation import provisional, reasons
from paritywatch.mitigation.candidate_score import CandidateScore
from paritywatch.mitigation.effects import GroupImpact
from paritywatch.mitigation.flags import flags, unstable
from paritywatch.mitigation.group_gaps import GroupGaps
from paritywatch.mitigation.impact import Impact
from paritywatch.mitigation.net_benefit import NetBenefit
from paritywatch.mitigation.report import Flag, Provisional
from paritywatch.reporting.estimate import UNDEFINED, Estimate


@dataclass(frozen=True)
class Trial:
    """A candidate or an arm, given by its decisions on held-out subjects.

    Args:
        name: The name to recommend it by.
        decisions: The held-out decision for each row.
        by_seed: The decisions that each seed gave, to show whether the verdict depends on it.
        refitted: The decisions of the policy that was fitted on all rows, if that will be used.
        on_target: Whether its search met the target, on the rows that it was fitted to.

    Example:
        >>> Trial("lower_threshold", scores >= 0.4)
    """

    name: str
    decisions: Mask
    by_seed: Sequence[Mask] = ()
    refitted: Mask | None = None
    on_target: bool = True


@dataclass(frozen=True)
class Appraisal:
    """One trial's evaluation against the baseline.

    Args:
        change: The paired change from the baseline.
        within_band: Whether all of the criterion's ratios are in the band, or None without any.
        gain_holds: Whether it is significantly fairer, allowing for the number of trials.
        flags: The warnings to weigh before using it.
        net_benefit: Its net benefit per 1,000 labeled rows.
        net_benefit_change: The paired change in net benefit from the baseline.
        impact: The positive decisions and the true cases that each group gains or loses.
    """

    change: Change
    within_band: bool | None
    gain_holds: bool
    flags: list[Flag]
    net_benefit: Estimate = UNDEFINED
    net_benefit_change: Estimate = UNDEFINED
    impact: Sequence[GroupImpact] = ()


@dataclass(frozen=True)
class Recommendation:
    """The name of the trial to use, with the reason in words."""

    name: str
    reason: str
    appraisals: dict[str, Appraisal]
    """This holds every trial's appraisal, by name."""
    provisional: Provisional | None = None
    """This offers a trial whose gain is probable but not proven. It is never the one in `name`."""

    @property
    def flags(self) -> list[Flag]:
        """Return the flags of the recommended trial."""
        return self.appraisals[self.name].flags


def recommend(
    rows: AuditInputs,
    trials: Sequence[Trial],
    criterion: CriterionName,
    attribute: int = 0,
    *,
    miss_cost: float = 1,
    fills_budget: bool = False,
    labeling: Labeling | None = None,
    unprotected: Mask | None = None,
    offer_provisional: bool = False,
) -> Recommendation:
    """Recommend the baseline, unless another trial is significantly fairer without leveling down.

    Args:
        rows: The rows that every trial decides. Their own decisions are not used.
        trials: The baseline, which is `none` or a study's `baseline`, and then the others.
        criterion: The criterion to bring within the band.
        attribute: The position in `rows.groupings` of the attribute that is evaluated.
        miss_cost: How many false alarms one miss is worth. At 1, the most accurate trial wins.
        fills_budget: Whether the trials share a budget that is meant to be used up, so that the
            one that reaches the most true cases wins.
        labeling: The correction for labels that depend on the decision. By default there is none.
        unprotected: The decisions of a search that was free to level down. They are never
            recommended, and only show whether parity can be had that way.
        offer_provisional: Whether the trial named `reject_option` may be offered as provisional.

    Example:
        >>> trials = [Trial("none", scores >= 0.5), Trial("lower_threshold", scores >= 0.4)]
        >>> print(recommend(rows, trials, "equal_opportunity", miss_cost=4).reason)
    """
    before = replace(rows, decisions=trials[0].decisions, scores=None)
    scorer = _Scorer(
        before, criterion, attribute, miss_cost, fills_budget, labeling, len(trials) - 1
    )
    scored = [scorer.score(trial, same_model=trial is trials[0]) for trial in trials]
    appraisals = {t.name: scorer.appraise(t, s) for t, s in zip(trials, scored, strict=True)}
    baseline, *others = scored
    if baseline.within_band is not False:
        return Recommendation(baseline.name, reasons.for_baseline(baseline, others), appraisals)

    eligible = [each for each in others if each.gain_holds and each.is_safe]
    if not any(each.is_safe and each.reaches_band for each in others):
        probe = (
            []
            if unprotected is None
            else [scorer.score(Trial("per-group thresholds", unprotected))]
        )
        for each in (*others, *probe):
            if each.gain_holds and not each.violations and each.leveling_down:
                reason = reasons.for_leveling_down(baseline, each)
                return Recommendation(baseline.name, reason, appraisals)
    if eligible:
        choice = max(eligible, key=lambda candidate: candidate.sort_key)
        return Recommendation(choice.name, reasons.for_alternative(choice, eligible), appraisals)
    offers = (provisional.offer(each) for each in others if each.name == provisional.METHOD)
    offer = next(offers, None) if offer_provisional else None
    return Recommendation(baseline.name, reasons.for_baseline(baseline, others), appraisals, offer)


@dataclass(frozen=True)
class _Scorer:
    """This compares each trial with the decisions of `before`."""

    before: AuditInputs
    criterion: CriterionName
    attribute: int
    miss_cost: float
    fills_budget: bool
    labeling: Labeling | None
    tried: int

    @property
    def groups(self) -> Groups:
        return self.before.groupings[self.attribute].groups

    @cached_property
    def labeled(self) -> AuditInputs:
        return self.labeling.corrected(self.before, self.groups) if self.labeling else self.before

    @cached_property
    def benefit(self) -> NetBenefit:
        return NetBenefit.of(self.labeled, self.miss_cost)

    @cached_property
    def baseline_gaps(self) -> GroupGaps:
        return self.gaps(self.before.decisions > 0)

    def gaps(self, decisions: Mask) -> GroupGaps:
        rows = replace(self.before, decisions=decisions)
        return GroupGaps.of(rows, self.attribute, self.criterion, self.labeling)

    def score(self, trial: Trial, *, same_model: bool = False) -> CandidateScore:
        before, after = self.before, replace(self.before, decisions=trial.decisions)
        return CandidateScore(
            name=trial.name,
            change=change(
                before, after, tried=self.tried, same_model=same_model, labeling=self.labeling
            ),
            position=self.attribute,
            before=self.baseline_gaps,
            after=self.baseline_gaps if same_model else self.gaps(trial.decisions),
            miss_cost=self.miss_cost,
            net_benefit=self.benefit.estimate(trial.decisions),
            net_benefit_change=self.benefit.estimate(trial.decisions, before.decisions > 0),
            impact=Impact.of(before, self.labeled, self.groups, trial.decisions > 0),
            on_target=trial.on_target,
            fills_budget=self.fills_budget,
            refitted=None if trial.refitted is None else self.gaps(trial.refitted),
        )

    def appraise(self, trial: Trial, score: CandidateScore) -> Appraisal:
        by_seed = (score.after if d is trial.decisions else self.gaps(d) for d in trial.by_seed)
        raised = flags(score, list(map(score.holds_band, by_seed)))
        if score.refitted is not None:
            differing = int(np.count_nonzero(trial.refitted != trial.decisions))
            raised += unstable(score, score.refitted, differing)
        return Appraisal(
            change=score.change,
            within_band=score.within_band,
            gain_holds=score.gain_holds,
            flags=raised,
            net_benefit=score.net_benefit,
            net_benefit_change=score.net_benefit_change,
            impact=score.impact.groups,
        )
