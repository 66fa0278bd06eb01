"""From an arm that was fitted on all training rows to its stored model."""

from paritywatch.inputs.values import spelling
from paritywatch.mitigation import CandidateName, Policy, Rule
from paritywatch.mitigation.policy import PolicyColumn, PolicyGroup
from paritywatch.studies.choices import ArmChoice
from paritywatch.studies.cohort import unused_name
from paritywatch.studies.encoding import fit_encodings
from paritywatch.studies.models import Model, ModelCard
from paritywatch.studies.parts import Results
from paritywatch.studies.plan import Plan
from paritywatch.studies.streams import describe_detector
from paritywatch.studies.tuning import Fitted


def export_model(plan: Plan, results: Results, arm: ArmChoice, fitted: Fitted) -> bytes:
    spec = plan.spec
    card = ModelCard(
        schema_version=1,
        arm=arm.name,
        kind=spec.model.kind,
        hidden=spec.model.hidden_layers,
        seeds=spec.seeds,
        label=spec.label,
        positive=str(plan.cohort.spec.positive),
        inputs=fit_encodings(plan.features, plan.final.sample.train),
        detector=describe_detector(spec, arm, plan.streams),
        missing_values=list(map(spelling, spec.missing_values)),
        policy=_policy(plan, arm, fitted.rule),
    )
    tensors = {
        f"{network.seed}.{name}": tensor
        for network in fitted.networks
        for name, tensor in results.weights[network].items()
    }
    return Model(card, tensors).to_bytes()


def _policy(plan: Plan, arm: ArmChoice, rule: Rule) -> Policy:
    audit, kind = plan.cohort.spec, _policy_kind(arm)
    columns, names = ((), ()) if kind == "none" else (audit.sensitive[:1], plan.cohort.groups.names)
    return Policy(
        schema_version=1,
        kind=kind,
        score=unused_name("score", plan.cohort.table.columns),
        score_range=[0, 1],
        sensitive=[PolicyColumn(name=name, bins=audit.bins_for(name) or []) for name in columns],
        missing_values=list(map(spelling, audit.missing_values)),
        groups=[
            PolicyGroup(
                values=[name],
                threshold=rule.thresholds[code],
                favored=None if rule.favored is None else bool(rule.favored[code]),
            )
            for code, name in enumerate(names)
        ],
        fallback_threshold=rule.fallback,
        tau=rule.tau,
    )


def _policy_kind(arm: ArmChoice) -> CandidateName:
    if arm.kind == "reject_option":
        return "reject_option_two_sided" if arm.two_sided else "reject_option"
    return "group_thresholds" if arm.kind == "group_thresholds" else "none"
