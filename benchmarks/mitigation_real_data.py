"""Mitigations of real scores, and the chosen policy on new people beside Fairlearn's.

python -m benchmarks.mitigation_real_data [--splits N]
"""

import argparse
from collections import defaultdict

import numpy as np
from fairlearn.postprocessing import ThresholdOptimizer
from rich.console import Console
from rich.table import Table as Grid

import paritywatch
from benchmarks.mitigation_peers import GivenScores
from benchmarks.mitigation_scores import DATA, adult, compas, compas_tenths, depresjon

CONSTRAINTS = {
    "statistical_parity": "demographic_parity",
    "equal_opportunity": "true_positive_rate_parity",
}


def ours(case, fitting, fresh, criterion):
    report = paritywatch.mitigate(fitting, **case.spec, criterion=criterion, repeats=1)
    (chosen,) = (c for c in report.candidates if c.name == report.recommended)
    return np.array(chosen.policy.decide(fresh).decisions)


def fairlearn(case, fitting, fresh, criterion, tolerance=None):
    peer = ThresholdOptimizer(
        estimator=GivenScores(), constraints=CONSTRAINTS[criterion], prefit=True, tol=tolerance
    )
    scores, labels, groups = case.columns(fitting)
    peer.fit(scores[:, None], labels, sensitive_features=groups)
    scores, _, groups = case.columns(fresh)
    return peer.predict(scores[:, None], sensitive_features=groups, random_state=0)


def unmitigated(case, fitting, fresh, criterion):
    return case.columns(fresh)[0] >= case.spec.get("threshold", 0.5)


def measure(case, rows, decisions, criterion):
    """The lower group's rate over the higher's, and accuracy."""
    _, labels, groups = case.columns(rows)
    counted = labels >= (criterion == "equal_opportunity")
    low, high = sorted(decisions[counted & (groups == g)].mean() for g in np.unique(groups))
    return low / high, np.mean(decisions == labels)


def on_fresh_halves(case, criterion, splits):
    """For each method, an array of (split, measure)."""
    results = defaultdict(list)
    for seed in range(splits):
        fitting, fresh = case.halves(seed)
        for method in (unmitigated, ours, fairlearn):
            decisions = method(case, fitting, fresh, criterion)
            results[method.__name__].append(measure(case, fresh, decisions, criterion))
    return {name: np.array(each) for name, each in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    splits = parser.parse_args().splits
    whole = Grid("Data", "Criterion", "Recommended", "Ratio", "Accuracy", "Flags")
    halves = Grid(
        "Data", "Criterion", "Method", "Parity", "Accuracy", "Narrower", "Wider", "Under 0.8"
    )
    for load, criterion in [
        (compas, "equal_opportunity"),
        (compas_tenths, "equal_opportunity"),
        (adult, "statistical_parity"),
        (depresjon, "equal_opportunity"),
    ]:
        case = load(DATA)
        report = paritywatch.mitigate(case.table, **case.spec, criterion=criterion)
        (step,) = (c.change for c in report.candidates if c.name == report.recommended)
        (ratio,) = (c for c in step.attributes[0].comparisons if c.criterion == criterion)
        accuracy = step.overall.rates.accuracy
        whole.add_row(
            load.__name__,
            criterion,
            report.recommended,
            f"{ratio.before:.2f} to {ratio.after:.2f}",
            f"{accuracy.before:.3f} to {accuracy.after:.3f}",
            ", ".join(flag.code for flag in report.flags),
        )
        results = on_fresh_halves(case, criterion, splits)
        for name, found in results.items():
            gains = found[:, 0] - results["unmitigated"][:, 0]
            means = (f"{mean:.3f}" for mean in found.mean(axis=0))
            counts = (
                str(np.count_nonzero(which)) for which in (gains > 0, gains < 0, found[:, 0] < 0.8)
            )
            halves.add_row(load.__name__, criterion, name, *means, *counts)
    Console(width=140).print(whole, halves)


if __name__ == "__main__":
    main()
