"""Whether a gap's largest part is the planted cause, and whether the shares' intervals cover.

    python -m benchmarks.diagnosis_gaps [--runs N] [--family NAME ...]

The true shares owe nothing to the regression that a diagnosis fits. They are the exact Shapley
values of the true decision rule, over a large population: a coalition of features takes its values
from the group, and the other features take theirs from the reference. The group itself is one more
player, whose value is the unexplained rest.
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import expit

from paritywatch.diagnosis import DiagnosisSpec, prepare
from paritywatch.diagnosis.gaps.accounting import account_for
from paritywatch.diagnosis.gaps.description import describe_gap
from paritywatch.diagnosis.gaps.measuring import measure, significant
from paritywatch.reporting.estimate import ends
from paritywatch.table import Table

FEATURES = ["planted", "minor", "neutral", "decoy"]
"""`planted` makes most of the gap. `decoy` reveals the group best, and no rule reads it."""
PLAYERS = [*FEATURES, "in_b"]
POPULATION = 400_000


def shifted(random, in_b):
    normal = random.normal(size=(4, len(in_b)))
    return dict(zip(FEATURES, normal + np.outer([-0.7, -0.2, 0, 2], in_b), strict=True))


def opposed(random, in_b):
    x = shifted(random, in_b)
    return x | {"minor": x["minor"] + 0.45 * in_b}


def correlated(random, in_b):
    """The decoy is also a noisy copy of the planted feature, and the other two go together."""
    x = shifted(random, in_b)
    return x | {
        "decoy": 0.5 * x["decoy"] - x["planted"],
        "neutral": 0.6 * (x["minor"] + 0.2 * in_b) + 0.8 * x["neutral"],
    }


def wider(random, in_b):
    x = shifted(random, in_b)
    return x | {"planted": (x["planted"] + 0.7 * in_b) * (1 + in_b)}


def skewed(random, in_b):
    x = shifted(random, in_b)
    return x | {"planted": random.poisson(3 - 1.3 * in_b), "minor": np.exp(1.5 * x["minor"])}


def districts(random, in_b):
    x = shifted(random, in_b)
    return x | {"planted": np.floor(np.clip(3 * x["planted"] + 7, 0, 11)) * 5 % 12}


def unrecorded(random, in_b):
    x = shifted(random, in_b)
    missing = random.random(len(in_b)) < 0.05 + 0.45 * in_b
    return x | {"planted": np.where(missing, np.nan, x["planted"] + 0.7 * in_b)}


def total(x):
    return x["planted"] + 0.7 * x["minor"] + 0.7 * x["neutral"]


def tree(x):
    left = (x["neutral"] > 1) & (x["minor"] > 0)
    return np.where(x["planted"] > 0.2, (x["minor"] > -0.8) | (x["neutral"] > 0.5), left)


@dataclass(frozen=True)
class Family:
    """`rule` gives each row's chance of a positive decision."""

    rule: Callable
    features: Callable = shifted
    people: int = 3000
    share_in_b: float = 0.4
    rows: int = 1
    rate: str = "selection_rate"
    categorical: tuple = ()

    def population(self, random, in_b):
        x = self.features(random, in_b) | {"in_b": in_b}
        x["ill"] = random.random(len(in_b)) < expit(np.nan_to_num(x["planted"]) + x["neutral"])
        return x

    def sample(self, seed):
        """With several rows each, a person keeps all but `neutral`, and their luck."""
        random = np.random.default_rng(seed)
        x = self.population(random, random.random(self.people) < self.share_in_b)
        counts = 1 + random.poisson((self.rows - 1) * random.lognormal(-0.125, 0.5, self.people))
        person = np.arange(self.people).repeat(counts)
        x = {name: values[person] for name, values in x.items()}
        if self.rows > 1:
            x["neutral"] = random.normal(size=len(person))
        decision = random.random(self.people)[person] < self.rule(x)
        group = np.where(x.pop("in_b"), "b", "a")
        columns = x | {"person": person, "group": group, "decision": decision}
        return Table(pl.DataFrame(columns, nan_to_null=True))

    def gap(self, seed):
        spec = DiagnosisSpec(
            label="ill",
            sensitive=["group"],
            reference={"group": "a"},
            subject="person",
            prediction="decision",
            features=FEATURES,
            categorical=list(self.categorical),
        )
        # These are the steps of `diagnose`, but for the one gap that the family is about.
        data = prepare(self.sample(seed), spec)
        wanted = [each for each in significant(data, measure(data)) if each.rates.name == self.rate]
        return next(map(describe_gap, account_for(data, wanted)), None)

    def true_shares(self, size=POPULATION):
        random = np.random.default_rng(10**6)
        a, b = (self.population(random, np.full(size, in_b)) for in_b in (False, True))
        if self.rate != "selection_rate":
            kept = [np.flatnonzero(x["ill"] == (self.rate == "true_positive_rate")) for x in (a, b)]
            size = min(map(len, kept))
            a, b = ({n: x[n][rows[:size]] for n in x} for x, rows in zip((a, b), kept, strict=True))
        count = len(PLAYERS)
        coalitions = [frozenset(c) for k in range(count + 1) for c in combinations(PLAYERS, k)]
        worth = {c: np.mean(self.rule(a | {name: b[name] for name in c})) for c in coalitions}
        values = {
            name: sum(
                (worth[c | {name}] - worth[c]) / (count * math.comb(count - 1, len(c)))
                for c in coalitions
                if name not in c
            )
            for name in PLAYERS
        }
        return {name: value / sum(values.values()) for name, value in values.items()}


