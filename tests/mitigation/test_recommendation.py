"""The rule, on decisions that are written out as counts."""

from dataclasses import replace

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
    choice = choose(model(800, 720), better=model(800, 800))
    assert choice.name == "none"
    assert "already within the band" in choice.reason
    assert "is 0.90" in choice.reason


def test_a_value_in_the_band_whose_interval_leaves_it_is_not_called_within_it():
    choice = choose(model(800, 640), better=model(800, 800))
    assert choice.name == "none"
    assert "cannot tell" in choice.reason
    assert "already" not in choice.reason


@pytest.mark.parametrize(("miss_cost", "best"), [(1, "strict"), (4, "generous")])
def test_the_cost_of_a_miss_decides_between_candidates(miss_cost, best):
    decisions = {"none": BIASED, "strict": model(700, 700), "generous": model(900, 900, 500, 500)}
    trials = [Trial(name, each) for name, each in decisions.items()]
    choice = recommend(ROWS, trials, "equal_opportunity", miss_cost=miss_cost)
    assert choice.name == best
    generous = choice.appraisals["generous"]
    assert generous.net_benefit.value == pytest.approx((1800 - 1000 / miss_cost) / 4)
    assert generous.net_benefit_change.value == pytest.approx((600 - 600 / miss_cost) / 4)


def test_the_reason_counts_decisions_and_each_groups_true_cases():
    reason = choose(lifted=model(780, 750, 190, 300)).reason
    assert "420 more positive decisions (2,020 in place of 1,600)" in reason
    assert "it reaches 350 more in 'b' and 20 fewer in 'a'" in reason


def test_a_candidate_that_reached_its_target_beats_a_better_one_that_missed_it():
    missed, reached = Trial("missed", model(800, 660), on_target=False), model(700, 700, 300, 300)
    trials = [Trial("none", BIASED), missed, Trial("reached", reached)]
    assert recommend(ROWS, trials, "equal_opportunity").name == "reached"


def test_the_most_accurate_within_the_band_wins_and_not_the_fairest():
    choice = choose(
        fairest=model(800, 800, 200, 400), accurate=model(800, 660), outside=model(800, 600, 50, 50)
    )
    assert choice.name == "accurate"
    assert "the most net benefit of the 2" in choice.reason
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


@pytest.mark.parametrize(
    ("decisions", "harm"),
    [
        (model(380, 350, 50, 50), "worst-served group ends worse off"),
        (model(390, 420), "'a' goes from 0.80 to 0.39, and that of 'b' was 0.40"),
        (model(450, 400), "'a' goes from 0.80 to 0.45, and that of 'b' stays at 0.40"),
    ],
)
def test_where_only_leveling_down_reaches_the_band_nothing_is_recommended(decisions, harm):
    choice = choose(down=decisions, part_way=model(800, 600))
    assert choice.name == "none"
    assert "Only leveling down reaches the band" in choice.reason
    assert harm in choice.reason
    assert harm in by_code(choice.appraisals["down"].flags)["leveling_down"]
    assert choose(down=decisions, up=model(700, 700, 400, 400)).name == "up"


def test_a_policy_that_levels_down_only_once_refitted_is_not_recommended():
    trials = [Trial("none", BIASED), Trial("x", model(500, 500), refitted=model(399, 399))]
    assert recommend(ROWS, trials, "equal_opportunity").name == "none"


@pytest.mark.parametrize(("effect", "best"), [("assistive", "more"), ("punitive", "fewer")])
def test_the_effect_says_which_way_is_down(effect, best):
    rows = replace(ROWS, spec=ROWS.spec.model_copy(update={"effect": effect}))
    decisions = {"none": BIASED, "more": model(850, 850), "fewer": model(380, 380, 20, 20)}
    trials = [Trial(name, each) for name, each in decisions.items()]
    assert recommend(rows, trials, "statistical_parity").name == best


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
