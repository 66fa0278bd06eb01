"""The library, the client and the command give the same report for each of the four jobs."""

import json

import pandas as pd
import pytest

import paritywatch
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.stack import run_in_process

SCORED = ROLES | {"score": "risk"}
SPECS = {
    "audit": SCORED | {"sensitive": ["sex", "age"], "bins": {"age": (50,)}, "effect": "assistive"},
    "mitigate": SCORED | {"criterion": "demographic_parity", "top": 0.4, "repeats": 1},
    "diagnose": SCORED | {"features": ["visits"], "checks": ["population", "proxy"]},
    "study": ROLES
    | {
        "features": ["age", "visits"],
        "model": {"kind": "boosted_trees"},
        "arms": [{"kind": "group_thresholds"}],
        "protocol": {"folds": 2},
    },
}
# These name what a service stores or the file that was read, or say how long the work took.
PARTICULAR = {"model_id", "policy_id", "data_sha256", "training_seconds"}


def comparable(node):
    if isinstance(node, dict):
        return {key: comparable(each) for key, each in node.items() if key not in PARTICULAR}
    return [comparable(each) for each in node] if isinstance(node, list) else node


@pytest.mark.parametrize("job", SPECS)
def test_the_library_the_client_and_the_command_agree(job, embedded, tmp_path):
    spec, file = SPECS[job], tmp_path / "cohort.csv"
    make_cohort().write_csv(file)
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    frame = pd.read_csv(file)

    def saved(folder):
        return {"save": tmp_path / folder} if job == "study" else {}

    local = getattr(paritywatch, job)(frame, **spec, **saved("local"))
    with paritywatch.Client(embedded.url, embedded.key()) as client:
        remote = getattr(client, job)(frame, **spec, **saved("remote"))
    done = run_in_process(job, file, "--spec", tmp_path / "spec.json", "--json")

    expected = comparable(local.model_dump(mode="json"))
    assert type(remote) is type(local)
    assert comparable(remote.model_dump(mode="json")) == expected
    assert comparable(json.loads(done.stdout)) == expected, done.stderr
    if job == "study":
        here, there = (
            {each.name: each.read_bytes() for each in (tmp_path / folder).iterdir()}
            for folder in ("local", "remote")
        )
        assert there.keys() == here.keys() >= {"predictions.csv", "baseline.safetensors"}
        assert there["predictions.csv"] == here["predictions.csv"]