FAMILIES = {
    # The method assumes effects that add up in log odds. In `additive`, `tree`, `conjunction` and
    # `exclusive_or`, they do not.
    "additive": Family(lambda x: 0.5 + 0.3 * np.tanh(x["planted"]) + 0.2 * np.tanh(x["minor"])),
    "logistic": Family(lambda x: expit(1.5 * total(x))),
    "threshold": Family(lambda x: total(x) > 0),
    "rare_decisions": Family(lambda x: total(x) > 2.2),
    "tree": Family(tree),
    "conjunction": Family(lambda x: (x["planted"] > 0) & (x["minor"] > 0) & (x["neutral"] > -1)),
    "exclusive_or": Family(lambda x: (x["planted"] > 0) ^ (x["minor"] > 0.7)),
    "opposed": Family(lambda x: total(x) > 0, opposed),
    "correlated": Family(lambda x: total(x) > 0, correlated),
    "u_shaped": Family(lambda x: x["planted"] ** 2 - x["minor"] > 2, wider),
    "skewed": Family(lambda x: x["planted"] + np.log(x["minor"]) / 2 > 3, skewed),
    "categories": Family(
        lambda x: x["planted"] * 5 % 12 / 3 + 0.7 * x["minor"] > 2,
        districts,
        categorical=("planted",),
    ),
    "missing_values": Family(lambda x: np.nan_to_num(total(x), nan=-2) > 0, unrecorded),
    "reads_the_group": Family(lambda x: total(x) - 0.4 * x["in_b"] > 0),
    "true_positive_rate": Family(lambda x: total(x) > 0.5, rate="true_positive_rate"),
    "false_positive_rate": Family(lambda x: total(x) > -0.5, rate="false_positive_rate"),
    "small_group": Family(lambda x: total(x) > 0, share_in_b=0.04),
    "300_people": Family(lambda x: total(x) > 0, people=300),
    "repeated_rows": Family(lambda x: expit(2 * total(x)), people=200, rows=8),
    "30000_people": Family(lambda x: total(x) > 1, people=30_000),
}


def assess(family, runs, population=POPULATION):
    """Return the runs with a gap, how often `planted` led, and the shares and their coverage."""
    truth = family.true_shares(population)
    gaps = [gap for gap in map(family.gap, range(runs)) if gap]
    shares = [{p.name: p.share for p in gap.parts} | {"in_b": gap.unexplained} for gap in gaps]
    means = {name: np.mean([each[name].value for each in shares]) for name in PLAYERS}
    covered = {
        name: np.mean([low <= truth[name] <= high for low, high in (ends(s[name]) for s in shares)])
        for name in PLAYERS
    }
    first = np.mean([gap.parts[0].name == "planted" for gap in gaps])
    return len(gaps), first, truth, means, covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=FAMILIES)
    arguments = parser.parse_args()
    print("For each part: the true share, the mean estimate, and the coverage of 95% intervals.")
    names = (name.rjust(17) for name in (*FEATURES, "unexplained"))
    print(f"{'family':20} gaps first covered", *names)
    for name in arguments.family:
        gaps, first, truth, means, covered = assess(FAMILIES[name], arguments.runs)
        cells = (f"{truth[p]:7.2f}{means[p]:6.2f}{covered[p]:5.0%}"[-17:] for p in PLAYERS)
        coverage = np.mean(list(covered.values()))
        print(f"{name:20}{gaps:5}{first:6.0%}{coverage:8.0%}", *cells, flush=True)


if __name__ == "__main__":
    main()
