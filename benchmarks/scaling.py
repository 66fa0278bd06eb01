"""How time and memory grow from a million rows to ten million, for each job and option.

python -m benchmarks.scaling [NAME ...]

Each job runs in a fresh process, from a stored dataset to its report, as in a worker. Times are CPU
seconds, of which those in user mode leave out the kernel's time to supply memory.
A study trains many models, so it goes from a hundred thousand rows to a million.
"""

import subprocess
import sys
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import paritywatch
from benchmarks.audit_cohort import SPECS, cohort
from paritywatch.fairness import audit
from paritywatch.fairness.spec import AuditSpec
from paritywatch.mitigation import MitigationOptions, mitigate, prepare
from paritywatch.table import Table

SCORES, PEOPLE = SPECS["scores"], SPECS["scores and subjects"]
ROLES = {"label": "label", "sensitive": ["sex"], "subject": "person_key"}
AUDITS = SPECS | {
    "`weight`": SCORES | {"weight": "weight"},
    "`unit: subject`": PEOPLE | {"unit": "subject"},
    "`top`": PEOPLE | {"top": 0.1},
    "`strata`": PEOPLE | {"strata": ["site"]},
    "missing labels": PEOPLE | {"label": "followed_up"},
    "`most_favored`": PEOPLE | {"compare": "most_favored"},
    "`sufficiency`, `auc_parity`": PEOPLE | {"criteria": ["sufficiency", "auc_parity"]},
    "`baseline_score`": PEOPLE | {"baseline_score": "old_score"},
    "`where`": PEOPLE | {"where": {"site": [0, 1, 2]}},
    "`suppress_below`": PEOPLE | {"suppress_below": 11},
    "`search`": PEOPLE | {"search": ["site", "age"]},
    "regression": PEOPLE
    | {"task": "regression", "label": "age", "prediction": "estimate", "score": None},
}
OTHERS = {
    "mitigate": ROLES | {"score": "score"},
    "diagnose": ROLES | {"score": "score", "features": ["age", "site", "estimate"]},
    "study": ROLES
    | {"features": ["age", "score"], "model": {"kind": "boosted_trees"}, "seeds": [1]}
    | {"arms": [{"kind": "reweighting"}], "protocol": {"folds": 3}, "progress": False},
}


def write(path, rows):
    random, frame = np.random.default_rng(1), cohort(rows)
    age = random.integers(18, 90, rows)
    extra = {
        "weight": random.lognormal(size=rows),
        "site": random.integers(5, size=rows),
        "age": age,
        "estimate": age + random.normal(0, 8, rows),
        "old_score": (pl.col("score") + random.normal(0, 0.1, rows)).clip(0, 1),
        "followed_up": pl.when(pl.Series(random.random(rows) < 0.8)).then("label"),
    }
    Table(frame.with_columns(**extra)).save(path)


def cpu_seconds():
    """In user mode and in the kernel, of this process and its children."""
    return np.sum([getrusage(each)[:2] for each in (RUSAGE_SELF, RUSAGE_CHILDREN)], axis=0)


def run(name, path):
    started = cpu_seconds()
    if name in AUDITS:
        spec = AuditSpec(**AUDITS[name])
        audit(Table.load(path, spec.columns), spec)
    else:
        spec = OTHERS[name]
        columns = [*spec.get("features", ()), "score", "label", "sex", "person_key"]
        if name == "mitigate":  # A worker lets go of the table, which the library's caller cannot.
            roles = AuditSpec(**spec)
            mitigate(prepare(Table.load(path, columns), roles, MitigationOptions()))
        else:
            getattr(paritywatch, name)(Table.load(path, columns), **spec)
    user, system = cpu_seconds() - started
    status = Path("/proc/self/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(user + system, user, peak)


def main(names):
    def measure(name, rows):
        if not (path := Path(folder, f"{rows}.parquet")).exists():
            write(path, rows)
        command = [sys.executable, "-m", "benchmarks.scaling", "--run", name, path]
        return list(map(float, subprocess.check_output(command).split()))

    print("| Job | Seconds | With ten times the rows | Ratio | In user mode | Peak MiB |")
    with TemporaryDirectory() as folder:
        for name in names:
            rows = 10**5 if name == "study" else 10**6
            small, large = measure(name, rows), measure(name, 10 * rows)
            figures = small[0], large[0], large[0] / small[0], large[1] / small[1]
            cells = " | ".join(f"{each:.1f}" for each in figures)
            print(f"| {name} | {cells} | {large[2]:,.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        run(sys.argv[2], Path(sys.argv[3]))
    else:
        main(sys.argv[1:] or [*AUDITS, *OTHERS])
