"""The rule, on decisions that are written out as counts."""

import numpy as np
import pytest

from benchmarks.mitigation_population import Population
from benchmarks.mitigation_simulation import recommendations
from paritywatch.fairness import read_inputs
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import Trial, recommend
from paritywatch.table import Table
from tests.mitigation.lookup import by_code

EACH = 1000
ROWS = read_inputs(
    Table.of(
        {
            "y": np.tile(np.repeat([1, 0], EACH), 2),
            "p": np.zeros(4 * EACH),
            "g": ["a"] * 2 * EACH + ["b"] * 2 * EACH,
        }
    ),
    AuditSpec(label="y", prediction="p", sensitive=["g"]),
)


def model(found_a, found_b, false_a=200, false_b=200):
    """Of each group's 1,000 positive rows, and of its 1,000 negative ones, it selects so many."""
    return np.concatenate([np.arange(EACH) < n for n in (found_a, false_a, found_b, false_b)])


BIASED = model(800, 400)


def choose(baseline=BIASED, **others):
    trials = [Trial(name, each) for name, each in {"none": baseline, **others}.items()]
    return recommend(ROWS, trials, "equal_opportunity")


def flags_of(trial):
    return by_code(recommend(ROWS, [Trial("none", BIASED), trial], "equal_opportunity").flags)


def test_a_model_within_the_band_is_left_alone_even_if_it_could_be_fairer():
    choice = choose(model(800, 640), better=model(800, 800))
    assert choice.name == "none"
    assert "already within the band" in choice.reason
    assert "is 0.80" in choice.reason


def test_the_most_accurate_within_the_band_wins_and_not_the_fairest():
    choice = choose(
        fairest=model(800, 800, 200, 400), accurate=model(800, 660), outside=model(800, 600, 50, 50)
    )
    assert choice.name == "accurate"
    assert "the most accurate of 2" in choice.reason
    assert choice.flags == []


def test_failing_the_band_the_closest_wins_and_is_flagged_as_partial():
    choice = choose(accurate=model(800, 500, 50, 50), closest=model(800, 600))
    assert choice.name == "closest"
    assert "goes from 0.50 to 0.75" in by_code(choice.flags)["partial"]


def test_reaching_the_band_by_a_step_that_could_be_chance_is_not_enough():
    choice = choose(model(800, 639), lucky=model(800, 640))
    assert choice.appraisals["lucky"].within_band
    assert choice.name == "none"
    assert "could be chance" in choice.reason


def test_the_more_is_tried_the_stronger_the_evidence_must_be():
    slight = model(800, 407)
    assert choose(slight=slight).name == "slight"
    assert choose(slight=slight, **{f"idle {n}": BIASED for n in range(15)}).name == "none"


@pytest.mark.parametrize("backfiring", [model(800, 300), model(450, 900), model(0, 0, 0, 0)])
def test_a_wider_mirrored_or_undefined_gap_is_no_gain(backfiring):
    choice = choose(backfiring=backfiring)
    assert (choice.name, choice.appraisals["backfiring"].gain_holds) == ("none", False)
    assert "no nearer to the band" in choice.reason


def test_selecting_everyone_is_fair_and_never_recommended():
    choice = choose(everyone=model(1000, 1000, 1000, 1000))
    assert choice.name == "none"
    assert "little better than chance" in choice.reason
    assert "near_chance" in by_code(choice.appraisals["everyone"].flags)


def test_cutting_one_groups_sensitivity_is_leveling_down_and_raising_the_others_is_not():
    assert flags_of(Trial("up", model(780, 750))) == {}
    message = flags_of(Trial("down", model(450, 400)))["leveling_down"]
    assert "'a' goes from 0.80 to 0.45, and that of 'b' stays at 0.40" in message
    assert "both groups" in flags_of(Trial("down", model(380, 350, 50, 50)))["leveling_down"]


def test_passing_the_far_edge_of_the_band_is_an_overshoot():
    assert "overshoot" not in flags_of(Trial("inside", model(800, 960)))
    assert "from 0.50 to 1.24" in flags_of(Trial("beyond", model(800, 990)))["overshoot"]


def test_harm_to_another_criterion_is_flagged():
    message = flags_of(Trial("careless", model(800, 800, 200, 500)))["other_criteria_worse"]
    assert (
        "equalized odds (the false positive rate ratio of 'b' to 'a' goes from 1.00 to 2.50)"
        in message
    )


def test_a_verdict_that_changes_with_the_seed_is_flagged():
    inside, outside = model(800, 700), model(800, 600)
    assert flags_of(Trial("steady", inside, [inside] * 3)) == {}
    assert (
        "2 of 3 seeds" in flags_of(Trial("x", inside, [inside, outside, inside]))["seed_dependent"]
    )


def test_a_refitted_policy_that_is_unlike_the_held_out_ones_is_flagged():
    held_out = model(800, 660)
    assert flags_of(Trial("x", held_out, refitted=model(800, 670))) == {}
    assert (
        "outside the band" in flags_of(Trial("x", held_out, refitted=model(800, 630)))["unstable"]
    )
    assert "240 of 4,000" in flags_of(Trial("x", held_out, refitted=model(800, 900)))["unstable"]


def test_a_planted_bias_is_mitigated_on_fresh_data():
    runs = recommendations(Population(4000, bias=0.8), runs=10)
    assert runs["acted"].all()
    assert runs["within_band"].all()


def test_a_fair_model_in_a_small_cohort_is_left_alone():
    assert recommendations(Population(55, 13), runs=40)["acted"].mean() <= 0.05
