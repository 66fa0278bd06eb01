"""Undoing a batch, with all that followed from it."""

import pytest

from paritywatch.store.deployments import records, undo
from tests.deployments.bench import PARITY, Days, counts, groups, midnight, only, record, traffic
from tests.stack import problem


def undone(bench, receipt):
    assert bench.api.delete(f"/v1/batches/{receipt['batch_id']}").status_code == 204


def test_junk_groups_no_longer_use_up_the_limit(bench, monkeypatch):
    monkeypatch.setattr(undo, "_UNDONE_AT_ONCE", 40)
    deployment = bench.deploy()
    bench.send(deployment, [record("first")])
    junk = bench.send(
        deployment, [record(n, g=f"junk {n}") for n in range(98)] + [record("x", g="b")]
    )
    real = bench.send(deployment, [record("second", g="b")])
    refused = bench.api.post(
        f"{deployment}/predictions", json={"records": [record("third", g="c")]}
    )
    assert "limit" in problem(refused, 422)
    undone(bench, junk)
    bench.send(deployment, [record("third", g="c")])
    audit = bench.audit(deployment)
    assert {name: group["rows"] for name, group in groups(audit).items()} == {
        "a": 1,
        "b": 1,
        "c": 1,
    }
    assert "junk" not in str(audit)
    undone(bench, real)
    assert "'b'" not in str(bench.audit(deployment)["report"]["findings"])
    assert [b["changed"] for b in bench.get("/v1/batches")["data"]] == [1, 1]


def test_a_test_batch_takes_its_reference_its_audits_and_its_alerts_with_it(bench):
    days = Days(bench, PARITY | {"reference": {}}, muted=["selection_shift"])
    test = bench.send(days.deployment, traffic(midnight(-10), 900, test=0.9))
    assert days.live(rows=800, a=0.5, b=0.5) == [("unfair", "a"), ("unfair", "b")]
    assert ("no_data", None) in days.live(rows=800, a=0.5, b=0.5)
    asked_for = bench.audit(days.deployment)
    undone(bench, test)
    assert bench.get(days.deployment)["spec"]["reference"] == {}
    bench.revise()
    assert days.open() == []
    assert bench.get(days.deployment)["spec"]["reference"] == {"g": "a"}
    history = bench.get(f"{days.deployment}/history")["windows"]
    assert [(w["revision"], w["rows"], w["verdict"]) for w in history] == [(2, 1600, "fair")] * 2
    assert bench.audits()[0]["superseded_by"] == history[0]["audit_id"]
    assert bench.get(f"/v1/audits/{asked_for['id']}")["report"] == asked_for["report"]


@only("sqlite")
def test_an_alert_from_before_the_batch_stays_open_and_pages_nobody_again(bench):
    days = Days(bench, muted=["selection_shift"])
    days.live(rows=300, a=0.8, b=0.2)
    stray = bench.send(days.deployment, traffic(midnight(-9), 1, a=1))
    days.live(rows=300, a=0.8, b=0.2)
    undone(bench, stray)
    bench.revise()
    assert days.changes() == [("alert.opened", "unfair")]
    assert [audit["revision"] for audit in bench.audits()] == [1, 1, 2]


@only("sqlite")
def test_a_shift_from_a_baseline_of_junk_ends_with_it(bench):
    days = Days(bench)
    junk = bench.send(days.deployment, traffic(midnight(-11), 600, a=1, b=1))
    assert days.live(rows=600, a=0.5, b=0.5) == [("selection_shift", None)]
    undone(bench, junk)
    bench.revise()
    assert days.open() == days.live(rows=600, a=0.5, b=0.5) == []


