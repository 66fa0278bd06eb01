"""Causes ranked by the people affected, and findings that would be false."""

import numpy as np
import polars as pl
import pytest

from benchmarks.diagnosis_gaps import FAMILIES, FEATURES
from tests.diagnosis.running import check, report


def cohort(size, *, noise_in_b=0.0, seed=0):
    """A third are in b, and `decoy` reveals who. The model reads only `x`."""
    random = np.random.default_rng(seed)
    in_b, (x, luck, noise, decoy) = random.random(size) < 0.3, random.normal(size=(4, size))
    columns = {"g": np.where(in_b, "b", "a"), "y": x + luck > 0, "decoy": decoy + 2 * in_b}
    return columns | {"x": x, "d": x + noise_in_b * noise * in_b > 0}


def test_the_summary_leads_with_the_cause_that_affects_most_people():
    table = FAMILIES["threshold"].sample(0).frame
    roles = {"label": "ill", "sensitive": ["group"], "prediction": "decision", "features": FEATURES}
    seen = report(
        table,
        **roles,
        checks=["population", "historical", "proxy"],
        tolerances={"ratio": [0.9, 1.1]},
    )
    assert [cause.code for cause in seen.causes] == ["proxy", "historical", "population"]
    proxy, historical, population = (cause.people_affected.value for cause in seen.causes)
    gap = seen.gaps[0]
    assert proxy == pytest.approx(gap.shortfall.value * gap.parts[0].share.value, rel=0.03)
    assert historical == pytest.approx(gap.shortfall.value * gap.split.base_rates.value, rel=0.01)
    assert population is None
    assert seen.summary.startswith("The largest cause that could be sized is proxy.")
    assert "accounting, and not proof of cause" in seen.summary


def test_causes_that_harm_nobody_are_said_to_and_need_no_mixup():
    spec = {"prediction": "d", "features": ["x", "decoy"], "checks": ["population", "proxy"]}
    seen = report(cohort(12_000), **spec)
    assert [(c.code, c.harmless) for c in seen.causes] == [("population", True), ("proxy", True)]
    assert "harming nobody that these rows show: population and proxy" in seen.summary
    assert seen.checks[0].mitigations == []


def test_too_few_rows_to_rule_out_harm_give_neither_mixup_nor_reassurance():
    seen = report(cohort(400), prediction="d", checks=["population"])
    assert seen.checks[0].mitigations == ["collect_data"]
    assert not seen.causes[0].harmless
    assert "do not rule one out" in seen.causes[0].description


def test_a_small_group_with_more_errors_gets_mixup_though_it_is_selected_as_often():
    seen = report(cohort(6_000, noise_in_b=2), prediction="d", checks=["population"])
    assert {gap.rate for gap in seen.gaps} == {"true_positive_rate", "false_positive_rate"}
    assert "mixup" in seen.checks[0].mitigations
    assert not seen.causes[0].harmless


def measurement(draw, rows_each=1):
    random, person = np.random.default_rng(1), np.arange(6_000).repeat(rows_each)
    in_b, y = person % 2, person % 3 == 0
    table = pl.DataFrame({"g": in_b, "y": y, "p": person, "x": draw(random, in_b, y)})
    return check("measurement", table, features=["x"], subject="p").status


@pytest.mark.parametrize("rows_each", [1, 2])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, in_b, y: random.poisson(2 + 2 * in_b),
        lambda random, in_b, y: random.poisson(0.5 + 2.5 * in_b),
        lambda random, in_b, y: random.poisson(60 - 40 * in_b),
        lambda random, in_b, y: random.poisson((1 + 2 * in_b) * (1 + 2 * y)),
        lambda random, in_b, y: random.negative_binomial(2, 2 / (4 + 4 * in_b)),
        lambda random, in_b, y: random.normal(15 + 20 * in_b, 3).round(),
    ],
    ids=["poisson", "small", "large", "by label", "overdispersed", "shifted score"],
)
def test_honest_counts_are_not_noise(draw, rows_each):
    assert measurement(draw, rows_each) == "clear"


def test_rare_counts_are_not_noise_within_subjects():
    assert measurement(lambda random, in_b, y: random.poisson(0.3 + 0.6 * in_b), 2) == "clear"


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, in_b, y: random.poisson(np.where(in_b, random.gamma(1, 4, len(y)), 4)),
        lambda random, in_b, y: random.poisson(np.where(in_b, random.gamma(1, 4, len(y)), 2)),
        lambda random, in_b, y: (random.normal(70, 12, len(y)) * (1 + 1.2 * in_b)).round(),
    ],
    ids=["same mean", "higher mean", "pounds for kilograms"],
)
def test_noise_in_whole_numbers_is_still_found(draw):
    assert measurement(draw) == "found"
