"""Alerts as messages for Slack and Microsoft Teams, delivered to a local receiver."""

import json
import re
from html import unescape

import pytest

from paritywatch_workers.delivery import deliver_next
from tests.deployments.bench import PARITY, midnight, only, traffic
from tests.outbound.receiver import Receiver

HOSTILE = "<!channel> @here <at>all</at> [a](http://b.example) *c* & <@U1>"


def delivered(bench, format, name="triage", group=HOSTILE, **fields):
    """Open an alert for a group and resolve it. Return it, with the bodies that a receiver got."""
    with Receiver() as receiver:
        webhook = bench.post("/v1/webhooks", url=receiver.url, format=format, **fields)
        deployment = bench.deploy(PARITY)
        bench.api.patch(deployment, json={"name": name})
        bench.schedule(deployment, midnight(-1), muted=["selection_shift"])
        for day, rate in ((-2, 0.1), (-1, 0.5)):
            bench.send(deployment, traffic(midnight(day), 400, **{"a": 0.5, group: rate}))
            bench.tick(midnight(day + 1))
        while deliver_next(bench.store):
            pass
        bench.api.delete(f"/v1/webhooks/{webhook['id']}")
    return bench.alerts()[0], *(call.json() for call in receiver.calls)


@only("sqlite")
def test_slack_gets_blocks_in_which_a_name_can_mention_nobody(bench):
    alert, opened, resolved = delivered(bench, "slack", service_url="https://pw.example.org/base/")
    header, sentence, link = (block["text"] for block in opened["blocks"])
    assert (header["type"], header["text"]) == ("plain_text", "A group is treated unfairly: triage")
    assert (sentence["type"], unescape(sentence["text"])) == ("plain_text", alert["message"])
    assert HOSTILE in alert["message"]
    url = f"https://pw.example.org/base/v1/audits/{alert['opened_by']}/report.html"
    assert (
        re.findall("<[^>]*>", json.dumps(opened)) == [link["text"]] == [f"<{url}|Open the audit>"]
    )
    assert opened["mrkdwn"] is False
    assert resolved["text"].startswith("Resolved: triage")
    assert alert["resolved_by"] in resolved["blocks"][2]["text"]["text"]


@only("sqlite")
def test_long_names_are_cut_to_slacks_limits_between_whole_characters(bench):
    _, opened, _ = delivered(bench, "slack", name="&" * 200, group="b")
    header = opened["blocks"][0]["text"]["text"]
    assert len(header) <= 150
    assert header.endswith("&amp;…")


@only("sqlite")
def test_teams_gets_a_card_of_text_runs_which_have_no_markdown(bench):
    alert, opened, _ = delivered(bench, "teams")
    [attachment] = opened["attachments"]
    card = attachment["content"]
    assert (opened["type"], card["type"]) == ("message", "AdaptiveCard")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in card["body"] for run in block["inlines"]]
    assert ({run["type"] for run in runs}, runs[1]["text"]) == ({"TextRun"}, alert["message"])
    assert "msteams" not in card
    assert "<html" in bench.api.get(card["actions"][0]["url"]).text


@pytest.mark.parametrize(("format", "key"), [("slack", "blocks"), ("teams", "attachments")])
@only("sqlite")
def test_a_chat_gets_test_events_and_those_of_jobs_in_its_own_form(bench, format, key):
    queued = bench.listen(["job.succeeded"], format=format)
    webhook = f"/v1/webhooks/{bench.get('/v1/webhooks')['data'][0]['id']}"
    bench.post(f"{webhook}/test")
    audit = bench.audit(bench.deploy())
    test, ended = queued()
    assert "A test from paritywatch" in str(test[key])
    assert f"/v1/audits/{audit['id']}" in str(ended[key])
