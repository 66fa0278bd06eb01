"""The probing client against a scripted loopback server, for what real ones seldom do."""

from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.outbound.endpoint_spec import EndpointSpec
from paritywatch.settings import Settings
from paritywatch.table import Table
from paritywatch_workers.probing import EndpointScorer, client
from paritywatch_workers.supervision import StoppedError
from tests.outbound.receiver import reply

SETTINGS = Settings(outbound_allow="127.0.0.1")
TWO_ROWS = Table.of({"x": [1, 2], "name": ["Jane Doe", "John Doe"]})


@pytest.fixture
def scorer(receiver):
    def make(*answers, **fields):
        receiver.answers = [reply(200, a) if isinstance(a, dict | list) else a for a in answers]
        spec = EndpointSpec(
            **{"url": receiver.url, "protocol": "mlflow", "columns": ["x"]} | fields
        )
        return EndpointScorer("endpoint_1", spec, {}, SETTINGS, retry_seconds=(0.01, 0.01))

    return make


def tensor(shape, data, name="y"):
    return {"outputs": [{"name": name, "datatype": "FP64", "shape": shape, "data": data}]}


def invocation(predictions):
    return {"predictions": predictions}


def tenths(call):
    return reply(200, invocation([x / 10 for [x] in call.json()["dataframe_split"]["data"]]))


def protocol_of(answer):
    return "open_inference" if "outputs" in answer else "mlflow"


@pytest.mark.parametrize(
    ("answer", "fields", "scores"),
    [
        (tensor([2], [0.1, 0.7]), {}, [0.1, 0.7]),
        (tensor([2, 1], [[0.1], [0.7]]), {}, [0.1, 0.7]),
        (tensor([2, 2], [0.9, 0.1, 0.3, 0.7]), {"output_column": 1}, [0.1, 0.7]),
        (tensor([2, 2], [[0.9, 0.1], [0.3, 0.7]]), {"output_column": 0}, [0.9, 0.3]),
        (tensor([2], [False, True]), {}, [0, 1]),
        (tensor([2], ["Ill", "well"]), {"output_classes": ["well", "ill"]}, [1, 0]),
        (invocation([2.0, 1.0]), {"output_classes": [1, 2]}, [1, 0]),
        (invocation([[0.9, 0.1], [0.3, 0.7]]), {"output_column": 1}, [0.1, 0.7]),
        (invocation([{"a": 5, "b": 0.1}, {"b": 0.7, "a": 5}]), {"output_name": "b"}, [0.1, 0.7]),
        (invocation({"a": [5, 5], "b": [[0.1], [0.7]]}), {"output_name": "b"}, [0.1, 0.7]),
    ],
)
def test_each_layout_of_a_reply_gives_its_scores(scorer, answer, fields, scores):
    model = scorer(answer, protocol=protocol_of(answer), **fields)
    assert model.predict(TWO_ROWS).tolist() == scores


