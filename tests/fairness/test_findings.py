"""Each finding appears where it should, and stays away from a near miss."""

import numpy as np
import pytest

import paritywatch
from tests.fairness.reading import audit, clustered, findings, from_counts

SOUND = (800, 200, 800, 200)
DEPRESJON = {"label": "depressed", "score": "score", "sensitive": ["gender"]}


def test_a_sound_audit_has_no_findings():
    report = from_counts(a=SOUND, b=SOUND)
    assert (report.verdict, report.findings) == ("fair", [])
    assert report.summary.startswith("The model is fair by statistical parity, equal opportunity")


def test_a_parity_gap_can_come_from_prevalence():
    found = findings(from_counts(a=(900, 100, 900, 100), b=(270, 100, 900, 30)))
    assert "23% against 50%" in found["parity_gap_matches_prevalence"].message
    assert "fair by equal opportunity" in found["criteria_disagree"].message
    assert "unfair by statistical parity" in found["criteria_disagree"].message


def test_a_parity_gap_at_equal_prevalence_is_the_models_own():
    report = from_counts(a=SOUND, b=(200, 100, 400, 300))
    assert not {"parity_gap_matches_prevalence", "smaller_group_favored"} & set(findings(report))
    assert "The group 'b' (g) is served worst" in report.summary
    assert "40% for 'b' and 80% for 'a', a ratio of 0.50 (95% interval" in report.summary


def test_a_group_that_is_selected_less_is_not_called_favored():
    report = from_counts(a=(860, 200, 800, 140), b=(255, 25, 475, 245))
    assert "If it harms them, 'a' (g) is served worst, with about 150 more people" in report.summary
    assert "If a positive decision helps people, 'b' (g) is served worst" in report.summary
    assert "smaller_group_favored" not in findings(report)


def test_a_model_can_favor_the_smaller_group():
    report = from_counts(a=(500, 200, 800, 500), b=(90, 20, 80, 10))
    assert "'b' (200 rows) has a higher" in findings(report)["smaller_group_favored"].message
    assert "'a' (g) is served worst" in report.summary


def test_without_labels_or_an_effect_the_worst_served_is_named_on_a_condition():
    report = audit(p=[1, 1, 1, 0, 1, 0, 0, 0] * 200, g=list("aaaabbbb") * 200)
    assert "If a positive decision helps people, 'b' (g) is served worst" in report.summary


def test_few_subjects_behind_many_rows_are_pointed_out(depresjon):
    report = paritywatch.audit(depresjon, **DEPRESJON, subject="subject")
    assert "'male' has 310 rows from 25 subjects" in findings(report)["few_subjects"].message
    assert report.verdict == "inconclusive"
    assert "No group is surely served worse" in report.summary
    assert "693 rows from 55 subjects" in report.summary
    assert "few_subjects" not in findings(audit(**clustered(0, subjects=80)))


def test_repeated_ids_without_a_subject_are_pointed_out(depresjon):
    report = paritywatch.audit(depresjon, **DEPRESJON)
    assert "693 rows hold only 55" in findings(report)["repeated_ids"].message
    assert "repeated_ids" not in findings(audit(p=[1, 0], g=["a", "b"], patient_id=[1, 2]))


@pytest.mark.parametrize(("share", "found"), [(0.4, True), (0.1, False)])
def test_labels_missing_more_in_one_group_are_pointed_out(share, found):
    position = np.tile(np.arange(500) / 500, 2)
    y = np.where(position < np.repeat([0.1, share], 500), np.nan, np.arange(1000) % 2)
    report = audit(y=y, p=np.arange(1000) % 2, g=np.repeat(["a", "b"], 500))
    assert ("labels_missing_unevenly" in findings(report)) is found


@pytest.mark.parametrize(
    ("code", "spec", "columns"),
    [
        ("one_decision", {}, {"s": [0.6, 0.7, 0.8, 0.9]}),
        ("threshold_off_scale", {}, {"s": [0, 20, 0, 90]}),
        ("unknown_groups", {}, {"p": [1, 0, 1, 0], "g": ["a", "b", "b", ""]}),
        ("rows_left_out", {}, {"p": [1, 0, 1, None]}),
        ("group_names_merged", {}, {"p": [1, 0, 1, 0], "g": ["a", "A", "b", "b"]}),
        ("group_may_mean_unknown", {}, {"p": [1, 0, 1, 0], "g": ["EU", "EU", "NA", "NA"]}),
        ("subjects_in_several_groups", {}, {"p": [1, 0, 1, 0], "who": [1, 2, 2, 3]}),
        ("ids_differ_in_case", {}, {"p": [1, 0, 1, 0], "who": ["p1", "P1", "p2", "p3"]}),
        ("labels_one_class", {}, {"y": [0] * 4, "s": [1, 0, 1, 0]}),
    ],
)
def test_an_oddity_of_the_data_is_the_only_finding(code, spec, columns):
    assert set(findings(audit(spec, **{"g": list("aabb")} | columns))) == {code}