@only("postgres")
def test_an_audit_that_read_the_batch_just_before_raises_nothing(bench, monkeypatch):
    days, read = Days(bench), records.read_window
    junk = [bench.send(days.deployment, traffic(midnight(-10), 300, a=0.9, b=0.1))]

    def read_then_undo(*arguments):
        rows = read(*arguments)
        if junk:
            undone(bench, junk.pop())
        return rows

    days.bench.send(days.deployment, traffic(midnight(-20), 1, a=1, b=1))
    monkeypatch.setattr(records, "read_window", read_then_undo)
    assert days.live(rows=20, a=0.5, b=0.5) == []
    bench.revise()
    assert [w["rows"] for w in bench.get(f"{days.deployment}/history")["windows"]] == [40]


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (0, 2, 1)])
def test_an_outcome_is_that_of_the_last_batch_which_is_not_undone(bench, order):
    deployment, values = bench.deploy({"task": "regression"}), [0.1 + 0.2, -7e-30, 1 / 3]
    bench.send(deployment, [record(1, p=0)])
    receipts = [
        bench.label(deployment, [{"id": 1, "y": y}, {"id": "waits", "y": y}]) for y in values
    ]
    kept = dict(enumerate(values))
    for place in order[:-1]:
        undone(bench, receipts[place])
        del kept[place]
        again = bench.label(deployment, [{"id": 1, "y": kept[max(kept)]}])
        assert counts(again) == {"repeated": 1}
        undone(bench, again)
    undone(bench, receipts[order[-1]])
    assert counts(bench.label(deployment, [{"id": 1, "y": 5}])) == {"new": 1}
    assert bench.post(f"{deployment}/erasures", ids=["waits"])["erased"] == 0


def test_predictions_can_be_sent_again_and_find_their_outcomes(bench):
    deployment = bench.deploy({"positive": "yes"})
    wrong = bench.send(deployment, [record(1, p="nope"), record(2, p="yes", y="yes")])
    bench.label(deployment, [{"id": 1, "y": "yes"}])
    undone(bench, wrong)
    assert bench.send(deployment, [record(1, p="no"), record(2, p="no")])["new"] == 2
    found = groups(bench.audit(deployment))["a"]
    assert (found["counts"]["fn"], found["unlabeled"]) == (1, 1)


def test_a_version_that_came_second_only_to_the_batch_becomes_live(bench):
    deployment = bench.deploy()
    test = bench.send(deployment, [record(1)], model_version="test")
    challenger = bench.send(deployment, [record(1), record(2)], model_version="2", shadow=True)
    bench.send(deployment, [record(1, y=1)], model_version="1")
    undone(bench, test)
    audit = bench.audit(deployment)
    assert (audit["model_version"], groups(audit)["a"]["counts"]["tp"]) == ("1", 1)
    assert bench.audit(deployment, model_version="2")["report"]["rows"]["used"] == 2
    undone(bench, challenger)
    assert bench.audit(deployment, model_version="2")["report"]["rows"]["used"] == 0


def test_outcomes_that_a_later_batch_also_sent_stay(bench):
    deployment = bench.deploy()
    bench.send(deployment, [record(n) for n in range(10)])
    wrong = bench.label(deployment, [{"id": n, "y": 0} for n in range(10)])
    right = bench.label(deployment, [{"id": n, "y": int(n < 3)} for n in range(10)])
    retry = bench.label(deployment, [{"id": n, "y": int(n < 3)} for n in range(10)])
    for receipt, expected in ((wrong, (3, 7)), (right, (3, 7)), (retry, (0, 0))):
        undone(bench, receipt)
        found = groups(bench.audit(deployment))["a"]["counts"]
        assert (found["tp"], found["fp"]) == expected


@pytest.mark.parametrize("shadow", [False, True])
def test_predictions_that_a_later_batch_also_sent_stay_with_its_labels(bench, shadow):
    deployment, version = bench.deploy(), {"model_version": "2"}
    first = bench.send(deployment, [record(1, y=0), record(2, y=0)], **version, shadow=shadow)
    second, third = (
        bench.send(deployment, [record(1, y=y)], **version, shadow=shadow) for y in (1, 0)
    )
    undone(bench, third)
    undone(bench, first)
    found = groups(bench.audit(deployment, **version))["a"]
    assert (found["rows"], found["counts"]["tp"]) == (1, 1)
    undone(bench, second)
    assert bench.audit(deployment, **version)["report"]["rows"]["used"] == 0


