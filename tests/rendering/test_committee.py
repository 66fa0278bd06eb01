import re
import subprocess

import numpy as np
import polars as pl
import pytest

import paritywatch
from benchmarks.mitigation_cohorts import SCREENING, Cohort
from paritywatch.fairness.context import Context
from tests.fixtures import require_program
from tests.rendering.conftest import COMPAS, MARKUP
from tests.rendering.reading import body, having, page, rows, table_with, text

WORDS = {"people": "patients", "outcome": "readmitted", "decision": "called"}


def patients(**groups):
    """Make a table from each group's TP, FN, FP and TN."""
    cells = [(1, 1), (1, 0), (0, 1), (0, 0)]
    listed = [
        (g, *c)
        for g, counts in groups.items()
        for c, n in zip(cells, counts, strict=True)
        for _ in range(n)
    ]
    return pl.DataFrame(listed, ["sex", "y", "p"], orient="row")


def form(table, **spec):
    spec = {"label": "y", "prediction": "p", "sensitive": "sex", "context": WORDS} | spec
    return body(paritywatch.audit(table, **spec), "committee")


def test_a_gap_is_given_in_the_readers_words_and_in_people():
    table = patients(men=(800, 200, 400, 3600), women=(300, 300, 200, 2200))
    shown = form(table, effect="assistive", criteria="equal_opportunity")
    assert "to the disadvantage of ‘women’ (sex)" in shown
    assert (
        "Of 100 patients who were readmitted, 50 were called in ‘women’ (sex), against 80" in shown
    )
    assert f"patients rightly called about {0.3 * 600:.0f} lower" in shown
    assert "who were called, 65 were readmitted (positive predictive value)" in shown
    assert "Signature" in shown
    assert not re.search("[`_]|true positive", shown)


def test_a_fair_verdict_does_not_hide_a_gap_in_another_measure():
    shown = form(patients(men=(4900, 100, 500, 4500), women=(4100, 900, 500, 4499)))
    assert "meets the standard on these measures. But a gap that the verdict leaves out" in shown
    assert "18 were not called in ‘women’ (sex), against 2 in ‘men’" in shown


def test_a_small_sample_is_not_presented_as_fair():
    table = patients(men=(16, 4, 5, 35), women=(12, 4, 4, 30))
    spec = {"effect": "assistive", "criteria": "equal_opportunity"}
    report = paritywatch.audit(table, label="y", prediction="p", sensitive="sex", **spec)
    [needed] = [c.power.subjects_each for c in report.attributes[0].comparisons if c.deciding]
    shown = form(table, **spec)
    assert "These data cannot show whether the model meets the standard" in shown
    assert "That is no proof that all are served alike" in shown
    assert f"about {needed:,} patients each in this group and in ‘men’" in shown


def test_a_rare_rate_gets_a_larger_base():
    table = patients(men=(100, 100, 20, 19_980), women=(100, 100, 80, 15_920))
    assert "Of 1,000 patients who were not readmitted, 5 were" in form(table, effect="punitive")


def test_propublicas_figures(compas):
    report = paritywatch.audit(compas, **COMPAS, effect="punitive")
    shown = body(report, "committee")
    assert "45 were selected in ‘African-American’ (race), against 23 in ‘Caucasian’" in shown
    assert len(list(page(report, "committee").iter("figure"))) == 1


def test_a_regression_says_which_way_the_model_errs():
    rng = np.random.default_rng(0)
    sex, predicted = rng.choice(["f", "m"], 2000, p=[0.4, 0.6]), rng.normal(10, 2, 2000)
    table = {"sex": sex, "p": predicted, "y": rng.normal(predicted + 2 * (sex == "f"))}
    for criterion in ("bias_parity", "sufficiency"):
        shown = form(table, task="regression", effect="assistive", criteria=criterion)
        assert "in ‘f’ (sex), against" in shown
        assert "the model understates ‘y’ for this group" in shown


