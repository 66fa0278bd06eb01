"""How often do the 95% intervals for scores hold the truth?

python -m benchmarks.score_coverage [--runs 1000] [--seed 0]

Each case draws one large population and takes its values as the truth. It then samples subjects
from that population, with replacement, and measures all samples at once as so many groups.
"""

import argparse
from dataclasses import dataclass
from itertools import cycle, product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr

from paritywatch.fairness.metrics.scores import ProbabilityGrid
from paritywatch.stats.calibration_bins import calibration_bins
from paritywatch.stats.intervals import Interval
from paritywatch.stats.logistic_calibration import intercept_and_slope
from paritywatch.stats.net_benefit import net_benefits
from paritywatch.stats.paired_auc import paired_aucs
from paritywatch.stats.ranking import Ranking

CONFIDENCE = 0.95
POPULATION = 40_000
MEAN_ROWS = 4


def logistic(normal, labels):
    """The labels' scores differ by a shift in log odds, so the logistic model is right."""
    return 1.3 * (labels - 0.5) + normal()


def unequal_spread(normal, labels):
    """Positives vary twice as much as negatives, so the calibration curve bends."""
    return 1.5 * (labels - 0.5) + normal() * np.where(labels, 1.4, 0.7)


def skewed(normal, labels):
    """Exponential noise gives the scores a long upper tail."""
    return 1.2 * (labels - 0.5) - np.log(ndtr(normal())) - 1


def missed_subtype(normal, labels):
    """Three positives in ten look like negatives, and the rest stand far out."""
    return 3 * (labels * (normal() > -0.52) - 0.5) + normal()


def votes(normal, labels):
    """A forest's scores: as `logistic`, but rounded to twentieths, with 0 and 1 among them."""
    return logistic(normal, labels)


FAMILIES = [logistic, unequal_spread, skewed, missed_subtype, votes]


@dataclass(frozen=True)
class Design:
    rows: str = "one"
    """For each subject: one, even or log-normal."""
    diagnosed: bool = False
    """Whether the label belongs to the subject, and not to the row."""
    weights: str | None = None
    """Log-normal; or the inverse of the chance of a label, which goes by label or by score."""


DESIGNS = [
    Design(),
    Design("even"),
    Design("log-normal"),
    Design("log-normal", diagnosed=True),
    Design("even", weights="log-normal"),
    Design(weights="by label"),
    Design(weights="by score"),
]
SIZES = [(0.35, 20), (0.35, 60), (0.35, 300), (0.03, 300), (0.03, 1000)]
"""The prevalence, and the subjects in a group."""


class Cell(NamedTuple):
    kind: str
    size: tuple[float, int]
    design: Design
    case: str
    coverage: float
    """Among the runs that had an interval."""
    runs: int


def population(family, design, prevalence, rng):
    """Each subject's number of rows, and the rows' labels, weights and two models' scores."""
    counts = np.full(POPULATION, 1 if design.rows == "one" else MEAN_ROWS)
    if design.rows == "log-normal":
        counts = np.ceil(rng.lognormal(np.log(MEAN_ROWS) - 0.5, 0.9, POPULATION)).astype(int)

    def normal(shared=0.5):
        common = rng.standard_normal(POPULATION).repeat(counts)
        return np.sqrt(shared) * common + np.sqrt(1 - shared) * rng.standard_normal(len(common))

    labels = ndtr(normal(1 if design.diagnosed else 0.5)) < prevalence
    signal = family(normal, labels)
    scores = expit(logit(prevalence) + 1.2 * signal)
    if family is votes:
        scores = np.round(20 * scores) / 20
    # One baseline differs a little on every row, and the other much on one row in ten.
    noise = 0.7 * normal() if family in FAMILIES[::2] else 3 * normal() * (normal() > 1.28)
    weights = {
        None: None,
        "log-normal": rng.lognormal(0, 0.75, POPULATION).repeat(counts),
        "by label": np.where(labels, 1.0, 4.0),
        "by score": np.where(scores > np.quantile(scores, 0.6), 1.0, 4.0),
    }[design.weights]
    return counts, labels.astype(np.int8), weights, scores, signal + noise


