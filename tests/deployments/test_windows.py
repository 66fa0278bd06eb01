import polars as pl
import pytest

import paritywatch
from paritywatch.errors import InputError
from paritywatch.monitoring.periods import Window
from paritywatch.store.deployments import records
from paritywatch.store.tables import Deployment
from tests.deployments.bench import ALL_TIME, SPEC, codes, groups, midnight, only, record, traffic
from tests.stack import problem

COMPAS = {"label": "two_year_recid", "score": "decile_score", "threshold": 5}
SPECS = {
    "bins and intersections": COMPAS
    | {"sensitive": ["sex", "age"], "bins": {"age": [25, 45]}, "intersections": True}
    | {"reference": {"sex": "Male", "age": "under 25"}},
    "subjects and weights": COMPAS
    | {"sensitive": ["race"], "subject": "who", "weight": "age", "missing_values": ["Other"]},
    "strata and the top": {"label": "two_year_recid", "score": "decile_score", "top": 0.3}
    | {"sensitive": ["sex"], "strata": ["race", "age"], "bins": {"age": [30]}}
    | {"effect": "punitive", "negligible": 0.01, "missing_values": ["Other"]},
    "the most favored": COMPAS
    | {"sensitive": ["race"], "compare": "most_favored", "min_subjects": 100}
    | {"lower_is_positive": True, "subject": "who", "unit": "subject"}
    | {"criteria": ["auc_parity", "sufficiency", "predictive_parity"]},
    "words": {"label": "y", "prediction": "p", "positive": "high", "sensitive": ["sex"]},
    "classes": {"label": "y3", "prediction": "p3", "classes": ["x", "y", 7], "sensitive": ["sex"]},
}


@pytest.fixture(scope="module")
def compas(real_data):
    def named(code, *names):
        return code.cast(pl.Int64).replace_strict(dict(enumerate(names)))

    row, score = pl.row_index(), pl.col("decile_score")
    return pl.read_csv(real_data / "compas.csv").with_columns(
        record=row,
        time=pl.lit("2014-06-01"),
        who=row // 3,
        y=named(pl.col("two_year_recid"), "low", "high"),
        p=named(score >= 5, "low", "high"),
        y3=named(pl.col("two_year_recid") + row % 2, "x", "y", "7"),
        p3=named(score // 4, "x", "y", "7"),
    )


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
@only("postgres")
def test_a_window_gives_the_report_that_its_rows_give_as_a_table(bench, compas, spec):
    made = bench.post(
        "/v1/deployments", name="m", spec=spec | {"id": "record", "timestamp": "time"}
    )
    deployment = f"/v1/deployments/{made['id']}"
    unlabeled = compas.drop(spec["label"])
    bench.send(deployment, unlabeled.head(3).to_dicts())
    bench.post(f"{deployment}/predictions", dataset_id=bench.upload(unlabeled.write_csv()))
    outcomes = compas.select("record", spec["label"]).write_csv()
    bench.post(f"{deployment}/outcomes", dataset_id=bench.upload(outcomes))

    def rounded(value):
        """Sums depend on the order of the rows in their last digits."""
        if isinstance(value, dict):
            return {key: rounded(each) for key, each in value.items() if key != "data_sha256"}
        if isinstance(value, list):
            return list(map(rounded, value))
        return round(value, 9) if isinstance(value, float) else value

    columns = paritywatch.fairness.spec.AuditSpec(**spec).columns()
    direct = paritywatch.audit(compas[columns], **spec).model_dump(mode="json")
    assert rounded(bench.audit(deployment)["report"]) == rounded(direct)


def test_the_reference_is_fixed_once_there_is_a_choice_and_never_flips(bench):
    deployment = bench.deploy({"reference": {}})

    def audit_day(day, **sizes):
        for group, rows in sizes.items():
            bench.send(deployment, traffic(midnight(day), rows, **{group: 0.5}))
        window = {"start": midnight(day).isoformat(), "end": midnight(day + 1).isoformat()}
        return bench.audit(deployment, window)["report"]

    assert audit_day(-4, a=2)["verdict"] == "undefined"
    assert bench.get(deployment)["spec"]["reference"] == {}
    assert audit_day(-3, a=2, b=4)["attributes"][0]["reference"] == "b"
    assert audit_day(-2, a=40, b=4)["attributes"][0]["reference"] == "b"
    without = audit_day(-1, a=40, c=40)
    assert (without["attributes"][0]["reference"], without["verdict"]) == ("b", "undefined")
    assert bench.get(deployment)["spec"]["reference"] == {"g": "b"}


@only("sqlite")
def test_an_empty_window_is_undefined(bench):
    spec = {"score": "s", "subject": "who", "weight": "w", "sensitive": ["g", "age"]}
    deployment = bench.deploy(spec | {"bins": {"age": [40]}, "intersections": True})
    assert bench.audit(deployment)["report"]["verdict"] == "undefined"


@only("sqlite")
def test_a_group_that_has_vanished_is_pointed_out(bench):
    deployment = bench.deploy()
    bench.send(deployment, traffic(midnight(-9), 2, c=1) + traffic(midnight(-1), 2, a=1, b=1))
    assert "groups_absent" not in codes(bench.audit(deployment))
    recent = bench.audit(deployment, ALL_TIME | {"start": midnight(-2).isoformat()})
    [finding] = [f for f in recent["report"]["findings"] if f["code"] == "groups_absent"]
    assert "no rows of 'c'" in finding["message"]


def test_a_group_vanishes_only_after_it_has_appeared_in_the_audited_predictions(bench):
    deployment = bench.deploy()
    window = {"start": midnight(-5).isoformat(), "end": midnight(-4).isoformat()}

    def lacks_a_group(**fields):
        return "groups_absent" in codes(bench.audit(deployment, window, **fields))

    rows, early = traffic(midnight(-5), 2, a=1, b=1), traffic(midnight(-9), 1, c=1)
    bench.send(deployment, rows + traffic(midnight(-1), 1, c=1), model_version="1")
    bench.send(deployment, rows + early, model_version="2", shadow=True)
    assert (lacks_a_group(), lacks_a_group(model_version="2")) == (False, True)
    for batch in [bench.send(deployment, early, model_version="1") for _ in range(2)]:
        assert lacks_a_group()
        bench.api.delete(f"/v1/batches/{batch['batch_id']}")
    assert not lacks_a_group()


def test_audits_are_limited_to_a_model_version_and_listed_by_it(bench):
    deployment, other = bench.deploy({"model_version": "v"}), bench.deploy()
    bench.send(deployment, [record(1, v="1"), record(2, v=None)], model_version="2")
    bench.send(deployment, [record(3, time="2026-04-01")], model_version="2")
    mixed = bench.audit(deployment)
    first = bench.audit(deployment, model_version="1")
    april = bench.audit(deployment, ALL_TIME | {"start": "2026-04-01"})
    bench.audit(other)
    assert mixed["model_versions"] == [
        {"model_version": "2", "rows": 2},
        {"model_version": "1", "rows": 1},
    ]
    assert mixed["model_version"] is None
    assert "several_model_versions" in codes(mixed)
    assert groups(first)["a"]["rows"] == 1
    assert bench.audits(deployment_id=mixed["deployment_id"]) == [mixed, first, april]
    assert bench.audits(model_version="1") == [first]
    assert bench.audits(model_version="2") == [april]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"window": None}, "send a `window`"),
        ({"spec": {"prediction": "p", "sensitive": ["g"]}}, "no `spec`"),
        ({"records": []}, "or else a `deployment_id`"),
        ({"window": {"start": "2026-02-01", "end": "2026-01-01"}}, "`end` must come after"),
        ({"window": ALL_TIME | {"start": "0001-01-01T00:00:00+10:00"}}, "give a year"),
        ({"window": ALL_TIME | {"start": "2026-10-25T02:30:00"}}, "show it twice"),
        ({"window": ALL_TIME | {"start": "03/04/2026"}}, "window.start"),
        ({"model_version": "\0"}, "NUL"),
    ],
)
@only("sqlite")
def test_a_window_that_makes_no_sense_is_refused(bench, change, words):
    id = bench.deploy(timezone="Europe/Oslo").rpartition("/")[2]
    reply = bench.api.post("/v1/audits", json={"deployment_id": id, "window": ALL_TIME} | change)
    assert words in problem(reply, 422)


