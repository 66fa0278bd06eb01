"""How often do a regression's 95% intervals hold the truth, and does the report warn if not?

python -m benchmarks.regression_coverage [--runs 300] [--seed 0] [--families costs ...] [--alike]

Each run is a whole audit of two groups. Group b has higher predictions, and outcomes that are a
quarter higher again than the model expects. The truth is computed from a million subjects, without
the project's estimators. With --alike the groups do not differ, and false verdicts are counted.
"""

import argparse
from itertools import product

import numpy as np
from scipy.special import expit

import paritywatch
from paritywatch.reporting.estimate import ends

POPULATION = 1_000_000
SHIFT, EXCESS = 0.5, 1.25
SIZES = [(30, 30), (300, 30), (200, 200)]
MEASURES = ["ME", "MAE", "RMSE", "error", "bias", "suffic."]
WARNINGS = {"heavy_tails", "few_outcomes", "few_subjects_hold_most_rows"}


def normal(rng, noise):
    """Symmetric errors, as of a grade."""
    return 1 + 0.3 * noise


def precise(rng, noise):
    """The model explains nearly everything, so that gaps within bins of score would show."""
    return 1 + 0.03 * noise


def student(rng, noise):
    """Symmetric errors with heavy tails: Student's t with 3 degrees of freedom."""
    return 1 + 0.2 * noise / np.sqrt(rng.chisquare(3, len(noise)) / 3)


def stays(rng, noise):
    """Lognormal with σ = 0.6, as lengths of stay are."""
    return np.exp(0.6 * noise - 0.18)


def rare(rng, noise):
    """Four outcomes in five are 0."""
    return (noise > 0.8416) * rng.gamma(3, 5 / 3, len(noise))


def costs(rng, noise):
    """Lognormal with σ = 1."""
    return np.exp(noise - 0.5)


def claims(rng, noise):
    """Three outcomes in ten are 0, and the rest are lognormal with σ = 1.5."""
    return (rng.random(len(noise)) < 0.7) * np.exp(1.5 * noise - 1.125) / 0.7


FAMILIES = {f.__name__: f for f in (normal, precise, student, stays, rare, costs, claims)}


def draw(rng, family, sizes, repeated, alike=False):
    """Draw both groups. A subject who repeats has 4 rows on average, correlated at 0.6."""
    rows = 1 + rng.poisson(3 * repeated, sum(sizes))
    who = np.arange(sum(sizes)).repeat(rows)
    in_b = who >= sizes[0]

    def correlated():
        return 0.6**0.5 * rng.normal(size=sum(sizes))[who] + 0.4**0.5 * rng.normal(size=len(who))

    risk = correlated() + SHIFT * (in_b & (not alike))
    predicted = np.exp(0.5 * risk)
    outcome = predicted * np.where(in_b & (not alike), EXCESS, 1) * family(rng, correlated())
    return {"who": who, "b": in_b, "risk": risk, "predicted": predicted, "outcome": outcome}


def truth(rng, family, sizes):
    """Return the values of `MEASURES`, of which the first three are group b's own."""
    rows = draw(rng, family, (POPULATION, POPULATION), repeated=False)
    errors, in_b = rows["predicted"] - rows["outcome"], rows["b"]
    a, b = errors[~in_b], errors[in_b]
    # Mantel and Haenszel's weights give each row of b the chance that its score is one of a's.
    weights = expit(np.log(sizes[0] / sizes[1]) + SHIFT**2 / 2 - SHIFT * rows["risk"][in_b])
    at_equal_score = np.average((EXCESS - 1) * rows["predicted"][in_b], weights=weights)
    own = [b.mean(), np.abs(b).mean(), np.sqrt(np.mean(b**2))]
    return [*own, own[1] / np.abs(a).mean(), b.mean() - a.mean(), at_equal_score]


def audit(rows):
    return paritywatch.audit(
        rows,
        task="regression",
        label="outcome",
        prediction="predicted",
        sensitive="b",
        subject="who",
        reference={"b": False},
    )


def run(rng, family, sizes, repeated, true):
    """Audit one sample, and return which intervals hold the truth and whether it warns."""
    report = audit(draw(rng, family, sizes, repeated))
    (attribute,) = report.attributes
    own = [estimate for _, estimate in attribute.groups[1].errors]
    gaps = {c.criterion: getattr(c, c.judged_on) for c in attribute.comparisons}
    found = [*own, gaps["error_parity"], gaps["bias_parity"], gaps["sufficiency"]]
    holds = [
        low <= value <= high for (low, high), value in zip(map(ends, found), true, strict=True)
    ]
    return [*holds, any(finding.code in WARNINGS for finding in report.findings)]


def count_false_verdicts(rng, families, runs):
    for name, sizes in product(families, SIZES):
        samples = (draw(rng, FAMILIES[name], sizes, n % 2, alike=True) for n in range(runs))
        unfair = sum(audit(rows).verdict == "unfair" for rows in samples)
        print(f"{name} {sizes[0]}+{sizes[1]}: unfair in {unfair} of {runs}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--alike", action="store_true")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.alike:
        count_false_verdicts(rng, options.families, options.runs)
        return
    print("Percent of runs that hold the truth and, in brackets, that hold it or warn")
    print(f"{'':26}{''.join(f'{name:>11}' for name in MEASURES)}{'warned':>8}")
    for name, sizes in product(options.families, SIZES):
        true = truth(rng, FAMILIES[name], sizes)
        for repeated in (False, True):
            runs = [run(rng, FAMILIES[name], sizes, repeated, true) for _ in range(options.runs)]
            *holds, warned = np.array(runs).T
            cells = (f"{100 * h.mean():.1f} ({100 * (h | warned).mean():.0f})" for h in holds)
            case = f"{name} {sizes[0]}+{sizes[1]}{' repeated' if repeated else ''}"
            print(
                f"{case:26}{''.join(f'{c:>11}' for c in cells)}{100 * warned.mean():8.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