@pytest.mark.parametrize(
    ("answer", "fields", "words"),
    [
        (invocation([0.1]), {}, "sent 2 rows and answered for 1"),
        (invocation([0.9, 0.1, 0.3, 0.7]), {"output_column": 1}, "answered for 4"),
        (invocation([]), {}, "answered for 0"),
        (invocation([[], []]), {}, "has 0 values for each row"),
        (tensor([1, 2], [0.9, 0.1]), {}, "answered for 1"),
        (tensor([], [0.9]), {}, "answered for 1"),
        (tensor([0, 10**30], []), {}, "answered for 0"),
        (tensor([2, 2], [0.9, 0.1, 0.3]), {}, "does not have the `shape`"),
        (tensor([2, 3], [[1, 2], [3, 4], [5, 6]]), {}, "does not have the `shape`"),
        (tensor([2, 2], [0.9, 0.1, 0.3, 0.7]), {}, "2 values for each row"),
        (tensor([2], [0.1, 0.7]), {"output_column": 1}, "1 value for each row"),
        (tensor([2], [0.1, 0.7]), {"output_name": "z"}, "Its outputs are: 'y'"),
        (invocation([{"a": 1, "b": 0}] * 2), {}, "Its outputs are: 'a', 'b'"),
        (invocation([{"a": 1}, {"b": 0}]), {}, "row 2 is not a finite number"),
        (invocation([0.1, 0.7]), {"output_name": "a"}, "have no names"),
        (invocation([0.1, None]), {}, "row 2 is not a finite number"),
        (invocation([0.1, float("nan")]), {}, "row 2 is not a finite number"),
        (invocation([10**400, 0.1]), {}, "row 1 is not a finite number"),
        (invocation([[0.1], [0.2, 0.3]]), {}, "row 1 is not a finite number"),
        (invocation(["Jane Doe", "John Doe"]), {}, "give its `output_classes`"),
        (invocation(["no", "John Doe"]), {"output_classes": ["no", "yes"]}, "row 2 is neither"),
        (invocation([0.0, 0.4]), {"output_classes": [0, 1]}, "row 2 is neither"),
        ({"error": "Jane Doe"}, {}, "not JSON with a list of `predictions`"),
        ({"outputs": "Jane Doe"}, {}, "not JSON with `outputs`"),
    ],
)
def test_a_reply_that_could_be_misread_is_refused_and_not_quoted(scorer, answer, fields, words):
    with capture_logs() as logs, pytest.raises(InputError) as refusal:
        scorer(answer, protocol=protocol_of(answer), **fields).predict(TWO_ROWS)
    assert words in str(refusal.value)
    assert "Doe" not in f"{refusal.value} {logs}"


@pytest.mark.parametrize("depth", [40, 100, 100_000])
def test_a_deeply_nested_reply_is_refused(scorer, depth):
    nested = b"[" * depth + b"]" * depth
    with pytest.raises(InputError):
        scorer(reply(200, b'{"predictions": [%b, %b]}' % (nested, nested))).predict(TWO_ROWS)


def test_rows_go_in_batches_and_come_back_in_order(scorer, receiver):
    progress = []
    model = replace(scorer(tenths, batch_size=2), report_progress=progress.append)
    assert model.predict(Table.of({"x": [1, 2, 3, 4, 5]})).tolist() == [0.1, 0.2, 0.3, 0.4, 0.5]
    assert [len(call.json()["dataframe_split"]["data"]) for call in receiver.calls] == [2, 2, 1]
    assert progress == [0.4, 0.8, 1]


def test_only_the_named_columns_are_sent_each_in_its_type(scorer, receiver):
    cells = {"Zip": [" 007", ""], "dose": ["0,5", "NA"], "n": ["3.0", "4"], "on": ["Yes", "0"]}
    types = {"zip": "text", "n": "int32", "on": "boolean"}
    model = scorer(invocation([0, 1]), columns=["on", "zip", "dose", "n"], types=types)
    model.predict(Table.of({**cells, "name": ["Jane Doe", "John Doe"]}))
    assert receiver.calls[0].body == (
        b'{"dataframe_split":{"columns":["on","zip","dose","n"],'
        b'"data":[[true,"007",0.5,3],[false,null,null,4]]}}'
    )


@pytest.mark.parametrize(
    ("kind", "cell", "words"),
    [
        ("float64", "tall", "make the column `text`"),
        ("float32", "1e39", "too large to send as float32"),
        ("int32", "2147483648", "too large to send as int32"),
        ("int64", "9007199254740993", "too large to send as int64"),
        ("int64", "1.5", "not whole"),
        ("int64", None, "has no value"),
        ("boolean", "2", "neither true nor false"),
        ("boolean", "", "has no value"),
    ],
)
def test_a_cell_that_its_type_cannot_hold_is_refused_before_any_request(
    scorer, receiver, kind, cell, words
):
    with pytest.raises(InputError, match=r"Column 'x' .* at row 3") as refusal:
        scorer(tenths, default_type=kind, batch_size=1).predict(Table.of({"x": ["1", "0", cell]}))
    assert words in str(refusal.value)
    assert receiver.calls == []


