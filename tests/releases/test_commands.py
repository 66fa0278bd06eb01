"""Every command of a release still exists, and takes the same arguments and flags."""

import json
from pathlib import Path

import pytest

from tests.releases.commands import broken_commands, commands

RECORDS = sorted((Path(__file__).parent / "flags").glob("*.json"))


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.stem)
def test_released_commands_take_the_same_flags(record):
    released = json.loads(record.read_text())
    assert "--label" in released["paritywatch audit"]
    assert list(broken_commands(released, dict(commands()))) == []


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        ({}, True),
        ({"audit": {}}, True),
        ({"audit": {"--label": True}}, True),
        ({"audit": {"--label": False, "--top": True}}, True),
        ({"audit": {"--label": False, "--top": False}, "demo": {}}, False),
    ],
)
def test_a_break_would_be_noticed(new, breaks):
    assert bool(list(broken_commands({"audit": {"--label": False}}, new))) == breaks


def test_the_first_release_is_on_record():
    assert RECORDS[0].stem == "0.1.0"
