"""The search on a regression's errors and outcomes."""

import numpy as np
import polars as pl
import pytest

import paritywatch
from benchmarks import subgroup_cohorts as cohorts
from tests.subgroups.planting import COLUMNS, OLD_AT_D

SPEC = cohorts.COSTS | {"search": COLUMNS}
DESCRIPTION = "site is 'D' and age is 65 or more"
error = pl.col("predicted") - pl.col("cost")


def costs(fair, shift=0, scale=1):
    rng = np.random.default_rng(1)
    predicted, noise = rng.uniform(500, 1500, 6000), pl.Series(rng.normal(0, 100, 6000))
    errors = pl.when(OLD_AT_D).then(shift + scale * noise).otherwise(noise)
    return fair[:6000].with_columns(predicted=predicted, cost=pl.Series(predicted) - errors)


def test_larger_errors_are_found(fair):
    table = costs(fair, scale=2)
    report = paritywatch.audit(table, **SPEC)
    [found] = report.subgroups
    own, rest = (
        table.filter(rows).select(error.abs().mean()).item() for rows in (OLD_AT_D, ~OLD_AT_D)
    )
    assert (found.description, found.measure) == (DESCRIPTION, "mean_absolute_error")
    assert found.ratio.value == pytest.approx(own / rest)
    assert found.ratio.low < 2 < found.ratio.high
    assert f"mean absolute error is {own:.0f} against {rest:.1f}" in report.summary


def test_a_bias_is_listed_once_though_it_shows_in_every_measure(fair):
    [found] = paritywatch.audit(costs(fair, shift=-120), **SPEC).subgroups
    assert (found.description, found.measure) == (DESCRIPTION, "mean_error")
    assert found.also_worse_in == ["mean absolute error", "mean outcome at equal score"]
    assert found.difference.low < -120 < found.difference.high
    assert (found.ratio.value, found.shortfall.value) == (None, None)


@pytest.mark.parametrize(
    ("spec", "found"),
    [
        ({"effect": "assistive"}, True),
        ({"effect": "punitive"}, False),
        ({"effect": "assistive", "lower_is_positive": True}, False),
        ({"negligible": 50}, True),
        ({"negligible": 150}, False),
    ],
)
def test_the_effect_and_negligible_say_whether_low_predictions_harm(fair, spec, found):
    report = paritywatch.audit(costs(fair, shift=-120), **SPEC, **spec, criteria=["bias_parity"])
    assert (DESCRIPTION in [each.description for each in report.subgroups]) == found


def test_obermeyers_score_understates_black_patients_illness(real_data):
    report = paritywatch.audit(
        pl.read_csv(real_data / "obermeyer.csv"),
        task="regression",
        label="gagne_sum_t",
        score="risk_score_t",
        effect="assistive",
        sensitive=["race"],
        search=["race"],
    )
    [found] = report.subgroups
    assert found.conditions[0].values == ["black"]
    assert found.ratio.low < 1.894 / 1.280 < found.ratio.high
