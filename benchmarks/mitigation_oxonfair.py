"""OxonFair's decisions for `mitigation_adult`, which runs this in OxonFair's own environment.

python mitigation_oxonfair.py PROBLEMS.npz DECISIONS.npy CRITERION RATIO...
"""

import sys

import numpy as np
from oxonfair import DataDict, FairPredictor, group_metrics

RATIOS = {
    "statistical_parity": group_metrics.disparate_impact,
    "equal_opportunity": group_metrics.recall.ratio,
}


def rows(scores, labels, groups):
    return DataDict(labels.astype(int), np.column_stack([1 - scores, scores]), groups.astype(int))


def decide(fitting, fresh, criterion, ratios):
    """The most accurate decisions at each lowest ratio."""
    peer = FairPredictor(None, rows(*fitting))
    for ratio in ratios:
        peer.fit(group_metrics.accuracy, RATIOS[criterion], ratio, recompute=False)
        yield peer.predict(rows(*fresh))


if __name__ == "__main__":
    source, target, criterion, *ratios = sys.argv[1:]
    problems = np.load(source)
    splits = zip(problems["fitting"], problems["fresh"], strict=True)
    np.save(target, [list(decide(*split, criterion, map(float, ratios))) for split in splits])
