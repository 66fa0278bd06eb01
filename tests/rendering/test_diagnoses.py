import pytest

from benchmarks.diagnosis_causes import CAUSES, erratic_scores, planted
from benchmarks.diagnosis_gaps import FAMILIES, FEATURES
from tests.diagnosis.running import report as diagnose
from tests.rendering import reading as read
from tests.rendering.reading import having, page, place, says, table_with, text


def test_what_was_found_comes_first_and_is_unfolded():
    report = planted(erratic_scores, 1, 300, 2).diagnose()
    first, *others = having(page(report), "check")
    assert (text(first[0]), "open" in first.attrib) == ("Awareness found", True)
    assert len(table_with(first, "Gap allowed").find("tbody")) == 5
    assert len(others) == len(report.checks) - 1
    assert not any("open" in each.attrib for each in others)


def test_an_effect_is_drawn_against_what_is_tolerated():
    table = {"g": ["a"] * 400 + ["b"] * 100, "y": [0, 1] * 250}
    piece = having(page(diagnose(table, label="y", sensitive=["g"])), "evidence")[0][0]
    value = read.across(piece, log=True)
    assert value(place(having(piece, "mark")[-1], "x")) == pytest.approx(100 / 400, rel=0.002)
    assert value(read.extent(having(piece, "band")[0])) == pytest.approx([0.8, 1.25], rel=0.002)


@pytest.mark.parametrize("code", ["temporal", "aggregation", "linkage", "subject_leakage", "proxy"])
def test_a_checks_first_evidence_is_given_once_with_its_advice(code):
    report = planted(CAUSES[code][0], 1, 300, 2).diagnose(checks=[code])
    [check], shown = report.checks, page(report)
    assert text(shown).count(check.evidence[0].description) == 1
    assert says(text(shown), check.advice)
    assert having(having(shown, "evidence")[0][0], "mark")


def test_a_gaps_shares_are_drawn_to_scale_beside_the_causes():
    roles = {"label": "ill", "sensitive": ["group"], "prediction": "decision", "features": FEATURES}
    report = diagnose(FAMILIES["reads_the_group"].sample(0).frame, **roles, checks=["population"])
    shown, gap = page(report), report.gaps[0]
    assert says(text(table_with(shown, "People affected")), report.causes[0].description)
    by_feature, by_rate = having(having(shown, "gap")[0], "shares")
    value = read.across(by_feature)
    drawn = [value(place(mark, "x")) for mark in having(by_feature, "mark")]
    shares = [*(part.share.value for part in gap.parts), gap.unexplained.value]
    assert drawn == pytest.approx(shares, abs=0.002)
    assert text(by_feature[0]).startswith("planted")
    assert text(by_rate[0]).startswith("Base rates")
