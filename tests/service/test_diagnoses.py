import pytest

from paritywatch_cli.cohort import ROLES
from tests.stack import problem


def test_psykose_is_found_to_hold_three_women(shared_api, real_data):
    spec = {"label": "label", "sensitive": ["gender"], "subject": "subject"}
    dataset_id = shared_api.upload(real_data / "psykose.zip")
    checks = shared_api.submit("diagnoses", dataset_id=dataset_id, spec=spec)["report"]["checks"]
    [population] = (check for check in checks if check["code"] == "population")
    assert population["status"] == "found"
    assert "3 of 22" in population["message"]


@pytest.mark.parametrize(
    ("edges", "words"),
    [([("age", "visits"), ("visits", "age")], "cycle"), ([("sex", "height")], "'height'")],
)
def test_a_bad_graph_is_refused_at_submit(embedded_api, cohort, edges, words):
    graph = [{"cause": cause, "effect": effect} for cause, effect in edges]
    body = {"dataset_id": embedded_api.upload(cohort), "spec": ROLES | {"graph": graph}}
    assert words in problem(embedded_api.post("/v1/diagnoses", json=body), 422)
