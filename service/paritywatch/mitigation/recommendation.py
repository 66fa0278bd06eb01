"""The one rule by which mitigations and studies recommend: change only what proves itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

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
    """A candidate or an arm, by its decisions on held-out subjects."""

    name: str
    decisions: NDArray[np.bool_]
    by_seed: Sequence[NDArray[np.bool_]] = ()
    """The decisions that each seed gave, to show whether the verdict depends on it."""
    refitted: NDArray[np.bool_] | None = None
    """The decisions of a policy that was fitted on all the rows, if that is what will be used."""


@dataclass(frozen=True)
class Appraisal:
    change: Change
    within_band: bool | None
    gain_holds: bool
    flags: list[Flag]


@dataclass(frozen=True)
class Recommendation:
    name: str
    reason: str
    appraisals: dict[str, Appraisal]
    """Of every trial, by name."""

    @property
    def flags(self) -> list[Flag]:
        return self.appraisals[self.name].flags


def recommend(
    rows: AuditInputs, trials: Sequence[Trial], criterion: CriterionName, attribute: int = 0
) -> Recommendation:
    """Choose among `trials`, of which the first is the baseline: `none`, or a study's `baseline`.

    The trials decide the same `rows`, whose own decisions play no part. `attribute` is the position
    in `rows.groupings` of the one that is judged.
    """
    before = replace(rows, decisions=trials[0].decisions)
    grouping = rows.groupings[attribute]
    judged = [within is not None for within in within_band(before, grouping, criterion)]

    def stand(trial: Trial) -> CandidateScore:
        after = replace(rows, decisions=trial.decisions)
        step = change(before, after, tried=len(trials) - 1, same_model=trial is trials[0])
        return CandidateScore(trial.name, step, criterion, attribute)

    def is_within(decisions: NDArray[np.bool_]) -> bool | None:
        each = within_band(replace(rows, decisions=decisions), grouping, criterion)
        return all_within(list(compress(each, judged)))

    def appraise(trial: Trial, standing: CandidateScore) -> Appraisal:
        raised = flags(standing, [is_within(decisions) for decisions in trial.by_seed])
        if trial.refitted is not None:
            differing = int(np.count_nonzero(trial.refitted != trial.decisions))
            raised += unstable(standing, differing, is_within(trial.refitted))
        return Appraisal(standing.change, standing.within_band, standing.gain_holds, raised)

    standings = [stand(trial) for trial in trials]
    appraisals = {t.name: appraise(t, s) for t, s in zip(trials, standings, strict=True)}
    baseline, *others = standings
    holding = [standing for standing in others if standing.gain_holds and not standing.near_chance]
    if baseline.within_band is not False or not holding:
        return Recommendation(baseline.name, reasons.for_baseline(baseline, others), appraisals)
    # Within the band there is no shortfall, so among those the most accurate wins.
    choice = max(holding, key=lambda standing: (-standing.shortfall(), standing.merit))
    return Recommendation(choice.name, reasons.for_alternative(choice, holding), appraisals)
