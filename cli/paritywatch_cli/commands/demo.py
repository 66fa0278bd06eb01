"""This module defines `paritywatch demo`."""

import logging
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Option

from paritywatch_cli.remote import watched
from paritywatch_cli.reports import present

_STUDY: dict[str, Any] = {
    "features": ["age", "visits"],
    "protocol": {"kind": "subject_k_fold"},
    "training": {"epochs": 20, "learning_rate": 0.01, "batch_size": 64},
    "arms": [
        {"kind": kind} for kind in ("mixup", "reweighting", "reject_option", "group_thresholds")
    ],
}
_NO_TORCH = "The study needs PyTorch. To see it, install paritywatch with its `train` extra."


def demo(
    save: Annotated[
        Path | None, Option(metavar="OUT", help="Keep the cohort, as CSV, to try commands on.")
    ] = None,
) -> None:
    """Start a throwaway service, and run an audit and a study on a synthetic cohort."""
    from cryptography.fernet import Fernet
    from rich.rule import Rule

    from paritywatch.client import Client
    from paritywatch.logs import configure_logs
    from paritywatch.settings import Settings
    from paritywatch_cli import cohort
    from paritywatch_cli.display.text import plain, show
    from paritywatch_cli.serving import serving

    configure_logs(logging.WARNING)
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        file = save or Path(folder, "synthetic-cohort.csv")
        file.write_text(cohort.make_cohort().write_csv())
        # Whatever the environment names, the demo touches nothing outside its folder.
        local = Settings.read(
            database_url=None,
            broker_url=None,
            blob_url=None,
            data_dir=Path(folder),
            encryption_keys=Fernet.generate_key().decode(),
        )
        with serving(local, "127.0.0.1", 0) as url, Client(url, key="") as client:
            dataset = client.datasets.upload(file)
            show(plain(cohort.DESCRIPTION), Rule("Audit: is the model in use fair?"))
            audit = client.audit(dataset, **cohort.ROLES, score="risk", progress=watched())
            present("audit", audit, as_json=False, html=None)
            if find_spec("torch"):
                print()
                show(Rule("Study: would a mitigation help?"))
                study = client.study(dataset, **cohort.ROLES, **_STUDY, progress=watched())
                present("study", study, as_json=False, html=None)
            else:
                show("", plain(_NO_TORCH, "yellow"))
