"""Audits of numeric predictions, against published figures, peers and hand calculations."""

import json

import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import paritywatch
from paritywatch import InputError, fairness
from paritywatch.diagnosis.spec import DiagnosisSpec
from paritywatch.fairness.spec import AuditSpec
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table
from tests.fairness import reading
from tests.fairness.reading import comparison, findings, group, leaves, sentences, triple

CRITERIA = {"error_parity", "bias_parity", "sufficiency"}


def audit(columns, **spec):
    return reading.audit({"task": "regression"} | spec, **columns)


def cohort(seed=0, rows=4000, *, offset=0, noise=1, shift=0):
    """Group b's outcomes are `offset` above the prediction, with `noise` times the scatter."""
    rng = np.random.default_rng(seed)
    b = np.arange(rows) % 5 < 2
    p = 10 + 2 * rng.normal(size=rows) + shift * b
    y = p + offset * b + rng.normal(size=rows) * np.where(b, noise, 1)
    return {"g": np.where(b, "b", "a"), "y": y, "p": p}


def verdicts(report):
    return {c.criterion: c.verdict for c in report.attributes[0].comparisons if c.deciding}


@pytest.fixture(scope="module")
def obermeyer(real_data):
    table = pl.read_csv(real_data / "obermeyer.csv")
    spec = {"task": "regression", "sensitive": "race", "label": "gagne_sum_t"}
    return lambda **more: paritywatch.audit(table, **spec | more)


def test_the_student_grades_match_the_figures_that_holisticai_publishes(real_data):
    table = pl.read_csv(real_data / "student-grades.csv")
    report = paritywatch.audit(
        table, task="regression", label="G3", prediction="predicted", sensitive="sex"
    )
    women, men, everyone = group(report, "F").errors, group(report, "M").errors, report.overall
    assert everyone.errors.mean_absolute_error.value == pytest.approx(3.4931, abs=5e-5)
    assert everyone.errors.root_mean_squared_error.value == pytest.approx(4.3422, abs=5e-5)
    assert comparison(report, "error_parity").ratio.value == pytest.approx(1.0883, abs=5e-5)
    ratio = women.root_mean_squared_error.value / men.root_mean_squared_error.value
    assert ratio == pytest.approx(1.1342, abs=5e-5)
    assert set(verdicts(report)) == CRITERIA
    assert report.verdict == "inconclusive"


def test_weighted_errors_match_fairlearn():
    rng = np.random.default_rng(1)
    columns = cohort(rows=600, offset=1, noise=2) | {"w": rng.gamma(1, size=600)}
    columns["g"] = np.where(rng.random(600) < 0.2, "c", columns["g"])
    metrics = {
        "mean_error": lambda y, p, sample_weight: np.average(p - y, weights=sample_weight),
        "mean_absolute_error": mean_absolute_error,
        "root_mean_squared_error": root_mean_squared_error,
    }
    frame = MetricFrame(
        metrics=metrics,
        y_true=columns["y"],
        y_pred=columns["p"],
        sensitive_features=columns["g"],
        sample_params={name: {"sample_weight": columns["w"]} for name in metrics},
    )
    report = audit(columns)
    for name, expected in frame.by_group.iterrows():
        found = {measure: each.value for measure, each in group(report, name).errors}
        assert found == pytest.approx(expected.to_dict())
    assert {k: each.value for k, each in report.overall.errors} == pytest.approx(
        frame.overall.to_dict()
    )


@pytest.mark.parametrize("role", ["score", "prediction"])
def test_obermeyer_s_score_understates_the_illness_of_black_patients(obermeyer, role):
    report = obermeyer(**{role: "risk_score_t"}, effect="assistive")
    found = comparison(report, "sufficiency")
    assert (report.verdict, found.verdict, found.group) == ("unfair", "unfair", "black")
    # Standardized over deciles of the score, the means are 1.894 and 1.280.
    assert found.ratio.low < 1.894 / 1.280 < found.ratio.high
    assert report.worst_served[0].group == "black"
    assert "understates their need, and they get too little help" in report.summary
    assert len(sentences(report)) <= 5
    assert ("prediction_off_scale" in findings(report)) is (role == "prediction")
    assert (report.overall.errors is None) is (role == "score")


@pytest.mark.parametrize(("column", "black"), [("log_cost_t_hat", 93), ("gagne_sum_t_hat", 137)])
def test_the_top_3_percent_hold_the_black_patients_that_obermeyer_counts(obermeyer, column, black):
    report = obermeyer(prediction=column, top=0.03)
    selected = [
        each.counts.tp + each.counts.fp for each in (group(report, "black"), report.overall)
    ]
    assert selected == [black, 482]
    assert comparison(report, "statistical_parity").deciding


