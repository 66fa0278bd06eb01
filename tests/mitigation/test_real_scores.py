import numpy as np
import polars as pl
import pytest
from aif360.algorithms.postprocessing import RejectOptionClassification

import paritywatch
from benchmarks.mitigation_peers import aif360_dataset
from benchmarks.mitigation_real_data import on_fresh_halves
from benchmarks.mitigation_scores import adult, compas, compas_tenths, depresjon
from tests.mitigation.lookup import by_code, candidate, comparison


def test_compas_is_mitigated_by_lifting_the_group_that_is_served_worst(real_data):
    case = compas(real_data)
    report = paritywatch.mitigate(case.table, **case.spec)
    step = comparison(candidate(report).change, "equal_opportunity")
    # ProPublica's true positives and false negatives.
    assert step.before == pytest.approx((505 / (505 + 461)) / (1369 / (1369 + 532)))
    assert (report.recommended, step.within_band_after) == ("group_thresholds", True)
    groups = candidate(report).change.attributes[0].groups
    assert min(g.rates.true_positive_rate.after for g in groups) > 505 / (505 + 461)


def test_compas_gets_one_policy_from_deciles_and_from_their_tenths(real_data):
    decided = [
        candidate(paritywatch.mitigate(case.table, **case.spec)).policy.decide(case.table)
        for case in (compas(real_data), compas_tenths(real_data))
    ]
    assert decided[0].decisions == decided[1].decisions


def test_reject_option_is_skipped_for_deciles_and_small_groups_are_named(real_data):
    report = paritywatch.mitigate(pl.read_csv(real_data / "compas.csv"), **compas(real_data).spec)
    assert [s.name for s in report.skipped] == ["reject_option", "reject_option_two_sided"]
    assert "runs from 1 to 10" in report.skipped[0].reason
    assert "'Native American'" in by_code(report.findings)["groups_share_threshold"]


def test_depresjon_is_left_alone(real_data):
    case = depresjon(real_data)
    report = paritywatch.mitigate(case.table, **case.spec)
    assert (report.recommended, report.provisional) == ("none", None)
    assert "cannot tell" in report.reason
    assert "0.85 (interval 0.45 to 1.79)" in report.reason


def test_the_two_sided_reject_option_decides_as_aif360_does(real_data):
    case = depresjon(real_data)
    report = paritywatch.mitigate(case.table, **case.spec, tau=0.6)
    decided = candidate(report, "reject_option_two_sided").policy.decide(case.table).decisions

    scores, labels, groups = case.columns(case.table)
    peer = RejectOptionClassification([{"group": 1}], [{"group": 0}])
    peer.classification_threshold, peer.ROC_margin = 0.5, 0.1
    expected = peer.predict(aif360_dataset(scores, labels, groups == "male")).labels[:, 0]
    assert decided == expected.tolist() != (scores >= 0.5).tolist()


def test_on_adult_new_people_get_parity_as_accurately_as_with_fairlearn(real_data):
    results = on_fresh_halves(adult(real_data), "statistical_parity", splits=2)
    assert (results["unmitigated"][:, 0] < 0.4).all()
    assert (results["ours"][:, 0] >= 0.8).all()
    assert np.mean(results["ours"][:, 1] - results["fairlearn"][:, 1]) > -0.005


def test_a_model_worse_than_chance_is_not_mitigated_by_selecting_everyone(real_data):
    table = pl.read_csv(real_data / "adult-predictions.csv")
    report = paritywatch.mitigate(table, label="label_value", score="score", sensitive="gender")
    assert "two_valued_score" in by_code(report.findings)
    assert "no better than chance" in by_code(report.flags)["near_chance"]
    assert report.recommended == "none"
