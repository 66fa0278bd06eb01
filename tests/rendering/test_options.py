"""The pages of mitigations and studies."""

import math
from itertools import combinations

import pytest

from paritywatch import mitigate
from paritywatch.rendering.plots import Plot
from paritywatch.rendering.scales import linear_scale
from tests.rendering import reading as read
from tests.rendering.conftest import COMPAS
from tests.rendering.reading import having, page, place, rows, table_with, text


@pytest.fixture(scope="module")
def mitigated(compas):
    return mitigate(compas, **COMPAS, criterion="equalized_odds", repeats=1)


def test_compas_as_it_is_stands_at_its_published_counts_and_proven_harm(mitigated):
    """The 32 Asian defendants' ratio is further from parity, and proves nothing."""
    plot = having(page(mitigated), "large")[0]
    first = having(plot, "mark")[0]
    benefit = 1000 * (2035 - 1282 / mitigated.miss_cost) / 7214
    assert read.up(plot)(place(first, "y")) == pytest.approx(benefit, abs=0.1)
    assert read.across(plot, log=True)(place(first, "x")) == pytest.approx(1.912, rel=0.002)
    assert read.shapes(plot)[0] == "bad"


def test_the_frontier_is_drawn_on_the_side_of_parity_where_the_model_lies(mitigated):
    plot = having(page(mitigated), "large")[0]
    [curve] = read.runs(plot, "frontier")
    drawn = [(1 - 1 / read.across(plot, log=True)(x), read.up(plot)(y)) for x, y in curve]
    for point, (disparity, benefit) in zip(mitigated.frontier, drawn, strict=True):
        assert disparity == pytest.approx(point.disparity, abs=0.005)
        assert benefit == pytest.approx(point.net_benefit, abs=0.1)


def test_the_recommended_policy_is_unfolded_with_its_exact_thresholds(mitigated):
    shown = page(mitigated)
    [unfolded] = [each for each in shown.iter("details") if "open" in each.attrib]
    assert text(unfolded[0]) == "2 group_thresholds recommended"
    policy = mitigated.candidates[1].policy
    listed = {name: float(cell) for name, [cell] in rows(table_with(unfolded, "Threshold")).items()}
    assert listed.pop("Any other, or unknown") == 5
    assert listed == {group.values[0]: group.threshold for group in policy.groups}
    assert read.says(text(shown), *(skipped.reason for skipped in mitigated.skipped))


@pytest.mark.parametrize("kind", ["mitigation", "study"])
def test_no_flag_or_finding_is_lost(awkward_reports, kind):
    report = awkward_reports[kind]
    tried = report.arms if kind == "study" else report.candidates
    remarks = [*report.findings, *(r for t in tried for r in (*t.flags, *t.audit.findings))]
    shown = read.body(report)
    assert remarks
    assert read.says(shown, report.reason, *(r.message for r in remarks))


def test_a_study_shows_the_means_the_penaltys_curve_and_the_grid(awkward_reports):
    report = awkward_reports["study"]
    shown = page(report)
    means = rows(table_with(shown, "Weighted F1"))
    for arm in report.arms:
        expected = [arm.mean.accuracy, arm.mean.precision, arm.mean.recall, arm.mean.f1]
        assert list(map(float, means[arm.name][:4])) == pytest.approx(expected, abs=0.0005)
    plot, steps = having(shown, "large")[0], report.arms[-1].trade_off
    [curve] = read.runs(plot, "penalty")
    assert [read.up(plot)(y) for _, y in curve] == pytest.approx(
        [s.net_benefit for s in steps], abs=0.1
    )
    assert len(table_with(shown, "Learning rate").find("tbody")) == 2


def test_a_study_of_sequences_shows_what_each_group_loses(tmp_path):
    from benchmarks.sequence_runs import LATE_SIGNAL, late_signal

    brief = {"arms": [{"kind": "masked"}], "training": {"epochs": 1}, "seeds": [1]}
    shown = page(late_signal(tmp_path, 60).study(**LATE_SIGNAL | brief).report)
    cut = rows(table_with(shown, "Samples truncated"))
    assert (cut["f"][0].split()[0], cut["m"][0].split()[0]) == ("100%", "0%")
    assert "Truncation found" in [text(each) for each in shown.iter("summary")]


def test_without_any_ratio_there_is_a_sentence_in_place_of_the_plot(awkward_reports):
    report = awkward_reports["mitigation"].model_copy(deep=True)
    for candidate in report.candidates:
        candidate.audit.attributes[0].comparisons.clear()
    assert "there is nothing to plot" in read.body(report)
    assert not having(page(report), "large")


def test_the_labels_of_twenty_equal_arms_do_not_cover_each_other():
    plot = Plot(linear_scale([0, 1]), linear_scale([0, 1]), "", "")
    for position in range(20):
        plot.label(0.5, 0.5, str(position), "option")
    assert min(math.dist(a.shift, b.shift) for a, b in combinations(plot.labels, 2)) >= 13
