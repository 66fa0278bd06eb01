"""Errors that are concentrated on people with few connections."""

import numpy as np

from paritywatch.diagnosis.checks.definition import OUTPUT, Definition, named
from paritywatch.diagnosis.effects import Effect, Examination, Side, Tolerance, compare, level_of
from paritywatch.diagnosis.estimates import shares
from paritywatch.diagnosis.preparation import DiagnosisInputs

_FEW = (0.1, 1 / 3)
"""The quantiles up to which connections count as few. Harm to the very few would be lost in the
second, and a gentle slope in the first."""


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    assert data.connections
    column, links = data.connections.column, data.connections.values
    if doubt := data.why_no_errors():
        return Examination([], doubt=doubt)
    kinds = np.unique(links[~np.isnan(links)])
    if len(kinds) < 2:
        return Examination([], doubt=f"Column {column!r} holds fewer than two different counts.")

    harm = Tolerance.above(data.spec.tolerances.ratio[1], 1, is_ratio=True)
    effects: list[Effect] = []
    for cut in np.unique(np.minimum(np.nanquantile(links, _FEW, method="lower"), kinds[-2])):
        few = np.where(np.isnan(links), -1, links <= cut).astype(np.int8)
        names = [f"over {cut:.10g}", f"up to {cut:.10g}"]
        rates = shares(data.divide(column, names, few), data.errors)
        effects += compare("error_rate_ratio", "Error rate", rates, harm, by_group=False)
    for attribute in data.attributes:
        exposed = shares(attribute, few)
        for part in range(len(attribute.names)):
            words = f"Share of rows with {names[1]} in {column!r}, for {attribute.describe(part)}"
            effects.append(
                level_of("few_connections", words, Side(exposed, part), None, column=column)
            )
    return Examination(effects)


CHECK = Definition(
    "linkage",
    examine,
    needs=[named("connections", "how many links each person has"), OUTPUT],
    question="errors fall on people with few connections",
    found="The model errs more on people with few connections. It may rely on links where it "
    "should rely on what people do.",
    clear="The model errs no more on people with few connections.",
    advice="Add features that describe a person without their links, and audit those with few "
    "connections as a group of their own.",
    mitigations=["add_feature", "collect_data"],
)
