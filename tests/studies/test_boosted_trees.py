"""Boosted trees, against scikit-learn given the same columns directly."""

import json

import numpy as np
import polars as pl
import pytest
from safetensors import numpy as safetensors
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.study_runs import make_plan, run_study
from paritywatch.errors import InputError
from paritywatch.readers import read_table
from paritywatch.shard_format import TrainingError
from paritywatch.studies import conclude_study, load_model, write_shard
from paritywatch.studies.learners import boosted_trees
from tests.training.processes import train

SPEC = {
    "label": "ill",
    "sensitive": ["sex"],
    "model": {"kind": "boosted_trees", "trees": 12, "leaves": 8, "feature_share": 1},
    "protocol": {"kind": "given_split"},
    "arms": [{"kind": "baseline"}],
    "seeds": [1],
    "checks": [],
}


def patients(rows=1500, wards=12):
    """Illness goes with some wards, with a missing test, and with a middling dose."""
    random = np.random.default_rng(0)
    ward, dose = random.integers(wards, size=rows), random.integers(100, size=rows) / 7
    test = np.where(random.random(rows) < 0.2, np.nan, random.integers(50, size=rows))
    risk = 2 * (ward % 3 == 0) + 2 * np.isnan(test) + 2 * (abs(dose - 7) < 3) - 2.5
    return pl.DataFrame(
        {
            "dose": dose,
            "site": "main",
            "ward": [f"w{each:03}" for each in ward],
            "test": pl.Series(test).fill_nan(None),
            "sex": random.choice(["f", "m"], rows, p=[0.3, 0.7]),
            "ill": (risk + random.logistic(size=rows) > 0).astype(int),
            "split": np.resize(["train", "train", "test"], rows),
        }
    )


TABLE = patients()
TRAIN, TEST = TABLE.filter(split="train"), TABLE.filter(split="test")


def study(table=TABLE, model=(), **changes):
    return run_study(table, **SPEC | changes | {"model": SPEC["model"] | dict(model)})


def peer_scores(rows, weights=None):
    def columns(table):
        return table.select("dose", pl.col("ward").str.slice(1).cast(int), "test").to_numpy()

    peer = HistGradientBoostingClassifier(max_iter=12, max_leaf_nodes=8, categorical_features=[1])
    return peer.fit(columns(TRAIN), TRAIN["ill"], weights).predict_proba(columns(rows))[:, 1]


def test_every_arm_with_a_meaning_trains_without_torch_and_stores_what_it_fitted(tmp_path):
    kinds = ["reweighting", "group_label_reweighting", "reject_option", "group_thresholds"]
    plan = make_plan(TABLE, **SPEC | {"arms": [{"kind": kind} for kind in kinds]})
    write_shard(plan, 0, tmp_path)
    assert train(tmp_path, without=["torch"])[0] == 0
    result = conclude_study(plan, [tmp_path / "result.npz"])
    held_out = result.predictions.frame

    inverse_size = 1 / TRAIN.select(pl.len().over("sex")).to_numpy().ravel()
    for arm, weights in (("baseline", None), ("reweighting", inverse_size / inverse_size.mean())):
        assert held_out[f"{arm}_score"].to_numpy() == pytest.approx(peer_scores(TEST, weights))
    for arm, content in result.models.items():
        found = load_model(content).predict(TEST)
        assert found.scores == pytest.approx(held_out[f"{arm}_score"].to_list(), abs=1e-12)
        assert found.decisions == (held_out[f"{arm}_prediction"] == 1).to_list()


def test_values_that_training_never_saw_are_scored_as_scikit_learn_scores_them():
    strange = TEST[:60].with_columns(
        dose=pl.Series([None, -1e300, 1e300] * 20), ward=pl.Series(["w200", "w001"] * 30)
    )
    found = load_model(study().models["baseline"]).predict(strange)
    assert found.scores == pytest.approx(peer_scores(strange))
    assert ["most training rows went" in warning for warning in found.warnings] == [True, True]


def test_the_file_can_be_read_by_the_manuals_description_alone():
    content = study().models["baseline"]
    tensors = {name.removeprefix("1."): t for name, t in safetensors.load(content).items()}
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    inputs = json.loads(header["__metadata__"]["paritywatch.model"])["inputs"]

    def leaf_value(row, node):
        while (feature := tensors["feature"][node]) >= 0:
            value = row[inputs[feature]["column"]]
            if value is None:
                left = tensors["missing_left"][node]
            elif (own := tensors["category_set"][node]) >= 0:
                position = inputs[feature]["categories"].index(value)
                left = tensors["left_categories"][own, position // 8] >> position % 8 & 1
            else:
                left = value <= tensors["threshold"][node]
            node = tensors["children"][node, 0 if left else 1]
        return tensors["value"][node]

    sums = [sum(leaf_value(row, root) for root in tensors["roots"]) for row in TEST[:50].to_dicts()]
    assert 1 / (1 + np.exp(-tensors["intercept"] - sums)) == pytest.approx(peer_scores(TEST[:50]))


@pytest.mark.parametrize(
    ("table", "features"),
    [
        (patients(9000, wards=300).with_columns(pl.col("dose") + pl.row_index() / 1e5), None),
        (TABLE, ["ward"]),
        (TABLE.with_columns(pl.col("test") * 0), ["test"]),
    ],
    ids=["more values than bins", "only categories", "only missingness"],
)
def test_awkward_features_are_learned_and_stored(table, features):
    result = study(table, features=features)
    found = load_model(result.models["baseline"]).predict(table.filter(split="test"))
    assert found.scores == pytest.approx(result.predictions.frame["baseline_score"].to_list())
    assert result.report.arms[0].audit.overall.scores.auc.low > 0.55


def test_seeds_draw_the_features_so_that_their_models_differ():
    first, second = load_model(
        study(model={"feature_share": 0.5}, seeds=[1, 2]).models["baseline"]
    ).weights()
    assert first["feature"].tolist() != second["feature"].tolist()


def test_trees_that_would_be_stored_wrongly_fail_the_study(monkeypatch):
    export = boosted_trees._export
    monkeypatch.setattr(
        boosted_trees, "_export", lambda *given: export(*given)._replace(intercept=np.ones(1))
    )
    with pytest.raises(TrainingError, match="would not predict what the fitted ones do"):
        study()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arms": [{"kind": "mixup"}]}, "'mixup' needs blended examples"),
        ({"arms": [{"kind": "fairness_penalty"}]}, "'fairness_penalty' needs a custom loss"),
        ({"training": {"learning_rate": 0.1}}, "give its settings in `model`"),
        ({"model": {"hidden": 4}}, "`hidden` is a setting of mlp"),
        ({"model": {"trees": 10_000, "leaves": 4096, "min_leaf_rows": 1}}, "Lower model.trees"),
    ],
)
def test_what_has_no_meaning_for_trees_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        study(**changes)


def test_the_defaults_reach_the_known_accuracy_on_adult(real_data):
    fields = {"label": "income", "positive": ">50K", "model": {"kind": "boosted_trees"}}
    report = run_study(read_table(real_data / "adult.parquet"), **SPEC | fields).report
    assert report.arms[0].mean.accuracy >= 0.865
