"""A project that holds one of every resource, made from the OpenAPI document's own examples."""

import io
import re
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from paritywatch_cli.cohort import make_cohort
from tests.servers import eventually

SEQUENCE_STUDY = {
    "model": {"width": 4, "heads": 1, "length": 8},
    "training": {"epochs": 1},
    "seeds": [1],
    "arms": [{"kind": "baseline"}],
}


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    description: dict
    example: dict | None
    """An example of the JSON body, if the operation takes one."""

    @property
    def collection(self):
        return re.match(r"(/v1)?/(\w+)", self.path)[2]

    def url(self, ids):
        return self.path.replace("{id}", ids.get(self.collection, ""))

    def body(self, ids, **changes):
        if self.example and "start" in self.example:  # A backfill ends now, so keep it short.
            changes = {"start": str(datetime.now(UTC).date() - timedelta(days=2))} | changes
        if self.example and "dataset_id" in self.example:
            changes = {"dataset_id": ids["datasets"]} | changes
        return self.example and self.example | changes

    def send(self, api, ids, headers=None, **changes):
        return api.request(
            self.method, self.url(ids), json=self.body(ids, **changes), headers=headers
        )


def operations(document):
    """Return the document's operations by their ids."""

    def example(description):
        body = description.get("requestBody", {}).get("content", {}).get("application/json")
        if body:
            name = re.search(r"schemas/([\w-]+)", str(body["schema"]))[1]
            return document["components"]["schemas"][name]["examples"][0]
        return None

    return {
        each["operationId"]: Operation(method.upper(), path, each, example(each))
        for path, methods in document["paths"].items()
        for method, each in methods.items()
    }


def sequence_archive(samples=24):
    random, content = np.random.default_rng(0), io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        labels = ["index,label,gender,fold"]
        for n in range(samples):
            label, fold = ("normal", "depression")[n % 2], "train" if n < 16 else "test"
            labels.append(f"{n},{label},{'ffmm'[n % 4]},{fold}")
            with archive.open(f"{n}/{n}_voice.npy", "w") as file:
                np.save(file, random.normal(size=(8 + n % 3, 2)).astype(np.float32))
        archive.writestr("labels.csv", "\n".join(labels))
    return content.getvalue()


def populate(api, receiver_url, patients=400):
    """Create one resource in each collection, and return the ids by collection.

    The service must be allowed to call `receiver_url`.
    """
    known = operations(api.get("/openapi.json").json())
    cohort = make_cohort()
    kept = cohort["patient"].unique(maintain_order=True)[:patients]
    ids = {
        "datasets": api.upload(cohort.filter(cohort["patient"].is_in(kept.implode())).write_csv())
    }

    def send(name, **changes):
        reply = known[name].send(api, ids, **changes)
        assert reply.is_success, reply.text
        return reply

    def newest(collection):
        return eventually(lambda: api.get(f"/v1/{collection}").json()["data"])[0]["id"]

    for name in ("create_audit", "create_study", "create_mitigation", "create_diagnosis"):
        ids[known[name].collection] = api.finish(send(name))["id"]
    ids |= {collection: newest(collection) for collection in ("models", "policies")}

    sequences = api.upload(sequence_archive())
    study = api.submit("studies", dataset_id=sequences, preset="dvlog", spec=SEQUENCE_STUDY)
    model_id = study["report"]["arms"][0]["model_id"]
    api.post(
        f"/v1/models/{model_id}/predictions", json={"dataset_id": sequences}
    ).raise_for_status()

    ids["deployments"] = send("create_deployment").json()["id"]
    ids["batches"] = send("add_predictions").json()["batch_id"]
    send("add_outcomes")
    ids["schedules"] = send("create_schedule").json()["id"]
    api.finish(send("run_schedule"))  # its window is empty, which opens an alert
    ids["backfills"] = api.finish(send("create_backfill"))["id"]
    for name in ("create_endpoint", "create_webhook"):
        ids[known[name].collection] = send(name, url=f"{receiver_url}/v2/models/m/infer").json()[
            "id"
        ]
    send("test_webhook")
    return ids | {each: newest(each) for each in ("scorings", "alerts", "deliveries")}
