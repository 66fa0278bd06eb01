"""Simulated tables for the subgroup search, in which it is known who is served worse."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

COLUMNS = ["sex", "site", "insurance", "language", "age", "bmi"]
ROLES = {"label": "ill", "sensitive": ["sex"], "search": COLUMNS}
DECISIONS = ROLES | {"prediction": "flagged"}
SCORES = ROLES | {"score": "risk", "criteria": ["sufficiency"]}
COSTS = ROLES | {"task": "regression", "label": "cost", "prediction": "predicted"}


def people(rng, count):
    """Four columns of categories and two of numbers, with values that are not recorded."""
    bmi = rng.lognormal(3.25, 0.18, count).round(1)
    languages = rng.choice(["en", "es", "zh", ""], count, p=[0.7, 0.15, 0.1, 0.05])
    return pl.DataFrame(
        {
            "sex": rng.choice(["f", "m"], count),
            "site": rng.choice(list("ABCDE"), count, p=[0.3, 0.25, 0.2, 0.15, 0.1]),
            "insurance": rng.choice(["private", "public", "none"], count, p=[0.5, 0.32, 0.18]),
            "language": languages,
            "age": rng.integers(18, 90, count),
            "bmi": np.where(rng.random(count) < 0.1, np.nan, bmi),
        }
    )


def decided(rng, rows, prevalence=0.3, rates=(0.7, 0.2), sizes=None, correlation=0.0):
    """People whose errors have nothing to do with their columns. `sizes` are each one's rows."""
    table = people(rng, rows if sizes is None else len(sizes))
    person = np.arange(rows) if sizes is None else np.arange(len(sizes)).repeat(sizes)
    ill = (rng.random(len(table)) < prevalence)[person]
    latent = np.sqrt(correlation) * rng.normal(size=len(table))[person]
    latent += np.sqrt(1 - correlation) * rng.normal(size=len(person))
    flagged = latent < ndtri(np.where(ill, *rates))
    return table[person].with_columns(patient=person, ill=ill, flagged=flagged)


def scored(rng, rows, intercept=-1.0, noise=1.0, sizes=None):
    """Calibrated scores that depend strongly on the searched columns."""
    table = people(rng, rows if sizes is None else len(sizes))
    person = np.arange(rows) if sizes is None else np.arange(len(sizes)).repeat(sizes)
    age, site = table["age"].to_numpy(), table["site"].to_numpy()
    log_odds = intercept + (age - 54) / 20 + 1.5 * (site == "E")
    risk = expit(log_odds + noise * rng.normal(size=len(table)))[person]
    luck = np.sqrt(0.5) * (rng.normal(size=len(table))[person] + rng.normal(size=len(person)))
    return table[person].with_columns(patient=person, risk=risk, ill=ndtr(luck) < risk)


def _uneven(rng, subjects):
    return np.ceil(rng.lognormal(1.5, 0.9, subjects)).astype(int)


def independent(rng):
    return decided(rng, 5000), DECISIONS


def one_column(rng):
    spec = {"search": ["site"], "criteria": ["equal_opportunity"]}
    return decided(rng, 20_000), DECISIONS | spec


def few_rows(rng):
    return decided(rng, 300), DECISIONS


def rare_events(rng):
    return decided(rng, 10_000, prevalence=0.03, rates=(0.95, 0.005)), DECISIONS


def repeated_subjects(rng):
    table = decided(rng, 0, sizes=_uneven(rng, 800), correlation=0.5)
    return table, DECISIONS | {"subject": "patient"}


def subject_unnamed(rng):
    """The control: the same rows, with their subjects ignored, must raise false alarms."""
    return repeated_subjects(rng)[0], DECISIONS


def few_subjects(rng):
    table = decided(rng, 0, prevalence=0.5, sizes=np.full(120, 30), correlation=0.3)
    return table, DECISIONS | {"subject": "patient"}


def heavy_subjects(rng):
    """One person in twenty has 60 rows and is flagged three times as often."""
    sizes = np.where(rng.random(1000) < 0.05, 60, 3)
    table = decided(rng, 0, sizes=sizes)
    flagged = rng.random(len(table)) < np.where(sizes.repeat(sizes) > 3, 0.45, 0.15)
    return table.with_columns(flagged=flagged), DECISIONS | {"subject": "patient"}


def always_flagged(rng):
    """One person in ten is flagged on every row, and the others seldom are."""
    table = decided(rng, 0, sizes=np.full(500, 12))
    flagged = (rng.random(500) < 0.1).repeat(12) | (rng.random(6000) < 0.02)
    return table.with_columns(flagged=flagged), DECISIONS | {"subject": "patient"}


def changing_columns(rng):
    """A person's site and BMI differ from row to row."""
    table = decided(rng, 0, sizes=_uneven(rng, 500), correlation=0.7)
    table = table.with_columns(people(rng, len(table)).select("site", "bmi"))
    return table, DECISIONS | {"subject": "patient", "unit": "subject"}


