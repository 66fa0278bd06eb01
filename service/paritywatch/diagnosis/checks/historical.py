"""This check looks for label rates that differ by group."""

from paritywatch.diagnosis.checks.definition import CheckDefinition
from paritywatch.diagnosis.effects import CheckResult, compare
from paritywatch.diagnosis.estimates import proportions
from paritywatch.diagnosis.preparation import DiagnosisInputs


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare each group's rate of positive labels with the reference's."""
    what, rates = "Rate of positive labels", [proportions(a, data.labels) for a in data.attributes]
    return CheckResult([e for r in rates for e in compare("label_rate_ratio", what, r, data.band)])


CHECK = CheckDefinition(
    "historical",
    run,
    requirements=[],
    question="label rates differ by group",
    found="Label rates differ by group. That may record past inequality or a real difference in "
    "need: the data cannot tell which.",
    clear="Label rates are alike across groups.",
    advice="Ask how the labels were made. If the gap is unjust, reweight by group and label. If it "
    "is real, judge the model by its error rates and not by statistical parity.",
    mitigations=["review_labels", "group_label_reweighting"],
)
