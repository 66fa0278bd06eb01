"""What the audits of a mitigation's candidates find, and how a reader is shown it."""

import numpy as np
import pytest

import paritywatch
from paritywatch.api.briefs import BriefRecommendation
from tests.mitigation.lookup import by_code, candidate


@pytest.fixture(scope="module")
def report():
    """The scores are calibrated in every group, though the groups' prevalences differ."""
    random = np.random.default_rng(0)
    group = np.repeat(["a", "b", "small"], [4000, 3000, 400])
    score = random.beta(np.select([group == "a", group == "b"], [4, 2], 1), 4)
    rows = {"group": group, "score": score, "label": random.random(len(score)) < score}
    roles = {"label": "label", "score": "score", "sensitive": "group", "min_subjects": 500}
    return paritywatch.mitigate(rows, **roles, repeats=1, folds=3)


def test_a_difference_in_prevalence_is_not_taken_for_one_in_calibration(report):
    assert len(report.candidates) > 1
    assert not any("calibration_gap" in by_code(each.audit.findings) for each in report.candidates)


def test_each_warning_says_whose_figures_it_gives(report):
    assert report.recommended != "none"
    audits = {"the model as it is": "none", report.recommended: report.recommended}
    brief = " ".join(each.message for each in BriefRecommendation.of(report).findings)
    for words, name in audits.items():
        warning = by_code(candidate(report, name).audit.findings)["small_group_unfair"]
        for shown in (brief, str(report)):
            assert f"From the audit of {words}: {warning}" in shown
        assert f"From the audit of {words}: " in report.to_html()
