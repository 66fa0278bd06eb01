from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from paritywatch.errors import InputError
from paritywatch.store import deployments
from paritywatch.store.deployments import bulk, ingestion
from paritywatch.store.tables import Deployment, Record
from paritywatch.table import Table
from tests.deployments.bench import SPEC, counts, groups, midnight, only, record
from tests.stack import problem


def stored(bench, deployment):
    return bench.audit(deployment)["report"]["rows"]["received"]


def confusion(bench, deployment):
    return bench.audit(deployment)["report"]["overall"]["counts"]


def test_a_repeated_batch_counts_once(bench):
    deployment = bench.deploy()
    assert counts(bench.send(deployment, [record(1), record(2), record(1)])) == {
        "new": 2,
        "repeated": 1,
    }
    assert counts(bench.send(deployment, [record(2), record(3)])) == {"new": 1, "repeated": 1}
    assert counts(bench.send(deployment, [])) == {}
    assert stored(bench, deployment) == 3


def test_a_repeat_is_known_however_it_is_typed(bench):
    deployment = bench.deploy({"score": "s"})
    bench.send(deployment, [record(7, s=0.1 + 0.2, g="Male")])
    typed = (
        " ID ;Time;G;P;S\n"
        " 7 ;2026-03-01 13:00+01:00;MALE;yes;0,30000000000000004\n"
        "007;2026-03-01;male;no;1\n"
    )
    receipt = bench.post(f"{deployment}/predictions", dataset_id=bench.upload(typed))
    assert counts(receipt) == {"new": 1, "repeated": 1}
    assert groups(bench.audit(deployment))["Male"]["rows"] == 2


def warnings(receipt):
    return [each["code"] for each in receipt["findings"] if each["severity"] == "warning"]


def test_an_outcome_whose_id_differs_only_in_decimals_is_warned_of(bench):
    deployment = bench.deploy()
    sent = bench.send(deployment, [record(1) | {"id": id} for id in ("1", "2.0", "3", "4.0")])
    assert [each["code"] for each in sent["findings"]] == ["ids_with_decimals"]

    def answer(id):
        return bench.post(f"{deployment}/outcomes", records=[{"id": id, "y": 1}])

    assert warnings(answer("1.0")) == warnings(answer("2")) == ["ids_with_decimals"]
    assert [warnings(answer(id)) for id in ("3", "4.0", "003", "5")] == [[]] * 4


def test_a_missing_value_that_is_stored_as_a_score_is_warned_of(bench):
    deployment = bench.deploy({"score": "s", "missing_values": [-1]})
    assert warnings(bench.send(deployment, [record(1, s=0.5)])) == []
    assert warnings(bench.send(deployment, [record(2, s=-1)])) == ["missing_value_kept"]


def test_an_id_that_comes_again_with_other_values_refuses_its_whole_batch(bench, monkeypatch):
    monkeypatch.setattr(bulk, "SLICE_ROWS", 2)
    deployment = bench.deploy()
    bench.send(deployment, [record("x")])
    batch = [record(1, g="new"), record(2), record(3), record("x", p=0)]
    detail = problem(bench.api.post(f"{deployment}/predictions", json={"records": batch}), 409)
    assert "'x' at row 4" in detail
    audit = bench.audit(deployment)
    assert audit["report"]["rows"]["received"] == 1
    assert "'new'" not in str(audit)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"id": None}, "'id' is empty at row 2"),
        ({"id": 1, "p": 0}, "'1' stands at row 1 and, with other values, at row 2"),
        ({"id": "x" * 3000}, "longer than 200"),
        ({"id": "a\0b"}, "NUL"),
        ({"time": None}, "'time' is empty at row 2"),
        ({"time": "03/04/2026 10:00"}, "whether the day or the month comes first"),
        ({"time": "2026-10-25 02:30"}, "skip or show twice"),
        ({"time": "0000-01-01T00:00:00Z"}, "cannot be when"),
        ({"p": 0.7}, "`score`"),
        ({"y": "maybe"}, "'maybe' at row 2"),
        ({"g": "g" * 201}, "longer than 200"),
        ({"g": ["a"]}, "nothing nested"),
        ({"who": " "}, "'who' is empty at row 2"),
        ({"who": "null"}, "'null' at row 2"),
        ({"w": -1}, "negative"),
        ({"w": None}, "'w' is empty at row 2"),
    ],
)
@only("sqlite")
def test_one_bad_record_is_named_and_nothing_is_stored(bench, fault, words):
    deployment = bench.deploy({"subject": "who", "weight": "w"}, timezone="Europe/Oslo")
    good = record(1, who="ann", w=1, y=0)
    batch = [good, good | {"id": 2} | fault]
    reply = bench.api.post(f"{deployment}/predictions", json={"records": batch})
    assert words in problem(reply, 422)
    assert counts(bench.send(deployment, [good])) == {"new": 1}


