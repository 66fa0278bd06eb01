import math
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from paritywatch.store.deployments import history
from paritywatch.store.deployments.gauges import deployment_gauges
from paritywatch.store.tables import Deployment, DeploymentAudit
from tests.deployments.bench import Days, midnight, only, traffic
from tests.stack import problem

RULES = Path(__file__).parents[2] / "deploy" / "alert-rules.yml"


@pytest.fixture
def deployment(bench):
    """Three days: even, without group b, and unfair under a new version."""
    deployment = bench.deploy()
    bench.send(deployment, traffic(midnight(-4), 10, a=0.5, b=0.5, c=0.5), model_version="1")
    bench.send(deployment, traffic(midnight(-3), 10, a=0.5, c=0.5), model_version="1")
    bench.send(deployment, traffic(midnight(-2), 200, a=0.8, b=0.2, c=0.8), model_version="2")
    bench.schedule(deployment, midnight(-3))
    bench.tick(midnight(-1))
    return deployment


def parity(bench, deployment, **query):
    past = bench.get(f"{deployment}/history", criterion="statistical_parity", **query)
    return {each["group"]: [p["ratio"]["value"] for p in each["points"]] for each in past["series"]}


def gauges(bench, deployment, **limits):
    with bench.store.db() as session:
        project_id = session.get(Deployment, deployment.rpartition("/")[2]).project_id
        limits = bench.limited(**limits).settings.limits
        return [
            s
            for family in text_string_to_metric_families(
                deployment_gauges(session, project_id, limits).decode()
            )
            for s in family.samples
        ]


def value(samples, name, **labels):
    name = f"paritywatch_deployment_{name}"
    [found] = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
    return found


def test_history_holds_each_reports_comparisons_and_an_absent_group_is_undefined(bench, deployment):
    series = bench.get(f"{deployment}/history")["series"]
    assert len(series) == 2 * 9
    b = series[0]
    assert (b["group"], b["criterion"], b["band"]) == ("b", "statistical_parity", [0.8, 1.2])
    assert [point["verdict"] for point in b["points"]] == ["inconclusive", "undefined", "unfair"]
    reported = bench.audits()[2]["report"]["attributes"][0]["comparisons"][0]
    assert all(b["points"][2][field] == reported[field] for field in ("ratio", "difference"))
    assert (series[8]["judged_on"], series[8]["deciding"]) == ("difference", False)


def test_history_is_filtered_by_version_time_and_schedule(bench, deployment):
    assert parity(bench, deployment, model_version="1")["b"] == [1, None]
    assert parity(bench, deployment, model_version="2")["b"] == [0.25]
    assert parity(bench, deployment, since=midnight(-2).isoformat())["b"] == [None, 0.25]
    assert parity(bench, deployment, until=midnight(-3).isoformat())["b"] == [1]
    schedule_id = bench.audits()[0]["schedule_id"]
    bench.audit(deployment)
    assert parity(bench, deployment, schedule_id=schedule_id)["b"] == [1, None, 0.25]
    assert "NUL" in problem(bench.api.get(f"{deployment}/history?model_version=%00"), 422)


def test_a_window_that_reaches_into_the_future_is_not_the_latest_for_ever(bench, deployment):
    open_ended = bench.audit(deployment)
    bench.tick(midnight(1))
    windows = bench.get(f"{deployment}/history")["windows"]
    assert [window["audit_id"] == open_ended["id"] for window in windows[-2:]] == [True, False]


def test_history_pages_back_in_time(bench, deployment, monkeypatch):
    path = f"{deployment}/history"
    latest = bench.get(path, limit=2)
    earlier = bench.get(path, cursor=latest["next_cursor"])
    ids = [window["audit_id"] for window in earlier["windows"] + latest["windows"]]
    assert (ids, earlier["next_cursor"]) == ([audit["id"] for audit in bench.audits()], None)
    assert "`cursor`" in problem(bench.api.get(path, params={"cursor": "audit_0"}), 422)
    monkeypatch.setattr(history, "_POINTS", 2 * 18)
    assert bench.get(path) == latest


