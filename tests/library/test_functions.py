"""The four functions, as they are called from a notebook."""

import doctest
import inspect

import pandas as pd
import pytest

import paritywatch
from paritywatch.diagnosis import DiagnosisSpec
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions
from paritywatch.reporting import presentable
from paritywatch.studies import StudySpec
from paritywatch_cli.cohort import ROLES, make_cohort

COHORT = make_cohort()
SCORED = ROLES | {"score": "risk"}


def test_the_examples_in_a_reports_docstrings_hold():
    failed, attempted = doctest.testmod(presentable)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("function", "models"),
    [
        (paritywatch.audit, [AuditSpec]),
        (paritywatch.mitigate, [AuditSpec, MitigationOptions]),
        (paritywatch.diagnose, [DiagnosisSpec]),
        (paritywatch.study, [StudySpec]),
    ],
)
def test_a_notebook_can_complete_every_field(function, models):
    fields = {name for model in models for name in model.model_fields}
    assert fields <= set(inspect.signature(function).parameters)


def test_a_misspelled_alias_is_answered_with_the_alias():
    with pytest.raises(paritywatch.InputError, match="Did you mean `demographic_parity`"):
        paritywatch.audit(COHORT, **SCORED, criteria="demografic_parity")


@pytest.mark.parametrize("alias", ["demographic_parity", "disparate_impact"])
def test_other_names_of_statistical_parity_give_its_report(alias):
    def audit(*criteria):
        return paritywatch.audit(COHORT, **SCORED, criteria=criteria)

    expected = audit("statistical_parity")
    assert audit(alias) == expected
    assert audit(alias, "statistical_parity").attributes == expected.attributes
    assert MitigationOptions(criterion=alias).criterion == "statistical_parity"
    assert StudySpec(**ROLES, criterion=alias).criterion == "statistical_parity"


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (paritywatch.audit, {"treshold": 1}, "treshold: There is no such field. .*`threshold`"),
        (paritywatch.audit, {"y_true": "ill"}, "Did you mean `label`"),
        (paritywatch.audit, {"zzz": 1}, "Check its spelling"),
        (paritywatch.audit, {"criteria": "equalised_odds"}, "Did you mean `equalized_odds`"),
        (paritywatch.mitigate, {"critereon": 1}, "Did you mean `criterion`"),
        (paritywatch.diagnose, {"tolerances": {"ratios": 1}}, "tolerances.ratios: .* `ratio`"),
        (paritywatch.diagnose, {"model_id": "model_1"}, "go with a client"),
        (paritywatch.diagnose, {"model": object()}, "cannot be the `model`"),
        (paritywatch.study, {"preset": "psychose"}, "Did you mean `psykose`"),
    ],
)
def test_a_misspelling_is_answered_with_the_nearest_name(function, keywords, message):
    with pytest.raises(paritywatch.InputError, match=message):
        function(COHORT, **SCORED, **keywords)


def test_a_misspelled_required_field_is_reported_once():
    with pytest.raises(paritywatch.InputError) as raised:
        paritywatch.audit(COHORT, score="risk", sensitve=["sex"])
    assert str(raised.value) == "sensitve: There is no such field. Did you mean `sensitive`?"


def test_a_name_that_is_no_file_is_refused():
    for name in ("missing.csv", COHORT.write_csv()):
        with pytest.raises(paritywatch.InputError, match="There is no file"):
            paritywatch.audit(name, **SCORED)


def test_a_study_shows_progress_and_saves_models_that_a_diagnosis_takes(tmp_path, capsys):
    frame = pd.DataFrame(COHORT.to_dict(as_series=False))
    spec = {
        "model": {"kind": "boosted_trees"},
        "arms": [{"kind": "baseline"}],
        "protocol": {"folds": 2},
    }
    paritywatch.study(frame, **ROLES, **spec, features=["visits", "sex"], save=tmp_path / "out")
    printed = capsys.readouterr()
    assert (printed.out, "Training" in printed.err, "100%" in printed.err) == ("", True, True)
    model = tmp_path / "out" / "baseline.safetensors"
    report = paritywatch.diagnose(frame, **ROLES, model=model, checks=["counterfactual"])
    assert report.checks[0].status == "found"
