"""The table of finding codes against the source, the manual and the three kinds of report."""

import re
from pathlib import Path

import numpy as np
import pytest

import paritywatch
from paritywatch.reporting.findings import FINDINGS
from tests.diagnosis.running import report
from tests.studies.cohorts import BASELINE, PEOPLE, study

ROOT = Path(__file__).parents[2]
SOURCE = "".join(
    path.read_text()
    for package in ("service", "workers")
    for path in (ROOT / package).rglob("*.py")
    if path.parts[-2:] != ("reporting", "findings.py")
)


def test_the_table_holds_the_codes_that_the_source_uses_and_no_other():
    used = set(re.findall(r'\b(?:finding|on_missing)\(\s*"(\w+)"', SOURCE))
    assert len(used) > 30
    assert used <= set(FINDINGS)
    assert [code for code in FINDINGS if f'"{code}"' not in SOURCE] == []
    assert not re.search(r"\bFinding\(", SOURCE)


def test_the_manual_explains_every_code():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert [code for code in FINDINGS if f"`{code}`" not in manual] == []


@pytest.mark.parametrize(("every", "severity"), [(25, "info"), (15, "warning")])
def test_rows_without_a_group_weigh_alike_in_every_kind_of_report(every, severity):
    table = PEOPLE.with_columns(
        PEOPLE["sex"].clone().scatter(np.arange(0, len(PEOPLE), every), None)
    )
    roles = {"label": "ill", "sensitive": ["sex"]}
    reports = [
        paritywatch.audit(table, **roles, score="symptom", threshold=0),
        report(table, **roles, checks=["population"]),
        study(table, arms=BASELINE, checks=[]).report,
    ]
    found = [f.severity for r in reports for f in r.findings if f.code.startswith("unknown_group")]
    assert found == [severity] * 3
