"""The inputs of an audit that compares two versions of a model on the ids that both predicted."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from paritywatch.errors import InputError
from paritywatch.fairness import AuditInputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring.record_codec import is_usable
from paritywatch.reporting.findings import finding
from paritywatch.reporting.format import counted


def shared_rows(
    own: pl.DataFrame, baseline: pl.DataFrame, spec: AuditSpec, versions: tuple[str | None, str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return both versions' records for the ids that both have a full output for, in one order."""
    own, baseline = (rows.filter(is_usable(pl.col("cells"), spec)) for rows in (own, baseline))
    shared = own.join(baseline, "id", "semi").sort("id")
    if shared.is_empty():
        raise InputError(
            f"In this window, versions {versions[0]!r} and {versions[1]!r} have predicted no id in "
            "common. Check their names, or audit each alone."
        )
    return shared, baseline.join(own, "id", "semi").sort("id")


def paired_inputs(
    own: AuditInputs, read_baseline: Callable[[], AuditInputs], baseline_version: str, left_out: int
) -> AuditInputs:
    """Add the baseline's decisions on the same rows, from which the report's `change` follows."""
    spec, name = own.spec, f"version {baseline_version}"
    message = (
        f"This audit has only the {counted(len(own.used), 'id')} that {name} predicted too, and "
        f"leaves out {left_out:,}."
    )
    if spec.task == "regression" or spec.classes:
        message += " Swap the versions for its figures on the same people."
        return replace(own, findings=(*own.findings, finding("versions_paired", message)))
    baseline = read_baseline()
    rule = {"baseline_score": name, "baseline_threshold": None if spec.top else spec.threshold}
    return replace(
        own,
        spec=spec.model_copy(update=rule),
        baseline_decisions=baseline.decisions.astype(bool),
        baseline_scores=baseline.scores,
        findings=(*own.findings, finding("versions_paired", message)),
    )
