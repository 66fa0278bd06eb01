from datetime import timedelta

import pytest

from tests.rendering import reading as read
from tests.rendering.overviews import alert, overview
from tests.rendering.reading import having, page, place, rows, table_with, text

STORY = [1, 1.05, None, 0.5, 0.6, 1]


def plots(*arguments, **keywords):
    return having(page(overview(*arguments, **keywords)), "plot")


def test_each_window_is_at_its_ratio_and_one_without_the_group_is_a_gap():
    [plot] = plots({"f": STORY})
    ratio = read.up(plot, log=True)
    lines = [[round(ratio(y), 2) for _, y in run] for run in read.runs(plot, "trend")]
    assert lines == [[1, 1.05], [0.5, 0.6, 1]]
    assert read.shapes(plot) == ["good", "good", "bad", "bad", "good"]
    assert [ratio(y) for _, y in read.runs(plot, "bad")[0]] == pytest.approx(
        [0.475, 0.525], rel=0.002
    )
    band = read.extent(having(plot, "band")[0], "y", "height")
    assert ratio(band) == pytest.approx([1.2, 0.8], rel=0.002)


@pytest.mark.parametrize("audits", [{}, {"opened_by": "audit_revised", "resolved_by": None}])
def test_an_alert_spans_its_windows_on_its_own_group_despite_the_delay(audits):
    women, others = plots({"f": STORY, "x": STORY}, [alert("f", 3, 5, **audits)])
    days = [place(mark, "x") for mark in having(women, "mark")]
    assert read.extent(having(women, "alert")[0]) == pytest.approx((days[2], days[4]), abs=0.02)
    assert not having(others, "alert")


def test_an_open_alert_leads_the_page_and_its_group_leads_the_plots():
    ratios = {f"g{index:02}": [1, 1] for index in range(30)} | {"g29": [0.5, 1], "g28": [1, 0.5]}
    shown = page(overview(ratios, [alert("g29", 0)]))
    assert "g29 is outside the band." in text(shown.find("body/header"))
    assert [text(each) for each in shown.iter("h3")][:3] == ["sex: g29", "sex: g28", "sex: g00"]
    assert read.extent(having(shown, "alert")[1])[1] == 100
    assert len(having(shown, "plot")) == 24
    assert "the other 6" in text(shown)


def test_an_alert_from_before_the_history_is_listed_and_not_drawn():
    shown = page(overview({"f": STORY}, [alert("f", -9, -7)]))
    assert not having(having(shown, "plot")[0], "alert")
    assert "f is outside the band." in text(table_with(shown, "Opened"))


def test_a_ratio_off_the_scale_shows_even_among_hundreds():
    [plot] = plots({"f": [1] * 200 + [1e-4] + [1] * 200})
    assert read.shapes(plot) == ["down", "good"]


def test_a_single_window_has_its_band():
    [plot] = plots({"f": [1]})
    assert read.extent(having(plot, "band")[0]) == (0, 100)
    assert place(having(plot, "mark")[0], "x") == 50


def test_a_new_version_is_marked_where_it_first_fills_a_window():
    shown = page(overview({"f": [1] * 4}, versions=["1", None, "2", "2"]))
    [plot] = having(shown, "plot")
    assert [run[0][0] for run in read.runs(plot, "rule")] == [place(having(plot, "mark")[2], "x")]
    assert "2 at 2026-03-03 00:00" in text(shown)


@pytest.mark.parametrize(
    ("step", "labels"),
    [
        (timedelta(hours=1), ["21:00", "1 Mar", "03:00"]),
        (timedelta(days=1), ["4 Mar", "8 Mar"]),
        (timedelta(days=30), ["Apr 2026", "Jul 2026", "Oct 2026"]),
    ],
)
def test_times_are_on_the_deployments_clocks(step, labels):
    """The first window ends at 19:00 on 28 February in New York."""
    shown = page(overview({"f": [1] * 10}, zone="America/New_York", step=step))
    assert [text(tick) for tick in having(shown, "axis")[0]] == labels
    assert list(rows(table_with(shown, "Window")))[-1].endswith("to 2026-02-28 19:00")


def test_a_schedule_says_what_it_cannot_catch():
    table = table_with(page(overview({"f": STORY})), "At or below")
    assert rows(table) == {"sex: f": ["selection rate", "0.55", "not detectable", ""]}


def test_a_deployment_that_nothing_watches_says_so():
    idle = read.body(overview({}, paused=True))
    assert "There is no audited window" in idle
    assert "nothing is watching" in idle
    assert "nothing is watching" not in read.body(overview({}))
