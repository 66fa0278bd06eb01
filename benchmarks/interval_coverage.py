"""How often does each kind of 95% interval hold the truth?

python -m benchmarks.interval_coverage [--subjects 10 30] [--effort 0.25]
"""

import argparse
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.interval_population import Design, Model, draw, truth
from paritywatch.fairness import AuditInputs
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.metrics.labeling import Labeling
from paritywatch.fairness.metrics.measurements import Measurements
from paritywatch.fairness.metrics.scores import brier_and_calibration_gap
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.grouping import Grouping
from paritywatch.inputs.groups import Groups
from paritywatch.stats import intervals
from paritywatch.stats.auc import auc_interval
from paritywatch.stats.calibration_bins import calibration_bins
from paritywatch.stats.intervals import Interval
from paritywatch.stats.ranking import Ranking

CONFIDENCE = 0.95
RUNS = {5: 2000, 10: 2000, 30: 2000, 100: 1000, 500: 1000}
"""For each number of subjects in a group."""
MODELS = [
    Model(tpr=0.2, fpr=0.05, prevalence=0.3),
    Model(tpr=0.5, fpr=0.25, prevalence=0.5),
    Model(tpr=0.7, fpr=0.3, prevalence=0.4),
    Model(tpr=0.9, fpr=0.5, prevalence=0.6),
    Model(tpr=0.9, fpr=0.05, prevalence=0.5),
]
DESIGNS = [
    Design(),
    *(Design(*each) for each in product(["even", "log-normal"], [0, 0.3, 0.6], [False, True])),
    *(Design(weights=weights) for weights in ("log-normal", "by label")),
    *(Design("log-normal", 0.3, weights=weights) for weights in ("log-normal", "by label")),
]
SHARED_DESIGNS = [Design("even", 0.6), Design("log-normal", 0.3, diagnosed=True)]
ALWAYS_REPORTED = [each for each in CRITERIA.values() if each.always_reported]
COMPARED = list(dict.fromkeys(rate for each in ALWAYS_REPORTED for rate in each.rates))
KINDS = {
    "balanced_accuracy": "Balanced accuracy",
    "informedness": "TPR − FPR",
    "f1": "F1",
    "false_negatives_per_false_positive": "FN / FP",
    "error_balance": "FPR / FNR",
    "auc": "AUC",
    "brier": "Brier score",
    "calibration_gap": "Calibration gap",
    **{f"tenth {tenth}": "Calibration bin" for tenth in range(10)},
}
"""Every other quantity is a share."""
_SPEC = AuditSpec(label="label", score="score", sensitive=["group"])


class Cell(NamedTuple):
    kind: str
    subjects: int
    design: Design
    case: str
    coverage: float
    """Among the runs that had an interval."""
    runs: int
    """Those runs."""


def measure(columns, groups, size, design):
    """Through the audit's own code, without the cost of judging and wording each comparison."""
    subjects = None if design.rows == "one" else columns["subject"]
    grouping = Grouping(("group",), Groups(tuple(map(str, range(size))), groups), 0)
    seen = AuditInputs(
        spec=_SPEC,
        labels=columns["label"],
        decisions=columns["score"] >= 0.5,
        scores=columns["score"],
        weights=columns.get("weight"),
        subjects=subjects,
        groupings=(grouping,),
        used=np.ones(len(groups), bool),
        without_prediction=0,
        findings=(),
    )
    return seen, Measurements.of(seen, grouping, Labeling(seen)).whole


