"""A whole study in this process, for the benchmarks and tests that run many."""

import os
import tempfile
from pathlib import Path

from paritywatch.shard_format import Context
from paritywatch.studies import (
    StudyOverrides,
    conclude_study,
    plan_study,
    resolve_spec,
    write_shard,
)
from paritywatch.table import Table
from paritywatch_workers.training.running import run_shard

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


def train_shard(plan, index, folder):
    write_shard(plan, index, folder)
    return run_shard(Context(folder, lambda share: None, "cpu"))


def run_study(table, preset=None, **spec):
    plan = make_plan(table, preset, **spec)
    with tempfile.TemporaryDirectory() as folder:
        return conclude_study(
            plan,
            [train_shard(plan, index, Path(folder, str(index))) for index in range(plan.shards)],
        )
