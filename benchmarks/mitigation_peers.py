"""Scores in the forms that AIF360 and Fairlearn take."""

import numpy as np
import pandas as pd
from aif360.datasets import BinaryLabelDataset
from sklearn.base import BaseEstimator


class GivenScores(BaseEstimator):
    """A fitted model whose one feature is its score."""

    def fit(self, scores, labels):
        return self

    def predict(self, scores):
        return np.asarray(scores)[:, 0]

    def __sklearn_is_fitted__(self):
        return True


def aif360_dataset(scores, labels, groups):
    dataset = BinaryLabelDataset(
        df=pd.DataFrame({"label": np.array(labels, float), "group": np.array(groups, float)}),
        label_names=["label"],
        protected_attribute_names=["group"],
    )
    dataset.scores = np.array(scores)[:, None]
    return dataset
