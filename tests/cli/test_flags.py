"""Flags are made from the fields of the specs."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import TypedDict

import pytest
import typer

from paritywatch import keywords
from paritywatch.errors import InputError
from paritywatch_cli import flags
from paritywatch_cli.cohort import make_cohort
from tests.stack import run_in_process

AUDIT = ["--label", "ill", "--score", "risk", "--sensitive", "sex", "--subject", "patient"]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    path = tmp_path_factory.mktemp("flags") / "cohort.csv"
    make_cohort().write_csv(path)
    return path


def fields_of(spec, line):
    seen = []

    @flags.spec_flags(spec)
    def command(file: str, fields: flags.Fields):
        seen.append(fields)

    app = typer.Typer()
    app.command(cls=flags.VariadicCommand)(command)
    app(shlex.split(line), standalone_mode=False)
    return seen[0]


def test_flags_reach_the_spec_with_their_types(cohort):
    options = "--effect assistive --top 0.1 --lower-is-positive --strata age --bins age=50 "
    options += "--compare most_favored --negligible 0.01 --min-subjects 5 --unlabeled negative "
    options += "--unit subject --planned-ratio 0.9 --json"
    done = run_in_process("audit", cohort, *AUDIT, *options.split())
    expected = {
        "effect": "assistive",
        "top": 0.1,
        "lower_is_positive": True,
        "strata": ["age"],
        "compare": "most_favored",
        "negligible": 0.01,
        "min_subjects": 5,
        "unlabeled": "negative",
        "unit": "subject",
        "planned_ratio": 0.9,
    }
    spec = json.loads(done.stdout)["provenance"]["spec"]
    assert {name: spec[name] for name in expected} == expected


def test_top_is_refused_beside_a_threshold_that_equals_the_default(cohort):
    done = run_in_process("audit", cohort, *AUDIT, "--top", "0.1", "--threshold", "0.5")
    assert done.returncode == 2
    assert "`top` cannot be combined with `threshold`" in done.stderr


@pytest.mark.parametrize(
    ("spec", "line", "fields"),
    [
        (keywords.AuditKeywords, "--band 0.7 1.4 f", {"band": (0.7, 1.4)}),
        (keywords.AuditKeywords, "f --missing-values -9 ?", {"missing_values": ["-9", "?"]}),
        (keywords.AuditKeywords, "f --bins a.b=1,2 c=", {"bins": {"a.b": ["1", "2"], "c": []}}),
        (keywords.AuditKeywords, "f --reference 'age=a=b,c'", {"reference": {"age": "a=b,c"}}),
        (keywords.DiagnosisKeywords, "f --population f=1", {"population": {"f": "1"}}),
        (
            keywords.StudyKeywords,
            """f --model kind=mlp hidden=8,4 --arms mixup '{"kind": "mixup", "name": "b"}'""",
            {
                "model": {"kind": "mlp", "hidden": ["8", "4"]},
                "arms": [{"kind": "mixup"}, {"kind": "mixup", "name": "b"}],
            },
        ),
    ],
)
def test_each_shape_of_field_has_a_way_to_be_typed(spec, line, fields):
    assert fields_of(spec, line) == fields


def test_dots_lead_into_nested_settings_and_may_be_part_of_a_columns_name():
    class Reading(TypedDict):
        missing: Sequence[str]
        merge: Mapping[str, Sequence[str]]

    entries = {}
    for key, text in [("q.1.missing", "?"), ("q.1.missing", "-9"), ("q.1.merge.a.b", "x,y")]:
        flags._assign(entries, Mapping[str, Reading], key, text)
    assert entries == {"q.1": {"missing": ["?", "-9"], "merge": {"a.b": ["x", "y"]}}}


def test_a_setting_overrides_its_own_key_in_a_spec_files_section(tmp_path):
    (tmp_path / "spec.json").write_text('{"training": {"epochs": 9, "batch_size": 4}}')
    fields = fields_of(keywords.StudyKeywords, f"f --spec {tmp_path}/spec.json --training epochs=2")
    assert fields == {"training": {"epochs": "2", "batch_size": 4}}


@pytest.mark.parametrize("words", ["--reference male", "--bins {age"])
def test_a_malformed_value_names_its_flag(words):
    with pytest.raises(InputError, match=words.split()[0]):
        fields_of(keywords.AuditKeywords, f"f {words}")
