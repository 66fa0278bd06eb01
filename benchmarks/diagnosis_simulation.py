"""How often a diagnosis raises a check on clean data, and how often it finds a planted cause.

python -m benchmarks.diagnosis_simulation {clean,planted} [--runs N]
"""

import argparse
from collections import Counter

from benchmarks.diagnosis_causes import CAUSES, clean, planted, with_decisions_only, with_long_tails

CLEAN = [
    # people, rows each, groups, prevalence, a harmless change
    (6, 1, 2, 0.5, None),
    (8, 20, 2, 0.5, None),
    (30, 1, 2, 0.5, with_decisions_only),
    (55, 12, 2, 0.4, None),
    (60, 8, 3, 0.4, with_long_tails),
    (300, 4, 2, 0.1, with_long_tails),
    (1000, 1, 4, 0.05, None),
    (5000, 1, 2, 0.3, None),
]
PLANTED = [(55, 12), (600, 4)]


def false_alarms(runs):
    print("people  rows  groups  prevalence  change               raised  clear checks  which")
    for people, rows, groups, prevalence, change in CLEAN:
        raised, which, clear = 0, Counter(), 0
        for seed in range(runs):
            cohort = clean(seed, people, rows, groups, prevalence)
            if change:
                change(cohort)
            checks = cohort.diagnose().checks
            found = [check.code for check in checks if check.status == "found"]
            raised += bool(found)
            which.update(found)
            clear += sum(check.status == "clear" for check in checks)
        print(
            f"{people:>6}{rows:>6}{groups:>8}{prevalence:>12}  {getattr(change, '__name__', ''):19}"
            f"{raised / runs:>8.1%}{clear / runs:>14.1f}  {dict(which)}",
            flush=True,
        )


def power(runs):
    """One check runs, at the confidence that it would have among all fourteen."""
    print(f"{'check':18}{'cause':26}", *(f"{p} × {r}: found, clear".rjust(24) for p, r in PLANTED))
    for code, causes in CAUSES.items():
        for cause in causes:
            cells = []
            for people, rows in PLANTED:
                cohorts = (planted(cause, seed, people, rows) for seed in range(runs))
                seen = Counter(status_among_all(cohort, code) for cohort in cohorts)
                cells.append(f"{seen['found'] / runs:.0%}, {seen['clear'] / runs:.0%}".rjust(24))
            print(f"{code:18}{cause.__name__:26}", *cells, flush=True)


def status_among_all(cohort, code):
    """Return the status that the whole diagnosis would give, for a fraction of the work."""
    alone = cohort.diagnose(checks=[code]).checks[0].status
    if alone != "found":
        return alone
    corrected = cohort.diagnose(checks=[code], confidence=1 - 0.05 / len(CAUSES)).checks[0].status
    return "found" if corrected == "found" else "inconclusive"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["clean", "planted"])
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    {"clean": false_alarms, "planted": power}[arguments.data](arguments.runs)


if __name__ == "__main__":
    main()