@only("sqlite")
def test_a_missing_column_is_refused_but_a_null_group_is_unknown(bench):
    deployment = bench.deploy()
    misspelt = {"id": 1, "time": "2026-03-01", "p": 1, "group": "a"}
    reply = bench.api.post(f"{deployment}/predictions", json={"records": [misspelt]})
    assert "There is no column 'g'" in problem(reply, 422)
    bench.send(deployment, [record(1, g=None)])
    bench.send(deployment, [record(2, p=None)])
    report = bench.audit(deployment)["report"]
    assert (report["attributes"][0]["unknown_rows"], report["rows"]["without_prediction"]) == (1, 1)


def test_outcomes_join_whichever_comes_first_and_can_be_corrected(bench):
    deployment = bench.deploy()
    assert counts(bench.label(deployment, [{"id": "1", "y": 1}])) == {"unmatched": 1}
    assert stored(bench, deployment) == 0
    assert counts(bench.send(deployment, [record(1), record(2), record(3)])) == {"new": 3}
    late = [{"id": 1, "y": 1}, {"id": 2, "y": 1}, {"id": 3, "y": None}, {"id": 4, "y": 0}]
    expected = {"repeated": 1, "new": 1, "unlabeled": 1, "unmatched": 1}
    assert counts(bench.label(deployment, late)) == expected
    assert confusion(bench, deployment) == {"tp": 2, "fp": 0, "tn": 0, "fn": 0}
    second = [{"id": 1, "y": 0}, {"id": 2, "y": None}]
    assert counts(bench.label(deployment, second)) == {"corrected": 1, "unlabeled": 1}
    audit = bench.audit(deployment)
    assert audit["report"]["overall"]["counts"] == {"tp": 1, "fp": 1, "tn": 0, "fn": 0}
    [coverage] = audit["label_coverage"]
    assert coverage == {"attribute": "g", "group": "a", "rows": 3, "labeled": 2, "share": 2 / 3}


def test_a_retried_prediction_does_not_undo_a_correction(bench):
    deployment = bench.deploy()
    bench.send(deployment, [record(1, y=1), record(2)])
    bench.label(deployment, [{"id": 1, "y": 0}])
    receipt = bench.send(deployment, [record(1, y=1), record(2, y=1)])
    assert counts(receipt) == {"repeated": 2, "labels_ignored": 1}
    assert confusion(bench, deployment) == {"tp": 1, "fp": 1, "tn": 0, "fn": 0}


@only("sqlite")
def test_a_deployment_without_a_label_takes_no_outcomes(bench):
    deployment = bench.deploy({"label": None})
    reply = bench.api.post(f"{deployment}/outcomes", json={"records": [{"id": 1, "y": 1}]})
    assert "names no `label`" in problem(reply, 422)


@only("sqlite")
def test_a_misspelled_positive_alone_in_its_batch_is_not_taken_for_a_negative(bench):
    deployment = bench.deploy({"positive": "ill"})
    bench.send(deployment, [record(1, p="ill")])
    bench.send(deployment, [record(2, p="well")])
    assert bench.get(deployment)["spec"]["negative"] == "well"
    reply = bench.api.post(f"{deployment}/outcomes", json={"records": [{"id": 1, "y": "il"}]})
    assert "'il' at row 1, but this deployment's values are 'ill' and 'well'" in problem(reply, 422)
    bench.label(deployment, [{"id": 1, "y": "WELL"}])
    assert confusion(bench, deployment)["fp"] == 1