def test_the_page_shows_users_text_as_text_with_or_without_audits(bench):
    deployment = bench.deploy()
    bench.api.patch(deployment, json={"name": "<b>model"})
    assert "&lt;b&gt;model" in bench.api.get(f"{deployment}/report.html").text
    bench.send(deployment, traffic(midnight(-2), 200, **{"a": 0.8, "<i>b": 0.2}))
    bench.schedule(deployment, midnight(-1))
    bench.tick(midnight(-1))
    page = bench.api.get(f"{deployment}/report.html")
    assert page.headers["content-type"].startswith("text/html")
    assert "&lt;i&gt;b" in page.text
    assert "<i>b" not in page.text


def test_gauges_show_the_latest_window(bench, deployment):
    samples = gauges(bench, deployment)
    b = {"group": "b", "criterion": "statistical_parity"}
    reported = bench.audits()[2]["report"]["attributes"][0]["comparisons"][0]["ratio"]
    assert [value(samples, n, **b) for n in ("ratio", "ratio_low", "ratio_high")] == [
        *reported.values()
    ]
    assert value(samples, "comparison_verdict", **b, verdict="unfair") == 1
    assert value(samples, "verdict", verdict="fair") == 0
    assert value(samples, "rows") == 600
    assert value(samples, "open_alerts", kind="unfair") == 1
    assert 0 < value(samples, "audit_age_seconds") < 86400 < value(samples, "window_age_seconds")
    assert not any(math.isnan(sample.value) for sample in samples)


@only("sqlite")
def test_gauges_are_bounded_and_keep_the_worst(bench, deployment):
    samples = gauges(bench, deployment, gauge_comparisons=1)
    shown = {(s.labels["group"], s.labels["criterion"]) for s in samples if "group" in s.labels}
    assert shown == {("b", "statistical_parity")}


def test_a_deployment_without_a_schedule_has_gauges_and_other_projects_have_none(bench, deployment):
    bench.clear()
    bench.switch_project()
    own = bench.deploy()
    assert gauges(bench, own) == []
    bench.send(own, traffic(midnight(-1), 5, a=0, b=1))
    bench.audit(own)
    assert value(gauges(bench, own), "ratio_high", schedule_id="") == math.inf


@only("sqlite")
def test_the_example_rules_use_gauges_and_labels_that_exist(bench, deployment):
    samples, rules = gauges(bench, deployment), RULES.read_text()
    assert set(re.findall(r"paritywatch_deployment_\w+", rules)) <= {s.name for s in samples}
    assert set(re.findall(r"\$labels\.(\w+)", rules)) <= {k for s in samples for k in s.labels}
    matchers = set(re.findall(r'(\w+)="(\w+)"', rules))
    assert matchers
    assert matchers <= {pair for sample in samples for pair in sample.labels.items()}


def test_each_groups_rates_volume_and_label_coverage_show_which_side_moved(bench):
    days = Days(bench)
    days.live(rows=100, a=0.5, b=0.4)
    bench.label(days.deployment, [{"id": row["id"], "y": 1} for row in days.sent[:25]])
    bench.revise()
    days.live(rows=50, a=0.8, b=0.4)
    days.live(rows=10, a=0.8)

    def figures():
        return {
            series["group"]: [
                (p["rows"], p["label_coverage"], *(r["estimate"]["value"] for r in p["rates"][:1]))
                for p in series["points"]
            ]
            for series in bench.get(f"{days.deployment}/history")["groups"]
        }

    expected = {
        None: [(200, 0.125, 0.45), (100, 0, 0.6), (10, 0, 0.8)],
        "a": [(100, 0.25, 0.5), (50, 0, 0.8), (10, 0, 0.8)],
        "b": [(100, 0, 0.4), (50, 0, 0.4), (0, None)],
    }
    assert figures() == expected
    assert "Share with an outcome" in bench.api.get(f"{days.deployment}/report.html").text
    with bench.store.db.begin() as session:  # as version 0.1.0 stored them
        session.execute(update(DeploymentAudit).values(groups=None))
    assert figures() == expected
