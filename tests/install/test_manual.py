"""The manual's commands run, and what it names exists."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from paritywatch.limits import Limits
from paritywatch.settings import Settings
from paritywatch_cli.cohort import make_cohort
from tests.conftest import ROOT
from tests.fixtures import require_program
from tests.stack import Stack, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# test_packages.py runs the demo, which takes long. Here the cohort is written directly.
DEMO = "paritywatch demo --save cohort.csv"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("manual")) as stack:
        yield stack.up()


@pytest.mark.slow
@each_page([page for page in PAGES if blocks(page, "sh") or blocks(page, "python")])
def test_a_pages_commands_run_in_order(page, keyless, tmp_path):
    for name in set(re.findall(r"\b(?:curl|jq)\b", "".join(blocks(page, "sh")))):
        require_program(name)
    make_cohort().write_csv(tmp_path / "cohort.csv")
    variables = environment(server_url=keyless.url)
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    for language, program in [("sh", ["bash", "-euo", "pipefail"]), ("python", [sys.executable])]:
        script = "".join(blocks(page, language)).replace(":8000", f":{keyless.port}")
        script = script.replace(DEMO, "true")
        done = subprocess.run(
            [*program, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr
        assert '"type":"about:blank"' not in done.stdout
    if page.name == "README.md":
        assert done.stdout.split() == "".join(blocks(page, "text")).split()


@each_page(PAGES)
def test_links_and_benchmarks_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    for module in re.findall(r"-m ((?:benchmarks|tests)[\w.]+)", text):
        assert ROOT.joinpath(*module.split(".")).with_suffix(".py").exists(), module


def test_every_setting_and_limit_is_documented():
    text = (ROOT / "docs" / "operations.md").read_text()
    assert [n for n in Settings.model_fields if n.upper() not in text] == []
    units = {"": 1, " MiB": 2**20, " GiB": 2**30}
    rows = re.findall(r"^\| `([a-z_]+)` \| ([\d,]+)( [MG]iB)? \|", text, re.M)
    stated = {name: int(number.replace(",", "")) * units[unit] for name, number, unit in rows}
    assert stated == Limits().model_dump()
