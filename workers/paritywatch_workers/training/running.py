"""Running a shard with the entry point that it names. Only that entry point may import torch."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from paritywatch.shard_format import RESULT, SHARD, Context, Shard, TrainingError, load, save


def run_shard(context: Context) -> Path:
    """Run the shard in the context's folder, and return the file with its result."""
    shard = load(context.folder / SHARD, Shard)
    return save(context.folder / RESULT, entry_point(shard.entry_point)(shard, context))


def entry_point(name: str) -> Any:
    """Import a `module:function`, or raise `TrainingError` if it needs torch and there is none."""
    try:
        return resolve_name(name)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise TrainingError(
            "This kind of model needs PyTorch, which this worker lacks. "
            "Install the `train` extra: pip install 'paritywatch[train]'."
        ) from error
