"""Label rates that differ by group."""

from paritywatch.diagnosis.checks.definition import Definition
from paritywatch.diagnosis.effects import Examination, Tolerance, compare
from paritywatch.diagnosis.estimates import shares
from paritywatch.diagnosis.preparation import DiagnosisInputs


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    band = Tolerance.ratio(data.spec.tolerances.ratio)
    rates = [shares(attribute, data.labels) for attribute in data.attributes]
    what = "Rate of positive labels"
    return Examination([e for rate in rates for e in compare("label_rate_ratio", what, rate, band)])


CHECK = Definition(
    "historical",
    examine,
    needs=[],
    question="label rates differ by group",
    found="Label rates differ by group. That may record past inequality or a real difference in "
    "need: the data cannot tell which.",
    clear="Label rates are alike across groups.",
    advice="Ask how the labels were made. If the gap is unjust, reweight by group and label. If it "
    "is real, judge the model by its error rates and not by statistical parity.",
    mitigations=["review_labels", "group_label_reweighting"],
)
