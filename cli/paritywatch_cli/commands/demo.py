"""This module defines `paritywatch demo`."""

import logging
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from rich.rule import Rule
from typer import Option

from paritywatch_cli.client import Client
from paritywatch_cli.display.text import plain, show

_STUDY = {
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
    from paritywatch.logs import configure_logs
    from paritywatch.settings import Settings
    from paritywatch_cli import cohort
    from paritywatch_cli.reports import present
    from paritywatch_cli.serving import serving

    configure_logs(logging.WARNING)
    with TemporaryDirectory(prefix="paritywatch-") as folder:
        file = save or Path(folder, "synthetic-cohort.csv")
        file.write_text(cohort.make_cohort().write_csv())
        # Whatever the environment names, the demo touches nothing outside its folder.
        local = Settings(database_url=None, broker_url=None, blob_url=None, data_dir=Path(folder))
        with serving(local, "127.0.0.1", 0) as url:
            client = Client(url)
            dataset = Path(client.upload(file)["id"])

            def run(kind: str, title: str, **spec: object) -> None:
                print()
                show(Rule(title))
                report = client.run(kind, dataset, "utf-8", None, spec=cohort.ROLES | spec)
                present(kind, report, as_json=False, html=None)

            show(plain(cohort.DESCRIPTION))
            run("audit", "Audit: is the model in use fair?", score="risk")
            if find_spec("torch"):
                run("study", "Study: would a mitigation help?", **_STUDY)
            else:
                show("", plain(_NO_TORCH, "yellow"))
