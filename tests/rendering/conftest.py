import numpy as np
import polars as pl
import pytest

import paritywatch
from tests.diagnosis.running import report as diagnose
from tests.rendering.overviews import alert, overview

MARKUP = "<q id='x'>\"R&amp;D\"</q> {{ 1 }}"
LONG = "Native Hawaiian or Other Pacific Islander, as self-reported at intake " + "W" * 60
COMPAS = {
    "label": "two_year_recid",
    "score": "decile_score",
    "threshold": 5,
    "sensitive": ["race"],
    "reference": {"race": "Caucasian"},
}


@pytest.fixture(scope="session")
def compas(real_data):
    return pl.read_csv(real_data / "compas.csv")


@pytest.fixture(scope="session")
def awkward_reports():
    """One of each kind, with markup for the name of a column and a group, and a long name."""
    from benchmarks.study_runs import ALL_ARMS, run_study

    generator = np.random.default_rng(0)
    groups = generator.choice([MARKUP, LONG, "عربي"], 600, p=[0.6, 0.25, 0.15])
    signal = generator.normal(size=600)
    table = {
        MARKUP: groups,
        "x": signal,
        "y": (signal + generator.normal(size=600) > 0).astype(int),
        "score": 1 / (1 + np.exp(1.5 * (groups == LONG) - signal)),
        "old": generator.random(600),
        "person": [f"{MARKUP}{row}" for row in range(600)],
    }
    roles = {"label": "y", "sensitive": [MARKUP], "subject": "person"}
    study = {
        "features": ["x"],
        "arms": ALL_ARMS,
        "seeds": [1, 2],
        "protocol": {"folds": 2},
        "training": {"epochs": 3, "batch_size": 64},
        "grid": {"learning_rate": [0.01, 0.1]},
    }
    ratios = {MARKUP: [1, 0.5, None], LONG: [1, 1, 1]}
    return {
        "audit": paritywatch.audit(table, **roles, score="score", baseline_score="old"),
        "regression": paritywatch.audit(
            table, **roles | {"label": "x"}, task="regression", prediction="old", top=0.2
        ),
        "mitigation": paritywatch.mitigate(table, **roles, score="score", repeats=1),
        "study": run_study(table, **roles, **study).report,
        "diagnosis": diagnose(table, **roles, features=["x"], score="old"),
        "deployment": overview(ratios, [alert(MARKUP, 1)], name=LONG, versions=[LONG, MARKUP, "3"]),
    }
