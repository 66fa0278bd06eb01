"""A challenger that scores the same ids as the live version."""

import numpy as np
import pytest
from sqlalchemy import select

import paritywatch
from paritywatch.fairness.report import Report
from paritywatch.store.deployments import retention
from paritywatch.store.tables import ShadowRecord
from tests.deployments.bench import codes, counts, groups, midnight, only, record
from tests.stack import problem

SCORED = {"prediction": None, "score": "s", "subject": "who"}
RANDOM = np.random.default_rng(0)
PEOPLE = {
    "id": list(range(200)),
    "who": [n // 2 for n in range(200)],
    "g": ["ab"[n // 100] for n in range(200)],
    "y": RANDOM.integers(2, size=200).tolist(),
    "old": RANDOM.random(200).tolist(),
    "new": RANDOM.random(200).tolist(),
}


def scored_by(version, ids=range(200)):
    return [
        record(n, time=midnight(-2).isoformat(), who=PEOPLE["who"][n], g=PEOPLE["g"][n])
        | {"s": PEOPLE[version][n]}
        for n in ids
    ]


def outcomes(ids=range(200)):
    return [{"id": n, "y": PEOPLE["y"][n]} for n in ids]


def stored_shadows(bench):
    with bench.store.db() as session:
        return set(session.execute(select(ShadowRecord.deployment_key, ShadowRecord.id)))


def test_one_outcome_joins_both_versions_which_are_compared_on_the_same_people(bench):
    deployment = bench.deploy(SCORED)
    bench.label(deployment, outcomes(range(50)))
    bench.send(deployment, scored_by("old"), model_version="old")
    second = bench.send(deployment, scored_by("new", range(20, 180))[::-1], model_version="new")
    assert (second["new"], second["shadowed"]) == (160, 160)
    assert [each["code"] for each in second["findings"]] == ["stored_as_shadow"]
    assert counts(bench.send(deployment, scored_by("new", [30]), model_version="new")) == {
        "repeated": 1
    }
    bench.label(deployment, outcomes(range(50, 200)))

    assert bench.audit(deployment)["model_versions"] == [{"model_version": "old", "rows": 200}]
    paired = bench.audit(deployment, model_version="new", baseline_version="old")["report"]
    table = {name: column[20:180] for name, column in PEOPLE.items()}
    roles = {"label": "y", "sensitive": ["g"], "subject": "who", "reference": {"g": "a"}}
    expected = paritywatch.audit(table, **roles, score="new", baseline_score="old")
    assert Report(**paired).to_polars()["value"].to_list() == pytest.approx(
        expected.to_polars()["value"].to_list()
    )
    assert "Compared with 'version old'" in paired["summary"]


def test_a_declared_shadow_is_never_live_even_if_it_comes_first(bench):
    deployment = bench.deploy(SCORED)
    bench.schedule(deployment, midnight(-1))
    bench.schedule(deployment, midnight(-1), model_version="new")
    bench.send(deployment, scored_by("new"), model_version="new", shadow=True)
    bench.send(deployment, scored_by("old", range(50, 150)), model_version="old")
    bench.tick(midnight(-1))
    assert sorted((a["model_version"], a["report"]["rows"]["used"]) for a in bench.audits()) == [
        ("new", 200),
        ("old", 100),
    ]
    bench.label(deployment, outcomes([0]))
    bench.revise()
    [revised] = bench.audits()[2:]
    assert (revised["model_version"], revised["report"]["rows"]["unlabeled"]) == ("new", 199)


@only("sqlite")
def test_one_batch_can_hold_both_versions(bench):
    deployment = bench.deploy({"model_version": "v"})
    rows = [record(n, v=v, p=p, y=1) for n in range(3) for v, p in (("live", 1), ("next", 0))]
    assert bench.send(deployment, rows)["shadowed"] == 3
    for version, cell in ((None, "tp"), ("next", "fn")):
        assert groups(bench.audit(deployment, model_version=version))["a"]["counts"][cell] == 3
    clash = bench.api.post(
        f"{deployment}/predictions", json={"records": [*rows, rows[1] | {"p": 1}]}
    )
    assert "with other values" in problem(clash, 422)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"who": 9}, "another subject"), ({"g": "b"}, "other groups"), ({"s": 2}, "other values")],
)
def test_an_id_that_is_reused_for_someone_else_is_still_refused(bench, change, cause):
    deployment = bench.deploy(SCORED)
    for version in ("old", "new"):
        bench.send(deployment, scored_by(version, [0]), model_version=version)
    body = {"records": [scored_by("new", [0])[0] | change], "model_version": "new"}
    assert cause in problem(bench.api.post(f"{deployment}/predictions", json=body), 409)


def test_shadows_go_by_erasure_by_retention_and_with_their_deployment(bench):
    others, deployment = stored_shadows(bench), bench.deploy(SCORED)
    bench.send(deployment, scored_by("new", range(6)), model_version="new", shadow=True)
    bench.send(
        deployment,
        [record(9, time=midnight(0).isoformat(), who=9, s=1)],
        model_version="new",
        shadow=True,
    )
    bench.label(deployment, outcomes([0]))

    def left():
        return sorted(id for _, id in stored_shadows(bench) - others)

    assert bench.post(f"{deployment}/erasures", subject=0)["erased"] == 3
    assert bench.post(f"{deployment}/erasures", ids=[2])["erased"] == 1
    assert left() == ["3", "4", "5", "9"]
    bench.api.patch(deployment, json={"retention": "P2D"})
    retention.purge_expired(bench.store)
    assert left() == ["9"]
    bench.api.delete(deployment)
    assert left() == []


@only("sqlite")
def test_a_regressions_versions_are_audited_on_the_ids_that_they_share(bench):
    deployment = bench.deploy({"task": "regression"})
    bench.send(deployment, [record(n, p=10, y=12) for n in range(4)], model_version="old")
    bench.send(deployment, [record(n, p=11.5) for n in range(3)], model_version="new")
    audit = bench.audit(deployment, model_version="old", baseline_version="new")
    assert (groups(audit)["a"]["rows"], "versions_paired" in codes(audit)) == (3, True)
    errors = groups(bench.audit(deployment, model_version="new"))["a"]["errors"]
    assert errors["mean_absolute_error"]["value"] == 0.5


def test_an_id_whose_shadow_came_first_is_refused_for_someone_else(bench):
    deployment, [row] = bench.deploy(SCORED), scored_by("new", [0])
    bench.send(deployment, [row], model_version="new", shadow=True)
    for change, cause in (({"who": 9}, "another subject"), ({"g": "b"}, "other groups")):
        for shadow in (False, True):
            body = {"records": [row | change], "model_version": "old", "shadow": shadow}
            assert cause in problem(bench.api.post(f"{deployment}/predictions", json=body), 409)
    body = {"records": [{"id": 0, "y": 1, "who": 9}]}
    assert "another subject" in problem(bench.api.post(f"{deployment}/outcomes", json=body), 409)
    assert bench.label(deployment, [{"id": 0, "y": 1, "who": 0}])["unmatched"] == 1
    assert bench.send(deployment, [row], model_version="old")["new"] == 1
