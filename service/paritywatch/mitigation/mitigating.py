"""This module fits every candidate, evaluates it on held-out subjects and builds the report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from paritywatch.arrays import Mask
from paritywatch.fairness.auditing import build_report
from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.provenance import provenance_of
from paritywatch.mitigation.budget import budget_use
from paritywatch.mitigation.cross_fitting import CrossFitting
from paritywatch.mitigation.final_fit import fit_all_rows
from paritywatch.mitigation.findings import on_threshold
from paritywatch.mitigation.other_gaps import describe_other_gaps
from paritywatch.mitigation.policy import CandidateName, Policy
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.reasons import for_budget
from paritywatch.mitigation.recommendation import Trial, recommend
from paritywatch.mitigation.report import Candidate, MitigationReport
from paritywatch.mitigation.rules import Rule, unchanged

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class MitigationResult:
    """The result of `mitigate`, which holds the `report` and the policies to store."""

    report: MitigationReport

    @property
    def policies(self) -> dict[str, Policy]:
        """Return the policies that were given an id, by that id."""
        return {c.policy_id: c.policy for c in self.report.candidates if c.policy_id is not None}


def mitigate(
    prepared: MitigationInputs,
    *,
    data_sha256: str | None = None,
    policy_id: Callable[[CandidateName], str | None] = lambda _: None,
) -> MitigationResult:
    """Cross-fit every method, and recommend a candidate.

    This raises no `InputError`, since `prepare` has checked the inputs.

    Args:
        prepared: The inputs that `prepare` returned.
        data_sha256: The hash of the source file. By default the columns are hashed.
        policy_id: A function that is called once for each candidate, and returns the id under
            which its policy will be stored.

    Example:
        >>> report = mitigate(prepare(table, spec, MitigationOptions())).report
        >>> print(report.recommended, report.reason)
    """
    rows, options, grouping = prepared.rows, prepared.options, prepared.grouping
    provenance = provenance_of(prepared.labeling.inputs, data_sha256)
    fitting = CrossFitting(prepared)
    fitted = fit_all_rows(fitting)
    fits, baseline = fitted.fits, unchanged(len(grouping.groups.names), prepared.threshold)
    repeats = [fitting.held_out(fits, options.seed + repeat) for repeat in range(options.repeats)]
    del fitting  # Its sorted copy of the rows need not be held during the audits.

    def decide(rule: Rule) -> Mask:
        return rule.decide(prepared.scores, grouping.groups.codes)

    trials: dict[CandidateName, Trial] = {"none": Trial("none", rows.decisions > 0)}
    for name, fit in fits.items():
        by_seed = [each[name] for each in repeats]
        trials[name] = Trial(name, by_seed[0], by_seed, decide(fit.rule), fit.on_target)
    choice = recommend(
        rows,
        list(trials.values()),
        options.criterion,
        prepared.attribute,
        miss_cost=options.miss_cost or 1,
        fills_budget=math.isinf(prepared.goal.miss_cost),
        labeling=prepared.labeling,
        unprotected=decide(fitted.unprotected) if fitted.unprotected else None,
        offer_provisional=True,
    )

    def candidate(name: CandidateName) -> Candidate:
        fit, appraisal = fits.get(name), choice.appraisals[name]
        rule, budget = fit.rule if fit else baseline, options.budget
        audited = _held_out_rows(rows, trials[name].decisions) if fit else rows
        return Candidate(
            name=name,
            policy_id=policy_id(name),
            policy=Policy.of(name, rule, prepared),
            on_target=fit.on_target if fit else None,
            audit=build_report(
                audited, data_sha256=provenance.data_sha256, labeling=prepared.labeling
            ),
            change=appraisal.change,
            within_band=appraisal.within_band,
            gain_holds=appraisal.gain_holds,
            flags=appraisal.flags,
            net_benefit=appraisal.net_benefit,
            net_benefit_change=appraisal.net_benefit_change,
            impact=list(appraisal.impact),
            budget=budget_use(rows, budget, decide(rule)) if budget else None,
        )

    candidates = {name: candidate(name) for name in trials}
    chosen = next(each for name, each in candidates.items() if name == choice.name)
    today = candidates["none"].audit
    warnings = list(on_threshold(prepared, today))
    reason = [*(each.message for each in warnings), choice.reason]
    if prepared.over_budget and chosen.name == "none":
        reason.append("To keep the budget, use the policy `none` and not the model's threshold.")
    reason += describe_other_gaps(today, chosen.audit, options.criterion, grouping.name)
    if chosen.budget:
        opening = "On all of these rows, the policy"
        reason.append(for_budget(chosen.budget, rows.spec.confidence, opening))
    report = MitigationReport(
        schema_version=SCHEMA_VERSION,
        criterion=options.criterion,
        columns=list(grouping.columns),
        recommended=chosen.name,
        reason=" ".join(reason),
        flags=choice.flags,
        provisional=choice.provisional,
        miss_cost=options.miss_cost,
        frontier=fitted.frontier,
        candidates=list(candidates.values()),
        skipped=fitted.skipped,
        findings=[*warnings, *fitted.findings],
        options=options,
        provenance=provenance,
    )
    return MitigationResult(report)


def _held_out_rows(rows: AuditInputs, decisions: Mask) -> AuditInputs:
    """Return the rows with a candidate's decisions, which follow from no single threshold.

    No policy changes the scores, so they are kept only where a verdict rests on them.
    """
    decided_by_scores = any(CRITERIA[name].needs_scores for name in rows.spec.criteria)
    scores = rows.scores if decided_by_scores else None
    return replace(rows, decisions=decisions, scores=scores, threshold=None)
