"""The small model that both servers serve. This folder runs in their environment, not ours."""

import numpy as np


def probabilities(age, priors, male):
    risk = 1 / (1 + np.exp(0.04 * np.nan_to_num(age, nan=30) - 0.15 * priors - 0.3 * male - 0.5))
    return np.column_stack([1 - risk, risk])


def of_frame(rows):
    age = rows["age"].to_numpy(float)
    return probabilities(age, rows["priors_count"].to_numpy(), (rows["sex"] == "Male").to_numpy())