def test_each_criterion_catches_its_own_fault():
    assert verdicts(audit(cohort(shift=1))) == dict.fromkeys(CRITERIA, "fair")
    noisy = audit(cohort(noise=1.6))
    assert verdicts(noisy) == dict.fromkeys(CRITERIA, "fair") | {"error_parity": "unfair"}
    assert [(w.group, w.rate) for w in noisy.worst_served] == [("b", "mean_absolute_error")]
    biased = audit(cohort(offset=0.6))
    assert verdicts(biased)["bias_parity"] == verdicts(biased)["sufficiency"] == "unfair"
    assert comparison(biased, "bias_parity").difference.value == pytest.approx(-0.6, abs=0.1)


def test_bias_is_judged_against_a_fifth_of_the_outcome_s_spread():
    columns = cohort(offset=0.3)
    spread = np.abs(columns["y"] - np.median(columns["y"])).mean()
    found = comparison(audit(columns), "bias_parity")
    assert (found.judged_on, triple(found.ratio)) == ("difference", (None, None, None))
    assert found.band == pytest.approx([-0.2 * spread, 0.2 * spread], rel=5e-3)
    strict = comparison(audit(columns, band=[0.95, 1.1]), "bias_parity")
    assert (strict.band[1], strict.verdict) == (pytest.approx(0.05 * spread, rel=5e-3), "unfair")


@pytest.mark.parametrize(("factor", "origin"), [(1e6, 0), (1e-5, 0), (1, 273), (1, -50)])
def test_the_verdicts_do_not_depend_on_the_units(factor, origin):
    columns = cohort(offset=0.6)
    before = audit(columns)
    after = audit(columns | {name: factor * columns[name] + origin for name in "yp"})
    assert verdicts(after) == verdicts(before)
    for name in CRITERIA:
        expected = factor * np.array(triple(comparison(before, name).difference))
        assert triple(comparison(after, name).difference) == pytest.approx(expected, rel=1e-6)
    assert (comparison(after, "sufficiency").ratio.value is None) is (origin < 0)


def test_sufficiency_is_the_same_on_any_scale_of_score():
    columns = cohort(rows=500, offset=0.6, shift=1)
    p = columns.pop("p")
    plain, bent = (audit(columns | {"s": scores}) for scores in (p, np.exp(p)))
    assert triple(comparison(bent, "sufficiency").difference) == pytest.approx(
        triple(comparison(plain, "sufficiency").difference)
    )


def test_a_group_s_higher_scores_do_not_pass_for_a_gap_at_equal_score():
    gaps = []
    for seed in range(20):
        columns = cohort(seed, 60, shift=2)
        columns["y"] = columns["p"] + (columns["y"] - columns["p"]) / 10
        gaps.append(comparison(audit(columns), "sufficiency").difference.value)
    assert np.mean(gaps) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("spec", "worst"),
    [
        ({"effect": "assistive"}, "b"),
        ({"effect": "punitive"}, "a"),
        ({"effect": "assistive", "lower_is_positive": True}, "a"),
        ({"effect": "punitive", "lower_is_positive": True}, "b"),
    ],
)
def test_the_effect_says_whom_a_low_prediction_harms(spec, worst):
    for criterion in ("bias_parity", "sufficiency"):
        report = audit(cohort(offset=1), criteria=[criterion], **spec)
        assert report.worst_served[0].group == worst
        assert f"The group {worst!r} (g) is served worst" in report.summary


def test_without_an_effect_the_summary_gives_both_readings():
    summary = audit(cohort(offset=1), criteria="bias_parity").summary
    assert "If a higher 'p' helps people, 'b' (g) is served worst" in summary
    assert "'a' too much of any penalty" in summary


def test_copies_of_a_subject_s_row_add_no_certainty():
    columns = cohort(rows=200, offset=0.5) | {"who": np.arange(200)}
    once = audit(columns)
    copied = audit({name: values.repeat(5) for name, values in columns.items()})
    for name in ("error_parity", "bias_parity"):
        expected = triple(comparison(once, name).difference)
        assert triple(comparison(copied, name).difference) == pytest.approx(expected)
    widths = [np.ptp(triple(comparison(r, "sufficiency").difference)) for r in (once, copied)]
    assert widths[1] > 0.95 * widths[0]


