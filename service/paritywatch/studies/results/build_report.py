"""Building a study's report, held-out predictions and models from its trained shards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from paritywatch.fairness import AuditInputs, build_report, read_inputs
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.mitigation.net_benefit import NetBenefit
from paritywatch.mitigation.other_gaps import describe_other_gaps
from paritywatch.reporting.estimate import finite
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.shards import Results, read_results
from paritywatch.studies.report import (
    Arm,
    GridPoint,
    StudyProvenance,
    StudyReport,
    StudyRows,
    TradeOff,
)
from paritywatch.studies.results import findings
from paritywatch.studies.results.causes import advise, find_causes
from paritywatch.studies.results.comparison import budget_used, compare_arms, free_to_level_down
from paritywatch.studies.results.export import export_model
from paritywatch.studies.results.held_out import hold_out, prediction_table, scores_at
from paritywatch.studies.results.metrics import SeedMetricsTable, group_uncertainty, tabulate
from paritywatch.studies.results.truncation import measure_truncation, on_truncation
from paritywatch.studies.results.tuning import TunedFold, tune
from paritywatch.studies.spec import BASELINE
from paritywatch.table import Table

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class StudyResult:
    """This is all that a study produces."""

    report: StudyReport
    predictions: Table
    """These are the held-out rows, with each arm's score and decision."""
    models: dict[str, bytes]
    """Each arm has a file that `load_model` opens."""


def conclude_study(
    plan: Plan,
    results: Sequence[Path],
    *,
    data_sha256: str | None = None,
    model_ids: Mapping[str, str] | None = None,
) -> StudyResult:
    """Tune and audit each arm, recommend one, and export their models.

    Args:
        plan: The study, from `plan_study`.
        results: The `result.npz` of each shard, in order.
        data_sha256: The hash of the data's file. The default is a hash of the values used.
        model_ids: The id to report for each arm's stored model, by the arm's name.

    Raises:
        ValueError: A file is not the result of its shard of this plan.

    Example:
        result = conclude_study(plan, [folder / "result.npz" for folder in folders])
        result.report.recommended
    """
    spec, trained = plan.spec, read_results(plan, results)
    tuned = {fold: tune(plan, trained, fold) for fold in {*plan.folds, plan.final}}
    folds, final = [tuned[fold] for fold in plan.folds], tuned[plan.final]
    held_out = {arm.name: hold_out(plan, trained, folds, final, arm) for arm in spec.arms}
    predictions, audit_specs = prediction_table(plan, held_out)
    observed = {
        name: read_inputs(predictions, a, allow_absent=True, limits=plan.limits)
        for name, a in audit_specs.items()
    }
    rows = observed[BASELINE]
    causes, labeling = find_causes(plan), Labeling.of(rows)
    unprotected = free_to_level_down(plan, trained, folds, final, held_out)
    advice, miss_cost = compare_arms(plan, labeling, held_out, causes, unprotected)
    advice, suggested = advise(plan, causes, advice)
    benefit = NetBenefit.of(labeling.corrected(rows, rows.groupings[0].groups), miss_cost or 1)

    def describe(arm: ArmChoice) -> Arm:
        appraisal = advice.appraisals[arm.name]
        mean, seeds, headlines = tabulate(rows, spec.seeds, held_out[arm.name].by_seed)
        return Arm(
            name=arm.name,
            kind=arm.kind,
            length_policy=spec.length_policy(arm),
            model_id=model_ids[arm.name] if model_ids else None,
            threshold=held_out[arm.name].stored_rule.fallback,
            mean=mean,
            seeds=seeds,
            headlines=headlines,
            audit=build_report(observed[arm.name], data_sha256=data_sha256, labeling=labeling),
            change=appraisal.change,
            within_band=appraisal.within_band,
            gain_holds=appraisal.gain_holds,
            flags=appraisal.flags,
            net_benefit=appraisal.net_benefit,
            net_benefit_change=appraisal.net_benefit_change,
            impact=list(appraisal.impact),
            budget=budget_used(plan, rows, held_out[arm.name]),
            meets=causes.met_by(arm),
            uncertainty=group_uncertainty(rows, held_out[arm.name].scores),
            trade_off=_trade_off(
                plan, trained, folds, arm, held_out[arm.name].strengths, rows, benefit
            ),
        )

    arms, grid = list(map(describe, spec.arms)), _grid(plan, folds, final)
    today, chosen = arms[0].audit, next(arm.audit for arm in arms if arm.name == advice.name)
    gaps = describe_other_gaps(today, chosen, spec.criterion, today.attributes[0].name)
    truncation, streams = measure_truncation(plan), [stream.name for stream in plan.streams]
    filled = {
        "features": [feature.column for feature in plan.features] or None,
        "model": spec.model.model_copy(update={"streams": streams or None}),
        "positive": rows.spec.positive,
        "reference": rows.spec.reference,
    }
    report = StudyReport(
        schema_version=SCHEMA_VERSION,
        criterion=spec.criterion,
        recommended=advice.name,
        reason=" ".join([advice.reason, *gaps]),
        flags=advice.flags,
        miss_cost=miss_cost,
        arms=arms,
        rows=StudyRows(
            received=plan.cohort.table.rows,
            trained=len(plan.final.split.train),
            held_out=len(plan.held_out),
        ),
        folds=len(folds),
        grid=grid,
        checks=causes.checks,
        suggested_arms=suggested,
        truncation=truncation,
        findings=[
            *findings.on_skill(plan, arms[0], SeedMetricsTable(rows, held_out[BASELINE].by_seed)),
            *findings.on_operating_point(plan, held_out[BASELINE]),
            *findings.on_rows(plan),
            *findings.on_features(plan),
            *on_truncation(plan, truncation),
            *findings.on_tuning(plan, held_out, grid),
            *findings.on_devices(trained.devices),
            *causes.findings,
        ],
        provenance=StudyProvenance(
            data_sha256=data_sha256 or plan.data_sha256,
            spec=spec.model_copy(update=filled),
            version=arms[0].audit.provenance.version,
            networks=sum(map(len, plan.networks)),
            devices=trained.devices,
        ),
    )
    models = {a.name: export_model(plan, trained, a, held_out[a.name]) for a in spec.arms}
    return StudyResult(report, predictions, models)


def _trade_off(
    plan: Plan,
    results: Results,
    folds: Sequence[TunedFold],
    arm: ArmChoice,
    chosen: list[float],
    rows: AuditInputs,
    benefit: NetBenefit,
) -> list[TradeOff]:
    method = ARMS[arm.kind]

    def point(strength: float) -> TradeOff:
        scores = scores_at(plan, results, folds, arm, [strength] * len(folds))[0]
        decisions = scores >= plan.operating_point.threshold_for(scores)
        table = SeedMetricsTable(rows, [decisions])
        return TradeOff(
            strength=strength,
            accuracy=finite(table.overall("accuracy").item()),
            net_benefit=benefit.estimate(decisions).value,
            headline=table.headline(plan.spec.criterion)[0],
            folds=chosen.count(strength),
        )

    return list(map(point, method.strengths(arm))) if method.penalty else []


def _grid(plan: Plan, folds: Sequence[TunedFold], final: TunedFold) -> list[GridPoint]:
    losses = np.mean([tuned.losses for tuned in folds], axis=0).tolist()
    return [
        GridPoint(
            **settings.model_dump(),
            loss=finite(loss),
            folds=sum(tuned.settings == settings for tuned in folds),
            stored=final.settings == settings,
        )
        for settings, loss in zip(plan.spec.candidates(), losses, strict=False)
    ]
