"""Fit every candidate, judge it on held-out subjects, and report which to use."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from paritywatch.fairness.auditing import build_report
from paritywatch.fairness.provenance import provenance_of
from paritywatch.mitigation.cross_fitting import CrossFitting
from paritywatch.mitigation.findings import on_fitting, on_threshold
from paritywatch.mitigation.methods import METHODS, against_tau
from paritywatch.mitigation.policy import CandidateName, Policy
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.recommendation import Trial, recommend
from paritywatch.mitigation.report import Candidate, MitigationReport, SkippedCandidate
from paritywatch.mitigation.rules import unchanged

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class MitigationResult:
    report: MitigationReport

    @property
    def policies(self) -> dict[str, Policy]:
        """By id: what there is to store."""
        return {c.policy_id: c.policy for c in self.report.candidates if c.policy_id is not None}


def mitigate(
    prepared: MitigationInputs,
    *,
    data_sha256: str | None = None,
    policy_id: Callable[[CandidateName], str | None] = lambda _: None,
) -> MitigationResult:
    """This refuses nothing: `prepare` has done that. `policy_id` is called once a candidate."""
    rows, options, grouping = prepared.rows, prepared.options, prepared.grouping
    provenance = provenance_of(rows, data_sha256)
    obstacles = {name: method.obstacle(prepared) for name, method in METHODS.items()}
    fitting = CrossFitting(prepared, [name for name in METHODS if not obstacles[name]])
    cuts = fitting.cuts()
    fits, own = fitting.fit(cuts), unchanged(len(cuts), rows.spec.threshold)
    obstacles |= {name: against_tau(name, fit, cuts, prepared) for name, fit in fits.items()}
    fits = {name: fit for name, fit in fits.items() if not obstacles[name]}
    fitting.names = list(fits)

    deals = [fitting.held_out(options.seed + repeat) for repeat in range(options.repeats)]
    trials: dict[CandidateName, Trial] = {"none": Trial("none", rows.decisions > 0)}
    for name, fit in fits.items():
        refitted = fit.rule.decide(prepared.scores, grouping.groups.codes)
        trials[name] = Trial(name, deals[0][name], [deal[name] for deal in deals], refitted)
    choice = recommend(rows, list(trials.values()), options.criterion, prepared.attribute)

    def candidate(name: CandidateName) -> Candidate:
        fit, appraisal = fits.get(name), choice.appraisals[name]
        # No policy changes the scores, so only the audit of `none` describes them.
        held_out = replace(rows, decisions=trials[name].decisions, scores=None) if fit else rows
        return Candidate(
            name=name,
            policy_id=policy_id(name),
            policy=Policy.of(name, fit.rule if fit else own, prepared),
            on_target=fit.on_target if fit else None,
            audit=build_report(held_out, data_sha256=provenance.data_sha256),
            change=appraisal.change,
            within_band=appraisal.within_band,
            gain_holds=appraisal.gain_holds,
            flags=appraisal.flags,
        )

    report = MitigationReport(
        schema_version=SCHEMA_VERSION,
        criterion=options.criterion,
        columns=list(grouping.columns),
        recommended=next(name for name in trials if name == choice.name),
        reason=" ".join([*(doubt.message for doubt in on_threshold(prepared)), choice.reason]),
        flags=choice.flags,
        candidates=[candidate(name) for name in trials],
        skipped=[SkippedCandidate(name=name, reason=why) for name, why in obstacles.items() if why],
        findings=on_fitting(prepared, cuts, fits),
        options=options,
        provenance=provenance,
    )
    return MitigationResult(report)
