"""Run the checks that a spec asks for, and report them."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version

from paritywatch.diagnosis.checks import CHECKS
from paritywatch.diagnosis.checks.definition import Definition, Need
from paritywatch.diagnosis.codes import CheckCode, CheckStatus, Remedy
from paritywatch.diagnosis.effects import Examination
from paritywatch.diagnosis.evidence import evidence_of, judge
from paritywatch.diagnosis.findings import findings_of
from paritywatch.diagnosis.preparation import DiagnosisInputs, prepare
from paritywatch.diagnosis.report import (
    SCHEMA_VERSION,
    Check,
    DiagnosisProvenance,
    DiagnosisReport,
)
from paritywatch.diagnosis.scorer import Scorer
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.errors import InputError
from paritywatch.reporting.format import series
from paritywatch.table import Table

MAX_EVIDENCE = 100
_VERSION = version("paritywatch")


def diagnose(
    prepared: DiagnosisInputs,
    *,
    scorer: Scorer | None = None,
    data_sha256: str | None = None,
    on_progress: Callable[[float], object] = lambda _share: None,
) -> DiagnosisReport:
    """`on_progress` hears the share that is done after each check, and may raise to stop."""
    spec = prepared.spec
    asked = [check for check in CHECKS if check.code in spec.checks]
    unmet = [[need for need in check.needs if not need.met(prepared, scorer)] for check in asked]
    checks = []
    for definition, lacking in zip(asked, unmet, strict=True):
        if lacking:
            checks.append(_not_checked(definition, lacking))
        else:
            examination = definition.examine(prepared, scorer)
            checks.append(_checked(definition, examination, spec.confidence, unmet.count([])))
        on_progress(len(checks) / len(asked))
    return DiagnosisReport(
        schema_version=SCHEMA_VERSION,
        summary=_summary(checks),
        rows=prepared.table.rows,
        subjects=int(prepared.subjects.max()) + 1,
        checks=checks,
        findings=findings_of(prepared),
        provenance=DiagnosisProvenance(
            data_sha256=data_sha256 or _digest(prepared), spec=spec, version=_VERSION
        ),
    )


def applicable_checks(table: Table, spec: DiagnosisSpec) -> list[Check]:
    """The checks that the table and the spec allow, for a report that includes them."""
    return [c for c in diagnose(prepare(table, spec)).checks if c.status != "not_checked"]


def causes_by_remedy(checks: Sequence[Check]) -> dict[Remedy, list[CheckCode]]:
    """Each mitigation that fits a cause that was found, with those causes."""
    causes: dict[Remedy, list[CheckCode]] = {}
    for check in checks:
        for remedy in check.mitigations:
            causes.setdefault(remedy, []).append(check.code)
    return causes


def _checked(definition: Definition, seen: Examination, confidence: float, checks: int) -> Check:
    judged = judge(seen.effects, confidence, checks)
    evidence = [evidence_of(each, confidence) for each in judged[:MAX_EVIDENCE]]
    statuses = [each.status for each in judged if each.status != "context"]
    headline = evidence[0].description if evidence else ""
    sample = f"This rests on a sample of {seen.sampled_rows:,} rows." if seen.sampled_rows else ""
    doubt = seen.doubt or ("" if statuses or seen.is_exact else "There is nothing to compare.")
    status: CheckStatus
    if "found" in statuses:
        status, opening, advice = "found", definition.found, definition.advice
    elif "inconclusive" in statuses or doubt:
        status = "inconclusive"
        opening = f"The data cannot settle whether {definition.question}. {doubt}".strip()
        advice = "Do not rule this cause out, nor act on it alone."
        advice += "" if doubt else " More subjects may settle it."
    else:
        status, opening, advice = "clear", definition.clear, "Nothing to do for this cause."
    return Check(
        code=definition.code,
        status=status,
        message=" ".join(filter(None, [opening, headline, seen.note.strip(), sample])),
        effect=evidence[0].effect if evidence else None,
        evidence=evidence,
        comparisons=len(statuses),
        pairs=list(seen.pairs),
        sampled_rows=seen.sampled_rows,
        needs=[],
        advice=advice,
        mitigations=list(definition.mitigations) if status == "found" else [],
    )


def _not_checked(definition: Definition, lacking: Sequence[Need]) -> Check:
    wanted = series([need.words for need in lacking])
    return Check(
        code=definition.code,
        status="not_checked",
        message=f"This check needs {wanted}.",
        effect=None,
        evidence=[],
        comparisons=0,
        pairs=[],
        sampled_rows=None,
        needs=[need.field for need in lacking],
        advice=f"Give that to learn whether {definition.question}.",
        mitigations=[],
    )


def _summary(checks: Sequence[Check]) -> str:
    openings: dict[CheckStatus, str] = {
        "found": "Found",
        "inconclusive": "Not settled",
        "clear": "Clear",
        "not_checked": "Not checked",
    }
    codes = {s: ", ".join(check.code for check in checks if check.status == s) for s in openings}
    sentences = [f"{openings[status]}: {listed}." for status, listed in codes.items() if listed]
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