def replicate(model, design, subjects, runs, rng):
    """Each quantity's interval in independent samples, measured at once as so many groups."""
    columns = draw(model, design, subjects * runs, rng)
    groups = (columns["subject"] // subjects).astype(np.int16)
    seen, view = measure(columns, groups, runs, design)
    found = {name: each.at(CONFIDENCE) for name, each in view.statistics.items()}
    ranking = Ranking.of(seen.scores, seen.labels, seen.weights, seen.subjects).divided(
        groups, runs
    )
    brier, gap = (each.at(CONFIDENCE) for each in brier_and_calibration_gap(ranking))
    found |= {"auc": auc_interval(ranking, CONFIDENCE), "brier": brier, "calibration_gap": gap}
    *_, prevalence = calibration_bins(ranking, np.arange(1, 10) / 10)
    tenths = np.reshape(prevalence.at(CONFIDENCE), (3, 10, runs))
    return found | {f"tenth {tenth}": Interval(*tenths[:, tenth]) for tenth in range(10)}


def separate_groups(design, runs_by_size, rng, models=MODELS):
    """Each group alone, and against references of each model, of its own size and the next."""
    sizes = list(runs_by_size)
    found = {
        (size, model): replicate(model, design, size, runs, rng)
        for (size, runs), model in product(runs_by_size.items(), models)
    }
    for (size, model), own in found.items():
        true = truth(model, design)
        for name, interval in own.items():
            yield _cell(
                KINDS.get(name, "Share"), size, design, f"{name}, {model}", interval, true[name]
            )
        for other_size, other in product(sizes[sizes.index(size) :][:2], models):
            runs = min(runs_by_size[size], runs_by_size[other_size])
            for name in COMPARED:
                first = Interval(*(end[:runs] for end in own[name]))
                second = Interval(*(np.roll(e[:runs], 1) for e in found[other_size, other][name]))
                case = f"{name}, {model} against {other_size} of {other}"
                a, b = true[name], truth(other, design)[name]
                for kind, interval, value in _contrasts(name, first, second, a, b):
                    yield _cell(kind, size, design, case, interval, value)


def _contrasts(name, first, second, a, b):
    kind = KINDS.get(name, "Share")
    yield f"{kind}: difference", intervals.difference(first, second), a - b
    if name != "informedness":
        yield f"{kind}: ratio", intervals.ratio(first, second), a / b


def shared_subjects(model, design, subjects, runs, rng):
    """Two groups of the same people, as when the attribute is the site or the season."""
    ratios, differences = [], []
    for _ in range(runs):
        columns = draw(model, design, subjects, rng)
        groups = rng.integers(2, size=len(columns["label"]), dtype=np.int8)
        _, view = measure(columns, groups, 2, design)
        estimates = [view.compare(name, 1, 0)(CONFIDENCE) for name in COMPARED]
        ratios.append([each.ratio for each in estimates])
        differences.append([each.difference for each in estimates])
    for position, name in enumerate(COMPARED):
        found, parity = (differences, 0) if name == "informedness" else (ratios, 1)
        interval = Interval(*np.array(found)[:, position].T)
        yield _cell(
            "Subjects in both groups", subjects, design, f"{name}, {model}", interval, parity
        )


def _cell(kind, subjects, design, case, interval, true):
    exists = ~np.isnan(interval.low) & ~np.isnan(interval.high)
    holds = exists & (interval.low <= true) & (true <= interval.high)
    runs = int(exists.sum())
    return Cell(kind, subjects, design, case, holds.sum() / max(runs, 1), runs)


def simulate(runs_by_size, seed=0):
    rng, cells = np.random.default_rng(seed), []
    for design in DESIGNS:
        cells += separate_groups(design, runs_by_size, rng)
    for (size, runs), design, model in product(runs_by_size.items(), SHARED_DESIGNS, MODELS[::2]):
        cells += shared_subjects(model, design, size, runs // 4, rng)
    # An interval that seldom exists was seen too few times to be judged.
    return [cell for cell in cells if cell.runs >= runs_by_size[cell.subjects] / 8]


def falls_short(cell, floor=0.92):
    """By more than two standard errors of the simulation."""
    return cell.coverage < floor - 2 * np.sqrt(floor * (1 - floor) / cell.runs)


def show(cells):
    sizes = sorted({cell.subjects for cell in cells})
    print("Lowest / median coverage in percent, by subjects in the (smaller) group\n")
    print("| Interval |", " | ".join(map(str, sizes)), "| Median from 10 up |")
    print("|---" * (len(sizes) + 2) + "|")
    rows = {kind: [c for c in cells if c.kind == kind] for kind in sorted({c.kind for c in cells})}
    rows["All with weights"] = [cell for cell in cells if cell.design.weights]
    rows["All without subjects"] = [cell for cell in cells if cell.design.rows == "one"]
    for kind, own in (rows | {"All": cells}).items():
        by_size = [[100 * c.coverage for c in own if c.subjects == size] for size in sizes]
        figures = [f"{min(each):.1f} / {np.median(each):.1f}" for each in by_size]
        median = np.median([100 * cell.coverage for cell in own if cell.subjects >= 10])
        print(f"| {kind} |", " | ".join(figures), f"| {median:.1f} |")
    promised = [cell for cell in cells if cell.subjects >= 10]
    short = sorted(filter(falls_short, promised), key=lambda cell: cell.coverage)
    print(f"\nFrom 10 subjects up, {len(short)} of {len(promised):,} cases are surely under 92%:")
    for cell in short:
        print(f"{cell.coverage:.1%}  {cell.kind}, {cell.subjects}, {cell.design}, {cell.case}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--effort", type=float, default=1, help="scales the number of runs")
    options = parser.parse_args()
    show(simulate({size: int(RUNS[size] * options.effort) for size in sorted(options.subjects)}))
