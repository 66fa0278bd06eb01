"""Does a recommended policy do harm? Each is judged by its exact rates on new people.

python -m benchmarks.mitigation_harm [screening|uneven|fair|provisional|budget] [--runs N]
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from rich.console import Console
from rich.table import Table as Grid

import paritywatch
from benchmarks.mitigation_cohorts import SCALES, SCREENING, UNEVEN, Cohort
from benchmarks.mitigation_population import Population
from benchmarks.mitigation_simulation import true_gain


def chosen(report, name=None):
    return next(c for c in report.candidates if c.name == (name or report.recommended))


@dataclass(frozen=True)
class Runs:
    """The true sensitivities of each run's recommendation, on the axes (run, group)."""

    before: np.ndarray
    after: np.ndarray
    acted: np.ndarray

    @classmethod
    def of(cls, cohort, runs, seed=0):
        rng = np.random.default_rng(seed)
        reports = (
            paritywatch.mitigate(cohort.draw(rng), **cohort.spec, repeats=1) for _ in range(runs)
        )
        policies = [chosen(report).policy for report in reports]
        after = np.array([cohort.sensitivities(policy) for policy in policies])
        return cls(cohort.sensitivities(), after, np.array([p.kind != "none" for p in policies]))

    @property
    def in_band(self):
        ratios = self.after / self.after[:, :1]
        return ((ratios >= 0.8) & (ratios <= 1.2)).all(axis=1)

    @property
    def leveled_down(self):
        return self.after.min(axis=1) < self.before.min()


def sensitivity_table(cohorts, runs):
    columns = "Before", "After", "Lowest", "Acts", "In band", "Below the worst's start"
    grid = Grid("Cohort", *columns)
    for seed, (name, cohort) in enumerate(cohorts.items()):
        found = Runs.of(cohort, runs, seed)
        grid.add_row(
            name,
            *(", ".join(f"{r:.2f}" for r in each) for each in (found.before, found.after.mean(0))),
            f"{found.after.min():.3f}",
            f"{found.acted.mean():.1%}",
            f"{found.in_band.mean():.1%}",
            f"{found.leveled_down.sum()} of {runs}",
        )
    return grid


def screening_table(runs):
    cohorts = {
        f"{prevalence:.0%}, {scale}": replace(SCREENING, prevalence=prevalence, scale=scale)
        for prevalence in (0.05, 0.02, 0.1)
        for scale in SCALES
    }
    cohorts["5%, equal groups"] = replace(SCREENING, sizes=(10_000, 10_000))
    cohorts |= {f"5%, {n} noise": replace(SCREENING, noise=n) for n in ("heavy-tailed", "skewed")}
    return sensitivity_table(cohorts, runs or 40)


def uneven_table(runs):
    cohorts = {f"Prevalence {p:.0%}": replace(UNEVEN, prevalence=p) for p in (0.4, 0.1)}
    return sensitivity_table(cohorts, runs or 100)


def fair_table(runs):
    grid, runs = Grid("Fair model", "Left alone"), runs or 100
    for name, cohort in {
        "Screening": SCREENING,
        "Screening, 2,000 rows": replace(SCREENING, sizes=(1_200, 800)),
        "Five uneven groups": UNEVEN,
        "Two groups of 100": Cohort((100, 100), (0, 0), 0.4),
    }.items():
        found = Runs.of(replace(cohort, shifts=(0,) * len(cohort.sizes)), runs)
        grid.add_row(name, f"{np.count_nonzero(~found.acted)} of {runs}")
    return grid


def provisional_table(runs):
    grid = Grid("55 subjects × 13 rows", "Recommended", "Provisional", "Either, and truly fairer")
    for name, bias in {"Fair": 0, "True ratio 0.63": 0.8}.items():
        population, rng, found = Population(55, 13, bias=bias), np.random.default_rng(0), []
        for _ in range(runs or 200):
            report = paritywatch.mitigate(population.draw(rng), **population.spec, repeats=1)
            policy = chosen(report, report.provisional and report.provisional.name).policy
            gain = true_gain("true_positive_rate", population.truth(), population.under(policy))
            found.append([report.recommended != "none", bool(report.provisional), gain > 0])
        grid.add_row(name, *(f"{share:.1%}" for share in np.mean(found, axis=0)))
    return grid


def budget_table(runs):
    grid = Grid("`top` of 10%", "Most used", "Mean used", "New count within the stated range")
    for name, cohort in {"Screening": SCREENING, "Five uneven groups": UNEVEN}.items():
        rng, spec = np.random.default_rng(0), cohort.spec | {"top": 0.1}
        del spec["threshold"]
        used, covered = [], []
        for _ in range(runs or 40):
            rows = cohort.draw(rng)
            best = chosen(paritywatch.mitigate(rows, **spec, repeats=1))
            used.append(np.mean(best.policy.decide(rows).decisions))
            counts = [sum(best.policy.decide(cohort.draw(rng)).decisions) for _ in range(5)]
            covered += [best.budget.low <= count <= best.budget.high for count in counts]
        grid.add_row(name, f"{max(used):.2%}", f"{np.mean(used):.2%}", f"{np.mean(covered):.1%}")
    return grid


if __name__ == "__main__":
    tables = {
        "screening": screening_table,
        "uneven": uneven_table,
        "fair": fair_table,
        "provisional": provisional_table,
        "budget": budget_table,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    for table in [arguments.table] if arguments.table else tables:
        Console(width=160).print(tables[table](arguments.runs))