def weights_by_outcome(rng):
    table = decided(rng, 5000, rates=(0.8, 0.6))
    weights = rng.lognormal(0, 0.7, 5000) * np.where(table["flagged"], 1, 20)
    return table.with_columns(weight=weights), DECISIONS | {"weight": "weight"}


def verification_bias(rng):
    """One site checks the outcome after a tenth of its negative decisions. The others always do."""
    table = decided(rng, 8000)
    checked = pl.col("flagged") | (pl.col("site") != "E") | pl.Series(rng.random(8000) < 0.1)
    return table.with_columns(pl.when(checked).then("ill").alias("ill")), DECISIONS


def confounded_by_site(rng):
    """Sites differ in their rates and in their patients' ages, and the audit adjusts for them."""
    table = decided(rng, 5000)
    high = table["site"].is_in(["A", "E"]).to_numpy()
    flagged = rng.random(5000) < np.where(high, 0.6, 0.15)
    table = table.with_columns(flagged=flagged, age=pl.col("age") + pl.Series(20 * high))
    return table, DECISIONS | {"strata": ["site"]}


def calibrated(rng):
    return scored(rng, 8000), SCORES


def calibrated_rare(rng):
    return scored(rng, 10_000, intercept=-5), SCORES


def calibrated_repeated(rng):
    return scored(rng, 0, sizes=_uneven(rng, 800)), SCORES | {"subject": "patient"}


def too_high_for_everybody(rng):
    """As from a model that was trained with class weights."""
    table = scored(rng, 20_000, intercept=-2, noise=0.3)
    return table.with_columns(pl.col("risk") ** 0.4), SCORES


def scores_on_another_scale(rng):
    table = scored(rng, 20_000, intercept=-2, noise=0.3)
    return table.with_columns((8 * pl.col("risk")).exp()), SCORES | {"top": 0.1}


def costs(rng, rows, sigma=1.0, sizes=None):
    """Unbiased predictions of skewed costs, which vary more for the old and at one site."""
    table = scored(rng, rows, noise=0.5, sizes=sizes)
    predicted = 1000 * table["risk"].to_numpy() / (1 - table["risk"].to_numpy()) ** 0.5
    person = table["patient"].to_numpy()
    luck = np.sqrt(0.5) * (rng.normal(size=len(table))[person] + rng.normal(size=len(table)))
    return table.with_columns(
        predicted=predicted, cost=predicted * np.exp(sigma * luck - sigma**2 / 2)
    )


def heavy_tailed_errors(rng):
    table = costs(rng, 4000).with_columns(error=rng.lognormal(0, 1.5, 4000))
    return table.with_columns(cost=pl.col("predicted") + pl.col("error")), COSTS


def skewed_costs(rng):
    """The absolute errors truly differ, so only the criteria about bias decide."""
    return costs(rng, 5000), COSTS | {"criteria": ["bias_parity", "sufficiency"]}


def skewed_costs_repeated(rng):
    spec = {"criteria": ["bias_parity", "sufficiency"], "subject": "patient"}
    return costs(rng, 0, sizes=_uneven(rng, 800)), COSTS | spec


UNBIASED = [
    independent,
    one_column,
    few_rows,
    rare_events,
    repeated_subjects,
    few_subjects,
    heavy_subjects,
    always_flagged,
    changing_columns,
    weights_by_outcome,
    verification_bias,
    confounded_by_site,
    calibrated,
    calibrated_rare,
    calibrated_repeated,
    too_high_for_everybody,
    scores_on_another_scale,
    heavy_tailed_errors,
    skewed_costs,
    skewed_costs_repeated,
]


def planted(rng, subgroup, cases=11_000, size=300, sensitivity=(0.12, 0.24), others=11_000):
    """Cases of which `size` are in the subgroup and are caught less often, beside other people."""
    pool = people(rng, 6 * cases).with_columns(planted=subgroup.fill_null(False))
    inside, outside = pool.filter("planted"), pool.filter(~pl.col("planted"))
    ill = pl.concat([inside[:size], outside[: cases - size]])
    well = pl.concat([inside[size:], outside[cases - size :]]).sample(others, seed=0)
    table = pl.concat([ill.with_columns(ill=True), well.with_columns(ill=False)])
    chance = np.where(table["ill"], np.where(table["planted"], *sensitivity), 0.05)
    flagged = rng.random(len(table)) < chance
    return table.with_columns(flagged=flagged)


def members(table, subgroup):
    """Mark a reported subgroup's rows from its conditions alone, as a user would."""
    marks = []
    for condition in subgroup.conditions:
        column = pl.col(condition.column)
        numeric = table.schema[condition.column].is_numeric()
        column = column.cast(pl.Float64).fill_nan(None) if numeric else column.replace("", None)
        if condition.values:
            marks.append(column.cast(pl.String).fill_null("not recorded").is_in(condition.values))
        else:
            low = -np.inf if condition.low is None else condition.low
            marks.append(
                column.is_between(low, np.inf if condition.high is None else condition.high)
            )
    return table.select(pl.all_horizontal(marks).fill_null(False)).to_series().to_numpy()
