"""A whole study in this process, for the benchmarks and tests that run many."""

import os
import tempfile
from pathlib import Path

import torch

from paritywatch.studies import StudyOverrides, conclude_study, plan_study, resolve_spec, write_part
from paritywatch.table import Table
from paritywatch_workers.training.part import read_part, write_result
from paritywatch_workers.training.perceptrons import train_perceptrons

DATA = Path(os.environ.get("PARITYWATCH_TEST_DATA", "../shared/data"))
ALL_ARMS = [
    {"kind": "baseline"},
    {"kind": "mixup"},
    {"kind": "reweighting"},
    {"kind": "reject_option"},
    {"kind": "group_label_reweighting"},
    {"kind": "group_thresholds"},
    {"kind": "fairness_penalty"},
]


def make_plan(table, preset=None, **spec):
    return plan_study(Table.of(table), resolve_spec(preset, StudyOverrides(**spec)))


def train_part(plan, index, folder):
    write_part(plan, index, folder)
    part = read_part(folder)
    trained = train_perceptrons(part.networks, torch.device("cpu"), lambda share: None)
    write_result(folder, part, trained, "cpu")
    return folder / "result.npz"


def run_study(table, preset=None, **spec):
    plan = make_plan(table, preset, **spec)
    with tempfile.TemporaryDirectory() as folder:
        return conclude_study(
            plan, [train_part(plan, index, Path(folder, str(index))) for index in range(plan.parts)]
        )
