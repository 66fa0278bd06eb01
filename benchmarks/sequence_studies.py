"""Whole studies of sequences, with each arm's test accuracy by group.

python -m benchmarks.sequence_studies digits|late_signal [--seeds N]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.sequence_runs import DIGITS, LATE_SIGNAL, Dataset, late_signal
from benchmarks.study_runs import DATA
from paritywatch_workers.training.devices import free_device


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["digits", "late_signal"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, free_device() as (device, _):
        if arguments.data == "digits":
            dataset, spec = Dataset.read(DATA / "spoken-digits.zip", Path(folder)), DIGITS
        else:
            dataset, spec = late_signal(Path(folder)), LATE_SIGNAL
        report = dataset.study(device, **spec, seeds=range(1, arguments.seeds + 1)).report

    print(f"{'':24}{'mean of seeds':>14}{'ensemble':>10}  by group")
    for arm in report.arms:
        groups = arm.audit.attributes[0].groups
        by_group = ", ".join(f"{group.name} {group.rates.accuracy.value:.3f}" for group in groups)
        together = arm.audit.overall.rates.accuracy.value
        print(f"{arm.name:24}{arm.mean.accuracy:14.3f}{together:10.3f}  {by_group}")
    print(report.reason, *(finding.message for finding in report.findings), sep="\n")


if __name__ == "__main__":
    main()
