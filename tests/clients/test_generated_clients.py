import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from paritywatch_cli.cohort import make_cohort
from tests.conftest import ROOT
from tests.fixtures import installed

HERE = Path(__file__).parent
DOCUMENT = ROOT / "openapi.json"

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    def run(*command, **environment):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def check_client(shared, tmp_path, run):
    """Run a program that uploads, audits, polls, and reads a report and an error."""

    def check(*program):
        cohort = make_cohort()
        cohort.write_csv(tmp_path / "cohort.csv")
        answer = json.loads(run(*program, shared.url, shared.key(), "cohort.csv"))
        assert answer["verdict"] == "unfair"
        assert answer["tp"] == ((cohort["risk"] >= 0.5) & (cohort["ill"] == 1)).sum()
        assert "There is no column 'missing'" in answer["problem"]

    return check


def test_a_generated_python_client_works(tmp_path, run, check_client):
    programs = installed(ROOT / ".venv-clients" / "bin")
    options = ["--meta", "none", "--output-path", "generated", "--fail-on-warning"]
    generate = [programs / "openapi-python-client", "generate", "--path", DOCUMENT, *options]
    run(*generate, PATH=f"{programs}{os.pathsep}{os.environ['PATH']}")
    check_client(programs / "python", shutil.copy(HERE / "use_client.py", tmp_path))


def test_a_generated_typescript_client_works(tmp_path, run, check_client):
    (tmp_path / "node_modules").symlink_to(installed(HERE / "node_modules"))
    shutil.copy(HERE / "use-client.mts", tmp_path)
    run("node_modules/.bin/openapi-typescript", DOCUMENT, "--output", "generated.d.ts")
    options = ["--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck"]
    run("node_modules/.bin/tsc", *options, "use-client.mts")
    check_client("node", "use-client.mjs")
