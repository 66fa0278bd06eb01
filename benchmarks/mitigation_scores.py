"""Three real models' scores, each for two groups."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

DATA = Path(os.environ.get("PARITYWATCH_TEST_DATA", "../shared/data"))


@dataclass(frozen=True)
class Case:
    table: pl.DataFrame
    spec: dict

    def columns(self, rows):
        names = self.spec["score"], self.spec["label"], *self.spec["sensitive"]
        return [rows[name].to_numpy() for name in names]

    def halves(self, seed):
        """No subject is in both, and each has half of every group's positives and negatives."""
        rows = self.table.with_row_index()
        subject, kind = (
            self.spec.get("subject", "index"),
            [self.spec["label"], *self.spec["sensitive"]],
        )
        people = rows.unique(subject, keep="first", maintain_order=True)
        people = people[np.random.default_rng(seed).permutation(len(people))]
        first = people.sort(kind, maintain_order=True)[subject].gather_every(2)
        chosen = rows[subject].is_in(first.implode())
        return self.table.filter(chosen), self.table.filter(~chosen)


def compas(folder):
    table = pl.read_csv(folder / "compas.csv")
    return Case(
        table.filter(pl.col("race").is_in(["African-American", "Caucasian"])),
        {"label": "two_year_recid", "score": "decile_score", "threshold": 5, "sensitive": ["race"]},
    )


def compas_tenths(folder):
    """The deciles divided by ten, which look like probabilities, so reject options are tried."""
    case = compas(folder)
    return Case(
        case.table.with_columns(pl.col("decile_score") / 10), case.spec | {"threshold": 0.5}
    )


def depresjon(folder):
    return Case(
        pl.read_csv(folder / "depresjon-predictions.csv"),
        {"label": "depressed", "score": "score", "sensitive": ["gender"], "subject": "subject"},
    )


def adult(folder, *, boosted=False):
    """The test rows, scored by a logistic regression or by boosted trees that are blind to sex."""
    table = pl.read_parquet(folder / "adult.parquet")
    table = table.with_columns(rich=(pl.col("income") == ">50K").cast(pl.Int8))
    numbers, training = cs.numeric(), (table["split"] == "train").to_numpy()
    features = table.drop("income", "rich", "sex", "split")
    features = features.with_columns((numbers - numbers.mean()) / numbers.std())
    inputs = features.to_dummies(~numbers).to_numpy()
    trees = HistGradientBoostingClassifier(random_state=0)
    linear = LogisticRegression(max_iter=1000)
    model = (trees if boosted else linear).fit(inputs[training], table["rich"].filter(training))
    scores = model.predict_proba(inputs[~training])[:, 1]
    return Case(
        table.filter(~training).select("rich", "sex", score=scores),
        {"label": "rich", "score": "score", "sensitive": ["sex"]},
    )
