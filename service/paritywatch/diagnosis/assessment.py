"""This module runs the checks that a spec asks for, and builds the report."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from paritywatch.diagnosis.checks import CHECKS
from paritywatch.diagnosis.checks.definition import CheckDefinition, Requirement
from paritywatch.diagnosis.codes import CheckCode, CheckStatus, Remedy
from paritywatch.diagnosis.effects import CheckResult
from paritywatch.diagnosis.evidence import evaluate_effects, evidence_of
from paritywatch.diagnosis.findings import findings_of
from paritywatch.diagnosis.preparation import DiagnosisInputs, prepare
from paritywatch.diagnosis.report import Check, DiagnosisProvenance, DiagnosisReport
from paritywatch.diagnosis.scorer import Scorer
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.errors import InputError
from paritywatch.reporting.format import series
from paritywatch.table import Table

SCHEMA_VERSION = 1
MAX_EVIDENCE = 100
_VERSION = version("paritywatch")


def diagnose(
    prepared: DiagnosisInputs,
    *,
    scorer: Scorer | None = None,
    data_sha256: str | None = None,
    on_progress: Callable[[float], object] = lambda _share: None,
) -> DiagnosisReport:
    """Run every check that the spec asks for and has the inputs for.

    Args:
        prepared: The inputs that `prepare` returned.
        scorer: A model to score rows with, which the `counterfactual` check needs.
        data_sha256: The hash of the source file. By default the columns are hashed.
        on_progress: A function that is called after each check with the share that is done. It
            may raise an exception to stop the diagnosis.

    Example:
        >>> report = diagnose(prepare(table, DiagnosisSpec(label="ill", sensitive=["sex"])))
        >>> [check.code for check in report.checks if check.status == "found"]
    """
    spec, data = prepared.spec, replace(prepared, scorer=scorer)
    asked = [check for check in CHECKS if check.code in spec.checks]
    unmet = [[each for each in check.requirements if not each.is_met(data)] for check in asked]
    checks = []
    for definition, missing in zip(asked, unmet, strict=True):
        result = CheckResult([]) if missing else definition.run(data)
        checks.append(_report_check(definition, result, missing, spec.confidence, unmet.count([])))
        on_progress(len(checks) / len(asked))
    return DiagnosisReport(
        schema_version=SCHEMA_VERSION,
        summary=_summary(checks),
        rows=prepared.table.rows,
        subjects=int(prepared.subjects.max()) + 1,
        checks=checks,
        findings=findings_of(data),
        provenance=DiagnosisProvenance(
            data_sha256=data_sha256 or _digest(prepared), spec=spec, version=_VERSION
        ),
    )


def applicable_checks(table: Table, spec: DiagnosisSpec) -> list[Check]:
    """Run a diagnosis, and return only the checks that had the inputs that they need.

    Args:
        table: The rows to diagnose.
        spec: The columns' roles, and the checks to run.

    Example:
        >>> checks = applicable_checks(table, DiagnosisSpec(label="ill", sensitive=["sex"]))
        >>> [check.code for check in checks]
        ['population', 'historical']
    """
    return [c for c in diagnose(prepare(table, spec)).checks if c.status != "not_checked"]


def causes_by_remedy(checks: Sequence[Check]) -> dict[Remedy, list[CheckCode]]:
    """Map each suggested mitigation to the causes that were found and that it addresses.

    Args:
        checks: The checks of a report.

    Example:
        If only `population` is found:

        >>> causes_by_remedy(report.checks)["mixup"]
        ['population']
    """
    causes: dict[Remedy, list[CheckCode]] = {}
    for check in checks:
        for remedy in check.mitigations:
            causes.setdefault(remedy, []).append(check.code)
    return causes


def _report_check(
    definition: CheckDefinition,
    result: CheckResult,
    unmet: Sequence[Requirement],
    confidence: float,
    checks: int,
) -> Check:
    """Test a check's effects and describe the result. `checks` is the number that ran."""
    tested = evaluate_effects(result.effects, confidence, checks)
    evidence = [evidence_of(each, confidence) for each in tested[:MAX_EVIDENCE]]
    statuses = [each.status for each in tested if each.status != "context"]
    headline = evidence[0].description if evidence else ""
    sample = f"This uses a sample of {result.sampled_rows:,} rows." if result.sampled_rows else ""
    reason = result.inconclusive_reason
    if not (reason or statuses or result.is_exact):
        reason = "There is nothing to compare."
    status: CheckStatus
    if unmet:
        status, opening = "not_checked", f"This check needs {series([r.words for r in unmet])}."
        advice = f"Give that to learn whether {definition.question}."
    elif "found" in statuses:
        status, opening, advice = "found", definition.found, definition.advice
    elif "inconclusive" in statuses or reason:
        status = "inconclusive"
        opening = f"The data cannot settle whether {definition.question}. {reason}".strip()
        advice = "Do not rule this cause out, nor act on it alone."
        advice += "" if reason else " More subjects may settle it."
    else:
        status, opening, advice = "clear", definition.clear, "Nothing to do for this cause."
    return Check(
        code=definition.code,
        status=status,
        message=" ".join(filter(None, [opening, headline, result.note.strip(), sample])),
        effect=evidence[0].effect if evidence else None,
        evidence=evidence,
        comparisons=len(statuses),
        pairs=list(result.pairs),
        sampled_rows=result.sampled_rows,
        needs=[requirement.field for requirement in unmet],
        advice=advice,
        mitigations=list(definition.mitigations) if status == "found" else [],
    )


def _summary(checks: Sequence[Check]) -> str:
    order = ("found", "inconclusive", "clear", "not_checked")
    codes = {s: ", ".join(check.code for check in checks if check.status == s) for s in order}
    sentences = [f"{s.replace('_', ' ').capitalize()}: {codes[s]}." for s in order if codes[s]]
    if codes["found"]:
        return " ".join([*sentences, "Data can point to a cause, but not prove it."])
    return " ".join(["No source of bias was found.", *sentences])


def _digest(data: DiagnosisInputs) -> str:
    digest = hashlib.sha256()
    for name in data.spec.columns(data.table.columns):
        # A column that the spec does not name may hold lists, and then no check reads it.
        with suppress(InputError):
            digest.update(data.table.column(name).to_frame().write_csv().encode())
    return digest.hexdigest()
