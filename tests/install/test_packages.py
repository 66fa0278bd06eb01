"""The product as pip installs it, run outside the checkout."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.fixtures import installed
from tests.stack import environment

pytestmark = pytest.mark.slow


def install(source, folder, without=(), beside=None):
    """Install `source` beside links to our dependencies, and return a function that runs it.

    The packages of the environment `beside` take the place of ours.
    """
    venv.create(folder)
    ours = Path(sysconfig.get_path("purelib"))
    theirs = folder / ours.relative_to(sys.prefix)
    others = (beside / ours.relative_to(sys.prefix)).iterdir() if beside else ()
    entries = {
        re.sub(r"-.*\.dist-info", "-", entry.name): entry for entry in (*ours.iterdir(), *others)
    }
    for entry in entries.values():
        if "paritywatch" not in entry.name and not entry.name.startswith(without):
            (theirs / entry.name).symlink_to(entry)
    pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-deps", source]
    subprocess.run(pip, check=True, capture_output=True)

    def run(*arguments):
        command = [folder / "bin" / "paritywatch", *arguments]
        return subprocess.run(
            command, cwd=folder, env=environment(), capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    return next(tmp_path.glob("*.whl"))


def test_the_demo_runs_from_a_git_url(tmp_path):
    demo = install(f"git+{ROOT.as_uri()}", tmp_path / "venv")("demo")
    assert (demo.returncode, demo.stderr) == (0, "")
    assert all(words in demo.stdout for words in ("SYNTHETIC", "Verdict: unfair", "Recommended: "))


def test_a_wheel_shares_an_environment_with_openapi_python_client(wheel, tmp_path):
    run = install(wheel, tmp_path / "venv", beside=installed(ROOT / ".venv-clients"))
    python = tmp_path / "venv" / "bin" / "python"
    check = subprocess.run([python, "-m", "pip", "check"], capture_output=True, text=True).stdout
    assert not re.findall("^(?:paritywatch|openapi-python-client) .*", check, re.M)
    subprocess.run([python, "-m", "openapi_python_client", "--version"], check=True)
    refused = run("jobs", "list", "--server", "not a url")
    assert (refused.returncode, "not a service's URL" in refused.stderr) == (2, True)


def test_a_wheel_without_torch_audits_and_says_which_extra_a_study_needs(wheel, tmp_path):
    run = install(wheel, tmp_path / "venv", without=("torch",))
    demo = run("demo", "--save", "cohort.csv")
    assert demo.returncode == 0, demo.stderr
    assert "Verdict: unfair" in demo.stdout
    roles = ["--label", "ill", "--sensitive", "sex"]
    audit = run("audit", "cohort.csv", *roles, "--score", "risk", "--json", "--html", "report.html")
    assert json.loads(audit.stdout)["verdict"] == "unfair"
    study = run("study", "cohort.csv", *roles, "--features", "visits")
    assert study.returncode == 2
    assert "`train` extra" in study.stderr
