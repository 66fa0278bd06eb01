"""This module runs a study without a service, one training process after another."""

from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.errors import UnavailableError
from paritywatch.readers import write_csv
from paritywatch.studies import StudyResult, StudySpec, conclude_study, plan_study, write_shard
from paritywatch_cli.display.text import progress_bar
from paritywatch_cli.files import LocalData
from paritywatch_workers.supervision import KilledError, train


def run_study(data: LocalData, spec: StudySpec) -> StudyResult:
    """Plan a study, train its models under a progress bar, and build its report."""
    sequences = data.sequences
    widths = {stream.name: stream.width for stream in sequences.streams} if sequences else None
    plan = plan_study(data.table, spec, data.limits, streams=widths)
    with TemporaryDirectory(prefix="paritywatch-") as root, progress_bar("Training") as advance:

        def train_shard(index: int) -> Path:
            folder = Path(root, str(index))
            write_shard(plan, index, folder)
            if sequences:
                (folder / "sequences.bin").symlink_to(sequences.path)
            try:
                return train(folder, lambda share: advance((index + share) / plan.shards))
            except KilledError as error:
                raise UnavailableError(f"{error} The usual cause is too little memory.") from None

        results = list(map(train_shard, range(plan.shards)))
        return conclude_study(plan, results, data_sha256=data.sha256)


def save_result(result: StudyResult, folder: Path) -> None:
    """Write the held-out predictions and each arm's model to a folder."""
    with (folder / "predictions.csv").open("wb") as file:
        file.writelines(write_csv(result.predictions))
    for arm, model in result.models.items():
        (folder / f"{arm}.safetensors").write_bytes(model)