def test_strata_take_out_a_site_s_errors_as_a_regression_on_the_sites_does():
    rng, columns = np.random.default_rng(3), cohort()
    b = columns["g"] == "b"
    columns["site"] = (rng.random(len(b)) < np.where(b, 0.8, 0.2)).astype(int)
    columns["y"] = columns["y"] + 2 * columns["site"] - 0.9
    assert verdicts(audit(columns))["bias_parity"] == "unfair"
    report = audit(columns, strata="site")
    assert verdicts(report) == dict.fromkeys(CRITERIA, "fair")
    assert "strata_change_the_answer" in findings(report)
    design = np.column_stack([b, columns["site"], np.ones(len(b))])
    fit, (squares,), *_ = np.linalg.lstsq(design, columns["p"] - columns["y"])
    error = np.sqrt(squares / len(b) * np.linalg.inv(design.T @ design)[0, 0])
    value, low, high = triple(comparison(report, "bias_parity").difference)
    assert (value, high - low) == (pytest.approx(fit[0]), pytest.approx(2 * 1.96 * error, rel=0.1))


@pytest.mark.parametrize("lower", [False, True])
def test_a_threshold_audits_the_decisions_as_a_classification_would(lower):
    columns = cohort(offset=1)
    report = audit(columns, threshold=11, lower_is_positive=lower)
    cut = {name: (columns[name] <= 11 if lower else columns[name] >= 11) for name in "yp"}
    binary = reading.audit(**columns | cut)
    assert (report.threshold, report.outcome_threshold) == (11, 11)
    for name in "ab":
        assert group(report, name).rates == group(binary, name).rates
    assert verdicts(report) == verdicts(audit(columns)) | verdicts(binary)


def test_with_top_a_perfect_model_misses_nobody():
    columns = cohort(rows=500)
    report = audit(columns | {"p": columns["y"]}, top=0.1)
    assert report.overall.counts.model_dump() == {"tp": 50, "fp": 0, "tn": 450, "fn": 0}


def test_floating_point_error_in_a_perfect_prediction_is_no_gap():
    columns = cohort()
    columns["y"] = np.where(columns["g"] == "b", np.nextafter(columns["p"], 0), columns["p"])
    assert group(audit(columns), "b").errors.mean_absolute_error.value == 0


def test_without_a_threshold_no_decisions_are_made_up():
    report = audit(cohort(rows=500))
    assert (report.overall.counts, report.threshold, report.thresholds) == (None, None, [])
    assert {each.value for _, each in report.overall.rates} == {None}
    assert {c.criterion for c in report.attributes[0].comparisons} == CRITERIA


@pytest.mark.parametrize("given", [{}, {"threshold": 0.5}])
def test_a_stored_spec_remembers_whether_the_default_threshold_was_chosen(given):
    columns = cohort(rows=500)
    columns |= {name: columns[name] / 20 for name in "yp"}
    report = audit(columns, **given)
    stored = AuditSpec.model_validate(json.loads(report.provenance.spec.model_dump_json()))
    assert leaves(fairness.audit(Table.of(columns), stored)) == leaves(report)
    assert report.threshold == given.get("threshold")


def test_rows_without_an_outcome_or_a_prediction_are_counted_and_left_out():
    columns = cohort(rows=500)
    complete = audit({name: values[30:] for name, values in columns.items()})
    columns["y"][:20], columns["p"][20:30] = np.nan, np.nan
    report = audit(columns)
    assert (report.rows.unlabeled, report.rows.without_prediction) == (20, 10)
    for name in CRITERIA:
        expected = triple(comparison(complete, name).difference)
        assert triple(comparison(report, name).difference) == pytest.approx(expected)


def test_outcomes_that_are_mostly_measured_after_selection_are_corrected_or_flagged():
    rng, columns = np.random.default_rng(5), cohort(rows=20_000)
    selected = columns["p"] >= 11
    columns["y"] = np.where(selected, columns["y"] + 2, columns["y"])
    truth = np.mean(columns["p"] - columns["y"])
    columns["y"][~selected & (rng.random(20_000) < 0.9)] = np.nan
    assert "labels_depend_on_decision" in findings(audit(columns))
    assert audit(columns, threshold=11).overall.errors.mean_error.value == pytest.approx(
        truth, abs=0.06
    )
    columns["y"][~selected] = np.nan
    assert audit(columns, threshold=11, criteria="error_parity").verdict == "undefined"


def test_negligible_is_in_the_outcome_s_units():
    assert audit(cohort(offset=1), negligible=1.5).verdict == "fair"
    assert audit(cohort(offset=1), negligible=0.1).verdict == "unfair"