@only("sqlite")
def test_an_audit_goes_with_the_last_batch_that_has_its_rows(bench):
    deployment = bench.deploy()
    first = bench.send(deployment, [record(1)])
    bench.audit(deployment)
    for receipt, windows in ((first, 1), (bench.send(deployment, [record(1)]), 0)):
        undone(bench, receipt)
        assert len(bench.get(f"{deployment}/history")["windows"]) == windows


@only("sqlite")
def test_the_negative_value_goes_with_the_last_batch_that_has_it(bench):
    deployment = bench.deploy({"positive": "yes"})
    first = bench.send(deployment, [record(1, p="no")])
    bench.send(deployment, [record(2, p="yes")])
    for receipt, negative in (
        (first, "no"),
        (bench.label(deployment, [{"id": 2, "y": "no"}]), None),
    ):
        undone(bench, receipt)
        assert bench.get(deployment)["spec"]["negative"] == negative


@pytest.mark.parametrize("erased", [False, True])
@only("postgres")
def test_rows_that_are_sent_again_corrected_become_the_baseline(bench, erased):
    days, rows = Days(bench), traffic(midnight(-30), 500, a=0.5, b=0.5)
    broken = bench.send(days.deployment, [row | {"p": 0} for row in rows])
    days.live(rows=2, a=0, b=0)
    if erased:
        bench.post(f"{days.deployment}/erasures", ids=[row["id"] for row in rows])
    else:
        undone(bench, broken)
    bench.send(days.deployment, rows)
    assert days.live(rows=300, a=0.5, b=0.5) == []


@only("sqlite")
def test_a_shadow_batch_takes_nothing_of_the_live_model_with_it(bench):
    days = Days(bench, PARITY | {"reference": {}})
    shadow = bench.send(
        days.deployment, traffic(midnight(-10), 1, a=1), model_version="2", shadow=True
    )
    days.live(rows=300, a=0.8, b=0.2)
    undone(bench, shadow)
    assert bench.get(days.deployment)["spec"]["reference"] == {"g": "a"}
    bench.revise()
    assert (days.changes(), len(bench.audits())) == ([("alert.opened", "unfair")], 1)


@pytest.mark.parametrize("hidden", [{}, {"suppress_below": 11}])
@only("sqlite")
def test_an_alert_of_a_long_window_is_judged_again_on_the_rows_that_are_left(bench, hidden):
    deployment = bench.deploy(PARITY | hidden)
    bench.send(deployment, traffic(midnight(-25), 20, a=0.5, b=0.5))
    stray = bench.send(deployment, traffic(midnight(-15), 1, a=1))
    cause = bench.send(deployment, traffic(midnight(-20), 400, a=0.8, b=0.1))
    schedule = bench.schedule(deployment, muted=["selection_shift"], revise_for="PT0S")
    bench.post(f"{schedule}/run")
    bench.work()
    for batch, status in ((stray, "open"), (cause, "resolved")):
        undone(bench, batch)
        assert [alert["status"] for alert in bench.alerts(kind="unfair")] == ["open"]
        bench.revise()
        assert [alert["status"] for alert in bench.alerts(kind="unfair")] == [status]


@only("postgres")
def test_a_true_shift_outlasts_the_first_row_of_its_baseline(bench):
    days = Days(bench)
    stray = bench.send(days.deployment, traffic(midnight(-13), 1, a=1))
    bench.send(days.deployment, traffic(midnight(-12), 600, a=0.8, b=0.8))
    days.live(rows=300, a=0.3, b=0.3)
    days.live(rows=2, a=0.5, b=0.5)
    undone(bench, stray)
    bench.revise()
    assert bench.get(days.schedule)["baseline"]["rows"] == 1200
    assert days.changes() == [("alert.opened", "selection_shift")]
