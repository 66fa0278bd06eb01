import json

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.diagnosis_causes import LinearModel, clean
from paritywatch.diagnosis import DiagnosisReport, DiagnosisSpec, diagnose, prepare
from paritywatch.errors import InputError
from paritywatch.limits import Limits
from paritywatch.readers import read_table
from paritywatch.table import Table
from tests.diagnosis.running import check, report

SMALL = {"g": list("aabb"), "y": [0, 1, 0, 1], "x": ["1.5", "2.5", "3.5", "4.5"]}


def test_a_check_that_cannot_run_names_what_it_needs():
    checks = report(SMALL).checks
    assert {c.code: c.needs for c in checks if c.status == "not_checked"} == {
        "measurement": ["features"],
        "temporal": ["timestamp"],
        "omitted_variable": ["features", "score"],
        "aggregation": ["features"],
        "sampling": ["subject"],
        "linkage": ["connections", "score"],
        "truncation": ["length"],
        "subject_leakage": ["subject", "split"],
        "unawareness": ["features"],
        "proxy": ["features"],
        "awareness": ["features", "score"],
        "counterfactual": ["model_id"],
    }
    assert all(f"`{need}`" in c.message for c in checks for need in c.needs)
    assert check("truncation", SMALL, length=5).needs == ["steps"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"features": ["Y"]}, "is the label"),
        ({"features": ["x", "X"]}, "names a column twice"),
        ({"feature_weights": {"x": 1}}, "not in `features`"),
        ({"model_id": "m", "endpoint_id": "e"}, "not both"),
        ({"tolerances": {"ratio": [1.25, 0.8]}}, "one ratio between 0 and 1"),
        ({"checks": ["proxies"]}, "'proxy'"),
    ],
)
def test_a_spec_that_contradicts_itself_is_refused(spec, message):
    with pytest.raises(ValidationError, match=message):
        report(SMALL, **spec)


@pytest.mark.parametrize(
    ("column", "spec", "message"),
    [
        (["1", "2", "3", "n.d."], {"features": ["x"]}, "'n.d.' at row 4.*`missing_values`"),
        ([1, 2, -3, 4], {"connections": "x"}, "row 3, and a count cannot be negative"),
        (["2024-01-01"] * 3 + ["soon"], {"timestamp": "x"}, "'soon' at row 4"),
        ([None] * 4, {"split": "x"}, "No row has a value in 'x'"),
        ([None] * 4, {"score": "x"}, "No row has a value in 'x'"),
        ([1, 2, 3, 4], {"population": {"a": 1}}, "gives no share to 'b'"),
        ([1, 2, 3, 4], {"features": ["x"], "feature_weights": {"x": 0}}, "no feature a weight"),
        ([1, 2, 3, 4], {"length": 2, "steps": ["n"]}, "no column 'n'"),
    ],
)
def test_a_table_that_does_not_fit_its_spec_is_refused(column, spec, message):
    with pytest.raises(InputError, match=message):
        report(SMALL | {"x": column}, **spec)


def test_too_many_features_are_refused_by_the_name_of_the_limit():
    spec = DiagnosisSpec(label="y", sensitive=["g"], features=["x", "g"])
    with pytest.raises(InputError, match="`diagnosis_features`"):
        prepare(Table.of(SMALL), spec, limits=Limits(diagnosis_features=1))


def test_a_placeholder_is_pointed_out_until_it_is_declared():
    data = {"g": ["a"] * 100 + ["b"] * 100, "y": [0, 1] * 100, "x": ["u"] * 150 + ["?"] * 50}
    undeclared = report(data, features=["x"], checks=["measurement"])
    assert [finding.code for finding in undeclared.findings] == ["value_may_mean_unknown"]
    declared = report(data, features=["x"], checks=["measurement"], missing_values=["?"])
    assert (declared.findings, declared.checks[0].status) == ([], "found")


def test_a_spreadsheets_export_gives_the_diagnosis_of_the_clean_table(tmp_path):
    cohort = clean(2, 150, 2)
    frame = cohort.table().frame
    frame.rename(str.title).write_csv(tmp_path / "f.csv", separator=";", decimal_comma=True)
    spec = DiagnosisSpec(**cohort.spec | {"graph": []})
    typed, saved = (
        diagnose(prepare(table, spec)).checks
        for table in (cohort.table(), read_table(tmp_path / "f.csv"))
    )
    assert [(c.status, c.effect) for c in saved] == [(c.status, c.effect) for c in typed]


def test_progress_is_reported_and_can_stop_the_work():
    prepared = prepare(Table.of(SMALL), DiagnosisSpec(label="y", sensitive=["g"]))
    shares = []
    diagnose(prepared, on_progress=shares.append)
    assert shares == pytest.approx(np.arange(1, 15) / 14)
    with pytest.raises(ZeroDivisionError):
        diagnose(prepared, on_progress=lambda share: share / 0)


def damaged(seed):
    """A tiny cohort, some of whose columns are constant, sparse, empty or of extreme size."""
    random = np.random.default_rng(seed)
    cohort = clean(seed, random.choice([2, 3, 9, 40]), random.choice([1, 3]), random.choice([2, 4]))
    for name in ["symptom", "sleep", "weight", "day", "friends", "voice_steps", "score", "ill"]:
        values, kind = cohort[name].astype(float), random.integers(7)
        if kind == 0:
            values[:] = values[0]
        elif kind == 1:
            values[1:][random.random(len(values) - 1) < 0.7] = np.nan
        elif kind == 2 and name not in ("score", "ill"):
            values[:] = np.nan
        elif kind == 3 and name != "ill":
            values *= random.choice([1e-200, 1e150])
        cohort[name] = values
    for name in ["group", "clinic", "rater", "split"]:
        if random.random() < 0.3:
            cohort[name][np.searchsorted(cohort["person"], 2) :] = random.choice(["", "a"])
    cohort.model = LinearModel({"symptom": 1}, bonus=seed % 2)
    return cohort


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(25))
def test_degenerate_data_gets_a_sound_report(seed):
    text = damaged(seed).diagnose().model_dump_json()
    assert DiagnosisReport.model_validate_json(text).model_dump_json() == text
    for seen in json.loads(text)["checks"]:
        assert " nan" not in seen["message"]
        for piece in seen["evidence"]:
            ends = [piece["effect"][end] for end in ("low", "value", "high")]
            known = [round(end, 9) for end in ends if end is not None]
            assert known == sorted(known), piece["description"]
