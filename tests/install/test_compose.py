"""No image is built here. The file is validated, and its commands run as plain processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from unittest import mock

import pytest
import yaml

from paritywatch.settings import Settings
from paritywatch_cli.cohort import ROLES, make_cohort
from tests.conftest import ROOT
from tests.servers import eventually
from tests.stack import Stack, environment

SECRETS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second"}

pytestmark = pytest.mark.slow


def configure(**variables):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if (
        not shutil.which(compose[0])
        or subprocess.run([*compose, "version"], capture_output=True).returncode
    ):
        pytest.skip("Docker Compose is not installed")
    with NamedTemporaryFile("w") as dotenv:
        dotenv.writelines(f"{name}={value}\n" for name, value in variables.items())
        dotenv.flush()
        return subprocess.run(
            [*compose, "--env-file", dotenv.name, "--profile", "gpu", "config"],
            cwd=ROOT,
            env={name: os.environ[name] for name in os.environ.keys() & {"PATH", "HOME"}},
            capture_output=True,
            text=True,
        )


@pytest.fixture(scope="module")
def services():
    done = configure(**SECRETS)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("left_out", SECRETS)
def test_no_secret_has_a_default(left_out):
    done = configure(**{name: value for name, value in SECRETS.items() if name != left_out})
    assert done.returncode != 0
    assert "set it in .env" in done.stderr


def test_only_the_api_publishes_a_port_and_whatever_stays_up_is_checked(services):
    assert [name for name, service in services.items() if service.get("ports")] == ["api"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == [
        "migrate"
    ]


def test_every_setting_reaches_the_containers_and_is_accepted(services):
    given = {k: v for k, v in services["api"]["environment"].items() if v is not None}
    names = {name.removeprefix("PARITYWATCH_").lower() for name in given}
    assert names == Settings.model_fields.keys() - {"data_dir"}
    with mock.patch.dict(os.environ, given, clear=True):
        assert not Settings().embedded


def test_s3_can_be_chosen_in_the_env_file():
    s3 = {"PARITYWATCH_BLOB_URL": "s3://audits", "AWS_REGION": "eu-north-1"}
    services = yaml.safe_load(configure(**SECRETS, **s3).stdout)["services"]
    for name in ("api", "worker", "gpu-worker"):
        given = services[name]["environment"]
        assert s3.items() <= given.items()
        assert given.get("AWS_ENDPOINT_URL") is None


def test_each_services_own_command_runs(services, tmp_path, postgres, redis):
    with Stack(tmp_path, postgres, redis) as stack:

        def localize(words):
            """Return the command with a free loopback port and this environment's programs."""
            moved = [
                w.replace("8000", str(stack.port)).replace("0.0.0.0", "127.0.0.1") for w in words
            ]
            return (
                [Path(sys.executable).with_name(moved[1]), *moved[2:]]
                if moved[0] == "CMD"
                else moved
            )

        def healthy(name):
            check = localize(services[name]["healthcheck"]["test"])
            done = subprocess.run(check, env=environment(**stack.settings), capture_output=True)
            return done.returncode == 0

        assert not healthy("worker")
        assert stack.run_in_process(*services["migrate"]["command"]).returncode == 0
        processes = [
            stack.start(*localize(services[n]["command"])) for n in ("api", "worker", "gpu-worker")
        ]
        assert eventually(lambda: healthy("api"))
        assert healthy("worker")
        with stack.client() as api:
            spec = ROLES | {"score": "risk"}
            api.submit("audits", dataset_id=api.upload(make_cohort().write_csv()), spec=spec)
        eventually(lambda: stack.log().count("worker started") == 2)
        assert [process.poll() for process in processes] == [None] * 3
