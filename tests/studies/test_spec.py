import pytest
from pydantic import ValidationError

from paritywatch.errors import InputError
from paritywatch.studies import StudyOverrides, StudySpec, resolve_spec

ROLES = {"label": "y", "sensitive": ["g"]}


def resolve(preset=None, **fields):
    return resolve_spec(preset, StudyOverrides(**fields))


@pytest.mark.parametrize("preset", ["depresjon", "psykose"])
def test_a_preset_has_the_papers_settings(preset):
    spec = resolve_spec(preset).model_dump()
    assert spec["model"] == {"kind": "mlp", "hidden": [3]}
    assert spec["training"] == {"epochs": 100, "batch_size": 16, "learning_rate": 1e-4}
    assert spec["protocol"] == {"kind": "leave_one_subject_out"}
    assert spec["seeds"] == [1, 2, 3]
    baseline, mixup, reweighting, reject = spec["arms"]
    assert (baseline["name"], reweighting["name"]) == ("baseline", "reweighting")
    assert (mixup["alpha"], reject["tau"], reject["two_sided"]) == (0.4, 0.6, False)


def test_a_spec_merges_into_a_preset_field_by_field_and_lists_replace():
    spec = resolve("depresjon", training={"epochs": 5}, seeds=[9], features=["zero_share"])
    assert (spec.training.epochs, spec.training.batch_size) == (5, 16)
    assert (spec.seeds, spec.features, spec.subject) == ([9], ["zero_share"], "subject")


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"subject": "s"}, "leave_one_subject_out"),
        ({}, "subject_k_fold"),
        ({"subject": "s", "protocol": {"folds": 4}}, "subject_k_fold"),
        ({"protocol": {"column": "fold"}}, "given_split"),
        ({"protocol": {"kind": "leave_one_subject_out"}}, "leave_one_subject_out"),
    ],
)
def test_the_protocol_follows_from_what_is_given(fields, kind):
    assert resolve(**ROLES, **fields).protocol.kind == kind


def test_the_baseline_always_runs_first_and_an_arm_is_named_for_whom_it_favors():
    arms = [{"kind": "mixup", "favor": "majority"}, {"kind": "mixup"}]
    names = [arm.name for arm in resolve(**ROLES, arms=arms).arms]
    assert names == ["baseline", "mixup_majority", "mixup"]


def test_a_stored_spec_reads_back_the_same():
    spec = resolve(
        **ROLES,
        model={"kind": "logistic"},
        protocol={"column": "side"},
        grid={"epochs": [1, 2]},
        arms=[{"kind": "reject_option", "tau": 0.7}, {"kind": "fairness_penalty", "name": "p"}],
    )
    assert StudySpec.model_validate_json(spec.model_dump_json()).model_dump() == spec.model_dump()


def test_the_schema_has_no_defaults_that_a_generated_client_would_send_over_a_preset():
    assert '"default"' not in str(StudyOverrides.model_json_schema()).replace("'", '"')


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model": {"kind": "logistic", "hidden": [8]}}, "`hidden` is a setting of mlp"),
        ({"arms": [{"kind": "mixup", "tau": 0.7}]}, "`tau` is a setting of reject_option"),
        ({"arms": [{"kind": "group_thresholds", "favor": "majority"}]}, "`favor` is a setting"),
        ({"arms": [{"kind": "mixup"}, {"kind": "mixup", "alpha": 1}]}, "two arms are called"),
        ({"arms": [{"kind": "mixup", "name": "baseline"}]}, "the baseline, and no other arm"),
        ({"seeds": [1, 2, 1]}, "1 is listed twice"),
        ({"features": ["x", "Y"]}, "'y' is the label"),
        ({"features": ["x", "s"], "subject": "s"}, "'s' is the subject"),
        ({"features": ["x", "X"]}, "names a column twice: 'X'"),
        ({"band": [1.1, 1.2]}, "one ratio between 0 and 1"),
        ({"target": [0.7, 1.1]}, "both are within the band"),
        ({"reference": {"race": "a"}}, "not in `sensitive`"),
    ],
)
def test_a_spec_that_contradicts_itself_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        resolve(**ROLES, **fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"epochs": 3},
        {"training": {"learning_rate": float("nan")}},
        {"training": {"epochs": 0}},
        {"arms": [{"kind": "reject_option", "tau": 0.4}]},
        {"arms": [{"favor": "majority"}]},
        {"seeds": []},
    ],
)
def test_an_unknown_field_or_an_impossible_value_is_refused(fields):
    with pytest.raises(ValidationError):
        StudyOverrides(**fields)


def test_a_study_without_a_preset_must_name_its_columns():
    with pytest.raises(InputError, match="Give a `spec`, a `preset`"):
        resolve_spec(None)
    with pytest.raises(InputError, match="label: Field required"):
        resolve(sensitive=["g"])


def test_the_most_arms_read_back_with_their_baseline_and_one_more_is_refused():
    arms = [{"kind": "mixup", "name": f"m{n}"} for n in range(21)]
    stored = resolve(**ROLES, arms=arms[:20]).model_dump(mode="json")
    assert len(StudySpec.model_validate(stored).arms) == len(resolve(**stored).arms) == 21
    with pytest.raises(InputError, match="at most 20 arms beside the baseline"):
        resolve(**ROLES, arms=arms)


@pytest.mark.parametrize(
    ("protocol", "merged"),
    [
        ({"folds": 3}, {"kind": "subject_k_fold", "folds": 3}),
        ({"column": "side"}, {"kind": "given_split", "column": "side"}),
        ({}, {"kind": "given_split", "column": "fold"}),
    ],
)
def test_a_protocols_setting_implies_its_kind_over_a_presets(protocol, merged):
    assert resolve("dvlog", protocol=protocol).protocol.model_dump() == merged


def test_one_number_is_one_hidden_layer():
    assert resolve(**ROLES, model={"hidden": 8}).model.hidden == [8]
