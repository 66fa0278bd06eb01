import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.diagnosis.running import check, counts, evidence


@pytest.fixture
def people():
    random = np.random.default_rng(4)
    x, z = random.normal(size=(2, 600)) * [[1], [50]]
    return {"g": random.integers(2, size=600), "y": x > 0, "x": x, "z": z, "s": 0.5 + x / 10}


def awareness(data, **spec):
    return check("awareness", data, **{"features": ["x", "z"], "score": "s"} | spec)


def test_neighbors_and_their_gaps_are_those_of_the_whole_distance_matrix(people):
    people["s"] = np.random.default_rng(1).random(600)
    people["p"] = np.arange(600) // 3
    points = np.column_stack([people[c] / people[c].std() for c in "xz"])
    distances = cdist(points, points, w=[0.75, 0.25])
    distances[people["p"][:, None] == people["p"]] = np.inf
    near = distances.argsort(axis=1)[:, :5]
    gaps = np.abs(people["s"][:, None] - people["s"][near])
    allowed = np.maximum(2 * np.take_along_axis(distances, near, 1), 0.01)
    same = (people["s"][:, None] >= 0.5) == (people["s"][near] >= 0.5)

    seen = awareness(people, subject="p", feature_weights={"x": 3}, lipschitz=2)
    assert counts(evidence(seen, "unlike_scores", group=None)) == {
        "all": ((gaps > allowed).sum(), 3000)
    }
    assert evidence(seen, "consistency").effect.value == pytest.approx(same.mean())
    assert seen.pairs[0].gap - seen.pairs[0].allowed == pytest.approx((gaps - allowed).max())
    assert seen.sampled_rows is None


def test_twins_with_different_scores_are_the_worst_pair(people):
    for column in "xz":
        people[column][41] = people[column][7]
    people["s"][[7, 41]] = 0.1, 0.9
    worst = awareness(people).pairs[0]
    assert (worst.first.location, worst.second.location) == ("row 42", "row 8")
    assert (worst.distance, worst.gap) == (0, pytest.approx(0.8))


def test_feature_weights_decide_who_is_similar(people):
    assert awareness(people).status == "clear"
    assert awareness(people, feature_weights={"x": 0}).status == "found"


def test_a_sensitive_feature_does_not_excuse_a_gap(people):
    people["s"] = people["s"] / 2 + 0.4 * people["g"]
    seen = awareness(people, features=["x", "z", "g"])
    assert seen.status == "found"
    assert {(pair.first.groups[0], pair.second.groups[0]) for pair in seen.pairs} == {("1", "0")}


def test_a_sharp_but_sensible_boundary_is_not_erratic(people):
    assert awareness(people | {"d": people["x"] > 0}, score=None, prediction="d").status != "found"


def test_random_scores_are_not_cleared_because_nobody_is_similar():
    random = np.random.default_rng(1)
    features = {f"x{i}": random.normal(size=1500) for i in range(40)}
    data = features | {"g": [0, 1] * 750, "y": [0] * 1500, "s": random.uniform(0.2, 0.8, 1500)}
    seen = awareness(data, features=list(features))
    assert seen.status == "inconclusive"
    assert "Lower `lipschitz`" in seen.message


def test_scores_on_another_scale_are_compared_as_percentiles(people):
    seen = awareness(people | {"s": 1000 * people["s"]}, threshold=500)
    assert seen.status == "clear"
    assert "percentiles" in seen.message


def test_a_sample_is_reported_and_reaches_a_small_group():
    random = np.random.default_rng(1)
    x, z = random.normal(size=(2, 20_000))
    g = np.arange(20_000) < 200
    s = np.where(g, random.random(20_000), 0.5 + x / 10)
    seen = awareness({"g": g, "y": x > 0, "x": x, "z": z, "s": s})
    assert (seen.status, seen.evidence[0].group) == ("found", "true")
    assert 2000 < seen.sampled_rows < 4000
    assert f"a sample of {seen.sampled_rows:,} rows" in seen.message


def test_a_threshold_that_decides_by_group_alone_is_found_however_close_the_scores():
    random = np.random.default_rng(1)
    features = {name: random.normal(size=4000) for name in "xzw"}
    g = random.integers(2, size=4000)
    data = features | {"g": g, "y": random.integers(2, size=4000), "s": np.where(g, 0.04, 0.01)}
    seen = awareness(data, features=list(features), threshold=0.02)
    assert (seen.status, seen.evidence[0].measure) == ("found", "excess_disagreement")
    assert {(p.first.output, p.second.output, p.gap) for p in seen.pairs} == {(0.04, 0.01, 1)}
    named = awareness(data | {"d": g}, features=list(features), score=None, prediction="d")
    assert seen.effect == named.effect


@pytest.mark.parametrize("lipschitz", [0.2, 1])
def test_a_threshold_through_the_middle_of_smooth_scores_is_clear(lipschitz):
    random = np.random.default_rng(1)
    features = {f"x{i}": random.normal(size=4000) for i in range(6)}
    data = features | {"g": [0, 1] * 2000, "y": [0] * 4000, "s": 0.5 + features["x0"] / 20}
    assert awareness(data, features=list(features), lipschitz=lipschitz).status == "clear"
