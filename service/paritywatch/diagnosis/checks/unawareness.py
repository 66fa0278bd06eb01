"""A sensitive column among the model's inputs."""

from paritywatch.diagnosis.checks.definition import FEATURES, Definition, Need
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, exactly
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.diagnosis.scorer import Scorer


def examine(data: DiagnosisInputs, scorer: Scorer | None) -> Examination:
    inputs = {feature.column for feature in data.features} | {*data.inputs_of(scorer)}
    return Examination(
        [
            Effect(
                "sensitive_feature",
                f"Inputs that are the sensitive column {attribute.column!r}",
                exactly(1),
                Tolerance.up_to(0),
                attribute=attribute.column,
                column=attribute.column,
            )
            for attribute in data.attributes
            if attribute.column in inputs
        ],
        is_exact=True,
    )


CHECK = Definition(
    "unawareness",
    examine,
    needs=[Need("features", FEATURES.words, lambda data, scorer: bool(data.features or scorer))],
    question="the model is given a sensitive column",
    found="The model is given a sensitive column, so it may decide by it.",
    clear="The model is given no sensitive column. Other features may still stand in for one.",
    advice="Remove it unless it is needed and lawful to use, as sex can be in medicine. Removing "
    "it does not remove its proxies.",
    mitigations=["remove_feature"],
)