@only("sqlite")
def test_exact_ages_are_refused_even_when_they_come_one_by_one(bench):
    deployment = bench.deploy()
    bench.send(deployment, [record(age, g=age) for age in range(30, 40)])
    reply = bench.api.post(f"{deployment}/predictions", json={"records": [record(0, g=71)]})
    assert "`bins`" in problem(reply, 422)
    assert stored(bench, deployment) == 10


def test_a_time_without_an_offset_is_in_the_deployments_zone(bench):
    deployment = bench.deploy(timezone="America/New_York")
    bench.send(
        deployment, [record(1, time="2026-07-01 20:00"), record(2, time="2026-07-01 20:00Z")]
    )
    in_utc = {"start": "2026-07-02T00:00:00Z", "end": "2026-07-02T00:00:00.000001Z"}
    assert bench.audit(deployment, in_utc)["report"]["rows"]["used"] == 1
    local = bench.audit(deployment, {"start": "2026-07-01", "end": "2026-07-01T20:00:00"})
    assert local["window"] == {"start": "2026-07-01T04:00:00Z", "end": "2026-07-02T00:00:00Z"}
    assert local["report"]["rows"]["used"] == 1


@only("sqlite")
def test_a_column_of_people_that_is_not_named_as_the_subject_is_pointed_out(bench):
    deployment = bench.deploy()
    assert bench.send(deployment, [record(1)])["findings"] == []
    [finding] = bench.send(deployment, [record(2, patient_id=5)])["findings"]
    assert "'patient_id'" in finding["message"]


def test_overlapping_batches_sent_at_once_count_each_record_once(bench):
    deployment = bench.deploy()
    batches = [
        [record(id, g=f"group {id // 50}") for id in range(start, start + 100)][::step]
        for start, step in [(0, 1), (50, -1), (100, 1), (0, -1)]
    ]
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda batch: bench.send(deployment, batch), batches))
    assert sum(receipt["new"] for receipt in receipts) == 200
    rows = {name: group["rows"] for name, group in groups(bench.audit(deployment)).items()}
    assert rows == {"a": 0} | {f"group {n}": 50 for n in range(4)}


@only("sqlite")
def test_a_batch_past_the_limit_is_refused(bench):
    with bench.store.db() as session:
        deployment = session.get(Deployment, bench.deploy().rpartition("/")[2])
    table = Table.from_records([record(1), record(2)])
    with pytest.raises(InputError, match="batch_rows"):
        ingestion.add_predictions(bench.limited(batch_rows=1), deployment, table, None)
    with pytest.raises(InputError, match="limit `deployments`"):
        deployments.add(bench.limited(deployments=1), Deployment(project_id=deployment.project_id))


def test_odd_text_is_stored_as_text(bench):
    odd = ['"; DROP TABLE records; --', "a,b\\", "[]", "%(x)s :y ?", "😀", "1e3", '{"a": 1}']
    deployment = bench.deploy({"subject": "who"})
    batch = [record(text, g=text, who=text) for text in odd]
    bench.send(deployment, batch, model_version=odd[0])
    assert counts(bench.send(deployment, batch, model_version=odd[0])) == {"repeated": len(odd)}
    audit = bench.audit(deployment, model_version=odd[0])
    assert set(groups(audit)) == {"a", *odd}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "a\0"}, "NUL"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
        ({"retention": "90 days"}, "like P7D"),
        ({"retention": "P0D"}, "longer than zero"),
        ({"spec": SPEC | {"timestamp": "ID"}}, "different columns"),
        ({"spec": SPEC | {"reference": {"g": "\0"}}}, "NUL"),
        ({"spec": SPEC | {"negative": "well"}}, "`positive`"),
        ({"spec": SPEC | {"baseline_score": "old"}}, "`model_version`"),
        ({"spec": {"prediction": "p", "sensitive": ["g"]}}, "spec.id"),
    ],
)
@only("sqlite")
def test_a_deployment_that_could_not_work_is_refused(bench, change, words):
    reply = bench.api.post("/v1/deployments", json={"name": "m", "spec": SPEC} | change)
    assert words in problem(reply, 422)


