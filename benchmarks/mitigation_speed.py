"""The reject option's search beside AIF360's, and whole mitigations of a million scores.

python -m benchmarks.mitigation_speed
"""

import time
import timeit
from functools import partial

import numpy as np
import polars as pl
from aif360.algorithms.postprocessing import RejectOptionClassification
from fairlearn.postprocessing import ThresholdOptimizer

from benchmarks.mitigation_peers import GivenScores, aif360_dataset
from benchmarks.mitigation_population import Population
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions, mitigate, prepare, search_reject_option
from paritywatch.mitigation.cross_fitting import CrossFitting
from paritywatch.table import Table


def seconds(work, runs):
    return float(np.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=runs)))


def prepared(population, frame, criterion="equal_opportunity"):
    spec, options = AuditSpec(**population.spec), MitigationOptions(criterion=criterion)
    return prepare(Table.of(frame), spec, options)


def whole(*arguments):
    return mitigate(prepared(*arguments)).report


def draw(population):
    return pl.DataFrame(population.draw(np.random.default_rng(0)))


def reject_options():
    population = Population(2000, bias=0.8)
    frame = draw(population)

    def search():
        problem = prepared(population, frame)
        return search_reject_option(CrossFitting(problem).sweeps(), problem.goal, two_sided=True)

    def aif360(**grid):
        dataset = aif360_dataset(frame["score"], frame["label"], frame["group"] == "b")
        groups, metric = ([{"group": 1}], [{"group": 0}]), "Equal opportunity difference"
        RejectOptionClassification(*groups, metric_name=metric, **grid).fit(dataset, dataset)

    ours = seconds(search, 21)
    like = {"low_class_thresh": 0.5, "num_class_thresh": 1, "num_ROC_margin": 501}
    print(f"{'2,000 rows':<64}{'CPU s':>9}{'÷ our search':>14}")
    for name, taken in [
        ("Our search, from the table: 501 values of τ, either group", ours),
        ("AIF360, as it comes: 100 thresholds × 50 margins", seconds(aif360, 1)),
        ("AIF360 on our grid: 1 threshold × 501 margins", seconds(partial(aif360, **like), 3)),
        ("Our whole mitigation: 48 fits, 4 audits", seconds(partial(whole, population, frame), 5)),
    ]:
        print(f"{name:<64}{taken:>9.4f}{taken / ours:>14,.0f}")


def millions():
    print("\nA million scores")
    lone, repeated = Population(1_000_000, bias=0.8), Population(100_000, 10, bias=0.8)
    for population, criterion in [
        (repeated, "equal_opportunity"),
        (lone, "equalized_odds"),
        (lone, "equal_opportunity"),
    ]:
        frame = draw(population)
        name = f"Our whole mitigation: {population.subjects:,} subjects, {criterion}"
        print(f"{name:<64}{seconds(partial(whole, population, frame, criterion), 1):>9.2f}")
    peer = ThresholdOptimizer(
        estimator=GivenScores(), constraints="true_positive_rate_parity", prefit=True
    )
    columns = frame[["score"]].to_numpy(), frame["label"].to_numpy().astype(int)
    taken = seconds(partial(peer.fit, *columns, sensitive_features=frame["group"].to_numpy()), 1)
    print(f"{'Fairlearn, one fit of ThresholdOptimizer':<64}{taken:>9.2f}")


if __name__ == "__main__":
    reject_options()
    millions()