def test_a_mitigation_says_what_changes_for_whom():
    table = SCREENING.draw(np.random.default_rng(0))
    report = paritywatch.mitigate(table, **SCREENING.spec, context=WORDS, repeats=1)
    [chosen] = [each for each in report.candidates if each.name == report.recommended]
    shown = page(report, "committee")
    assert "A change of thresholds is recommended" in text(shown)
    changes = rows(table_with(shown, "New threshold"))
    for each in chosen.impact:
        assert changes[each.group][2] == f"{each.true_cases:+,}".replace("-", "−")
    assert f"{chosen.change.overall.newly_selected:,} patients who are not called" in text(shown)


@pytest.mark.parametrize("unit", ["row", "subject"])
def test_a_mitigation_does_not_count_repeated_rows_as_people(unit):
    table = pl.DataFrame(SCREENING.draw(np.random.default_rng(0))).with_row_index("person")
    spec = SCREENING.spec | {"subject": "person", "unit": unit, "context": WORDS}
    report = paritywatch.mitigate(pl.concat([table, table]), **spec, repeats=1)
    assert "records of patients who are not called today" in body(report, "committee")


@pytest.mark.parametrize("effect", ["punitive", "assistive"])
def test_a_mitigation_does_not_pass_a_model_that_the_audit_fails(effect):
    rng, size = np.random.default_rng(0), 20_000
    ill, behind = rng.random(size) < 0.4, np.arange(size) < 8_000
    shift = 0.6 * behind * (~ill if effect == "punitive" else -1 * ill)
    table = {"g": np.where(behind, "b", "a"), "y": ill, "s": rng.normal(2.5 * ill + shift)}
    spec = {"label": "y", "score": "s", "threshold": 0.9, "sensitive": "g", "effect": effect}
    report = paritywatch.mitigate(table, **spec, repeats=1)
    if effect == "punitive":
        assert (report.criterion, report.recommended) == ("predictive_equality", "group_thresholds")
    else:
        assert "remain unfair by false negative rate parity in g" in report.reason
        assert "does not meet the standard in miss rate by g" in body(report, "committee")


def test_a_gap_that_the_change_opens_is_not_said_to_remain():
    """Errors are equal and prevalences are not, so equal selection rates make errors unequal."""
    rng, size = np.random.default_rng(0), 20_000
    behind = np.arange(size) < 8_000
    ill = rng.random(size) < np.where(behind, 0.15, 0.5)
    table = {"g": np.where(behind, "b", "a"), "y": ill, "s": rng.normal(2 * ill)}
    spec = {"label": "y", "score": "s", "threshold": 1, "sensitive": "g"}
    report = paritywatch.mitigate(table, **spec, criterion="statistical_parity", repeats=1)
    assert report.recommended == "group_thresholds"
    assert "With this change the decisions are unfair by" in report.reason
    assert "remain unfair" not in report.reason
    shown = body(report, "committee")
    assert "With the change, the model does not meet the standard in" in shown
    assert "Even with the change" not in shown


def test_a_gap_that_may_be_chance_does_not_fail_the_model():
    others = {f"g{n}": (70, 30, 30, 70) for n in range(12)}
    table = patients(men=(700, 300, 300, 700), women=(45, 55, 30, 70), **others)
    table = table.rename({"p": "s"}).with_columns(pl.col("s").cast(pl.Float64))
    spec = {"label": "y", "score": "s", "sensitive": "sex", "criteria": "equal_opportunity"}
    report = paritywatch.mitigate(table, **spec, repeats=1)
    audit = report.candidates[0].audit
    [unfair] = [c for c in audit.attributes[0].comparisons if c.deciding and c.verdict == "unfair"]
    assert (audit.verdict, unfair.survives_correction) == ("inconclusive", False)
    shown = page(report, "committee")
    assert "These data cannot show whether the model meets the standard" in text(shown)
    assert "outside" not in map(text, having(shown, "status"))


