import pytest

from benchmarks.diagnosis_causes import CAUSES, clean, planted
from paritywatch.diagnosis import DiagnosisSpec, applicable_checks, causes_by_remedy
from tests.diagnosis.running import check_of

AMONG_ALL = 1 - 0.05 / len(CAUSES)


@pytest.mark.parametrize(
    ("code", "cause"), [(code, cause) for code, causes in CAUSES.items() for cause in causes]
)
def test_a_planted_cause_is_found(code, cause):
    found = check_of(planted(cause, 1, 600, 4), code, confidence=AMONG_ALL)
    assert found.status == "found"
    assert found.evidence[0].status == "found"
    assert found.effect == found.evidence[0].effect
    assert found.mitigations


def test_a_large_clean_cohort_is_clear_of_every_cause():
    checks = clean(1, 8000, 2).diagnose(graph=[]).checks
    assert {check.code: check.status for check in checks} == dict.fromkeys(CAUSES, "clear")
    assert not causes_by_remedy(checks)


def test_clean_cohorts_of_any_size_seldom_raise_a_check():
    sizes = [(6, 1, 2), (8, 20, 2), (55, 12, 2), (60, 4, 3), (300, 1, 2)]
    reports = [clean(seed, *size).diagnose() for size in sizes for seed in range(4)]
    assert all(check.status != "not_checked" for report in reports for check in report.checks)
    assert sum("Found" in report.summary for report in reports) <= 1


def test_a_few_people_settle_nothing_that_rests_on_a_sample():
    clear = {check.code for check in clean(1, 8, 20).diagnose().checks if check.status == "clear"}
    assert clear == {"subject_leakage", "unawareness"}


def test_rows_of_one_person_are_not_taken_for_independent_evidence():
    cohort = clean(0, 10, 200)
    assert check_of(cohort, "historical", subject=None).status == "found"
    assert check_of(cohort, "historical").status == "inconclusive"


def test_a_diagnosis_can_be_repeated_to_the_last_digit():
    assert clean(3, 55, 4).diagnose() == clean(3, 55, 4).diagnose()


def test_a_study_gets_the_checks_that_apply_and_what_they_point_to():
    cohort = planted(CAUSES["truncation"][0], 1, 900, 1)
    CAUSES["population"][0](cohort)
    spec = DiagnosisSpec(label="ill", sensitive=["group"], length=100)
    checks = applicable_checks(cohort.table(), spec)
    assert [c.code for c in checks] == ["population", "historical", "truncation"]
    remedies = causes_by_remedy(checks)
    assert remedies["mixup"] == remedies["reweighting"] == ["population"]
    assert remedies["length_policy"] == ["truncation"]
