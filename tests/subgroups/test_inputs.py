"""How searched columns are read, and what a search refuses."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

import paritywatch
from benchmarks import subgroup_cohorts as cohorts
from paritywatch import fairness
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.cuts import choose_cuts
from paritywatch.limits import Limits
from paritywatch.monitoring.spec import DeploymentSpec
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table
from tests.subgroups.planting import OLD_AT_D, SPEC, descriptions, missing

age, site = pl.col("age"), pl.col("site")


@pytest.mark.parametrize(
    ("subgroup", "description"),
    [
        (pl.col("bmi").is_nan(), "bmi is not recorded"),
        (pl.col("language") == "", "language is not recorded"),
        (age < 30, "age is under 30"),
        (age.is_between(40, 59), "age is 40 to under 60"),
        (site.is_in(["B", "E"]), "site is 'B' or 'E'"),
        (site != "C", "site is not 'C'"),
    ],
)
def test_each_kind_of_condition_is_found_and_selects_its_rows(fair, subgroup, description):
    table = missing(fair, subgroup)
    [found] = paritywatch.audit(table, **SPEC | {"search": cohorts.COLUMNS}).subgroups
    assert found.description == description
    assert (cohorts.members(table, found) == table.select(subgroup).to_series().to_numpy()).all()


def test_bins_give_the_cuts_or_make_numbers_into_codes(fair):
    table = missing(fair, age >= 67)
    assert descriptions(table, bins={"age": [33, 67]}) == ["age is 67 or more"]
    assert descriptions(missing(fair, age == 41, 1), bins={"age": []}) == ["age is '41'"]


def test_missing_values_and_spellings_are_read_as_elsewhere(fair):
    table = missing(fair, site == "D").with_columns(
        site.replace("D", "?"), age.cast(str).replace("50", "?")
    )
    with pytest.raises(paritywatch.InputError, match=r"'age'.*`missing_values`.*`bins`"):
        descriptions(table)
    assert descriptions(table, missing_values=["?"]) == ["site is not recorded"]


@pytest.mark.parametrize("scale", [1e-300, 1e-7, -1, 1e300])
def test_cuts_divide_numbers_of_any_size(scale):
    numbers = np.random.default_rng(1).lognormal(0, 1, 5000) * scale
    cuts, coarse = choose_cuts(numbers)
    shares = np.bincount(np.searchsorted(cuts, numbers, side="right")) / 5000
    assert 0 < shares.min() < shares.max() <= 0.1
    assert set(coarse) < set(cuts)


def test_a_common_value_is_a_range_of_its_own(fair):
    table = fair.with_columns(cost=pl.when(site != "D").then(1 + pl.col("patient")).otherwise(0))
    assert descriptions(missing(table, site == "D"), search=["cost"]) == ["cost is 0"]


@pytest.mark.parametrize(
    ("change", "spec", "words"),
    [
        ({"age": 40}, {}, "could not use 'age'"),
        ({"age": None}, {}, "could not use 'age'"),
        ({"site": pl.format("s{}", pl.col("patient") % 900)}, {}, "could not use 'site'"),
        ({"age": 40}, {"search": ["age"]}, "compared nothing"),
        ({}, {"min_subjects": 5000}, "compared nothing"),
        ({}, {"criteria": ["equalized_odds", "treatment_equality"]}, "out treatment equality"),
    ],
)
def test_what_was_not_searched_is_a_warning(fair, change, spec, words):
    report = paritywatch.audit(fair.with_columns(**change), **SPEC | spec)
    [warning] = [each for each in report.findings if each.code == "search_incomplete"]
    assert words in warning.message
    assert report.subgroups == []


@pytest.mark.parametrize("flagged", [pl.lit(True), pl.lit(False), pl.col("ill")])
@pytest.mark.parametrize("rows", [4, 45, 500])
@pytest.mark.filterwarnings("error")
def test_few_rows_and_constant_or_perfect_models_give_no_subgroup(fair, rows, flagged):
    table = fair[:rows].with_columns(risk=flagged.cast(float), sex=pl.col("patient") % 2)
    assert descriptions(table, prediction=None, score="risk", effect=None) == []


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"search": ["ill"]}, "'ill' is the `label`"),
        ({"search": ["Patient"], "subject": "patient"}, "is the `subject`"),
        ({"search": ["age", "AGE"]}, "twice"),
        ({"search": ["height"]}, "no column 'height'"),
        ({"search": [f"c{each}" for each in range(31)]}, "at most 30"),
        ({"criteria": ["treatment_equality"]}, "`search` compares means"),
    ],
)
def test_a_search_without_a_meaning_is_refused(fair, spec, words):
    with pytest.raises(paritywatch.InputError, match=words):
        descriptions(fair, **spec)


@pytest.mark.parametrize("limit", ["search_rows", "search_comparisons", "search_cells"])
def test_a_search_past_a_limit_is_refused_while_reading(fair, limit):
    spec = AuditSpec(**SPEC)
    with pytest.raises(paritywatch.InputError, match=f"the limit `{limit}`"):
        fairness.read_inputs(Table.of(fair, spec.columns), spec, limits=Limits(**{limit: 1000}))


def test_the_other_kinds_of_job_refuse_a_search_by_name(fair):
    roles = {"label": "ill", "sensitive": ["sex"], "search": ["age"]}
    with pytest.raises(paritywatch.InputError, match="`search`"):
        paritywatch.mitigate(fair, score="bmi", **roles)
    with pytest.raises(ValidationError, match="`search`"):
        DeploymentSpec(**roles, score="bmi", id="patient", timestamp="at")
    for spec in (StudySpec, DiagnosisSpec):
        with pytest.raises(ValidationError, match="search"):
            spec(**roles, features=["bmi"])


def test_the_hash_of_the_data_covers_the_searched_columns(fair):
    tables = fair, fair.with_columns(site.reverse())
    assert len({paritywatch.audit(each, **SPEC).provenance.data_sha256 for each in tables}) == 2


def test_the_api_gives_the_librarys_subgroups(embedded_api, fair, tmp_path):
    table = missing(fair, OLD_AT_D)
    table.write_csv(file := tmp_path / "cohort.csv")
    report = embedded_api.submit("audits", dataset_id=embedded_api.upload(file), spec=SPEC)[
        "report"
    ]
    [expected] = paritywatch.audit(table, **SPEC).subgroups
    assert report["subgroups"] == [expected.model_dump(mode="json")]
