"""Accuracy at equal parity on Adult, beside Fairlearn's ThresholdOptimizer and OxonFair.

    python -m venv ../oxonfair && ../oxonfair/bin/pip install oxonfair
    python -m benchmarks.mitigation_adult --oxonfair ../oxonfair/bin/python [--splits N]

Each method is fitted on half of the test rows and judged on the other half. A peer is fitted under
several bounds, and its mean accuracy is interpolated to our mean parity.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table as Grid

import paritywatch
from benchmarks.mitigation_real_data import fairlearn, measure, unmitigated
from benchmarks.mitigation_scores import DATA, adult

TARGETS = (0.9, 0.97)
OXONFAIR_RATIOS = (0.7, 0.8, 0.85, 0.9, 0.93, 0.96, 0.98, 0.995)
FAIRLEARN_TOLERANCES = {
    "statistical_parity": (None, 0.01, 0.02, 0.04),
    "equal_opportunity": (None, 0.03, 0.06, 0.12),
}


def ours(case, fitting, fresh, criterion):
    """The decisions of the recommended policy, and of per-group thresholds at each target."""
    for target in TARGETS:
        options = {"criterion": criterion, "target": [target, 2 - target], "repeats": 1}
        report = paritywatch.mitigate(fitting, **case.spec, **options)
        names = [report.recommended] * (target == TARGETS[0]) + ["group_thresholds"]
        policies = {candidate.name: candidate.policy for candidate in report.candidates}
        yield from (np.array(policies[name].decide(fresh).decisions) for name in names)


def oxonfair(python, case, halves, criterion):
    def numbers(rows):
        scores, labels, groups = case.columns(rows)
        return scores, labels, groups == "Female"

    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "problems.npz"), Path(folder, "decisions.npy")
        fitting, fresh = (list(map(numbers, side)) for side in zip(*halves, strict=True))
        np.savez(source, fitting=fitting, fresh=fresh)
        script = Path(__file__).with_name("mitigation_oxonfair.py")
        ratios = map(str, OXONFAIR_RATIOS)
        subprocess.run([python, script, source, target, criterion, *ratios], check=True)
        return np.load(target)


def compare(case, criterion, splits, python):
    """Yield each of our methods with its parity and accuracy, and the peers' accuracy there."""
    halves = [case.halves(seed) for seed in range(splits)]

    def means(by_split):
        each = zip(halves, by_split, strict=True)
        found = [[measure(case, fresh, d, criterion) for d in own] for (_, fresh), own in each]
        return np.mean(found, axis=0)

    tolerances = FAIRLEARN_TOLERANCES[criterion]
    curves = [
        means([fairlearn(case, *half, criterion, tol) for tol in tolerances] for half in halves),
        means(oxonfair(python, case, halves, criterion)),
    ]
    yield "unmitigated", *means([unmitigated(case, *half, criterion)] for half in halves)[0], []
    names = ["recommended", *(f"group_thresholds, target {target}" for target in TARGETS)]
    own = means(ours(case, *half, criterion) for half in halves)
    for name, (parity, accuracy) in zip(names, own, strict=True):
        yield name, parity, accuracy, [accuracy_at(parity, curve) for curve in curves]


def accuracy_at(parity, curve):
    """A peer's best accuracy at this parity or more. Beyond its fairest fit, it is that fit's."""
    parities, accuracies = curve[np.argsort(curve[:, 0])].T
    return np.interp(parity, parities, np.maximum.accumulate(accuracies[::-1])[::-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oxonfair", required=True, help="A Python that has OxonFair.")
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    columns = "Parity", "Accuracy", "Fairlearn there", "OxonFair there", "Lead, in points"
    grid = Grid("Model", "Criterion", "Ours", *columns)
    for model in ("logistic", "boosted"):
        case = adult(DATA, boosted=model == "boosted")
        for criterion in FAIRLEARN_TOLERANCES:
            found = compare(case, criterion, arguments.splits, arguments.oxonfair)
            for name, parity, accuracy, peers in found:
                lead = [f"{100 * (accuracy - max(peers)):+.2f}"] if peers else []
                figures = f"{parity:.3f}", *(f"{each:.4f}" for each in (accuracy, *peers)), *lead
                grid.add_row(model, criterion, name, *figures)
    Console(width=160).print(grid)


if __name__ == "__main__":
    main()
