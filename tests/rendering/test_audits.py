import re

import numpy as np
import polars as pl
import pytest

from paritywatch import audit, fairness
from paritywatch.fairness.spec import AuditSpec
from paritywatch.table import Table
from tests.rendering import reading as read
from tests.rendering.conftest import COMPAS
from tests.rendering.reading import forest, having, page, place, rows, table_with, text


def of_counts(spec=None, **groups):
    """Each group is (TP, FP, TN, FN), and `a` is the reference."""
    cells = [(1, 1), (0, 1), (0, 0), (1, 0)]
    records = [
        (group, *cell)
        for group, counts in groups.items()
        for cell, count in zip(cells, counts, strict=True)
        for _ in range(count)
    ]
    table = dict(zip("gyp", map(list, zip(*records, strict=True)), strict=True))
    roles = {"label": "y", "prediction": "p", "sensitive": ["g"], "reference": {"g": "a"}}
    return audit(table, **roles | (spec or {}))


def test_compas_shows_propublicas_counts_and_their_ratio(compas):
    shown = page(audit(compas, **COMPAS))
    assert text(shown.find(".//h1")) == "Verdict: unfair"
    assert rows(table_with(shown, "TP"))["African-American"][:4] == ["1,369", "805", "990", "532"]
    table = forest(shown, "False positive rate")
    rate, _, ratio, verdict = rows(table)["African-American"]
    assert (rate, ratio.split()[0], verdict) == ("44.8%", "1.91", "unfair")
    at = place(having(table.find("tbody/tr"), "mark")[0], "x")
    assert read.across(table, log=True)(at) == pytest.approx((805 / 1795) / (349 / 1488), rel=0.002)


def test_each_line_lies_against_the_band_as_its_verdict_says(compas):
    seen = set()
    for table in having(page(audit(compas, **COMPAS)), "forest"):
        for row in table.find("tbody"):
            for line in having(row, "interval"):
                low, high = read.extent(having(row, "band")[0])
                start, end = place(line, "x1"), place(line, "x2")
                inside, outside = low <= start and end <= high, end < low or start > high
                verdict = "fair" if inside else "unfair" if outside else "inconclusive"
                assert text(having(row, "status")[0]) == verdict
                seen |= {(verdict, mark[0].get("d")) for mark in having(row, "mark")[-1:]}
    drawn = {v: {shape for verdict, shape in seen if verdict == v} for v, _ in seen}
    assert len(drawn) == 3
    assert not drawn["fair"] & (drawn["unfair"] | drawn["inconclusive"])


def test_what_may_be_chance_is_told_from_what_decides(compas):
    verdicts = rows(table_with(page(audit(compas, **COMPAS)), "Statistical parity"))
    assert verdicts["African-American"][0] == "unfair"
    assert verdicts["Native American"][0] == "unfair may be chance"


def test_a_rate_that_may_be_chance_is_not_vouched_for_by_another():
    alike = dict.fromkeys("acd", (90, 100, 900, 10))
    shown = page(of_counts(**alike, b=(60, 500, 500, 40)))
    assert rows(forest(shown, "True positive rate"))["b"][-1] == "unfair may be chance"
    assert rows(forest(shown, "False positive rate"))["b"][-1] == "unfair"


@pytest.mark.parametrize("groups", [[], ["a"]])
def test_a_window_without_two_groups_says_that_nothing_is_compared(groups):
    table = Table.of({"g": groups, "y": [1] * len(groups), "s": [0.7] * len(groups)})
    spec = AuditSpec(label="y", score="s", sensitive=["g"])
    assert "nothing is compared" in read.body(fairness.audit(table, spec, allow_absent=True))


def test_the_threshold_curve_passes_through_the_ratio_at_the_threshold_in_use(compas):
    plot = having(page(audit(compas, **COMPAS)), "plot")[0]
    [curve], [rule] = read.runs(plot, "false_positive_rate"), read.runs(plot, "rule")
    assert read.across(plot)(rule[0][0]) == pytest.approx(5, abs=0.01)
    assert read.up(plot, log=True)(dict(curve)[rule[0][0]]) == pytest.approx(1.912, rel=0.002)


