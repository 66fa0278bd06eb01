"""How often is a fair model called unfair, and an unfair one caught? These are whole audits.

python -m benchmarks.interval_verdicts [--runs N]
"""

import argparse
from collections import Counter

import numpy as np

import paritywatch
from benchmarks.interval_population import Design, Model, draw

REFERENCE = Model(tpr=0.7, fpr=0.3, prevalence=0.4)
CLUSTERED = Design("log-normal", 0.3, diagnosed=True)
SCENARIOS = [
    # Groups, subjects in each, design, and the true ratio of TPR, FPR and selection rate.
    (20, 10, CLUSTERED, 1),
    (20, 20, Design(), 1),
    (20, 100, CLUSTERED, 0.8),
    (20, 500, Design(), 0.8),
    (2, 30, CLUSTERED, 0.5),
    (2, 100, CLUSTERED, 0.5),
    (2, 500, Design(), 0.5),
    (2, 500, Design(), 0.6),
    (2, 2000, Design(), 0.7),
    (2, 5000, Design(), 1),
]


def verdicts(groups, subjects, design, ratio, runs, seed=0):
    """How many runs gave each verdict, and in how many a deciding value was outside the band."""
    rng, tally = np.random.default_rng(seed), Counter()
    other = REFERENCE._replace(tpr=ratio * REFERENCE.tpr, fpr=ratio * REFERENCE.fpr)
    spec = {"label": "label", "prediction": "p", "subject": "subject", "sensitive": ["group"]}
    for _ in range(runs):
        first = draw(REFERENCE, design, subjects, rng)
        rest = draw(other, design, subjects * (groups - 1), rng)
        rest["subject"] += subjects
        rows = {name: np.concatenate([first[name], rest[name]]) for name in first}
        rows |= {"group": rows["subject"] // subjects, "p": rows["score"] >= 0.5}
        report = paritywatch.audit(rows, **spec, reference={"group": 0})
        tally[report.verdict] += 1
        deciding = (c for c in report.attributes[0].comparisons if c.deciding)
        tally["outside"] += any(comparison.within_band is False for comparison in deciding)
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    print("| Groups | Subjects in each | Rows | True ratio | A value outside the band |", end="")
    print(" `unfair` | `fair` |\n" + "|---" * 7 + "|")
    for groups, subjects, design, ratio in SCENARIOS:
        tally = verdicts(groups, subjects, design, ratio, runs)
        shares = " | ".join(f"{tally[key] / runs:.1%}" for key in ("outside", "unfair", "fair"))
        rows = "one each" if design.rows == "one" else "clustered"
        print(f"| {groups} | {subjects:,} | {rows} | {ratio} | {shares} |", flush=True)
