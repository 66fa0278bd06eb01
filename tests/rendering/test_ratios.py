"""A ratio just outside the band is never written as the band's edge."""

import re

import pytest

from paritywatch_cli.reports import present
from tests.rendering.reading import page, text

MEANS = ("statistical_parity", "equal_opportunity", "equalized_odds", "equal_accuracy")
RATIOS = ("before", "after", "value", "below", "above", *MEANS)


def with_every_ratio(fields, ratio):
    """Set every ratio in a report's fields, and both ends of its interval."""
    if isinstance(fields, list):
        return [with_every_ratio(each, ratio) for each in fields]
    if not isinstance(fields, dict):
        return fields
    changed = {name: with_every_ratio(value, ratio) for name, value in fields.items()}
    if "ratio" in fields:
        changed["ratio"] = {"value": ratio, "low": ratio, "high": ratio}
    if fields.get("judged_on") == "ratio" or fields.keys() & {"below", *MEANS}:
        changed |= {name: ratio for name in RATIOS if name in fields}
    return changed


def check(report, shown):
    """Other numbers may be 0.80 too, so a report with ratios far from the edge is the control."""
    near, far = (
        shown(type(report).model_validate(with_every_ratio(report.model_dump(), ratio)))
        for ratio in (0.7997, 0.4321)
    )
    assert "0.7997" in near
    assert len(re.findall(r"0\.800?\b", near)) == len(re.findall(r"0\.800?\b", far))


@pytest.mark.parametrize("kind", ["audit", "mitigation", "study", "deployment"])
def test_every_ratio_on_a_page_stays_outside_the_band(awkward_reports, kind):
    check(awkward_reports[kind], lambda report: text(page(report).find("body")))


@pytest.mark.parametrize("kind", ["audit", "mitigation", "study"])
def test_every_ratio_in_the_terminal_stays_outside_the_band(awkward_reports, kind, capsys):
    def printed(report):
        present(kind, report, as_json=False, html=None)
        return capsys.readouterr().out

    check(awkward_reports[kind], printed)
