"""Do the intervals, verdicts and warnings of the fields that describe a decision hold up?

python -m benchmarks.decision_coverage [coverage] [fair] [--runs N]
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np

import paritywatch
from benchmarks import decision_population as population
from benchmarks.decision_population import People
from paritywatch.reporting.estimate import ends

COVERAGE = {
    "`strata`": [
        partial(population.sites, People(2000), 20, 0.3),
        partial(population.sites, People(200), 6, 0.3),
        partial(population.sites, People(1200), 300, 0.3),
        partial(population.sites, People(1000), 500, 0.5),
        partial(population.sites, People(6000), 20, 0.01),
        partial(population.sites, People(80, "clayton"), 6, 0.3),
        partial(population.sites, People(300, "copies"), 100, 0.3),
        partial(population.sites, People(300, "clayton"), 100, 0.3, moving=True),
        partial(population.sites, People(600, "clayton"), 20, 0.03),
    ],
    "Labels that depend on the decision": [
        partial(population.partly_labeled, People(4000), 0.3, 0.1),
        partial(population.partly_labeled, People(400), 0.3, 0.3),
        partial(population.partly_labeled, People(10_000), 0.02, 0.1),
        partial(population.partly_labeled, People(300, "clayton"), 0.3, 0.2),
        partial(population.partly_labeled, People(600, "copies"), 0.05, 0.2),
        partial(population.labeled_by_score, People(8000), 0.2),
        partial(population.labeled_by_score, People(500, "copies"), 0.1),
    ],
    "`unit: subject`": [
        partial(population.frequent_visitors, People(80, "clayton"), 0.15),
        partial(population.frequent_visitors, People(80, "copies"), 0.3),
        partial(population.frequent_visitors, People(600, "copies"), 0.02),
    ],
    "`top`": [
        partial(population.highest_scores, People(1000), "normal", 0.1),
        partial(population.highest_scores, People(3000), "heavy-tailed", 0.01),
        partial(population.highest_scores, People(200, "clayton"), "skewed", 0.1),
        partial(population.highest_scores, People(200, "copies"), "heavy-tailed", 0.3),
    ],
    "`sufficiency`": [
        partial(population.equal_scores, People(200), "normal", -1),
        partial(population.equal_scores, People(5000), "heavy-tailed", -1),
        partial(population.equal_scores, People(5000), "skewed", -6),
        partial(population.equal_scores, People(2000), "whole-number", -1),
        partial(population.equal_scores, People(100, "clayton"), "normal", -1),
        partial(population.equal_scores, People(500, "copies"), "skewed", -4),
    ],
    "`auc_parity`": [
        partial(population.rankings, People(100), 0.35),
        partial(population.rankings, People(2000), 0.02),
        partial(population.rankings, People(100, "clayton"), 0.35),
        partial(population.rankings, People(400, "copies"), 0.05),
    ],
}

UNEVEN = (0.6, 0.18, 0.13, 0.08, 0.007, 0.003)
HALVES, FIVE = (0.5, 0.5), (0.2,) * 5
MOST_FAVORED = {"compare": "most_favored"}
# Each case has its samples, and the fields that are added to their spec.
FAIR = {
    "Two groups of 100": (partial(population.fair_model, People(200), HALVES, 0.3), {}),
    "Six uneven groups in 20,000": (
        partial(population.fair_model, People(20_000), UNEVEN, 0.1),
        {},
    ),
    "The same, `most_favored`": (
        partial(population.fair_model, People(20_000), UNEVEN, 0.1),
        MOST_FAVORED,
    ),
    "Five groups of 1,000, a 2% outcome": (
        partial(population.fair_model, People(5000), FIVE, 0.02, family="skewed"),
        {"effect": "assistive"},
    ),
    "Five groups of 40 with repeated rows": (
        partial(population.fair_model, People(200, "clayton"), FIVE, 0.3, family="heavy-tailed"),
        {},
    ),
    "Two groups of 40, where a few hold most rows": (
        partial(population.frequent_visitors, People(80, "copies"), 0.2, ratio=1),
        {"unit": "row"},
    ),
    "20 sites, with `strata`": (partial(population.sites, People(4000), 20, 0.3, ratio=1), {}),
    "20 sites at the band's edge, with `strata`": (
        partial(population.sites, People(4000), 20, 0.3, ratio=0.8),
        {},
    ),
    "100 sites at the edge with repeated rows, with `strata`": (
        partial(population.sites, People(400, "copies"), 100, 0.3, ratio=0.8),
        {},
    ),
    "`sufficiency` at the band's edge": (
        partial(population.equal_scores, People(4000), "skewed", -2, ratio=0.8),
        {"top": 0.2},
    ),
}
WARNINGS = {
    "labels_depend_on_decision",
    "labels_one_class",
    "miss_rate_gap",
    "false_alarm_gap",
    "calibration_gap",
    "gap_between_other_groups",
    "threshold_unlikely",
    "few_subjects_hold_most_rows",
    "strata_differ",
}


def coverage(draw, runs, seed=0):
    """The shares of runs whose interval holds the true ratio, and that are called unfair."""
    rng, held, unfair = np.random.default_rng(seed), [], 0
    for _ in range(runs):
        columns, spec, truth = draw(rng=rng)
        report = paritywatch.audit(columns, **spec)
        (comparison,) = (each for each in report.attributes[0].comparisons if each.deciding)
        unfair += report.verdict == "unfair"
        if comparison.verdict != "undefined":
            low, high = ends(comparison.ratio)
            held.append(low <= truth <= high)
    return np.mean(held), unfair / runs


def false_alarms(draw, fields, runs, seed=0):
    """How many runs are called unfair, how many carry a warning, and how many carry each one."""
    rng, tally = np.random.default_rng(seed), Counter()
    for _ in range(runs):
        columns, spec, _ = draw(rng=rng)
        report = paritywatch.audit(columns, **spec | fields)
        warned = WARNINGS & {each.code for each in report.findings if each.severity == "warning"}
        tally.update([report.verdict, *warned, *["warned"] * bool(warned)])
    return tally


def print_coverage(runs):
    print("| Field | Case | Coverage | `unfair` |\n|---|---|---|---|")
    for field, draws in COVERAGE.items():
        for draw in draws:
            held, unfair = coverage(draw, runs)
            case = ", ".join(map(str, [*draw.args, *draw.keywords]))
            print(f"| {field} | {case} | {held:.1%} | {unfair:.1%} |", flush=True)


def print_false_alarms(runs):
    print("| A fair model | `unfair` | Any warning | Which |\n|---|---|---|---|")
    for name, (draw, fields) in FAIR.items():
        tally = false_alarms(draw, fields, runs)
        which = ", ".join(f"{code} {tally[code]}" for code in sorted(WARNINGS) if tally[code])
        shares = f"{tally['unfair'] / runs:.1%} | {tally['warned'] / runs:.1%}"
        print(f"| {name} | {shares} | {which} |", flush=True)


if __name__ == "__main__":
    parts = {"coverage": print_coverage, "fair": print_false_alarms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=500)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.runs)