def test_calibration_puts_each_bin_at_its_score_and_prevalence():
    table = {"g": ["a"] * 20 + ["b"], "s": [0.25] * 10 + [0.75] * 11, "y": [1] + [0] * 13 + [1] * 7}
    plot = having(page(audit(table, label="y", score="s", sensitive=["g"])), "plot")[0]
    x, y = read.across(plot), read.up(plot)
    spots = [(x(place(mark, "x")), y(place(mark, "y"))) for mark in having(plot, "mark")]
    assert np.allclose(spots, [(0.25, 0.1), (0.75, 0.6)], atol=0.001)


def test_a_decision_curve_passes_through_each_net_benefit():
    table = {"g": ["a"] * 20 + ["b"], "s": [0.15] * 10 + [0.75] * 11, "y": [1] + [0] * 13 + [1] * 7}
    plot = having(page(audit(table, label="y", score="s", sensitive=["g"])), "plot")[2]
    x, y = read.across(plot), read.up(plot)
    spots = {round(x(place(m, "x")), 2): y(place(m, "y")) for m in having(plot, "mark")}
    # At 0.1 everyone is treated. At 0.2 and 0.5 ten are, of whom six have the outcome.
    expected = [(7 - 13 / 9) / 20, (6 - 4 / 4) / 20, (6 - 4) / 20]
    assert [spots[0.1], spots[0.2], spots[0.5]] == pytest.approx(expected, abs=0.001)


def test_the_worst_served_come_first_with_their_shortfall():
    groups = {"a": (900, 0, 500, 100), "b": (300, 0, 500, 200), "c": (3, 0, 5, 2)}
    table = table_with(page(of_counts({"effect": "assistive"}, **groups)), "Shortfall in people")
    (first, certain), (second, doubtful) = rows(table).items()
    assert (first, second) == ("b g", "c g")
    assert certain[3].startswith("150 ")
    assert (certain[-1], doubtful[-1]) == ("surely outside the band", "may be chance")


def test_each_stratum_is_drawn_beside_the_adjusted_and_the_unadjusted_ratio(real_data):
    berkeley = pl.read_csv(real_data / "berkeley.csv")
    shown = page(audit(berkeley, prediction="admitted", sensitive=["gender"], strata=["dept"]))
    ratios = {name: cells[2][:4] for name, cells in rows(table_with(shown, "Stratum")).items()}
    assert list(ratios) == [*"ABCDEF", "All, unadjusted", "All, adjusted"]
    assert ratios["A"] == f"{(89 / 108) / (512 / 825):.2f}"
    assert (ratios["All, unadjusted"], ratios["All, adjusted"]) == ("0.68", "1.06")


def test_a_group_that_is_most_favored_on_one_criterion_is_judged_on_the_other():
    criteria = ["equal_opportunity", "predictive_equality"]
    spec = {"compare": "most_favored", "reference": {}, "criteria": criteria}
    shown = page(of_counts(spec, a=(900, 400, 600, 100), b=(500, 100, 900, 500)))
    verdicts = rows(table_with(shown, "Predictive equality"))
    assert verdicts == {"a": ["–", "unfair"], "b": ["unfair", "–"]}


def test_a_ratio_to_a_rate_of_zero_is_infinite_and_runs_off_the_scale():
    table = forest(page(of_counts(a=(50, 0, 50, 50), b=(50, 20, 30, 50))), "False positive rate")
    assert re.fullmatch(r"∞ \d+\.\d\d to ∞", rows(table)["b"][2])
    assert read.shapes(table) == ["right"]


def test_an_undefined_ratio_has_a_reason_and_no_drawing():
    table = forest(page(of_counts(a=(5, 5, 5, 5), b=(5, 0, 0, 5))), "False positive rate")
    rate, reason, verdict = rows(table)["b"]
    assert (rate, verdict) == ("–", "undefined")
    assert "no rows with a negative label" in reason
    assert not having(table, "strip")


def test_a_ratio_just_outside_the_band_is_not_rounded_onto_its_edge():
    table = forest(page(of_counts(a=(1000, 0, 0, 0), b=(799, 0, 0, 201))), "True positive rate")
    assert rows(table)["b"][2].startswith("0.799 ")


def test_a_difference_is_drawn_against_its_own_band():
    spec = {"criteria": ["equalizing_disincentives", "statistical_parity"]}
    shown = page(of_counts(spec, a=(80, 20, 80, 20), b=(60, 30, 70, 40)))
    table = forest(shown, "True positive rate minus false positive rate")
    value = read.across(table)
    assert value(place(having(table, "mark")[0], "x")) == pytest.approx(0.3 - 0.6, abs=0.001)
    assert value(read.extent(having(table, "band")[0])) == pytest.approx([-0.1, 0.1], abs=0.001)


