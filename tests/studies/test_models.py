import json

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
import torch
from safetensors import safe_open

from benchmarks.study_runs import ALL_ARMS
from paritywatch.errors import InputError
from paritywatch.studies import load_model
from tests.studies.cohorts import BASELINE, GIVEN, PEOPLE, SPLIT, study, where

MIXED = SPLIT.with_columns(
    where(pl.row_index() % 9 == 0, None, "sleep"),
    where(pl.col("person") % 11 == 0, None, "sex"),
    ward=pl.Series(["East", "West", "?"] * 120),
)
RECORD = {"symptom": 0.4, "sleep": 0.1, "build": 0, "ward": "East", "sex": "f"}


@pytest.fixture(scope="module")
def outcome():
    model = {"hidden": [6, 4]}
    return study(MIXED, protocol=GIVEN, arms=ALL_ARMS, model=model, missing_values=["?"])


def predict(outcome, arm="baseline", **changes):
    return load_model(outcome.models[arm]).predict([RECORD | changes])


def test_each_arms_model_repeats_its_held_out_scores_and_decisions(outcome):
    held_out = outcome.predictions.frame
    for arm in outcome.report.arms:
        found = load_model(outcome.models[arm.name]).predict(MIXED[held_out["row"] - 1])
        np.testing.assert_allclose(found.scores, held_out[f"{arm.name}_score"], atol=1e-5)
        assert found.decisions == held_out[f"{arm.name}_prediction"].cast(bool).to_list()


def test_after_cross_validation_the_stored_model_is_refitted_on_all_rows():
    twice = pl.concat(
        [
            PEOPLE.with_columns(split=pl.lit("train")),
            PEOPLE.with_columns(pl.col("person") + 500, split=pl.lit("test")),
        ]
    )
    expected = study(twice, protocol=GIVEN).predictions.frame["mixup_score"]
    found = load_model(study().models["mixup"]).predict(PEOPLE).scores
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_torch_can_use_a_model_file_without_paritywatch(tmp_path):
    content = study(arms=BASELINE, seeds=[7], model={"hidden": [5]}).models["baseline"]
    (tmp_path / "model").write_bytes(content)
    first, last = torch.nn.Linear(3, 5), torch.nn.Linear(5, 1)
    with safe_open(tmp_path / "model", "pt") as file:
        card = json.loads(file.metadata()["paritywatch.model"])
        for index, layer in enumerate([first, last]):
            layer.load_state_dict(
                {n: file.get_tensor(f"7.{index}.{n}") for n in ("weight", "bias")}
            )
    inputs = PEOPLE.select((pl.col(i["column"]) - i["mean"]) / i["scale"] for i in card["inputs"])
    expected = last(first(inputs.to_torch().float()).relu()).sigmoid().detach()[:, 0]
    np.testing.assert_allclose(load_model(content).predict(PEOPLE).scores, expected, atol=1e-5)


def test_a_record_scores_the_same_however_it_is_typed_or_accompanied(outcome):
    model = load_model(outcome.models["baseline"])
    typed = {"Symptom": " 0.4", "SLEEP": "0.1", "build": "0.0", "ward": "east ", "note": "x"}
    crowd = pl.concat([MIXED.select(*RECORD)] * 12).to_dicts()
    (score,) = predict(outcome).scores
    assert model.predict([typed]).scores == [score]
    assert model.predict([*crowd, RECORD]).scores[-1] == pytest.approx(score, abs=1e-14)


@pytest.mark.parametrize(
    ("arm", "change", "warning"),
    [
        ("baseline", {"ward": "North"}, "'ward' holds 'north' in 1 of 1 rows"),
        ("baseline", {"symptom": None}, "'symptom' is empty in 1 of 1 rows"),
        ("group_thresholds", {"sex": "x"}, "It was not fitted on 'x'"),
    ],
)
def test_a_value_that_training_never_met_is_scored_with_a_warning(outcome, arm, change, warning):
    (found,) = predict(outcome, arm, **change).warnings
    assert warning in found


def test_a_gap_that_training_met_needs_no_warning(outcome):
    assert predict(outcome, sleep=None, ward="?").warnings == []


def test_a_record_that_cannot_be_scored_is_refused(outcome):
    with pytest.raises(InputError, match="'symptom' holds 'high' at row 1"):
        predict(outcome, symptom="high")
    with pytest.raises(InputError, match="no column 'sex'"):
        load_model(outcome.models["reject_option"]).predict(MIXED.drop("sex"))


def test_no_rows_give_no_scores(outcome):
    assert load_model(outcome.models["reject_option"]).predict(MIXED.clear()).scores == []


def test_a_file_that_is_no_model_is_refused(outcome):
    foreign = safetensors.numpy.save({"weight": np.ones(3)})
    for content in (b"", b"label,score", outcome.models["baseline"][:-10], foreign):
        with pytest.raises(InputError, match="not a model"):
            load_model(content)


def test_a_boolean_feature_is_read_in_any_spelling():
    table = PEOPLE.with_columns(x=pl.col("symptom") > 0)
    model = load_model(study(table, features=["x"], arms=BASELINE).models["baseline"])
    expected = model.predict({"x": [True, False]})
    assert expected.scores[0] > expected.scores[1]
    for spelled in ([1, 0], [1.0, 0.0], ["Yes", "no"]):
        assert model.predict({"x": spelled}) == expected
    assert "holds '2'" in model.predict({"x": [2]}).warnings[0]
