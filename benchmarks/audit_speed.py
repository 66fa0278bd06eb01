"""An audit with every interval, beside Fairlearn and AIF360 without any, on one pandas table.

python -m benchmarks.audit_speed [--rows N]
"""

import argparse
import logging
import time
from functools import partial
from operator import itemgetter

import fairlearn.metrics as fairlearn
import numpy as np

import paritywatch
from benchmarks.audit_cohort import RACES, SPECS, cohort

RATES = {
    "selection_rate": fairlearn.selection_rate,
    "true_positive_rate": fairlearn.true_positive_rate,
    "false_positive_rate": fairlearn.false_positive_rate,
    "false_negative_rate": fairlearn.false_negative_rate,
}


def with_fairlearn(frame):
    """Four rates for each cell of the intersection, and for neither attribute alone."""
    return fairlearn.MetricFrame(
        metrics=RATES,
        y_true=frame["label"],
        y_pred=frame["prediction"],
        sensitive_features=frame[["sex", "race"]],
    ).by_group


def with_aif360(coded):
    """The same four rates for the same cells. It takes only numbers, and is handed them."""
    from aif360.datasets import BinaryLabelDataset
    from aif360.metrics import ClassificationMetric

    attributes = ["sex", "race"]
    truth = BinaryLabelDataset(
        df=coded[[*attributes, "label"]],
        label_names=["label"],
        protected_attribute_names=attributes,
    )
    decided = truth.copy()
    decided.labels = coded[["prediction"]].to_numpy(float)
    rows = []
    for sex, race in np.ndindex(2, len(RACES)):
        metric = ClassificationMetric(truth, decided, [{"sex": sex, "race": race}])
        rows.append([getattr(metric, rate)(privileged=False) for rate in RATES])
    return rows


def fastest(run, repeats):
    """The least CPU time in seconds, over all threads, and what the run gave."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = run()
        times.append(time.process_time() - started)
    return min(times), result


def main(rows):
    logging.disable(logging.WARNING)  # AIF360 lists the optional packages that it misses.
    frame = cohort(rows).to_pandas()
    coded = frame.assign(**{name: frame[name].factorize(sort=True)[0] for name in ("sex", "race")})
    work = {
        "Fairlearn": (partial(with_fairlearn, frame), 1),
        "AIF360": (partial(with_aif360, coded), 1),
    }
    work |= {name: (partial(paritywatch.audit, frame, **spec), 5) for name, spec in SPECS.items()}
    # They take turns, so that a slow minute on the machine does not fall on one of them alone.
    rounds = [{name: fastest(*each) for name, each in work.items()} for _ in range(3)]
    best = {name: min((each[name] for each in rounds), key=itemgetter(0)) for name in work}
    (peer, fairlearn_rates), (other, aif360_rates) = best["Fairlearn"], best["AIF360"]
    print(f"{rows:,} rows. Fairlearn: {peer:.1f} s. AIF360: {other:.2f} s.\n")
    print("| Audit | Time | Times as fast as Fairlearn | As AIF360 |\n|---|---|---|---|")
    for name in SPECS:
        ours, report = best[name]
        found = [[getattr(g.rates, r).value for r in RATES] for g in report.attributes[-1].groups]
        np.testing.assert_allclose(found, fairlearn_rates)
        np.testing.assert_allclose(found, aif360_rates)
        print(f"| {name} | {1000 * ours:,.0f} ms | {peer / ours:.0f} | {other / ours:.1f} |")

    print("\n| 1,000 rows | One attribute | Two and their intersection |\n|---|---|---|")
    small = cohort(1000).to_dict(as_series=False)
    for name, spec in SPECS.items():
        specs = spec | {"sensitive": ["sex"]}, spec
        times = [fastest(partial(paritywatch.audit, small, **each), 30)[0] for each in specs]
        print(f"| {name} |", " | ".join(f"{1000 * each:.1f} ms" for each in times), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    main(parser.parse_args().rows)
