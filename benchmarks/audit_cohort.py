"""A generated table of any size for the benchmarks, and the audits to run on it."""

import numpy as np
import polars as pl

RACES = ["Asian", "Black", "Hispanic", "Other", "White"]
_CROSSED = {"label": "label", "sensitive": ["sex", "race"], "intersections": True}
SPECS = {
    "decisions": {**_CROSSED, "prediction": "prediction"},
    "decisions and subjects": {**_CROSSED, "prediction": "prediction", "subject": "person_key"},
    "scores": {**_CROSSED, "score": "score"},
    "scores and subjects": {**_CROSSED, "score": "score", "subject": "person_key"},
}


def cohort(rows, seed=0):
    """Ten rows for each person on average, in no order, with groups as text."""
    rng = np.random.default_rng(seed)
    people = rows // 10
    person = rng.integers(people, size=rows)
    label = rng.random(rows) < 0.4
    score = 1 / (1 + np.exp(1 - 1.5 * label - rng.standard_normal(rows)))
    return pl.DataFrame(
        {
            "label": label.astype(np.int64),
            "prediction": (score >= 0.5).astype(np.int64),
            "score": score,
            "person_key": person,
            "sex": pl.Series(["female", "male"]).gather(rng.integers(2, size=people)[person]),
            "race": pl.Series(RACES).gather(rng.integers(len(RACES), size=people)[person]),
        }
    )
