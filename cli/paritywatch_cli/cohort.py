"""This is the demo's synthetic cohort. Nobody in it is real, and its bias is planted."""

from typing import Any

import numpy as np
import polars as pl

DESCRIPTION = (
    "A SYNTHETIC cohort of 400 patients with 4 to 12 rows each. The planted bias: illness brings "
    "women fewer extra visits than men, so a model that goes by visits misses more of them."
)
ROLES: dict[str, Any] = {"label": "ill", "sensitive": ["sex"], "subject": "patient"}
_PATIENTS = 400


def make_cohort() -> pl.DataFrame:
    """Simulate the cohort, in which `risk` is the score of a model that knows only `visits`."""
    random = np.random.default_rng(1)
    female = random.random(_PATIENTS) < 0.35
    ill = random.random(_PATIENTS) < 0.45
    age = random.integers(20, 80, _PATIENTS)
    usual = random.normal(np.where(female, 6, 8), 1) + ill * np.where(female, 5, 7)
    patient = np.repeat(np.arange(_PATIENTS), random.integers(4, 13, _PATIENTS))
    visits = random.poisson(usual.clip(min=0)[patient])
    return pl.DataFrame(
        {
            "patient": [f"synthetic-{number:03}" for number in patient],
            "sex": np.where(female, "female", "male")[patient],
            "age": age[patient],
            "visits": visits,
            "ill": ill[patient].astype(int),
            "risk": (1 / (1 + np.exp(-(visits - 10.5) / 2))).round(4),
        }
    )
