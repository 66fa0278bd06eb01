"""What happens between the scan for a subject's records and their deletion."""

import pytest

from paritywatch.store.deployments import erasure
from tests.deployments.bench import counts, record


@pytest.fixture
def deployment(bench):
    deployment = bench.deploy({"subject": "who"})
    bench.send(deployment, [record(n, who="Ann") for n in range(5)] + [record(5, who="Bo")])
    return deployment


def after_the_scan(monkeypatch, action):
    ids_of = erasure.ids_of

    def interrupted(*arguments):
        ids = ids_of(*arguments)
        monkeypatch.setattr(erasure, "ids_of", ids_of)
        action()
        return ids

    monkeypatch.setattr(erasure, "ids_of", interrupted)


def test_a_batch_is_stored_while_a_subject_is_looked_for(bench, deployment, monkeypatch):
    receipts = []
    monkeypatch.setattr(erasure, "SLICE_ROWS", 2)
    after_the_scan(
        monkeypatch, lambda: receipts.append(bench.send(deployment, [record(6, who="Bo")]))
    )
    assert bench.post(f"{deployment}/erasures", subject="Ann") == {"erased": 5}
    assert list(map(counts, receipts)) == [{"new": 1}]
    assert bench.audit(deployment)["report"]["rows"]["received"] == 2


def test_an_id_that_has_meanwhile_gone_to_another_subject_stays(bench, deployment, monkeypatch):
    def correct():
        bench.post(f"{deployment}/erasures", ids=[0])
        bench.send(deployment, [record(0, who="Bo")])

    after_the_scan(monkeypatch, correct)
    assert bench.post(f"{deployment}/erasures", subject="Ann") == {"erased": 4}
    assert bench.post(f"{deployment}/erasures", subject="Bo") == {"erased": 2}