def test_an_outcome_never_labels_another_subjects_prediction(bench):
    deployment = bench.deploy({"subject": "who"})
    bench.send(deployment, [record(1, who=1)])
    bench.label(deployment, [{"id": 2, "y": 1, "who": 99}])
    for route, sent in [
        ("outcomes", {"id": 1, "y": 1, "who": 99}),
        ("predictions", record(2, who=1)),
    ]:
        reply = bench.api.post(f"{deployment}/{route}", json={"records": [sent]})
        assert "for another subject" in problem(reply, 409)
    assert counts(bench.label(deployment, [{"id": 1, "y": 0, "who": 1}])) == {"new": 1}
    assert counts(bench.send(deployment, [record(2, who=99)])) == {"new": 1}
    assert confusion(bench, deployment) == {"tp": 1, "fp": 1, "tn": 0, "fn": 0}


@only("sqlite")
def test_a_typo_that_was_taken_for_the_negative_value_can_be_mended(bench):
    deployment = bench.deploy({"positive": "ill"})
    bench.label(deployment, [{"id": 1, "y": "il"}])
    outcomes = [{"id": 1, "y": "ill"}, {"id": 2, "y": "healthy"}]
    reply = bench.api.post(f"{deployment}/outcomes", json={"records": outcomes})
    assert "PATCH" in problem(reply, 422)
    assert "`positive`" in problem(bench.api.patch(deployment, json={"negative": "ILL"}), 422)
    bench.api.patch(deployment, json={"negative": "healthy"}).raise_for_status()
    assert counts(bench.label(deployment, outcomes)) == {"unmatched": 2}


@only("sqlite")
def test_times_far_in_the_future_are_counted_and_named(bench):
    times = ["2026-03-01", midnight(1).isoformat(), "2062-03-01"]
    receipt = bench.send(bench.deploy(), [record(n, time=time) for n, time in enumerate(times)])
    assert (receipt["new"], receipt["future"]) == (3, 1)
    [found] = receipt["findings"]
    assert (found["code"], "(2062-03-01)" in found["message"]) == ("future_timestamps", True)


@pytest.mark.parametrize("stored", [0, 2, 12])
def test_a_batch_is_stored_alike_however_many_of_its_ids_are_known(bench, stored):
    """Postgres copies the new ones if few stored ids lie among them, and otherwise upserts."""
    texts = ["\\.", 'a"b', "a,b", "a\rb", "a\nb", "\\N", "\\", "NULL", "é", '""']
    rows = [
        record(f"{text}{end}", who=f"s{n}", v=text, y=n % 2 or None)
        for n, text in enumerate(texts)
        for end in ("", "2")
    ]
    deployment = bench.deploy({"subject": "who", "model_version": "v"})
    bench.send(deployment, rows[:stored])
    bench.label(deployment, [{"id": "NULL", "y": 0}])
    receipt = bench.send(deployment, rows)
    assert (receipt["new"], receipt["repeated"]) == (len(rows) - stored, stored)

    def kept():
        key = select(Deployment.key).filter_by(id=deployment.rpartition("/")[2]).scalar_subquery()
        columns = select(Record.id, Record.subject, Record.model_version, Record.label)
        with bench.store.db() as session:
            return set(map(tuple, session.execute(columns.filter_by(deployment_key=key))))

    expected = [(r["id"], r["who"], r["v"], 0 if r["id"] == "NULL" else r["y"]) for r in rows]
    assert kept() == set(expected)
    assert bench.api.delete(f"/v1/batches/{receipt['batch_id']}").status_code == 204
    assert kept() == {*expected[:stored], ("NULL", "s7", None, 0)}


@only("postgres")
def test_a_connection_that_is_lost_before_a_copy_is_an_outage(bench, monkeypatch):
    deployment, copy, rows = bench.deploy(), bulk.copy, [record(1), record(2)]

    def cut_off(session, *arguments):
        backend = session.scalar(select(func.pg_backend_pid()))
        with bench.store.db() as other:
            other.execute(select(func.pg_terminate_backend(backend, 10_000)))
        copy(session, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(bulk, "copy", cut_off)
        problem(bench.api.post(f"{deployment}/predictions", json={"records": rows}), 503)
    assert counts(bench.send(deployment, rows)) == {"new": 2}