def test_the_most_favored_group_is_found_among_signed_errors():
    columns = cohort(offset=1)
    columns["g"][::5], columns["y"][::5] = "c", columns["y"][::5] - 2
    report = audit(columns, compare="most_favored", effect="assistive")
    for name in ("bias_parity", "sufficiency"):
        assert comparison(report, name, "b").reference == "c"


def test_a_gap_at_equal_score_is_stated_even_if_it_does_not_decide():
    report = audit(cohort(offset=0.6, noise=0.8), criteria="error_parity")
    assert report.verdict == "fair"
    assert "'b' (g) having a higher 'y' than 'a' at equal score" in report.summary


def test_findings_name_what_would_mislead():
    columns = cohort()
    assert not findings(audit(columns))
    assert "few_outcomes" in findings(audit(cohort(rows=70)))
    assert "scores_reversed" in findings(audit(columns | {"s": -columns["p"]}))
    doubled = {n: np.where(columns["g"] == "b", 2, 1) * columns[n] for n in "yp"}
    assert "error_gap_matches_spread" in findings(audit(columns | doubled))
    assert "error_gap_matches_spread" not in findings(audit(cohort(noise=1.6)))
    columns["y"][0] = 5000
    assert "heavy_tails" in findings(audit(columns))


def test_the_planned_size_settles_a_comparison_about_four_times_in_five():
    power = comparison(audit(cohort(rows=200), criteria="error_parity"), "error_parity").power
    rng, size = np.random.default_rng(7), power.subjects_each
    reports = (
        audit(
            {"g": np.arange(2 * size) % 2, "y": rng.normal(size=2 * size), "p": np.zeros(2 * size)},
            criteria="error_parity",
        )
        for _ in range(40)
    )
    assert 0.6 <= np.mean([report.verdict == "fair" for report in reports]) <= 0.97


@pytest.mark.parametrize(
    "columns",
    [
        {"g": list("ab"), "y": [1, 2], "p": [2, 2]},
        {"g": list("abab"), "y": [None] * 4, "p": [1, 2, 3, 4]},
        {"g": list("abab"), "y": [1, None, 2, None], "p": [1, 2, 3, 4]},
        {"g": list("ab") * 50, "y": [3] * 100, "p": [3, 3.01] * 50},
        {"g": list("ab") * 50, "y": list(range(100)), "p": list(range(100))},
        {"g": list("aabb"), "y": [1, 2, 3, 9], "p": [1, 2, 8, 9], "who": [1, 1, 2, 2]},
    ],
)
@pytest.mark.parametrize("spec", [{}, {"top": 0.5, "compare": "most_favored"}])
def test_degenerate_tables_are_never_called_fair(columns, spec):
    report = audit(columns, **spec)
    assert report.verdict != "fair"
    assert "nan" not in report.model_dump_json().replace("provenance", "")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"task": "classification"}, "set `task: regression`"),
        ({"task": "classification", "criteria": "bias_parity"}, "set `task: regression`"),
        ({"positive": 1}, "`positive` cannot be combined"),
        ({"classes": [1, 2, 3]}, "`classes` cannot be combined"),
        ({"unlabeled": "negative"}, "`unlabeled` cannot be combined"),
        ({"baseline_score": "y"}, "`baseline_score` cannot be combined"),
        ({"criteria": "equal_opportunity"}, "give `threshold` or `top`"),
        ({"threshold": 0.5, "criteria": "error_parity"}, "also the default"),
        ({"label": None}, "needs a `label`"),
        ({"prediction": None, "score": "p", "criteria": "error_parity"}, "needs a `prediction`"),
        ({"label": "g"}, "not a number"),
    ],
)
def test_a_spec_that_has_no_meaning_is_refused_by_name(spec, message):
    with pytest.raises(InputError, match=message):
        audit(cohort(rows=50), **spec)


def test_mitigations_studies_and_diagnoses_refuse_a_regression_by_name():
    spec = {"task": "regression", "label": "y", "sensitive": ["g"]}
    with pytest.raises(InputError, match=r"A mitigation .* `task: regression`"):
        paritywatch.mitigate(cohort(), **spec, score="p")
    for model in (StudySpec, DiagnosisSpec):
        with pytest.raises(ValueError, match=r"does not take `task`|`task` is an option of audits"):
            model(**spec)
    with pytest.raises(ValueError, match=r"error_parity is \w+ a regression"):
        StudySpec(label="y", sensitive=["g"], criterion="error_parity")
