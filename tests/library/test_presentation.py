"""Reports as tables, as text and in a notebook."""

import math
import sys
from functools import cache
from html.parser import HTMLParser

import polars as pl
import pytest

import paritywatch
from paritywatch_cli.cohort import ROLES, make_cohort

COHORT = make_cohort().with_columns(
    site=pl.col("age") % 2, old=pl.col("visits") / 30, level=pl.col("visits") % 3
)
SCORED = ROLES | {"score": "risk"}
STUDY = {"model": {"kind": "boosted_trees"}, "arms": [{"kind": "reweighting"}], "progress": False}
JOBS = {
    "audit": lambda: paritywatch.audit(COHORT, **SCORED, baseline_score="old"),
    "strata": lambda: paritywatch.audit(COHORT, **SCORED, strata="site"),
    "classes": lambda: paritywatch.audit(
        COHORT, label="level", prediction="site", sensitive="sex", classes=[0, 1, 2]
    ),
    "subgroups": lambda: paritywatch.audit(COHORT, **SCORED, search=["sex", "site"]),
    "regression": lambda: paritywatch.audit(
        COHORT, task="regression", label="age", prediction="visits", sensitive="sex"
    ),
    "mitigation": lambda: paritywatch.mitigate(COHORT, **SCORED, repeats=1),
    "diagnosis": lambda: paritywatch.diagnose(COHORT, **SCORED, features=["age", "visits"]),
    "study": lambda: paritywatch.study(
        COHORT, **ROLES, **STUDY, features=["visits"], protocol={"folds": 2}
    ),
}


@cache
def report_of(job):
    return JOBS[job]()


@pytest.fixture(params=JOBS)
def report(request):
    return report_of(request.param)


def estimates_in(node):
    if isinstance(node, dict) and set(node) == {"value", "low", "high"}:
        return [node]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [estimate for child in children for estimate in estimates_in(child)]


def test_a_table_has_each_estimate_once_and_tells_its_rows_apart(report):
    table = report.to_polars()
    finite = [
        {k: v if (v and math.isfinite(v)) or v == 0 else None for k, v in row.items()}
        for row in table.select("value", "low", "high").to_dicts()
    ]
    assert finite == estimates_in(report.model_dump())
    labels = table.select(table.columns[: table.columns.index("value")])
    assert labels.filter(labels.is_duplicated()).to_dicts() == []
    frame = report.to_pandas()
    assert (list(frame.columns), frame["value"].dtype) == (table.columns, float)
    assert frame["value"].dropna().tolist() == table["value"].drop_nulls().to_list()


def test_a_row_is_labeled_with_what_it_measures():
    table = report_of("audit").to_polars("groups.rates")
    [found] = table.filter(
        section="attributes.groups.rates", group="female", quantity="true_positive_rate"
    )["value"]
    assert found == pytest.approx((COHORT.filter(sex="female", ill=1)["risk"] >= 0.5).mean())


@pytest.mark.parametrize(
    ("job", "section", "labels", "quantity"),
    [
        ("regression", "groups.errors", {"group": "female"}, "mean_absolute_error"),
        ("subgroups", "subgroups", {"description": "sex is 'female'"}, "shortfall"),
        ("diagnosis", "parts", {"part": "visits", "rate": "selection_rate"}, "share"),
        ("mitigation", "candidates", {"candidate": "none"}, "net_benefit"),
    ],
)
def test_each_part_of_a_report_is_a_section(job, section, labels, quantity):
    row = report_of(job).to_polars(section).filter(**labels, quantity=quantity).row(0, named=True)
    assert row["low"] < row["value"] < row["high"]


def test_a_stratum_does_not_take_the_verdict_of_its_comparison():
    table = report_of("strata").to_polars()
    assert set(table.filter(pl.col("stratum").is_not_null())["verdict"]) == {None}
    assert None not in set(table.filter(section="attributes.comparisons")["verdict"])


def test_a_ratio_to_zero_is_infinite_and_an_undefined_rate_is_null():
    rows = {"g": ["a"] * 60 + ["b"] * 40, "p": [0] * 60 + [1] * 40}
    report = paritywatch.audit(rows, prediction="p", sensitive="g")
    [ratio] = report.to_polars("comparisons").filter(quantity="ratio").to_dicts()
    assert (ratio["value"], ratio["high"], ratio["low"] > 1) == (math.inf, math.inf, True)
    precision = report.to_polars("rates").filter(quantity="precision")
    assert set(precision.select("value", "low", "high").rows()) == {(None, None, None)}


def test_an_unknown_section_or_form_and_a_missing_pandas_are_named(monkeypatch):
    report = report_of("strata")
    with pytest.raises(paritywatch.InputError, match="Did you mean `comparisons`"):
        report.to_polars("comparison")
    with pytest.raises(paritywatch.InputError, match=r"no `form` 'brief'\. It has: full"):
        report.to_html(form="brief")
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="to_polars"):
        report.to_pandas()


def test_the_repr_is_short_and_the_text_has_the_conclusion(report):
    assert repr(report).startswith(type(report).__name__)
    assert len(repr(report)) < 300
    assert (getattr(report, "summary", None) or report.reason) in str(report)


def test_a_printed_mitigation_keeps_the_warnings_about_its_data():
    report = paritywatch.mitigate(COHORT, label="ill", score="risk", sensitive="sex", repeats=1)
    assert "repeated_ids" in repr(report)
    assert "'patient'" in str(report)


def test_a_notebook_gets_the_page_in_a_frame_and_nothing_outside_it():
    name = '"></iframe><style>&amp;'
    rows = {"g": [name] * 40 + ["b"] * 60, "p": [0] * 40 + [1] * 60}
    report = paritywatch.audit(rows, prediction="p", sensitive="g")
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(report._repr_html_())
    assert [tag for tag, _ in tags] == ["div", "iframe"]
    assert (tags[1][1]["srcdoc"], tags[1][1]["sandbox"]) == (report.to_html(), "")
