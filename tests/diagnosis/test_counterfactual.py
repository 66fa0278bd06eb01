from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from benchmarks.diagnosis_causes import clean, model_reads_descendant, planted
from benchmarks.study_runs import run_study
from paritywatch.errors import InputError
from paritywatch.studies import load_model
from tests.diagnosis.running import check, check_of, counts, evidence


def scorer(columns, rule):
    def predict(table):
        return rule(*(table.column(name).to_numpy() for name in columns))

    return SimpleNamespace(columns=lambda: columns, predict=predict)


def edges(*pairs):
    return [{"cause": cause, "effect": effect} for cause, effect in pairs]


def chain(seed, rows):
    """g adds 1 to a, and a adds twice itself to b."""
    random = np.random.default_rng(seed)
    g = np.arange(rows) % 2
    a = g + random.normal(size=rows)
    return {"g": g, "y": g * 0, "a": a, "b": 2 * a + random.normal(size=rows)}


def test_a_model_that_uses_a_descendant_passes_the_flip_and_fails_with_the_graph():
    cohort = planted(model_reads_descendant, 1, 600, 4)
    flip = check_of(cohort, "counterfactual", graph=[])
    assert (flip.status, flip.effect.high) == ("clear", 0)
    assert "only a flip" in flip.message
    assert check_of(cohort, "counterfactual").status == "found"


def test_a_change_reaches_a_grandchild_as_the_true_equations_say():
    data = chain(1, 4000)
    graph = edges(("a", "b"), ("g", "a"))
    seen = check("counterfactual", data, scorer(["b"], lambda b: b > 1), graph=graph)
    before = data["b"][data["g"] == 0]
    truth = np.mean((before > 1) != (before + 2 > 1))
    changed = evidence(seen, "changed_by_graph", group="0").effect
    assert changed.value == pytest.approx(truth, abs=0.02)
    assert changed.low < truth < changed.high


def test_a_model_that_takes_the_effect_out_fails_the_flip_but_not_the_graph():
    fair = scorer(["a", "g"], lambda a, g: a - g > 0)
    assert check("counterfactual", chain(0, 300), fair).status == "found"
    statuses = [
        check("counterfactual", chain(seed, 300), fair, graph=edges(("g", "a"))).status
        for seed in range(20)
    ]
    assert statuses.count("found") <= 1


def test_only_as_many_categories_change_as_their_probabilities_demand():
    jobs = ["nurse"] * 1200 + ["clerk"] * 800 + ["nurse"] * 400 + ["clerk"] * 800 + ["pilot"] * 800
    data = {"g": ["f"] * 2000 + ["m"] * 2000, "y": [0] * 4000, "job": jobs}
    graph = edges(("g", "job"))
    for job, share in [("pilot", 0.4), ("nurse", 0.4), ("clerk", 0)]:
        seen = check(
            "counterfactual", data, scorer(["job"], lambda j, job=job: j == job), graph=graph
        )
        changed = evidence(seen, "changed_by_graph", group="f")
        assert changed.effect.value == pytest.approx(share, abs=0.03)


def test_a_flip_counts_the_decisions_that_cross_the_threshold():
    data = {"g": ["a", "b"] * 10, "y": [0] * 20, "x": np.repeat(np.arange(10), 2)}
    model = scorer(["x", "g"], lambda x, g: x + 3 * (g == "b"))
    seen = check("counterfactual", data, model, threshold=5)
    assert [counts(piece) for piece in seen.evidence] == [{"b": (3, 10)}, {"a": (3, 10)}]


def test_a_range_of_ages_is_represented_by_its_median():
    shown = []
    model = scorer(["g"], lambda age: shown.append(age.tolist()) or age > 40)
    check("counterfactual", {"g": [21, 39, 25, 80, 41, 50], "y": [0] * 6}, model, bins={"g": [40]})
    assert [25, 25, 25] in shown
    assert [50, 50, 50] in shown


def test_a_stored_model_is_a_scorer_with_its_own_decision_rule():
    cohort = clean(1, 600)
    table = cohort.table().frame.with_columns(pl.col("sleep").fill_null(0))
    arms = [{"kind": "baseline"}, {"kind": "reject_option", "tau": 0.7}]
    settings = {"model": {"kind": "logistic"}, "training": {"epochs": 5, "learning_rate": 0.03}}
    roles = {"label": "ill", "sensitive": ["group"]}
    models = run_study(table, **roles, features=["symptom", "sleep"], arms=arms, **settings).models
    statuses = {
        arm: check("counterfactual", table, load_model(content), **roles).status
        for arm, content in models.items()
    }
    assert statuses == {"baseline": "clear", "reject_option": "found"}


def test_a_model_that_decides_at_random_is_not_blamed_on_the_attribute():
    random = np.random.default_rng(1)
    seen = check("counterfactual", chain(1, 200), scorer(["g"], lambda g: random.random(len(g))))
    assert seen.status == "inconclusive"
    assert "asked twice" in seen.message


@pytest.mark.parametrize("rule", [lambda g: g[1:], lambda g: g * np.nan, lambda g: g.astype(str)])
def test_an_answer_that_is_not_a_score_for_each_row_is_refused(rule):
    with pytest.raises(InputError, match="one score for every row"):
        check("counterfactual", chain(1, 20), scorer(["g"], rule))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (edges(("g", "a"), ("a", "b"), ("b", "a")), "the cycle 'a' → 'b' → 'a'"),
        (edges(("g", "a"), ("a", "A")), "the cycle 'a' → 'a'"),
        (edges(("g", "height")), "no column 'height'"),
        (edges(("a", "g")), "point backward"),
    ],
)
def test_a_graph_that_cannot_be_used_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        check("counterfactual", chain(1, 20), graph=graph)
