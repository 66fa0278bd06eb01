"""Exporting an arm that was fitted on all training rows as a stored model."""

from paritywatch.inputs.recoding import store_values
from paritywatch.inputs.values import spelling
from paritywatch.mitigation import Policy, Rule
from paritywatch.mitigation.policy import name_rule
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cohort import unused_name
from paritywatch.studies.data.encoding import fit_encodings
from paritywatch.studies.models import Model, ModelCard
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.planning.shards import Results
from paritywatch.studies.results.held_out import HeldOut


def export_model(plan: Plan, results: Results, arm: ArmChoice, fitted: HeldOut) -> bytes:
    """Return the safetensors file with the arm's weights, encodings and decision rule."""
    spec, runs = plan.spec, fitted.stored_runs
    shape = spec.learner.architecture(spec.setup(arm, runs[0].settings, plan.sources))
    card = ModelCard(
        schema_version=1,
        arm=arm.name,
        kind=spec.model.kind,
        hidden=list(shape.hidden),
        seeds=spec.seeds,
        label=spec.label,
        positive=str(plan.cohort.spec.positive),
        inputs=fit_encodings(plan.features, plan.final.split.train),
        detector=shape.detector,
        missing_values=list(map(spelling, spec.missing_values)),
        values=store_values(spec.values_for(feature.column for feature in plan.features)),
        policy=_policy(plan, arm, fitted.stored_rule),
    )
    tensors = {
        f"{run.seed}.{name}": tensor
        for run in runs
        for name, tensor in results.trained[run].weights.items()
    }
    return Model(card, tensors).to_bytes()


def _policy(plan: Plan, arm: ArmChoice, rule: Rule) -> Policy:
    cohort = plan.cohort
    return name_rule(
        ARMS[arm.kind].policy_kind(arm),
        rule,
        cohort.spec,
        columns=cohort.spec.sensitive[:1],
        groups={code: [name] for code, name in enumerate(cohort.groups.names)},
        score=unused_name("score", cohort.table.columns),
        score_range=[0, 1],
    )
