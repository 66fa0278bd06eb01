"""This module runs the checks that a spec asks for, and builds the report."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from paritywatch.diagnosis.checks import CHECKS
from paritywatch.diagnosis.checks.definition import CheckDefinition, Requirement
from paritywatch.diagnosis.codes import CheckCode, CheckStatus, Remedy
from paritywatch.diagnosis.effects import CheckResult, Effect
from paritywatch.diagnosis.evidence import Tested, evaluate_effects, evidence_of
from paritywatch.diagnosis.findings import findings_of
from paritywatch.diagnosis.gaps.accounting import Gaps
from paritywatch.diagnosis.gaps.causes import population_remedy, rank_causes, size_cause
from paritywatch.diagnosis.gaps.description import describe_gap
from paritywatch.diagnosis.preparation import DiagnosisInputs, prepare
from paritywatch.diagnosis.report import Check, DiagnosisProvenance, DiagnosisReport
from paritywatch.diagnosis.scorer import Scorer
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.diagnosis.summary import summarize
from paritywatch.errors import InputError
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.reporting.format import series
from paritywatch.table import Table

SCHEMA_VERSION = 1
MAX_EVIDENCE = 100
_HASHED_ROWS = 2**18
_VERSION = version("paritywatch")


def diagnose(
    prepared: DiagnosisInputs,
    *,
    scorer: Scorer | None = None,
    data_sha256: str | None = None,
    on_progress: Callable[[float], object] = lambda _share: None,
) -> DiagnosisReport:
    """Run every check that the spec asks for and has the inputs for, and account for the gaps.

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
    gaps, checks, causes = Gaps(data), [], []
    for check, found in _run_checks(data, gaps):
        checks.append(check)
        if found:
            causes.append(size_cause(check.code, found, gaps))
        del found  # An effect holds arrays as long as the table, and the next check needs the room.
        on_progress(len(checks) / len({*spec.checks}))
    causes, explained = rank_causes(causes), list(map(describe_gap, gaps.accounts))
    return DiagnosisReport(
        schema_version=SCHEMA_VERSION,
        summary=summarize(spec, checks, causes, explained),
        rows=prepared.table.rows,
        subjects=int(prepared.subjects.max()) + 1,
        checks=checks,
        causes=causes,
        gaps=explained,
        findings=findings_of(data),
        provenance=DiagnosisProvenance(
            data_sha256=data_sha256 or _digest(prepared), spec=spec, version=_VERSION
        ),
    )


def applicable_checks(
    table: Table, spec: DiagnosisSpec, *, limits: Limits = DEFAULT_LIMITS
) -> list[Check]:
    """Run a diagnosis's checks, and return only those that had the inputs that they need.

    Args:
        table: The rows to diagnose.
        spec: The columns' roles, and the checks to run.
        limits: The limits on the input, such as the number of features.

    Example:
        >>> checks = applicable_checks(table, DiagnosisSpec(label="ill", sensitive=["sex"]))
        >>> [check.code for check in checks]
        ['population', 'historical']
    """
    data = prepare(table, spec, limits=limits)
    return [check for check, _ in _run_checks(data, Gaps(data)) if check.status != "not_checked"]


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


def _run_checks(data: DiagnosisInputs, gaps: Gaps) -> Iterator[tuple[Check, list[Effect]]]:
    """Yield each check that the spec asks for, with the effects that it found."""
    asked = [check for check in CHECKS if check.code in data.spec.checks]
    unmet = [[each for each in check.requirements if not each.is_met(data)] for check in asked]
    for definition, missing in zip(asked, unmet, strict=True):
        yield _run_check(definition, missing, gaps, unmet.count([]))


def _run_check(
    definition: CheckDefinition, unmet: Sequence[Requirement], gaps: Gaps, checks: int
) -> tuple[Check, list[Effect]]:
    """Run one of this many checks."""
    confidence = gaps.data.spec.confidence
    result = CheckResult([]) if unmet else definition.run(gaps.data)
    tested = evaluate_effects(result.effects, confidence, checks)
    check = _report_check(definition, result, tested, unmet, confidence)
    found = [each.effect for each in tested if each.status == "found"]
    if found and check.code == "population" and (remedy := population_remedy(found, gaps)):
        check = check.model_copy(update={"advice": remedy[0], "mitigations": remedy[1]})
    return check, found


def _report_check(
    definition: CheckDefinition,
    result: CheckResult,
    tested: Sequence[Tested],
    unmet: Sequence[Requirement],
    confidence: float,
) -> Check:
    """Describe a check's result, given its tested effects."""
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


def _digest(data: DiagnosisInputs) -> str:
    digest = hashlib.sha256()
    for name in data.spec.columns(data.table.columns):
        # A column that the spec does not name may hold lists, and then no check reads it.
        with suppress(InputError):
            parts = data.table.coded(name).to_frame().iter_slices(_HASHED_ROWS)
            for index, part in enumerate(parts):
                digest.update(part.write_csv(include_header=index == 0).encode())
    return digest.hexdigest()
