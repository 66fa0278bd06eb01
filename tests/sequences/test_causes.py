"""A study's checks, and what its recommendation makes of them."""

import numpy as np
import polars as pl
import pytest

from paritywatch.fairness import read_inputs
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.mitigation import Trial, recommend
from paritywatch.studies import StudyOverrides, plan_study, resolve_spec
from paritywatch.studies.results.causes import advise, find_causes
from paritywatch.table import Table

ROWS = 4000
ROW = np.arange(ROWS)
WOMAN, ILL = ROW < ROWS / 5, ROW % 2 == 0
FRAME = pl.DataFrame(
    {
        "sex": np.where(WOMAN, "f", "m"),
        "ill": ILL,
        "x": np.random.default_rng(0).normal(size=ROWS),
        "height": np.random.default_rng(1).normal(175 - 13 * WOMAN, 7),
    }
)
"""One woman to four men."""
BIASED = ILL & ~(WOMAN & (ROW % 4 == 0))
"""Misses half of the women who are ill."""


def plan(*arms, limits=DEFAULT_LIMITS, **changes):
    arms = [{"kind": arm} if isinstance(arm, str) else arm for arm in ("baseline", *arms)]
    fields = {"label": "ill", "sensitive": "sex", "features": ["x"], "arms": arms} | changes
    return plan_study(Table(FRAME), resolve_spec(None, StudyOverrides(**fields)), limits)


def found(planned):
    return {check.code for check in find_causes(planned).checks if check.status == "found"}


def fair_but_for(mistakes):
    return ILL & ~((ROW % 20 == 0) | ((ROWS - 2 * mistakes <= ROW) & ILL))


def advice(planned, baseline=BIASED, **decisions):
    rows = read_inputs(planned.cohort.table, planned.spec.audit_spec("x"))
    decisions, causes = {"baseline": baseline} | decisions, find_causes(planned)
    plain, ranked = (
        recommend(rows, [Trial(name, decisions[name]) for name in names], "equal_opportunity")
        for names in (decisions, causes.ranked(planned.spec.arms))
    )
    return plain, *advise(planned, causes, ranked)


def test_the_checks_that_apply_run_and_can_be_chosen():
    assert found(plan()) == {"population"}
    assert found(plan(features=["height", "sex"])) >= {"population", "proxy", "unawareness"}
    assert found(plan(features=["height"], checks=["proxy"])) == {"proxy"}
    assert find_causes(plan(checks=[])).checks == []


def test_the_checks_take_the_studys_bins_reference_and_confidence():
    binned = {"sensitive": ["height", "sex"], "bins": {"Height": [160]}, "confidence": 0.999999}
    assert "population" in found(plan(**binned, reference={"sex": "f"}))


def test_features_that_a_diagnosis_refuses_cost_only_their_own_checks():
    causes = find_causes(plan(features=["x", "height"], limits=Limits(diagnosis_features=1)))
    assert "population" in [check.code for check in causes.checks]
    assert "diagnosis_features" in causes.findings[0].message


@pytest.mark.parametrize(("mistakes", "winner"), [(0, "reweighting"), (5, "reject_option")])
def test_meeting_a_cause_settles_an_exact_tie_and_is_otherwise_named(mistakes, winner):
    arms = {"reject_option": fair_but_for(0), "reweighting": fair_but_for(mistakes)}
    plain, final, _ = advice(plan(*arms), **arms)
    assert (plain.name, final.name) == ("reject_option", winner)
    assert final.reason.startswith(f"Use {winner}")
    assert final.reason.endswith(": groups of unequal size.")
    assert ("reweighting is within the band too" in final.reason) == (winner != "reweighting")


def test_a_cause_does_not_carry_an_arm_whose_gain_does_not_hold():
    _, final, suggested = advice(plan("mixup"), mixup=BIASED)
    assert (final.name, suggested) == ("baseline", [])
    assert "no arm that addresses that (mixup) proved itself" in final.reason


def test_imbalance_points_to_mixup_or_reweighting_for_the_minority():
    planned = plan({"kind": "mixup", "favor": "majority"})
    _, final, suggested = advice(planned, mixup_majority=BIASED)
    assert suggested == ["mixup", "reweighting"]
    assert "size, which no arm addresses: try one of kind mixup or reweighting." in final.reason


def test_a_fair_baseline_gets_no_advice():
    plain, final, suggested = advice(plan(), baseline=ILL)
    assert (final.reason, suggested) == (plain.reason, [])
