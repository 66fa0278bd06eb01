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
    assert "'b' is worse off than 'a'" in report.summary
    assert "40% for 'b' and 80% for 'a', a ratio of 0.50 (95% interval" in report.summary


def test_a_group_that_is_selected_less_is_not_called_favored():
    report = from_counts(a=(860, 200, 800, 140), b=(255, 25, 475, 245))
    assert "'a' is falsely flagged more often than 'b'" in report.summary
    assert "'b' is missed more often than 'a'" in report.summary
    assert "smaller_group_favored" not in findings(report)


def test_a_model_can_favor_the_smaller_group():
    report = from_counts(a=(500, 200, 800, 500), b=(90, 20, 80, 10))
    assert "'b' (200 rows) has a better" in findings(report)["smaller_group_favored"].message
    assert "'a' is worse off than 'b'" in report.summary


def test_without_labels_nobody_is_called_worse_off():
    report = audit(p=[1, 1, 1, 0, 1, 0, 0, 0] * 200, g=list("aaaabbbb") * 200)
    assert "'b' is selected less often than 'a'" in report.summary


def test_few_subjects_behind_many_rows_are_pointed_out(depresjon):
    report = paritywatch.audit(depresjon, **DEPRESJON, subject="subject")
    assert "'male' has 310 rows from 25 subjects" in findings(report)["few_subjects"].message
    assert report.verdict == "inconclusive"
    assert "may be worse off" in report.summary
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
        ("one_decision", {}, {"s": [1, 2, 3, 4]}),
        ("unknown_groups", {}, {"p": [1, 0, 1, 0], "g": ["a", "b", "b", ""]}),
        ("rows_left_out", {}, {"p": [1, 0, 1, None]}),
        ("group_names_merged", {}, {"p": [1, 0, 1, 0], "g": ["a", "A", "b", "b"]}),
        ("group_may_mean_unknown", {}, {"p": [1, 0, 1, 0], "g": ["EU", "EU", "NA", "NA"]}),
        ("subjects_in_several_groups", {}, {"p": [1, 0, 1, 0], "who": [1, 2, 2, 3]}),
        ("ids_differ_in_case", {}, {"p": [1, 0, 1, 0], "who": ["p1", "P1", "p2", "p3"]}),
        ("positive_absent", {"positive": "ill"}, {"y": ["well"] * 4, "s": [1, 0, 1, 0]}),
    ],
)
def test_an_oddity_of_the_data_is_the_only_finding(code, spec, columns):
    assert set(findings(audit(spec, **{"g": list("aabb")} | columns))) == {code}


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
    assert "scores_reversed" in findings(audit(s=flipped, **columns))
    assert "decisions_reversed" in findings(audit(p=flipped > 0.5, **columns))
    assert not findings(audit(s=1 - flipped, p=flipped < 0.5, **columns)).keys() & {
        "scores_reversed",
        "decisions_reversed",
    }