def test_each_class_has_its_own_ratios():
    table = {"g": list("aaaabbbb"), "y": list("xyzzxyzz"), "p": list("xyzzxxxz")}
    shown = page(audit(table, label="y", prediction="p", classes=list("xyz"), sensitive=["g"]))
    assert rows(forest(shown, "Selection rate for class 'x'"))["b"][2].startswith("3.00 ")
    assert rows(forest(shown, "True positive rate for class 'z'"))["b"][2].startswith("0.50 ")
    assert len(table_with(shown, "Class").find("tbody")) == 3 * 3


def test_of_many_groups_all_are_judged_and_the_largest_are_plotted():
    groups = np.repeat([f"g{size}" for size in range(10, 40)], range(10, 40))
    scores = np.random.default_rng(0).random(len(groups))
    shown = page(audit({"g": groups, "s": scores}, score="s", sensitive=["g"]))
    assert len(rows(forest(shown, "Selection rate"))) == 29
    assert [text(each) for each in shown.iter("figcaption")] == [f"g{n}" for n in range(15, 39)]
    assert "At most 24 groups" in text(shown)


def test_rows_that_were_left_out_are_counted():
    table = {"g": ["a", "a", "b", "b", None], "p": [1, 0, 1, None, 1]}
    shown = page(audit(table, prediction="p", sensitive=["g"]))
    facts = {text(each[0]): text(each[1]) for each in having(shown, "facts")[0]}
    assert (facts["Rows"], facts["Without a prediction"]) == ("4 of 5", "1")
    assert "1 whose group is unknown" in text(shown)


def test_the_change_from_a_baseline_is_in_points():
    table = {"g": list("aaaabbbb"), "old": [1, 1, 0, 0, 1, 0, 0, 0], "new": [1, 1, 0, 0] * 2}
    shown = page(audit(table, score="new", baseline_score="old", sensitive=["g"]))
    selected, rejected, rate, *unlabeled = rows(table_with(shown, "Newly selected"))["b"]
    assert (selected, rejected, unlabeled) == ("1", "0", ["–"] * 3)
    assert rate.startswith("25.0% → 50.0% +25.0 (")
    assert rows(table_with(shown, "Gain"))["b"][1:3] == ["0.50 outside it", "1.00 in the band"]


@pytest.mark.parametrize("seed", range(40))
def test_any_small_audit_shows_its_summary_and_all_its_findings(seed):
    generator = np.random.default_rng(seed)
    size = generator.integers(2, 14)
    scale = generator.choice([1, 1, 1e-300, 1e300, -1.7e308])
    table = {
        "g": ["a", "b", *generator.choice(list("abc"), size - 2)],
        "h": ["d", "e", *generator.choice(list("de"), size - 2)],
        "y": [1, *generator.choice([0, 1, None], size - 1)],
        "s": generator.random(size).round(1) * scale,
        "old": generator.random(size),
        "w": generator.choice([1, 1e-9, 1e9], size),
    }
    options = {
        "label": "y",
        "weight": "w",
        "baseline_score": "old",
        "intersections": True,
        "band": [[0.999, 1.001], [1e-300, 1e300]][seed % 2],
    }
    chosen = {name: value for name, value in options.items() if generator.random() < 0.6}
    report = audit(table, score="s", threshold=0.5 * scale, sensitive=["g", "h"], **chosen)
    shown = read.body(report)
    assert read.says(shown, report.summary, *(f.message for f in report.findings))
    assert not re.search(r"\b(None|nan|inf)\b", shown)


def test_the_page_says_that_a_favored_group_is_unfair_too():
    groups = {"a": (600, 0, 500, 400), "b": (450, 0, 500, 50)}
    report = of_counts({"effect": "assistive"}, **groups)
    assert (report.worst_served[0].group, report.attributes[0].groups[1].verdict) == ("a", "unfair")
    assert rows(table_with(page(report), "Prevalence"))["b"][-1] == "unfair in its favor"
    behind = of_counts({"effect": "assistive"}, a=groups["b"], b=groups["a"])
    assert [group.favored for group in behind.attributes[0].groups] == [None, False]
