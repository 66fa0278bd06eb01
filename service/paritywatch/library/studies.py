"""This module runs a study without a service, one training process after another."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from paritywatch.errors import InputError, UnavailableError
from paritywatch.fairness.spec import AuditSpec
from paritywatch.library.progress import progress_bar
from paritywatch.library.sources import Source
from paritywatch.readers import write_csv
from paritywatch.schema import checked, did_you_mean, refuse_unknown
from paritywatch.shard_format import SEQUENCES
from paritywatch.studies import (
    Preset,
    StudyOverrides,
    StudyReport,
    StudyResult,
    StudySpec,
    conclude_study,
    plan_study,
    resolve_spec,
    write_shard,
)
from paritywatch.studies.presets import PRESETS
from paritywatch_workers.supervision import KilledError, train


def read_spec(preset: Preset | None, fields: Mapping[str, object]) -> StudySpec:
    """Check a study's keywords, and merge them into its preset."""
    if preset is not None and preset not in PRESETS:
        hint = did_you_mean(preset, PRESETS) or f"The presets are {', '.join(PRESETS)}."
        raise InputError(f"There is no preset {preset!r}. {hint}")
    # The spec itself says why it takes no field that only an audit has.
    refuse_unknown(
        fields.keys() - AuditSpec.model_fields.keys(), ["preset", *StudyOverrides.model_fields]
    )
    return resolve_spec(preset, checked(StudyOverrides, fields))


def columns_read(spec: StudySpec) -> Callable[[list[str]], list[str]]:
    """Choose the columns that a study reads. With no `features` named, it considers them all."""
    named = [*spec.role_columns(), *spec.selection_columns()]  # These may be in a pandas index.
    return lambda header: spec.columns(header) or [*header, *named]


def predictions_file(folder: str | PathLike[str]) -> Path:
    """Return the file in which a study's held-out predictions are saved."""
    return Path(folder, "predictions.csv")


def model_file(folder: str | PathLike[str], arm: str) -> Path:
    """Return the file in which an arm's model is saved."""
    return Path(folder, Path(f"{arm}.safetensors").name)


def run(source: Source, spec: StudySpec, *, save: Path | None, progress: bool) -> StudyReport:
    """Plan a study, train its models, and build its report."""
    sequences = source.sequences
    widths = {stream.name: stream.width for stream in sequences.streams} if sequences else None
    plan = plan_study(source.table, spec, source.limits, streams=widths)
    if save:
        save.mkdir(parents=True, exist_ok=True)  # A bad path must not cost hours of training.
    with (
        TemporaryDirectory(prefix="paritywatch-") as root,
        progress_bar("Training", shown=progress) as advance,
    ):

        def train_shard(index: int) -> Path:
            folder = Path(root, str(index))
            write_shard(plan, index, folder)
            if sequences:
                (folder / SEQUENCES).symlink_to(sequences.path)
            try:
                return train(folder, lambda share: advance((index + share) / plan.shards))
            except KilledError as error:
                raise UnavailableError(f"{error} The usual cause is too little memory.") from None

        shards = list(map(train_shard, range(plan.shards)))
        result = conclude_study(plan, shards, data_sha256=source.sha256)
    if save:
        _save(result, save)
    return result.report


def _save(result: StudyResult, folder: Path) -> None:
    """Write the held-out predictions and each arm's model to a folder."""
    with predictions_file(folder).open("wb") as file:
        file.writelines(write_csv(result.predictions))
    for arm, model in result.models.items():
        model_file(folder, arm).write_bytes(model)
