"""Running a shard with the entry point that it names. Only that entry point may import torch."""

from pathlib import Path
from pkgutil import resolve_name

from paritywatch.shard_format import RESULT, SHARD, Context, Shard, TrainingError, load, save


def run_shard(context: Context) -> Path:
    """Run the shard in the context's folder, and return the file with its result."""
    shard = load(context.folder / SHARD, Shard)
    try:
        run = resolve_name(shard.entry_point)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise TrainingError(
            "This kind of model needs PyTorch, which this worker lacks. "
            "Install the `train` extra: pip install 'paritywatch[train]'."
        ) from error
    return save(context.folder / RESULT, run(shard, context))
