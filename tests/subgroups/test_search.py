"""The search against published subgroups, planted ones and figures that are worked out by hand."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from statsmodels.stats.contingency_tables import StratifiedTable

import paritywatch
from benchmarks import subgroup_cohorts as cohorts
from paritywatch.fairness.spec import AuditSpec
from paritywatch.fairness.subgroups.columns import read_search_columns
from paritywatch.fairness.subgroups.scan import Candidate, Scan
from paritywatch.fairness.subgroups.search import search
from paritywatch.fairness.subgroups.values import RowValues
from paritywatch.limits import DEFAULT_LIMITS
from paritywatch.stats.far_tails import clopper_pearson
from paritywatch.table import Table
from tests.subgroups.planting import COLUMNS, OLD_AT_D, SPEC, descriptions, missing

COMPAS = {
    "label": "two_year_recid",
    "sensitive": ["race"],
    "criteria": ["sufficiency"],
    "search": ["sex", "race", "age_cat", "priors", "c_charge_degree"],
}


def columns_of(table, names):
    spec = AuditSpec(**SPEC | {"search": names})
    return read_search_columns(Table.of(table, spec.columns), spec, slice(None), DEFAULT_LIMITS)


@pytest.mark.parametrize(
    ("score", "description", "published"),
    [
        ("p_decile", "priors is 'More than 5'", (1221, 0.714, 0.603)),
        ("p_decile", "priors is '0'", (2085, 0.286, 0.381)),
        ("p_decile_priors", "sex is 'Male' and age_cat is 'Less than 25'", (1101, 0.600, 0.498)),
    ],
)
def test_it_finds_the_subgroups_that_aif360_publishes(real_data, score, description, published):
    table = pl.read_csv(real_data / "compas-subgroups.csv")
    report = paritywatch.audit(table, score=score, **COMPAS)
    found = {each.description: each for each in report.subgroups}[description]
    assert found.measure == "calibration"
    assert (found.rows, found.estimate.value, found.mean_score) == pytest.approx(
        published, abs=1e-3
    )


@pytest.mark.parametrize(
    ("effect", "found", "absent"),
    [("punitive", "'0'", "'More than 5'"), ("assistive", "'More than 5'", "'0'")],
)
def test_the_effect_says_whose_scores_do_harm(real_data, effect, found, absent):
    table = pl.read_csv(real_data / "compas-subgroups.csv")
    listed = descriptions(table, **COMPAS, score="p_decile", prediction=None, effect=effect)
    assert f"priors is {found}" in listed
    assert f"priors is {absent}" not in listed


def test_a_planted_subgroup_is_listed_once_with_the_figures_of_its_rows(fair):
    table = missing(fair, OLD_AT_D)
    report = paritywatch.audit(table, **SPEC | {"effect": None})
    [found] = report.subgroups
    assert found.description == "site is 'D' and age is 65 or more"
    assert (found.measure, found.also_worse_in) == (
        "true_positive_rate",
        ["accuracy", "selection rate"],
    )
    assert (cohorts.members(table, found) == table.select(OLD_AT_D).to_series().to_numpy()).all()
    own, rest = (table.filter("ill", each)["flagged"] for each in (OLD_AT_D, ~OLD_AT_D))
    assert (found.rows, found.measured_rows) == (len(table.filter(OLD_AT_D)), len(own))
    assert (found.estimate.value, found.rest.value) == pytest.approx((own.mean(), rest.mean()))
    assert found.shortfall.value == pytest.approx(len(own) * rest.mean() - own.sum(), abs=0.05)
    unsearched = binomtest(own.sum(), len(own)).proportion_ci(0.999)
    assert found.estimate.low < unsearched.low < unsearched.high < found.estimate.high
    assert found.description in report.summary
    assert report.summary.count(". ") < 5


def test_a_subgroup_does_not_change_the_verdict(fair):
    table = missing(fair, OLD_AT_D)
    with_search, without = (paritywatch.audit(table, **SPEC | s) for s in ({}, {"search": []}))
    assert with_search.attributes == without.attributes
    assert with_search.verdict == without.verdict == "fair"
    assert with_search.summary.split(". ")[1].startswith("The search found 1 subgroup")
    assert (without.subgroups, without.search) == (None, None)


def test_separate_subgroups_and_a_worse_part_of_one_are_each_listed(fair):
    site = pl.col("site")
    table = missing(fair, site == "A", 0.35)
    table = missing(table, (site == "A") & (pl.col("insurance") == "none"), 0.7, seed=3)
    table = missing(table, (site == "C") & (pl.col("sex") == "f"), 0.6, seed=4)
    assert set(descriptions(table)) == {
        "site is 'A'",
        "site is 'A' and insurance is 'none'",
        "sex is 'f' and site is 'C'",
    }


def test_those_who_are_missed_do_not_hide_those_who_are_falsely_flagged(fair):
    table = missing(fair, pl.col("sex") == "f")
    report = paritywatch.audit(table, **SPEC | {"effect": None, "criteria": ["equalized_odds"]})
    assert {(each.description, each.measure) for each in report.subgroups} == {
        ("sex is 'f'", "true_positive_rate"),
        ("sex is 'm'", "false_positive_rate"),
    }
    assert "most of all, if a positive decision helps, the" in report.summary


def test_it_says_when_it_stops_before_the_last_subgroup(fair):
    table = fair.with_columns(ward=pl.format("w{}", pl.col("patient") % 40))
    table = missing(table, pl.col("patient") % 40 < 7)
    report = paritywatch.audit(table, **SPEC | {"search": ["ward"]})
    assert (len(report.subgroups), report.search.complete) == (5, False)


def test_the_order_of_rows_and_of_columns_does_not_matter(fair):
    table = missing(fair, OLD_AT_D)
    [first] = paritywatch.audit(table, **SPEC).subgroups
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    [second] = paritywatch.audit(shuffled, **SPEC | {"search": COLUMNS[::-1]}).subgroups
    assert first.conditions == second.conditions[::-1]
    assert first.difference.high == pytest.approx(second.difference.high)


def test_repeating_each_subjects_row_adds_no_evidence(fair):
    table = missing(fair[:4000], OLD_AT_D)
    [once] = paritywatch.audit(table, **SPEC).subgroups
    [again] = paritywatch.audit(pl.concat([table] * 5), **SPEC, subject="patient").subgroups
    assert (again.rows, again.subjects) == (5 * once.rows, once.subjects)
    assert again.shortfall.model_dump() == pytest.approx(once.shortfall.model_dump(), abs=0.3)


def test_unit_subject_and_weights_change_the_mean(fair):
    table = missing(fair, OLD_AT_D)
    heavy = pl.concat([table, *[table.filter(OLD_AT_D, ~pl.col("flagged"))[:50]] * 3])
    own = table.filter("ill", OLD_AT_D)
    [found] = paritywatch.audit(heavy, **SPEC, subject="patient", unit="subject").subgroups
    assert found.estimate.value == pytest.approx(own["flagged"].mean())
    [found] = paritywatch.audit(table, **SPEC, weight="age").subgroups
    assert found.estimate.value == pytest.approx(np.average(own["flagged"], weights=own["age"]))


def test_negligible_and_min_subjects_leave_out_small_gaps_and_small_subgroups(fair):
    table = missing(fair, OLD_AT_D)
    assert descriptions(table, negligible=0.2) == ["site is 'D' and age is 65 or more"]
    assert descriptions(table, negligible=0.4) == []
    large = paritywatch.audit(table, **SPEC, min_subjects=600).subgroups
    assert large
    assert min(each.measured_rows for each in large) >= 600


def test_with_strata_the_ratio_is_mantel_and_haenszels(fair):
    table, spec = cohorts.confounded_by_site(np.random.default_rng(1))
    spec |= SPEC | {"search": ["insurance", "age"]}
    assert descriptions(table, **spec | {"strata": []})
    assert descriptions(table, **spec) == []
    table = missing(table, pl.col("insurance") == "none")
    [found] = paritywatch.audit(table, **spec).subgroups
    counts = np.zeros((2, 2, 5))
    cases = table.filter("ill").select(
        pl.col("insurance") != "none", ~pl.col("flagged"), pl.col("site").rank("dense") - 1
    )
    np.add.at(counts, tuple(cases.to_numpy().astype(int).T), 1)
    assert found.ratio.value == pytest.approx(StratifiedTable(counts).riskratio_pooled)


def test_top_and_low_scores_decide_as_in_the_audit(fair):
    table = missing(fair, OLD_AT_D).with_columns(rank=10 - 5 * pl.col("flagged"))
    spec = {"prediction": None, "score": "rank", "lower_is_positive": True}
    report = paritywatch.audit(table, **SPEC | spec, top=table["flagged"].sum())
    assert [(each.description, each.measure) for each in report.subgroups] == [
        ("site is 'D' and age is 65 or more", "true_positive_rate"),
        ("site is 'D' and age is 65 or more", "outcome_at_equal_score"),
    ]


def test_events_alone_are_searched_only_if_an_empty_label_is_negative(fair):
    table = fair.with_columns(ill=pl.when("ill").then(True), flagged=pl.col("flagged") | OLD_AT_D)
    report = paritywatch.audit(table, **SPEC | {"effect": "punitive"})
    assert report.subgroups == []
    assert any("leaves out false positive rate" in each.message for each in report.findings)
    found = descriptions(table, effect="punitive", unlabeled="negative")
    assert found == ["site is 'D' and age is 65 or more"]


def test_a_subgroup_that_is_labeled_only_when_flagged_is_not_taken_for_one_served_worse(fair):
    unchecked = OLD_AT_D & ~pl.col("flagged")
    table = fair.with_columns(pl.when(~unchecked).then("ill").alias("ill"))
    assert descriptions(table, effect="punitive") == []
    assert descriptions(table.drop_nulls("ill"), effect="punitive")


def test_each_class_is_searched(fair):
    label = pl.col("patient") % 3
    wrong = OLD_AT_D & (label == 2) | (pl.col("patient") % 7 == 0)
    table = fair.with_columns(ill=label, flagged=(label + wrong) % 3)
    spec = SPEC | {"effect": None, "classes": [0, 1, 2], "criteria": ["equal_opportunity"]}
    [found] = paritywatch.audit(table, **spec).subgroups
    assert (found.description, found.class_name) == ("site is 'D' and age is 65 or more", "2")


def test_a_subgroup_with_right_scores_is_not_listed_for_differing_from_one_with_wrong_scores():
    table = cohorts.scored(np.random.default_rng(1), 12_000)
    halved = pl.col("risk") / (1 + (pl.col("insurance") == "public"))
    spec = cohorts.SCORES | {"search": ["sex", "insurance"]}
    [found] = paritywatch.audit(table.with_columns(halved), **spec).subgroups
    assert found.description == "insurance is 'public'"
    assert found.estimate.value == pytest.approx(2 * found.mean_score, abs=0.02)


@pytest.mark.parametrize(
    "family",
    [
        cohorts.rare_events,
        cohorts.repeated_subjects,
        cohorts.heavy_subjects,
        cohorts.always_flagged,
        cohorts.weights_by_outcome,
        cohorts.calibrated_repeated,
        cohorts.skewed_costs,
    ],
    ids=lambda family: family.__name__,
)
def test_unbiased_data_seldom_gives_a_subgroup(family):
    """With a true rate of 5%, three or more alarms in eight runs have a chance of 0.6%."""
    rng, alarms = np.random.default_rng(7), 0
    for _ in range(8):
        table, spec = family(rng)
        alarms += bool(paritywatch.audit(table, **spec | {"search": COLUMNS[1:]}).subgroups)
    assert alarms < 3


@pytest.mark.parametrize(
    "family", [cohorts.too_high_for_everybody, cohorts.scores_on_another_scale]
)
def test_scores_that_mean_the_same_for_everybody_give_no_subgroup(family):
    table, spec = family(np.random.default_rng(7))
    assert paritywatch.audit(table, **spec | {"search": ["site", "age"]}).subgroups == []


def test_the_error_rate_is_divided_among_exactly_the_subgroups_that_are_large_enough(fair):
    table = fair[:400]
    columns, rows = columns_of(table, ["sex", "site", "language"]), np.arange(400)
    scan = Scan(columns, RowValues(rows, np.zeros(400), "higher", rows, np.ones(400)), 0.05, 20)
    candidates = [
        Candidate(positions, conditions)
        for positions in [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)]
        for conditions in np.ndindex(*(len(columns[at].conditions) for at in positions))
    ]
    large = [each for each in candidates if 20 <= each.members(columns).sum() <= 380]
    assert sum(map(scan.tail, large)) == pytest.approx(0.05)
    assert scan.comparisons == len(large) < len(candidates)


def test_any_per_row_value_can_be_searched(fair):
    columns, rows = columns_of(fair, COLUMNS), np.arange(len(fair))
    planted = fair.select(OLD_AT_D).to_series().to_numpy()
    costs = np.random.default_rng(1).lognormal(0, 1, len(fair))

    def found(values):
        measure = RowValues(rows, values, "higher", rows, np.ones(len(fair)))
        return search(columns, measure, alpha=0.05, fewest=20).found

    assert found(costs) == []
    # The many small subgroups that hold an extreme value must not crowd out the real one.
    costs[np.flatnonzero(~planted)[:5]] = 150
    [subgroup] = found(costs + 2 * planted)
    assert (subgroup.members == planted).all()


@pytest.mark.parametrize(("hits", "size"), [(0, 20), (36, 300), (50, 50)])
def test_the_exact_interval_is_scipys(hits, size):
    _, low, high = clopper_pearson(np.array(hits / size), np.array(size), 1 - 1e-5)
    assert (low, high) == pytest.approx(binomtest(hits, size).proportion_ci(1 - 1e-5), abs=1e-9)
