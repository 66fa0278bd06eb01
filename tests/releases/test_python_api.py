"""Every Python name of a release still imports from where it did, and takes the same arguments."""

import json
from pathlib import Path

import pytest

from tests.releases.python_api import broken_calls, parameters

RECORDS = sorted((Path(__file__).parent / "python").glob("*.json"))


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.stem)
def test_released_names_import_and_take_the_same_arguments(record):
    released = json.loads(record.read_text())
    broken = {n: list(broken_calls(old or [], parameters(n) or [])) for n, old in released.items()}
    assert len(released) > 80
    assert {name: how for name, how in broken.items() if how} == {}


TABLE, SPEC = ["table", "POSITIONAL_OR_KEYWORD", True], ["spec", "POSITIONAL_OR_KEYWORD", True]
LIMITS = ["limits", "KEYWORD_ONLY", False]


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        ([SPEC, TABLE, LIMITS], True),
        ([TABLE, SPEC], True),
        ([TABLE, SPEC, ["limits", "KEYWORD_ONLY", True]], True),
        ([TABLE, SPEC, LIMITS, ["seed", "KEYWORD_ONLY", False]], False),
    ],
)
def test_a_break_would_be_noticed(new, breaks):
    assert bool(list(broken_calls([TABLE, SPEC, LIMITS], new))) == breaks


def test_the_first_release_is_on_record():
    assert RECORDS[0].stem == "0.1.0"