def test_a_window_past_the_limit_is_refused(bench):
    deployment = bench.deploy()
    bench.send(deployment, [record(1), record(2)])
    limits = bench.limited(window_rows=1).settings.limits
    with bench.store.db() as session:
        row = session.get(Deployment, deployment.rpartition("/")[2])
        with pytest.raises(InputError, match="window_rows"):
            records.read_window(session, row, Window(**ALL_TIME), None, limits)


def test_another_project_sees_and_changes_nothing(bench):
    deployment = bench.deploy()
    schedule = bench.schedule(deployment, paused=True)
    bench.post(f"{schedule}/run")
    bench.work()
    alert = f"/v1/alerts/{bench.alerts()[0]['id']}"
    bench.switch_project()
    window = {"deployment_id": deployment.rpartition("/")[2], "window": ALL_TIME}
    for method, path, body in [
        *(
            (verb, path, None)
            for verb in ("GET", "DELETE")
            for path in (deployment, schedule, alert)
        ),
        *(
            ("GET", f"{deployment}/{part}", None)
            for part in ("history", "report.html", "schedules")
        ),
        *(("PATCH", path, {}) for path in (deployment, schedule)),
        ("GET", f"{schedule}/ticks", None),
        ("POST", f"{schedule}/run", None),
        ("POST", f"{deployment}/predictions", {"records": [record(1)]}),
        ("POST", f"{deployment}/outcomes", {"records": [{"id": 1, "y": 1}]}),
        ("POST", f"{deployment}/erasures", {"ids": [1]}),
        ("POST", f"{deployment}/schedules", {"cron": "0 0 * * *", "window": "P1D"}),
        ("POST", "/v1/audits", window),
    ]:
        assert "There is no" in problem(bench.api.request(method, path, json=body), 404)
    for plural in ("deployments", "schedules", "alerts", "audits"):
        assert bench.get(f"/v1/{plural}", deployment_id=window["deployment_id"])["data"] == []


def test_a_repeated_request_makes_one_resource_and_says_where_it_is(bench):
    def twice(path, body):
        headers = {"Idempotency-Key": path}
        first, second = (bench.api.post(path, json=body, headers=headers) for _ in range(2))
        assert first.headers["location"] == second.headers["location"]
        assert bench.get(first.headers["location"]) == first.json()
        return first.headers["location"]

    deployment = twice("/v1/deployments", {"name": "m", "spec": SPEC})
    schedule = twice(f"{deployment}/schedules", {"cron": "0 0 1 1 *", "window": "P1D"})
    twice(f"{schedule}/run", None)
    assert len(bench.audits()) == 1
