"""The whole story, on Postgres and Redis with two workers, as a team would live it."""

from datetime import UTC, datetime, timedelta

import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

from paritywatch.store.tables import Schedule
from tests.deployments.bench import midnight
from tests.outbound.receiver import Receiver
from tests.servers import eventually
from tests.stack import Stack

SPEC = {
    "id": "visit",
    "timestamp": "time",
    "label": "ill",
    "score": "risk",
    "sensitive": ["sex"],
    "subject": "patient",
}
VISITS = 4000


def day_of_visits(day, women_read_low):
    """A day's predictions and outcomes. Each patient comes twice, and 2 in 5 are women."""
    random = np.random.default_rng(day + 100)
    patient = np.arange(VISITS) // 2
    female, ill = patient % 5 < 2, (random.random(VISITS) < 0.5)[patient]
    risk = 0.4 + 0.2 * ill + random.normal(0, 0.2, VISITS) - women_read_low * female
    predictions = [
        {
            "visit": f"{day}/{row}",
            "time": (midnight(day) + timedelta(seconds=20 * row)).isoformat(),
            "patient": f"p{day}-{patient[row]}",
            "sex": "female" if female[row] else "male",
            "risk": float(risk[row]),
        }
        for row in range(VISITS)
    ]
    return predictions, [{"visit": f"{day}/{row}", "ill": int(ill[row])} for row in range(VISITS)]


def test_a_bias_is_caught_announced_once_and_resolved(tmp_path, postgres, redis):
    settings = {"outbound_allow": "127.0.0.1", "revision_seconds": 0.01}
    with Stack(tmp_path, postgres, redis, **settings) as stack, Receiver() as pager:
        api = stack.up(workers=2).client()

        def post(path, **body):
            return api.post(path, json=body).raise_for_status().json()

        def get(path, **query):
            return api.get(path, params=query).raise_for_status().json()

        def history(windows, revision=1):
            def reached():
                found = get(f"{deployment}/history")["windows"]
                return len(found) == windows and found[-1]["revision"] == revision and found

            return eventually(reached, 120)

        def live(day, version, women_read_low=0.0):
            """Stream a day's predictions, and let its midnight come. Returns its outcomes."""
            predictions, outcomes = day_of_visits(day, women_read_low)
            parts = (predictions[:1], predictions[1:], predictions[-500:])
            path = f"{deployment}/predictions"
            sent = [post(path, records=part, model_version=version)["new"] for part in parts]
            assert sent == [1, VISITS - 1, 0]
            with stack.store.db.begin() as session:
                session.get_one(Schedule, schedule["id"]).next_run_at = midnight(day + 1)
            return outcomes

        def pages(count):
            eventually(lambda: len(pager.calls) >= count, 120)
            return [Webhook(secret).verify(call.body, dict(call.headers)) for call in pager.calls]

        events = ["alert.opened", "alert.resolved"]
        secret = post("/v1/webhooks", url=pager.url, events=events)["secret"]
        deployment = f"/v1/deployments/{post('/v1/deployments', name='triage', spec=SPEC)['id']}"
        # Its real tick is half a year away. The story's midnights are made due one by one.
        far = datetime.now(UTC) + timedelta(days=180)
        plan = {"window": "P1D", "muted": ["selection_shift", "performance_drop"]}
        schedule = post(f"{deployment}/schedules", cron=f"0 0 * {far.month} *", **plan)

        # A fair day. Parity is judged at once, and the rest when the outcomes come.
        late = live(-4, "1.0")
        [early] = history(1)
        assert post(f"{deployment}/outcomes", records=late)["new"] == VISITS
        [revised] = history(1, revision=2)
        before, after = (get(f"/v1/audits/{window['audit_id']}") for window in (early, revised))
        assert [group["share"] for group in before["label_coverage"]] == [0, 0]
        assert [group["share"] for group in after["label_coverage"]] == [1, 1]
        assert before["superseded_by"] == after["id"]
        assert get(deployment)["spec"]["reference"] == {"sex": "male"}
        assert get("/v1/alerts")["data"] == []

        # A new version reads women's risk too low.
        live(-3, "2.0", women_read_low=0.2)
        [opened] = pages(1)
        assert (opened["type"], opened["data"]["group"]) == ("alert.opened", "female")
        assert opened["data"]["breaches"][0]["estimate"]["high"] < 0.8
        assert b"p-3-" not in pager.calls[0].body
        gauges = text_string_to_metric_families(api.get("/metrics").text)
        [open_alerts] = [g for g in gauges if g.name == "paritywatch_deployment_open_alerts"]
        assert [s.labels["kind"] for s in open_alerts.samples if s.value] == ["unfair"]

        # A worker dies, the bias goes on, and nobody is paged again.
        eventually(lambda: get("/v1/deliveries")["data"][0]["status"] != "pending")
        stack.workers[0].kill()
        live(-2, "2.0", women_read_low=0.2)
        history(3)

        # The model is mended.
        live(-1, "2.1")
        assert [page["type"] for page in pages(2)] == ["alert.opened", "alert.resolved"]
        [alert] = get("/v1/alerts")["data"]
        assert (alert["id"], alert["status"]) == (opened["data"]["id"], "resolved")
        assert len(get("/v1/deliveries")["data"]) == 2
        assert [(w["model_version"], w["verdict"] == "unfair") for w in history(4)] == [
            ("1.0", False),
            ("2.0", True),
            ("2.0", True),
            ("2.1", False),
        ]
        assert "female" in api.get(f"{deployment}/report.html").raise_for_status().text
        assert len(get(f"/v1/schedules/{schedule['id']}/ticks")["data"]) == 4
