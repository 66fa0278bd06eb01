"""Statistical parity by sex on Adult: a study's arms beside Fairlearn's ExponentiatedGradient.

    python -m benchmarks.adult_study

Both sides fit logistic regression to the same features, without sex, on Adult's own training rows,
and are judged on its test rows. The same study then runs with boosted trees.
"""

import time

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.study_runs import ALL_ARMS, DATA, run_study

SPEC = {
    "label": "income",
    "positive": ">50K",
    "sensitive": ["sex"],
    "criterion": "statistical_parity",
    "model": {"kind": "logistic"},
    "training": {"epochs": 20, "batch_size": 256, "learning_rate": 0.003},
    "protocol": {"kind": "given_split"},
    "arms": ALL_ARMS,
}
TREES = SPEC | {
    "model": {"kind": "boosted_trees"},
    "training": {},
    "arms": [arm for arm in ALL_ARMS if arm["kind"] not in ("mixup", "fairness_penalty")],
}
BOUNDS = [0.001, 0.01, 0.02, 0.04]


def exponentiated_gradient(adult, bound):
    """Its test ratio and accuracy. It decides at random, so these are their expected values."""
    train, test = (adult[adult["split"] == side] for side in ("train", "test"))
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )
    inputs = encoder.fit_transform(train.drop(columns=["income", "sex", "split"]))
    peer = ExponentiatedGradient(
        LogisticRegression(max_iter=1000), DemographicParity(difference_bound=bound)
    )
    peer.fit(inputs, (train["income"] == ">50K").astype(int), sensitive_features=train["sex"])
    inputs = encoder.transform(test)
    chance = sum(w * peer.predictors_[i].predict(inputs) for i, w in peer.weights_.items() if w)
    female = (test["sex"] == "Female").to_numpy()
    accuracy = np.where(test["income"] == ">50K", chance, 1 - chance).mean()
    return chance[female].mean() / chance[~female].mean(), accuracy


def summary(report, arm):
    """An arm's name, ratio and accuracy."""
    comparisons = arm.audit.attributes[0].comparisons
    ratio = next(c.ratio.value for c in comparisons if c.criterion == report.criterion)
    mark = " (recommended)" * (arm.name == report.recommended)
    return arm.name + mark, ratio, arm.audit.overall.rates.accuracy.value


def main():
    adult = pd.read_parquet(DATA / "adult.parquet")
    start = time.process_time()
    report = run_study(adult, **SPEC).report
    middle = time.process_time()
    curve = [exponentiated_gradient(adult, bound) for bound in BOUNDS]
    seconds = middle - start, time.process_time() - middle

    print(f"{'':<40}{'ratio':>8}{'accuracy':>10}{'Fairlearn at that ratio':>26}")
    for bound, (ratio, accuracy) in zip(BOUNDS, curve, strict=True):
        print(f"{f'ExponentiatedGradient, bound {bound}':<40}{ratio:>8.3f}{accuracy:>10.4f}")

    def show(name, ratio, accuracy):
        peer = np.interp(ratio, *np.array(sorted(curve)).T, left=np.nan, right=np.nan)
        beside = "" if np.isnan(peer) else f"{peer:.4f}"
        print(f"{name:<40}{ratio:>8.3f}{accuracy:>10.4f}{beside:>26}")

    for arm in report.arms:
        show(*summary(report, arm))
        for point in arm.trade_off[1:]:
            show(f"  at strength {point.strength:g}", point.headline.value, point.accuracy)
    print(
        f"CPU seconds: {seconds[0]:.0f} for the study's {report.provenance.networks} networks, "
        f"{seconds[1]:.0f} for Fairlearn's {len(BOUNDS)} fits"
    )

    start = time.process_time()
    trees = run_study(adult, **TREES).report
    print(f"\nBoosted trees, in {time.process_time() - start:.0f} CPU seconds")
    for arm in trees.arms:
        print("{:<40}{:>8.3f}{:>10.4f}".format(*summary(trees, arm)))


if __name__ == "__main__":
    main()
