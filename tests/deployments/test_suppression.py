"""`suppress_below` holds in all that a deployment sends out."""

import json
import re

from tests.deployments.bench import PARITY, Days, midnight, only, traffic
from tests.stack import problem


@only("postgres")
def test_a_small_count_leaves_by_no_route(bench):
    days = Days(bench, PARITY | {"suppress_below": 40}, muted=["selection_shift"])
    time = midnight(days.day)
    rows = traffic(time, 1000, a=0.8) + traffic(time, 500, b=0.074) + traffic(time, 400, c=0.75)
    assert sum(row["p"] for row in rows if row["g"] == "b") == 37
    assert days.live_with(rows + traffic(time, 37, d=0.5)) == [("unfair", "b")]
    [alert], [audit] = bench.alerts(), bench.audits()
    assert "'b' (g) has been outside the band in selection rate" in alert["message"]
    assert audit["report"]["verdict"] == "unfair"

    history = bench.get(f"{days.deployment}/history")
    deciding = [each for each in history["series"] if each["deciding"]]
    ratios = {each["group"]: each["points"][0]["ratio"]["value"] for each in deciding}
    assert ratios == {"b": None, "c": 0.75 / 0.8, "d": None}
    replies = [alert, audit, history, days.events(), bench.get(days.schedule)]
    metrics = re.findall(r"^paritywatch_deployment.*", bench.api.get("/metrics").text, re.M)
    page = bench.api.get(f"{days.deployment}/report.html").text
    words = re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.S)
    assert days.events()
    assert any('group="c"' in line for line in metrics)
    for text in (json.dumps(replies), "\n".join(metrics), words):
        assert not re.search(r"(?<![\w.:/-])(37|0\.074|7\.4%|0\.0925?|0\.09\b)(?![\w:]|\.\d)", text)


@only("sqlite")
def test_two_versions_are_not_compared(bench):
    id = bench.deploy({"suppress_below": 11}).rpartition("/")[2]
    window = {"start": "2026-03-01", "end": "2026-03-08"}
    versions = {"model_version": "2", "baseline_version": "1"}
    reply = bench.api.post("/v1/audits", json={"deployment_id": id, "window": window, **versions})
    assert "`suppress_below`" in problem(reply, 422)
