"""This check looks for errors that are concentrated on people with few connections."""

from dataclasses import replace

import numpy as np

from paritywatch.diagnosis.checks.definition import OUTPUT, CheckDefinition, spec_field
from paritywatch.diagnosis.effects import CheckResult, Effect, Tolerance, compare, each_level
from paritywatch.diagnosis.estimates import proportions
from paritywatch.diagnosis.preparation import DiagnosisInputs

_FEW = (0.1, 1 / 3)
"""Connections count as few up to each of these quantiles. The second alone would miss harm to the
least connected, and the first alone a gentle trend."""


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare the error rate of people with few connections with that of the rest."""
    assert data.connections
    column, links = data.connections.column, data.connections.values
    if reason := data.why_no_errors():
        return CheckResult.inconclusive(reason)
    kinds = np.unique(links[~np.isnan(links)])
    if len(kinds) < 2:
        return CheckResult.inconclusive(f"Column {column!r} holds fewer than two different counts.")

    tolerance = Tolerance.above(data.spec.tolerances.ratio[1], 1, is_ratio=True)
    effects: list[Effect] = []
    for cut in np.unique(np.minimum(np.nanquantile(links, _FEW, method="lower"), kinds[-2])):
        few = np.where(np.isnan(links), -1, links <= cut).astype(np.int8)
        names = [f"over {cut:.10g}", f"up to {cut:.10g}"]
        rates = proportions(data.partition(column, names, few), data.errors)
        effects += compare("error_rate_ratio", "Error rate", rates, tolerance, by_group=False)
    for attribute in data.attributes:
        what = f"Share of rows with {names[1]} in {column!r}"
        exposure = each_level("few_connections", what, proportions(attribute, few), None)
        effects += (replace(effect, column=column) for effect in exposure)
    return CheckResult(effects)


CHECK = CheckDefinition(
    "linkage",
    run,
    requirements=[spec_field("connections", "how many links each person has"), OUTPUT],
    question="errors fall on people with few connections",
    found="The model errs more on people with few connections. It may rely on links where it "
    "should rely on what people do.",
    clear="The model errs no more on people with few connections.",
    advice="Add features that describe a person without their links, and audit those with few "
    "connections as a group of their own.",
    mitigations=["add_feature", "collect_data"],
)