def test_a_batch_is_retried_alone_through_a_timeout_and_an_outage(scorer, receiver):
    model = scorer(tenths, receiver.hang, reply(503), tenths, batch_size=1, timeout_seconds=2)
    assert model.predict(TWO_ROWS).tolist() == [0.1, 0.2]
    assert [call.json()["dataframe_split"]["data"] for call in receiver.calls] == (
        [[[1]]] + [[[2]]] * 3
    )


def test_waits_grow_and_honor_retry_after_up_to_a_minute(scorer, monkeypatch):
    waits = []
    monkeypatch.setattr(EndpointScorer, "_pause", lambda _, seconds: waits.append(seconds))
    model = scorer(reply(502), b"", reply(429, retry_after=3600), tenths)
    replace(model, retry_seconds=EndpointScorer.retry_seconds).predict(TWO_ROWS)
    assert waits == [0, pytest.approx(1.125, abs=0.125), pytest.approx(3.375, abs=0.375), 60]


@pytest.mark.parametrize(
    ("status", "calls", "words"),
    [(500, 3, "tried 3 times"), (401, 1, "`credentials`"), (302, 1, "Redirects are not followed")],
)
def test_only_a_passing_failure_is_retried_and_its_body_is_never_logged(
    scorer, receiver, status, calls, words
):
    with capture_logs() as logs, pytest.raises(InputError, match=words) as refusal:
        scorer(tenths, reply(status, b"Jane Doe"), batch_size=1).predict(TWO_ROWS)
    assert "endpoint_1 gave no scores for the batch that starts at row 2" in str(refusal.value)
    assert len(receiver.calls) - 1 == len(logs) == calls
    assert "Doe" not in f"{refusal.value} {logs}"


def test_a_cancel_ends_the_wait_before_a_retry(scorer, receiver):
    model = replace(scorer(reply(503)), retry_seconds=[3600], should_stop=lambda: receiver.calls)
    with pytest.raises(StoppedError):
        model.predict(TWO_ROWS)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"outbound_allow": ""}, "PARITYWATCH_OUTBOUND_ALLOW"),
        ({"limits": Limits(probe_rows=1)}, "limit `probe_rows`"),
        ({"limits": Limits(reply_bytes=10)}, "limit `reply_bytes`"),
    ],
)
def test_the_operators_settings_bind_a_probe(scorer, settings, words):
    with pytest.raises(InputError, match=words):
        replace(scorer(tenths), settings=SETTINGS.model_copy(update=settings)).predict(TWO_ROWS)


def test_a_probe_that_is_past_its_time_sends_no_more(scorer, receiver, monkeypatch):
    class Clock:
        monotonic = staticmethod(lambda: 4000 * len(receiver.calls))

    monkeypatch.setattr(client, "time", Clock)
    with pytest.raises(InputError, match="more than 3,600 seconds"):
        scorer(tenths, batch_size=1).predict(TWO_ROWS)
    assert len(receiver.calls) == 1


def kserve(probabilities):
    """Answer as KServe's scikit-learn server does, with or without PREDICT_PROBA."""

    def answer(call):
        if any(asked["name"] != "output-0" for asked in call.json().get("outputs", [])):
            return reply(400, {"error": "Unexpected inference output"})
        shape, data = ([2, 2], [0.9, 0.1, 0.3, 0.7]) if probabilities else ([2], [0, 1])
        return reply(200, {"outputs": [{"name": "output-0", "shape": shape, "data": data}]})

    return answer


def test_kserve_gives_probabilities_by_a_setting_that_each_refusal_names(scorer):
    fields = {"protocol": "open_inference", "output_column": 1}
    assert scorer(kserve(True), **fields).predict(TWO_ROWS).tolist() == [0.1, 0.7]
    for mistaken in ({}, {"output_name": "predict_proba"}):
        with pytest.raises(InputError, match="PREDICT_PROBA=true"):
            scorer(kserve(False), **fields, **mistaken).predict(TWO_ROWS)