def test_the_form_says_which_rows_were_chosen_and_counts_weighted_rows_as_people():
    table = patients(men=(800, 200, 100, 901), women=(400, 600, 100, 900))
    table = table.with_columns(w=10 - 9 * pl.col("y"), site=pl.lit("x"))
    shown = form(table, effect="assistive", weight="w", where={"site": ["x"]})
    assert "Only rows where site is ‘x’ were checked. Rates are weighted by ‘w’." in shown
    assert "about 400 higher" in shown


def test_a_report_of_the_first_release_is_refused(awkward_reports):
    old = awkward_reports["audit"].model_copy(update={"worst_served": None})
    with pytest.raises(paritywatch.InputError, match="Run it again"):
        old.to_html("committee")


def test_no_change_is_not_presented_as_fair():
    cohort = Cohort((60, 50), (0, 0.2), 0.4)
    report = paritywatch.mitigate(cohort.draw(np.random.default_rng(0)), **cohort.spec, repeats=1)
    shown = body(report, "committee")
    assert "That is no proof that the model is fair" in shown
    assert "Adopt the change" not in shown


@pytest.mark.parametrize("kind", ["audit", "regression", "mitigation"])
def test_the_context_stays_text(awkward_reports, kind):
    stored = awkward_reports[kind].model_dump(mode="json")
    context = dict.fromkeys(Context.model_fields, MARKUP + " {0}")
    for part in [stored, *(each["audit"] for each in stored.get("candidates", []))]:
        part["provenance"]["spec"]["context"] = context
    shown = page(type(awkward_reports[kind]).model_validate(stored), "committee")
    assert MARKUP + " {0}" in text(shown.find("body"))
    assert not [each for each in shown.iter() if each.tag in ("q", "script")]
    assert not re.search(r"\b(None|nan|inf)\b", text(shown.find("body")))
    assert having(shown, "strip")


def test_a_diagnosis_has_no_such_form(awkward_reports):
    with pytest.raises(paritywatch.InputError, match=r"no `form` 'committee'\. It has: full"):
        awkward_reports["diagnosis"].to_html("committee")


def test_the_longest_forms_print_on_two_pages(tmp_path):
    rng, size = np.random.default_rng(0), 30_000
    sentence = "Patients discharged from the general wards of the northern hospitals " * 5
    context = dict.fromkeys(Context.model_fields, sentence[:60])
    context |= {"intended_use": sentence[:300], "data_source": sentence[:300], "people": "patients"}
    shares = np.array([40, 20, 15, 10, 8, 4, 2, 0.5, 0.3, 0.2]) / 100
    codes = {f"Self-reported background {n}": rng.choice(10, size, p=shares) for n in range(3)}
    risk = rng.random(size)
    table = {name: [f"{sentence[:70]}{code}" for code in each] for name, each in codes.items()}
    table |= {
        "y": np.where(rng.random(size) < 0.1 * (risk < 0.5), np.nan, rng.random(size) < risk),
        "s": risk * np.prod([np.where(each % 2, 0.7, 1) for each in codes.values()], axis=0),
        "patient_id": np.arange(size) // 2,
    }
    spec = {"label": "y", "score": "s", "sensitive": list(codes), "context": context}
    reports = [
        paritywatch.audit(table, **spec),
        paritywatch.mitigate(table, **spec, attribute=next(iter(codes)), top=0.2, repeats=1),
    ]
    for report in reports:
        html, pdf = tmp_path / "form.html", tmp_path / "form.pdf"
        html.write_text(report.to_html("committee"), "utf-8")
        flags = ["--headless", "--no-sandbox", "--disable-background-networking"]
        flags += [f"--user-data-dir={tmp_path}", f"--print-to-pdf={pdf}"]
        command = [require_program("chromium"), *flags, html.as_uri()]
        subprocess.run(command, capture_output=True, check=True, timeout=180)
        assert len(re.findall(rb"/Type /Page\b", pdf.read_bytes())) == 2