def measure(rankings, grid):
    """Every interval, by kind and case. The last axis of each is the group."""
    own, baseline = rankings
    found = {("Change in AUC", ""): paired_aucs(baseline, own, CONFIDENCE)[2]}
    intercept, slope = intercept_and_slope(own, CONFIDENCE)
    found |= {("Calibration-in-the-large", ""): intercept, ("Calibration slope", ""): slope}
    model, treat_all = net_benefits(own, grid.thresholds, CONFIDENCE)
    for row, threshold in enumerate(grid.thresholds):
        found["Net benefit", f"at {threshold}"] = model.row(row)
    found["Net benefit of treating all", ""] = treat_all.row(0)
    bins = calibration_bins(own, grid.bin_edges)[2].at(CONFIDENCE)
    by_bin = Interval(*(end.reshape(-1, len(own.sizes)) for end in bins))
    for row in range(len(by_bin.value)):
        found["Calibration bin", f"number {row + 1}"] = by_bin.row(row)
    return found


def cells_of(family, design, prevalence, sizes, runs, rng):
    """Measure samples of each size, all mixed in one audit as groups of uneven size."""
    counts, labels, weights, *models = population(family, design, prevalence, rng)
    whole = [Ranking.of(scores, labels, weights, None) for scores in models]
    grid = ProbabilityGrid.of(whole[0], None)
    truths = measure(whole, grid)

    chosen = rng.integers(POPULATION, size=runs * sum(sizes))
    subjects = np.arange(len(chosen)).repeat(counts[chosen])
    shift = np.cumsum(counts)[chosen] - np.cumsum(counts[chosen])
    rows = np.arange(len(subjects)) + shift[subjects]
    size = runs * len(sizes)
    groups = np.arange(size, dtype=np.int16).repeat(np.repeat(sizes, runs))[subjects]
    rest = (
        labels[rows],
        None if weights is None else weights[rows],
        None if design.rows == "one" else subjects,
    )
    rankings = [Ranking.of(scores[rows], *rest).divided(groups, size) for scores in models]
    for (kind, case), interval in measure(rankings, grid).items():
        true = truths[kind, case].value
        exists = ~np.isnan(interval.value).reshape(-1, runs)
        holds = exists & ((interval.low <= true) & (true <= interval.high)).reshape(-1, runs)
        for people, held, seen in zip(sizes, holds.sum(axis=1), exists.sum(axis=1), strict=True):
            # An interval that seldom exists was seen too few times to be judged.
            if seen >= runs / 4:
                name = f"{family.__name__} {case}".strip()
                yield Cell(kind, (prevalence, people), design, name, held / seen, int(seen))


def simulate(runs, seed):
    """Each family meets each design, at the two prevalences in turn."""
    rng = np.random.default_rng(seed)
    prevalences = cycle(dict.fromkeys(prevalence for prevalence, _ in SIZES))
    for (family, design), prevalence in zip(product(FAMILIES, DESIGNS), prevalences, strict=False):
        sizes = [people for each, people in SIZES if each == prevalence]
        yield from cells_of(family, design, prevalence, sizes, runs, rng)


def falls_short(cell, floor=0.92):
    """By more than two standard errors of the simulation."""
    return cell.coverage < floor - 2 * np.sqrt(floor * (1 - floor) / cell.runs)


def show(cells):
    print("Lowest / median coverage in percent, by prevalence and subjects in the group\n")
    print("| Interval |", " | ".join(f"{share:.0%} of {people:,}" for share, people in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    for kind in sorted({cell.kind for cell in cells}):
        own = [[100 * c.coverage for c in cells if (c.kind, c.size) == (kind, s)] for s in SIZES]
        print(f"| {kind} |", " | ".join(f"{min(e):.1f} / {np.median(e):.1f}" for e in own), "|")
    under = sorted((cell for cell in cells if cell.coverage < 0.92), key=lambda cell: cell.coverage)
    surely = sum(map(falls_short, under))
    print(f"\nOf {len(cells):,} cases, {len(under)} are under 92%, and {surely} surely so:")
    for cell in under:
        print(f"{cell.coverage:.1%}  {cell.kind}, {cell.size}, {cell.design}, {cell.case}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    show(list(simulate(options.runs, options.seed)))
