"""How often the subgroup search raises a false alarm, and how often it finds a real subgroup.

python -m benchmarks.subgroup_simulation [false-alarms] [power] [--runs N]
"""

import argparse

import numpy as np
import polars as pl

import paritywatch
from benchmarks import subgroup_cohorts as cohorts

sex, site, insurance, language, age, bmi = map(pl.col, cohorts.COLUMNS)
PLANTED = {
    "Two categories": (site == "D") & (insurance == "none"),
    "Three categories": (sex == "f") & (site == "A") & (insurance == "none"),
    "A value that is not recorded, and a category": bmi.is_nan() & (site == "B"),
    "A range and a category": (age >= 70) & (language == "zh"),
    "A range and two categories": (age >= 65) & (sex == "f") & (site == "D"),
}
CRITERIA = {
    "`effect: assistive`": {"effect": "assistive"},
    "The four default criteria": {},
}


def false_alarms(runs):
    print("| Data | Searches that report anything |\n|---|---|")
    for family in [*cohorts.UNBIASED, cohorts.subject_unnamed]:
        rng, alarms = np.random.default_rng(1), 0
        count = min(runs, 20) if family is cohorts.subject_unnamed else runs
        for _ in range(count):
            table, spec = family(rng)
            alarms += bool(paritywatch.audit(table, **spec).subgroups)
        print(f"| {family.__name__} | {alarms} of {count} ({alarms / count:.1%}) |", flush=True)


def power(runs):
    """A subgroup is found if one that is reported shares half of their joint rows with it."""
    print("| Subgroup | Criteria | Found | Exactly | Two or more listed | Interval holds |")
    print("|---|---|---|---|---|---|")
    for name, subgroup in PLANTED.items():
        for criteria, spec in CRITERIA.items():
            rng, results = np.random.default_rng(2), []
            for _ in range(runs):
                table = cohorts.planted(rng, subgroup)
                report = paritywatch.audit(table, **cohorts.DECISIONS, **spec)
                overlap = max((_overlap(table, each) for each in report.subgroups), default=0)
                holds = all(_holds(table, each) for each in report.subgroups)
                results.append([overlap >= 0.5, overlap == 1, len(report.subgroups) > 1, holds])
            shares = " | ".join(f"{share:.0%}" for share in np.mean(results, axis=0))
            print(f"| {name} | {criteria} | {shares} |", flush=True)


def _overlap(table, subgroup):
    found, planted = cohorts.members(table, subgroup), table["planted"].to_numpy()
    return (found & planted).sum() / (found | planted).sum()


def _holds(table, subgroup):
    """Whether the interval of a difference in sensitivity holds the subgroup's true one."""
    if subgroup.measure != "true_positive_rate":
        return True
    ill, found = table["ill"].to_numpy(), cohorts.members(table, subgroup)
    chance = np.where(table["planted"], 0.12, 0.24)
    truth = chance[ill & found].mean() - chance[ill & ~found].mean()
    return subgroup.difference.low <= truth <= subgroup.difference.high


if __name__ == "__main__":
    parts = {"false-alarms": false_alarms, "power": power}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.runs)
