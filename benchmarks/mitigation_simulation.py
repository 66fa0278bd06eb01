"""Do paired intervals cover the truth, and is the recommendation right on fresh data?

python -m benchmarks.mitigation_simulation [coverage|recommendation] [--runs N]
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
from rich.console import Console
from rich.table import Table as Grid

from benchmarks.mitigation_population import Population
from paritywatch.fairness.change.comparison import change
from paritywatch.fairness.inputs import read_inputs
from paritywatch.fairness.metrics.counts import Counts
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions, mitigate, prepare
from paritywatch.reporting.estimate import ends
from paritywatch.table import Table

COHORTS = {
    "55 × 13": Population(55, 13),
    "55 × 13, in both groups": Population(55, 13, shared=True),
    "300 × 5": Population(300, 5),
    "200 × 1": Population(200),
    "2,000 × 1": Population(2000),
    "2,000 × 1, weighted": Population(2000, weighted=True),
}
BIAS = 0.8
STEPS = {
    "threshold, a little": lambda p, data: _with_threshold(p, data, 0.46),
    "threshold, to parity": lambda p, data: _with_threshold(p, data, 0.31),
    "threshold, past parity": lambda p, data: _with_threshold(p, data, 0.1),
    "another model": lambda p, data: (data["rival"] >= 0.5, replace(p, bias=0).truth()),
}


def _with_threshold(population, data, threshold):
    each = np.where(np.array(data["group"]) == "b", threshold, 0.5)
    return data["score"] >= each, population.truth([0.5, threshold])


def true_gain(rate, before, after, judged_on="ratio"):
    def distance(counts):
        low, high = sorted(RATES[rate](counts))
        return 1 - low / high if judged_on == "ratio" else high - low

    return distance(before) - distance(after)


def covers(estimate, truth):
    low, high = ends(estimate)
    return low <= truth <= high


def coverage(population, step, runs, seed=0):
    """For each gain, and each difference in group b, the share of intervals that hold the truth."""
    rng, hits = np.random.default_rng(seed), defaultdict(list)
    spec, was = AuditSpec(**population.spec), population.truth()
    for _ in range(runs):
        data = population.draw(rng)
        decisions, now = STEPS[step](population, data)
        rows = read_inputs(Table.of(data), spec)
        (attribute,) = change(rows, replace(rows, decisions=decisions)).attributes
        for c in {c.rate: c for c in attribute.comparisons if c.gain.value is not None}.values():
            hits["gain", c.rate].append(covers(c.gain, true_gain(c.rate, was, now, c.judged_on)))
        for rate, moved in attribute.groups[1].rates:
            if moved.difference.value is not None:
                truth = RATES[rate](now)[1] - RATES[rate](was)[1]
                hits["difference", rate].append(covers(moved.difference, truth))
    return {key: np.mean(values) for key, values in hits.items()}


def recommendations(population, runs, seed=0):
    """For each run, what is recommended for equal opportunity and what it does to fresh people."""
    rng, spec = np.random.default_rng(seed), AuditSpec(**population.spec)
    results, rate = defaultdict(list), "true_positive_rate"
    for _ in range(runs):
        problem = prepare(Table.of(population.draw(rng)), spec, MitigationOptions(repeats=1))
        report = mitigate(problem).report
        chosen = next(c for c in report.candidates if c.name == report.recommended)
        truth = population.under(chosen.policy)
        reference, group = RATES[rate](truth)
        results["acted"].append(chosen.name != "none")
        results["within_band"].append(0.8 <= group / reference <= 1.2)
        results["gain"].append(true_gain(rate, population.truth(), truth))
        results["accuracy"].append(RATES["accuracy"](Counts(*np.sum(truth, axis=1))))
        (gain,) = (c.gain for c in chosen.change.attributes[0].comparisons if _is_chosen(c, report))
        results["covered"].append(covers(gain, results["gain"][-1]))
    return {key: np.array(values) for key, values in results.items()}


def _is_chosen(comparison, report):
    return comparison.criterion == report.criterion


def coverage_table(runs):
    grid = Grid("Subjects × rows", "Interval", "Worst", "Median", "The worst is")
    for name, cohort in COHORTS.items():
        found = {
            (kind, f"{rate}; {step}"): share
            for step in STEPS
            for (kind, rate), share in coverage(replace(cohort, bias=BIAS), step, runs).items()
        }
        for kind in ("gain", "difference"):
            shares = {case: share for (its, case), share in found.items() if its == kind}
            worst, median = min(shares, key=shares.get), np.median(list(shares.values()))
            grid.add_row(name, kind, f"{shares[worst]:.1%}", f"{median:.1%}", worst)
    return grid


def recommendation_table(runs):
    grid = Grid("Subjects × rows", "True ratio", "Acts", "Then fairer", "Then in band", "Covered")
    for cohort in (Population(55, 13), Population(300, 5), Population(2000)):
        for bias in (0, 0.4, BIAS):
            population = replace(cohort, bias=bias)
            reference, group = RATES["true_positive_rate"](population.truth())
            found = recommendations(population, runs)
            acted = found["acted"]
            then = (found["gain"] > 0, found["within_band"], found["covered"])
            grid.add_row(
                f"{cohort.subjects:,} × {cohort.rows_each}",
                f"{group / reference:.2f}",
                f"{acted.mean():.1%}",
                *(f"{share[acted].mean():.1%}" if acted.any() else "" for share in then),
            )
    return grid


if __name__ == "__main__":
    tables = {"coverage": coverage_table, "recommendation": recommendation_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    for table in [arguments.table] if arguments.table else tables:
        Console(width=140).print(tables[table](arguments.runs))
