"""This check looks for a sensitive column among the model's inputs."""

from dataclasses import replace

from paritywatch.diagnosis.checks.definition import FEATURES, CheckDefinition
from paritywatch.diagnosis.effects import CheckResult, Effect, Tolerance, exactly
from paritywatch.diagnosis.preparation import DiagnosisInputs


def run(data: DiagnosisInputs) -> CheckResult:
    """List the sensitive columns that are features or inputs of the model."""
    inputs = {feature.column for feature in data.features} | {*data.model_inputs()}
    effects = []
    for column in (attribute.column for attribute in data.attributes if attribute.column in inputs):
        words = f"Inputs that are the sensitive column {column!r}"
        effect = Effect("sensitive_feature", words, exactly(1), Tolerance.up_to(0), column=column)
        effects.append(replace(effect, attribute=column))
    return CheckResult(effects, is_exact=True)


CHECK = CheckDefinition(
    "unawareness",
    run,
    requirements=[replace(FEATURES, is_met=lambda data: bool(data.features or data.scorer))],
    question="the model is given a sensitive column",
    found="The model is given a sensitive column, so it may decide by it.",
    clear="The model is given no sensitive column. Other features may still stand in for one.",
    advice="Remove it unless it is needed and lawful to use, as sex can be in medicine. Removing "
    "it does not remove its proxies.",
    mitigations=["remove_feature"],
)
