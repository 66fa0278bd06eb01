"""Evidence that adds up across windows."""

import pytest

from paritywatch.fairness import read_inputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.monitoring.alerts.alpha_spending import Alphas
from paritywatch.monitoring.alerts.breaches import find_breaches
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.periods import Window
from paritywatch.table import Table
from tests.deployments.bench import PARITY, midnight, only, traffic

MUTED = {"muted": ["selection_shift"]}


def send_days(bench, deployment, days, rows=50, **rates):
    bench.send(deployment, [row for day in days for row in traffic(midnight(day), rows, **rates)])


def run(bench, schedule):
    bench.post(f"{schedule}/run")
    bench.work()
    return bench.alerts(status="open", kind="unfair")


def monday():
    return -7 - midnight(0).weekday()


def test_a_gap_that_no_window_proves_opens_an_alert_at_the_weeks_first_tick(bench):
    deployment, day = bench.deploy(PARITY), monday()
    send_days(bench, deployment, range(day - 28, day), a=0.5, b=0.3)
    schedule = bench.schedule(deployment, midnight(day - 1))
    bench.tick(midnight(day - 1))
    assert bench.alerts() == []
    bench.tick(midnight(day))
    [alert], audit = bench.alerts(), bench.audits()[-1]
    assert audit["report"]["verdict"] == "inconclusive"
    assert alert["message"] == (
        f"Since {midnight(day - 28):%Y-%m-%d}, 'b' (g) has been outside the band against 'a' in "
        "selection rate (30% against 50%, a ratio of 0.60), which is about 280 fewer people "
        "selected in 28 days."
    )
    [detectable] = bench.get(schedule)["smallest_detectable"]
    assert detectable["lasting"]["days"] == 28
    assert detectable["below"] < 0.3 < 0.6 < detectable["lasting"]["below"] < 0.7


@only("sqlite")
def test_people_who_return_every_day_add_no_evidence(bench):
    deployment = bench.deploy(PARITY | {"subject": "who"})
    for day in range(-28, 0):
        rows = traffic(midnight(day), 50, a=0.5, b=0.3)
        bench.send(deployment, [row | {"who": place} for place, row in enumerate(rows)])
    assert run(bench, bench.schedule(deployment, window="P2D")) == []


@only("sqlite")
def test_a_gap_that_has_been_mended_opens_nothing(bench):
    deployment = bench.deploy(PARITY)
    send_days(bench, deployment, range(-100, -28), a=0.5, b=0.1)
    send_days(bench, deployment, range(-28, 0), a=0.5, b=0.5)
    assert run(bench, bench.schedule(deployment, window="P2D", **MUTED)) == []


@only("sqlite")
def test_good_months_do_not_resolve_a_bad_week(bench):
    deployment, day = bench.deploy(PARITY), monday()
    send_days(bench, deployment, range(day - 60, day - 2), a=0.5, b=0.5)
    send_days(bench, deployment, [day - 2], 100, a=0.8, b=0.1)
    send_days(bench, deployment, [day - 1], 4, a=0.5, b=0.5)
    bench.schedule(deployment, midnight(day - 1), **MUTED)
    bench.tick(midnight(day))
    assert [(alert["kind"], alert["status"]) for alert in bench.alerts()] == [("unfair", "open")]


@only("sqlite")
def test_the_same_rows_do_not_reopen_an_alert_that_was_deleted(bench):
    deployment = bench.deploy(PARITY)
    send_days(bench, deployment, range(-28, 0), a=0.6, b=0.3)
    schedule = bench.schedule(deployment, window="P2D")
    [alert] = run(bench, schedule)
    bench.api.delete(f"/v1/alerts/{alert['id']}")
    assert run(bench, schedule) == []


@pytest.mark.parametrize("compare", ["reference", "most_favored"])
def test_a_long_window_shows_the_breaches_that_its_whole_audit_would(compare):
    rows = Table.from_records(traffic(midnight(0), 2000, a=0.5, b=0.3, c=0.5))
    spec = AuditSpec(prediction="p", sensitive=["g"], compare=compare, **PARITY)
    window = Window(start=midnight(0), end=midnight(1))
    whole, long = (
        look(read_inputs(rows, spec), window, Alphas(0.01, 0.01))
        for look in (Look.of, Look.for_alerts)
    )
    found = find_breaches("audit", long)
    assert [key[1] for key, breach in found.items() if breach] == ["b"]
    assert found == find_breaches("audit", whole)
    assert long.report.attributes == whole.report.attributes
