"""Comparisons within strata."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import StratifiedTable

import paritywatch
from paritywatch import InputError
from tests.fairness.reading import audit, comparison, findings, screening, triple

BY_SITE = {"strata": ["site"], "reference": {"g": "men"}}


def sites(**cells):
    """Columns from each site's (selected, rows) for men and then for women."""
    parts = [
        {"site": [site] * rows, "g": [name] * rows, "p": np.arange(rows) < selected}
        for site, groups in cells.items()
        for name, (selected, rows) in zip(("men", "women"), groups, strict=True)
    ]
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def test_berkeleys_admissions_are_not_unfair_within_departments(real_data):
    table = pl.read_csv(real_data / "berkeley.csv")
    spec = {"prediction": "admitted", "sensitive": "gender"}
    assert paritywatch.audit(table, **spec).verdict == "unfair"
    report = paritywatch.audit(table, **spec, strata="dept")
    found = comparison(report)
    assert report.verdict != "unfair"
    assert found.ratio.value == pytest.approx(1.058, abs=5e-4)
    assert found.strata.unadjusted_ratio.value == pytest.approx(0.6818, abs=5e-5)
    assert [each.name for each in found.strata.strata] == list("ABCDEF")
    assert found.strata.strata[0].ratio.value == pytest.approx((89 / 108) / (512 / 825))
    assert found.strata.heterogeneity_p < 0.01
    assert "the strata differ: where 'dept' is 'A'" in report.summary
    assert "legitimate reason" in findings(report)["strata_change_the_answer"].message


def test_a_gap_at_every_site_shows_though_it_cancels_overall():
    columns = sites(x=[(800, 1000), (1680, 3000)], y=[(1200, 3000), (280, 1000)])
    assert audit(**columns).verdict == "fair"
    report = audit(BY_SITE, **columns)
    assert (report.verdict, comparison(report).ratio.value) == ("unfair", pytest.approx(0.7))
    assert not findings(report)


def test_opposite_gaps_that_cancel_are_stated():
    report = audit(BY_SITE, **sites(x=[(1200, 2000), (600, 2000)], y=[(600, 2000), (1200, 2000)]))
    assert report.verdict == "fair"
    assert "the strata differ" in report.summary


def test_the_ratio_is_mantel_and_haenszels_with_about_greenland_and_robins_interval():
    rng = np.random.default_rng(0)
    site = rng.integers(0, 300, 3000)
    women = rng.random(3000) < rng.uniform(0.3, 0.7, 300)[site]
    p = rng.random(3000) < rng.uniform(0.05, 0.9, 300)[site] * np.where(women, 0.8, 1)
    found = comparison(audit(BY_SITE, site=site, g=np.where(women, "women", "men"), p=p)).ratio
    tables = np.zeros((2, 2, 300))
    np.add.at(tables, (1 - women, 1 - p, site), 1)
    assert found.value == pytest.approx(StratifiedTable(tables).riskratio_pooled)
    (a, b), (c, d) = tables
    n = a + b + c + d
    top = np.sum(((a + b) * (c + d) * (a + c) - a * c * n) / n**2)
    error = np.sqrt(top / (np.sum(a * (c + d) / n) * np.sum(c * (a + b) / n)))
    assert np.log(found.high / found.low) == pytest.approx(2 * 1.96 * error, rel=0.08)


def test_each_rate_is_adjusted_among_its_own_rows():
    rows = screening(1, 6000)
    rows["site"] = np.random.default_rng(2).random(6000) < np.where(rows["g"] == "a", 0.2, 0.7)
    rows["p"] = rows["s"] >= np.where(rows["site"], 0.1, 0.5)
    spec = {"strata": "site", "reference": {"g": "a"}}
    report = audit(spec, **rows)
    ill = {
        name: column[rows["y"] == 1] for name, column in rows.items() if name in ("g", "p", "site")
    }
    expected = triple(comparison(audit(spec, **ill)).ratio)
    assert triple(comparison(report, "equal_opportunity").ratio) == pytest.approx(expected)
    assert comparison(report, "equal_opportunity").strata.unadjusted_ratio.value > 1.3


def test_the_auc_compares_only_rows_of_one_stratum():
    rows = screening(3, 8000)
    site = np.random.default_rng(4).random(8000) < np.where(rows["g"] == "a", 0.5, 0.02)
    rows |= {"site": site, "s": rows["s"] + site}
    spec = {"criteria": "auc_parity", "top": 0.1, "reference": {"g": "a"}}
    assert comparison(audit(spec, **rows), "auc_parity").ratio.low > 1.15
    found = comparison(audit(spec | {"strata": "site"}, **rows), "auc_parity")
    assert found.ratio.low < 1 < found.ratio.high
    home = (rows["g"] == "a") & ~site
    expected = roc_auc_score(rows["y"][home], rows["s"][home])
    assert found.components[0].reference_rate.value == pytest.approx(expected, abs=0.005)


def test_rows_without_anyone_to_compare_with_are_stated():
    columns = sites(x=[(500, 1000), (500, 1000)], y=[(0, 0), (0, 1000)])
    report = audit(BY_SITE, **columns)
    assert (report.verdict, comparison(report).strata.unmatched_rows) == ("fair", 1000)
    assert "50% of the rows of 'women' (g) are in strata that lack 'men'" in report.summary
    assert "within the strata that the groups share, the answer is settled" in report.summary

    apart = audit(BY_SITE, **sites(x=[(5, 10), (0, 0)], y=[(0, 0), (5, 10)]))
    assert apart.verdict == "undefined"
    assert "No stratum has the rows of both" in apart.summary


def test_strata_are_crossed_binned_and_keep_unknown_values():
    columns = {"age": [20, 70, 20, None] * 4, "ward": ["A", "a ", "?", "B"] * 4}
    spec = {"strata": ["ward", "age"], "bins": {"age": [50]}, "missing_values": ["?"]}
    report = audit(spec, g=["a"] * 8 + ["b"] * 8, p=[1, 0, 0] * 5 + [1], **columns)
    assert [each.name for each in comparison(report).strata.strata] == [
        "A × under 50",
        "A × 50 and over",
        "B × not recorded",
        "not recorded × under 50",
    ]


def test_too_many_strata_are_refused():
    with pytest.raises(InputError, match="more than 5,000 strata"):
        audit({"strata": "id"}, id=np.arange(6000), g=["a", "b"] * 3000, p=[1, 0, 0] * 2000)
