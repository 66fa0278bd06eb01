"""This module fits every candidate, evaluates it on held-out subjects and builds the report."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from paritywatch.fairness.auditing import build_report
from paritywatch.fairness.provenance import provenance_of
from paritywatch.mitigation.cross_fitting import CrossFitting
from paritywatch.mitigation.findings import on_fitting, on_threshold
from paritywatch.mitigation.methods import METHODS, tau_skip_reason
from paritywatch.mitigation.policy import CandidateName, Policy
from paritywatch.mitigation.preparation import MitigationInputs
from paritywatch.mitigation.recommendation import Trial, recommend
from paritywatch.mitigation.report import Candidate, MitigationReport, SkippedCandidate
from paritywatch.mitigation.rules import unchanged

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
    provenance = provenance_of(rows, data_sha256)
    skip_reasons = {name: method.skip_reason(prepared) for name, method in METHODS.items()}
    fitting = CrossFitting(prepared, [name for name in METHODS if not skip_reasons[name]])
    sweeps = fitting.sweeps()
    fits, baseline = fitting.fit(sweeps), unchanged(len(sweeps), rows.spec.threshold)
    skip_reasons |= {n: tau_skip_reason(n, fit, sweeps, prepared) for n, fit in fits.items()}
    fits = {name: fit for name, fit in fits.items() if not skip_reasons[name]}
    fitting.names = list(fits)

    repeats = [fitting.held_out(options.seed + repeat) for repeat in range(options.repeats)]
    trials: dict[CandidateName, Trial] = {"none": Trial("none", rows.decisions > 0)}
    for name, fit in fits.items():
        refitted = fit.rule.decide(prepared.scores, grouping.groups.codes)
        trials[name] = Trial(name, repeats[0][name], [each[name] for each in repeats], refitted)
    choice = recommend(rows, list(trials.values()), options.criterion, prepared.attribute)

    def candidate(name: CandidateName) -> Candidate:
        fit, appraisal = fits.get(name), choice.appraisals[name]
        # No policy changes the scores, so only the audit of `none` describes them.
        held_out = replace(rows, decisions=trials[name].decisions, scores=None) if fit else rows
        return Candidate(
            name=name,
            policy_id=policy_id(name),
            policy=Policy.of(name, fit.rule if fit else baseline, prepared),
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
        reason=" ".join([*(each.message for each in on_threshold(prepared)), choice.reason]),
        flags=choice.flags,
        candidates=[candidate(name) for name in trials],
        skipped=[SkippedCandidate(name=n, reason=why) for n, why in skip_reasons.items() if why],
        findings=list(on_fitting(prepared, sweeps, fits)),
        options=options,
        provenance=provenance,
    )
    return MitigationResult(report)
