"""A deployed model as the scorer of a diagnosis, from the request to the report."""

from collections import Counter

from tests.outbound.receiver import reply

PEOPLE = [(age, sex) for age in range(20, 70) for sex in ("female", "male")] * 4


def favoring_men(call):
    """At a threshold of 0.6, men are positive from the age of 40 and women from 60."""
    rows = call.json()["dataframe_split"]["data"]
    return reply(200, {"predictions": [(age + 20 * (sex == "male")) / 100 for age, sex in rows]})


def test_an_endpoint_is_asked_about_each_person_as_either_sex(caller, receiver, tmp_path):
    receiver.answers = [favoring_men]
    file = tmp_path / "people.csv"
    file.write_text("ill,sex,age\n" + "".join(f"{age % 2},{sex},{age}\n" for age, sex in PEOPLE))
    endpoint = {
        "url": receiver.url,
        "protocol": "mlflow",
        "columns": ["age", "sex"],
        "types": {"sex": "text"},
        "batch_size": 150,
        "credentials": {"X-Key": "hunter2"},
    }
    spec = {
        "label": "ill",
        "sensitive": ["sex"],
        "threshold": 0.6,
        "checks": ["counterfactual"],
        "endpoint_id": caller.post("/v1/endpoints", json=endpoint).raise_for_status().json()["id"],
    }
    made = caller.post("/v1/diagnoses", json={"dataset_id": caller.upload(file), "spec": spec})
    job = caller.wait(made.raise_for_status().headers["location"])

    assert job["status"] == "succeeded", job
    [check] = job["report"]["checks"]
    assert check["status"] == "found"
    # Those aged 40 to 59 change: 20 of the 50 ages.
    changed = {e["group"]: (s["count"], s["total"]) for e in check["evidence"] for s in e["sides"]}
    assert changed == {"female": (80, 200), "male": (80, 200)}

    frames = [call.json()["dataframe_split"] for call in receiver.calls]
    assert {tuple(frame["columns"]) for frame in frames} == {("age", "sex")}
    assert {call.headers["x-key"] for call in receiver.calls} == {"hunter2"}
    # Twice as they are, to see that the model repeats itself, and once flipped.
    assert Counter(tuple(row) for frame in frames for row in frame["data"]) == Counter(PEOPLE * 3)