def test_a_positive_value_that_never_occurs_is_pointed_out():
    report = audit({"positive": "ill"}, g=list("aabb"), y=["well"] * 4, s=[1, 0, 1, 0])
    assert set(findings(report)) == {"positive_absent", "labels_one_class"}


@pytest.mark.parametrize(
    ("names", "alike"),
    [
        (["female", "female.", "male"], True),
        (["Malmö", "Malmo"], True),
        (["non-binary", "nonbinary"], True),
        (["F", "female", "male"], True),
        (["A", "A-", "A+"], False),
        (["A", "B", "AB", "O"], False),
        (["1", "-1", "10"], False),
    ],
)
def test_names_that_look_alike_are_kept_apart_with_a_warning(names, alike):
    report = audit(p=[1] * len(names), g=names)
    assert len(report.attributes[0].groups) == len(names)
    assert ("group_names_alike" in findings(report)) is alike


def test_a_model_that_is_upside_down_is_pointed_out():
    columns = clustered(0, subjects=200)
    flipped = 1 - columns.pop("s")
    report = audit(s=flipped, **columns)
    assert "scores_reversed" in findings(report)
    assert report.summary.startswith("Warning: higher scores go with the negative label")
    assert "decisions_reversed" in findings(audit(p=flipped > 0.5, **columns))
    assert not findings(audit(s=1 - flipped, p=flipped < 0.5, **columns)).keys() & {
        "scores_reversed",
        "decisions_reversed",
    }


def test_percent_scores_at_the_default_threshold_are_not_just_called_fair():
    columns = {"s": [0, *[90] * 499, 0, *[10] * 499], "g": ["a"] * 500 + ["b"] * 500}
    report = audit(**columns)
    assert report.summary.startswith("Warning: column 's' runs from 0 to 90, but `threshold` is")
    assert findings(report)["threshold_off_scale"].severity == "warning"
    assert "threshold_off_scale" in findings(audit(report.provenance.spec.model_dump(), **columns))
    for sound in (audit({"threshold": 50}, **columns), audit(p=[0, 1] * 500, **columns)):
        assert "threshold_off_scale" not in findings(sound)


@pytest.mark.parametrize(
    ("b", "excused"),
    [
        ((3500, 0, 5850, 650), False),  # 0.70 where a perfect model gives 0.83
        ((3000, 0, 6500, 500), False),  # 0.60 where it gives 0.70
        ((3950, 0, 5950, 100), False),  # 0.79 where it gives 0.81, which is in the band
        ((3500, 0, 6500, 0), True),
        ((3450, 0, 6500, 50), True),
    ],
)
def test_prevalence_excuses_only_the_gap_of_a_perfect_model(b, excused):
    report = from_counts(a=(6000, 0, 6000, 0), b=b)
    assert ("parity_gap_matches_prevalence" in findings(report)) is excused


@pytest.mark.parametrize(
    "name", ["record_id", "study_id", "USUBJID", "case_id", "patient_nbr", "pat_id", "Case No"]
)
def test_the_usual_names_of_an_id_are_known(name):
    report = audit(p=[1, 0, 1, 0], g=list("aabb"), **{name: [1, 1, 2, 3]})
    assert repr(name) in findings(report)["repeated_ids"].message


def test_a_column_that_names_no_person_is_no_id():
    others = {name: [1, 1, 2, 3] for name in ("case", "study", "record", "paid")}
    assert not audit(p=[1, 0, 1, 0], g=list("aabb"), STUDYID=["T1"] * 4, **others).findings


@pytest.mark.parametrize(
    ("selected", "others", "verb"), [(36, 1, "is"), (36, 19, "may be"), (25, 19, "is")]
)
def test_a_gap_is_stated_only_if_it_outlasts_the_correction(selected, others, verb):
    groups = {f"g{n}": (50, 0, 50, 0) for n in range(others)}
    report = from_counts({"label": None}, **groups, z=(selected, 0, 100 - selected, 0))
    assert f"'z' (g) {verb} served worst" in report.summary


def test_the_summary_tells_apart_attributes_whose_groups_share_names():
    g, h = np.tile([0, 0, 1, 1], 1000), np.tile([0, 1, 0, 1], 1000)
    p = np.arange(4000) / 4000 < 0.8 * 0.4**g * 0.6**h
    report = audit({"sensitive": ["g", "h"]}, p=p, g=g, h=h)
    assert "'1' (g) is served worst" in report.summary
    assert "also gaps outside the band against '1' (h)." in report.summary
