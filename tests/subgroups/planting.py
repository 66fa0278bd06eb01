import numpy as np
import polars as pl

import paritywatch
from benchmarks import subgroup_cohorts as cohorts

COLUMNS = ["sex", "site", "insurance", "age"]
SPEC = cohorts.DECISIONS | {"search": COLUMNS, "effect": "assistive"}
OLD_AT_D = (pl.col("site") == "D") & (pl.col("age") >= 65)


def missing(table, subgroup, share=0.6, seed=2):
    """Take back a share of the subgroup's positive decisions."""
    unlucky = pl.Series(np.random.default_rng(seed).random(len(table)) < share)
    return table.with_columns(pl.col("flagged") & ~(subgroup.fill_null(False) & unlucky))


def descriptions(table, **spec):
    return [each.description for each in paritywatch.audit(table, **SPEC | spec).subgroups]
