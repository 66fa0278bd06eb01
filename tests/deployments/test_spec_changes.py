"""A threshold, criteria or reference that changes after go-live."""

import pytest

from tests.deployments.bench import PARITY, Days, codes, groups, midnight, only
from tests.stack import problem

SCORED = PARITY | {"prediction": None, "score": "s"}
SCORES = [{"g": group, "s": n / 400} for group in "ab" for n in range(400)]


def change(bench, deployment, day, **fields):
    body = {"effective_from": midnight(day).isoformat(), **fields}
    return bench.api.patch(deployment, json=body)


def selected(audit):
    return groups(audit)["a"]["rates"]["selection_rate"]["value"]


def test_a_new_threshold_holds_from_its_time_and_is_no_shift(bench):
    days = Days(bench, SCORED)
    days.live_with(SCORES)
    first, old = days.sent, bench.audits()[0]
    shown = change(bench, days.deployment, -8, threshold=0.9).json()
    assert shown["spec"]["threshold"] == 0.9
    assert shown["changes"][0]["description"] == "from the threshold 0.5 to the threshold 0.9"
    for _ in range(3):
        assert days.live_with(SCORES) == []
    assert bench.audits()[0] == old
    bench.label(days.deployment, [{"id": first[0]["id"], "y": 1}])
    bench.revise()
    assert list(map(selected, bench.audits())) == [0.5, 0.5, 0.1, 0.1, 0.5]
    assert days.live_with([row | {"s": 1} for row in SCORES]) == [("selection_shift", None)]
    assert "from a baseline of 10%" in bench.alerts()[0]["message"]

    whole = bench.audit(days.deployment)
    assert "spec_changed" in codes(whole)
    page = bench.api.get(f"{days.deployment}/report.html").text
    assert "From the threshold 0.5 to the threshold 0.9" in page
    assert page.count('class="change"') > 3


@pytest.mark.parametrize(
    ("fields", "still_open"),
    [({"reference": {"g": "b"}}, [("unfair", "a")]), ({"criteria": ["equal_opportunity"]}, [])],
)
@only("sqlite")
def test_an_alert_ends_when_its_comparison_is_no_longer_made(bench, fields, still_open):
    days = Days(bench, {}, muted=["selection_shift"])
    assert days.live(rows=300, a=0.8, b=0.2) == [("unfair", "b")]
    first = days.sent
    change(bench, days.deployment, -9, **fields).raise_for_status()
    days.live(rows=300, a=0.8, b=0.2)
    bench.label(days.deployment, [{"id": first[0]["id"], "y": 1}])
    bench.revise()
    assert [alert for alert in days.open() if alert[0] == "unfair"] == still_open


@only("sqlite")
def test_a_change_at_the_same_time_amends_the_last(bench):
    deployment = bench.deploy(SCORED)
    change(bench, deployment, 5, threshold=0.09)
    [amended] = change(bench, deployment, 5, top=0.1).json()["changes"]
    assert amended["description"] == "from the threshold 0.5 to the top 0.1"
    assert change(bench, deployment, 5, threshold=0.5).json()["changes"] == []


@pytest.mark.parametrize(
    ("day", "fields", "cause"),
    [
        (-1, {"threshold": 0.2}, "Give a later `effective_from`"),
        (400, {"threshold": 0.2}, "more than a year ahead"),
        (1, {}, "change one of threshold"),
        (1, {"reference": {"g": "c"}}, "never had a group 'c'"),
        (1, {"criteria": ["error_parity"]}, "task: regression"),
        (1, {"threshold": 0.2, "top": 0.1}, "either"),
    ],
)
@only("sqlite")
def test_a_change_that_cannot_hold_is_refused(bench, day, fields, cause):
    deployment = bench.deploy(SCORED)
    bench.send(deployment, [{"id": 1, "time": "2026-03-01", "g": "a", "s": 0.2}])
    before = change(bench, deployment, 0, threshold=0.3).json()
    assert cause in problem(change(bench, deployment, day, **fields), 422)
    assert bench.get(deployment) == before


@only("sqlite")
def test_decisions_from_a_column_have_no_threshold_to_change(bench):
    assert "column 'p'" in problem(change(bench, bench.deploy(), 0, threshold=0.3), 422)
