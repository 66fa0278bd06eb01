"""Does a study leave a fair model alone, and does what it recommends mend a planted bias?

python -m benchmarks.study_simulation [--runs N]
"""

import argparse

import numpy as np
import polars as pl

from benchmarks.study_runs import ALL_ARMS, run_study
from paritywatch.studies import load_model

SPEC = {
    "label": "ill",
    "sensitive": ["sex"],
    "subject": "person",
    "model": {"kind": "logistic"},
    "training": {"epochs": 12, "batch_size": 128, "learning_rate": 0.06},
    "protocol": {"folds": 3},
    # Logistic regression has one optimum, so more seeds would add little but time.
    "seeds": [1],
}


def cohort(seed, people, days, bias=0.0):
    """A third of the people are women. Their `symptom` reads `bias` too low, and `build` tells the
    sexes apart. A person's days are alike: half of the noise is the person's own."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), days)
    female, ill = person % 3 == 0, (random.random(people) < 0.4)[person]

    def noise():
        return (random.normal(size=people)[person] + random.normal(size=len(person))) / 2**0.5

    return pl.DataFrame(
        {
            "person": person,
            "sex": np.where(female, "f", "m"),
            "ill": ill.astype(int),
            "symptom": 1.5 * ill - bias * female + noise(),
            "sleep": noise() - 0.5 * ill,
            "build": (bias > 0) * 0.5 * female + noise(),
        }
    )


def true_ratio(model, fresh):
    """Of the true positive rates, women's over men's, on people that no study has seen."""
    found = fresh.with_columns(found=pl.Series(load_model(model).predict(fresh).decisions))
    women, men = (found.filter(sex=sex, ill=1)["found"].mean() for sex in "fm")
    return women / men


def simulate(bias, people, days, runs):
    """One row of the table."""
    fresh, results = cohort(0, 60_000, 1, bias), []
    for seed in range(1, runs + 1):
        outcome = run_study(cohort(seed, people, days, bias), **SPEC, arms=ALL_ARMS)
        names = ["baseline", outcome.report.recommended]
        ratios = [true_ratio(outcome.models[name], fresh) for name in names]
        results.append([names[0] == names[1], *ratios])
    alone, before, after = np.array(results).T
    changed = after[alone == 0]
    mended = f"{np.sum((changed >= 0.8) & (changed <= 1.2))} of {len(changed)}"
    return (
        f"{bias:>4}{people:>8}{days:>6}{alone.mean():>12.0%}{np.median(before):>22.2f}"
        f"{np.median(after):>13.2f}{mended:>20}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    print("bias  people  days  left alone  true ratio: baseline  recommended  in band if changed")
    for bias, people, days in [(0, 55, 12), (1, 55, 12), (1, 1500, 1)]:
        print(simulate(bias, people, days, runs), flush=True)


if __name__ == "__main__":
    main()
