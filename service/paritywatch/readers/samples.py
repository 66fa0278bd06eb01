"""This module reads D-Vlog's layout: `labels.csv` beside `<index>/<index>_<stream>.npy`."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl
from numpy.typing import NDArray

from paritywatch.errors import InputError
from paritywatch.frames import column_key
from paritywatch.readers.archives import Archive, duplicate_error, quote
from paritywatch.readers.arrays import read_shape, read_values
from paritywatch.reporting.format import counted
from paritywatch.sequences import VALUE, Sequences, StreamShape, steps_column
from paritywatch.table import Table

LAYOUT = "labels.csv beside <index>/<index>_<stream>.npy"
_LISTED = 10

Files = dict[str, dict[str, PurePosixPath]]
"""This maps each stream and sample to its file."""


@dataclass
class _SampleErrors:
    """This collects errors, so that a large archive need not be sent again for each one."""

    labels: Table
    samples: list[str]
    by_sample: dict[str, str] = field(default_factory=dict)

    def add(self, sample: str, error: object) -> None:
        self.by_sample.setdefault(sample, str(error))

    def refuse(self) -> None:
        if not self.by_sample:
            return
        samples = list(self.by_sample)
        lines = [f"Sample {quote(one)}: {self.by_sample[one]}" for one in samples[:_LISTED]]
        if rest := samples[_LISTED:]:
            lines.append(f"{len(rest):,} more: {', '.join(map(quote, rest[: 10 * _LISTED]))}.")
        count = counted(len(samples), "sample")
        lead = f"{count} cannot be used. Fix each, or remove its row from labels.csv."
        # A stored error keeps no sample's name, so it needs the rows too.
        rows = (self.samples.index(one) for one in samples[: 11 * _LISTED])
        places = f"In labels.csv, see {', '.join(map(self.labels.locate, rows))}."
        raise InputError("\n".join([lead, places, *lines]))


def holds_arrays(archive: Archive) -> bool:
    """Tell whether the archive has any .npy file."""
    return any(path.suffix.lower() == ".npy" for path in archive.files)


def read_samples(
    archive: Archive, target: Path, on_progress: Callable[[float], object]
) -> tuple[Table, Sequences]:
    """Read the labels, and write the arrays to `target`.

    Headers are checked first, so that most errors are known before any value is unpacked.
    """
    with archive.table("labels.csv", f"It must hold {LAYOUT}.") as labels:
        samples = _samples(labels)
    files = _files(archive, samples)
    limits, errors = archive.limits, _SampleErrors(labels, samples)
    wanted = len(samples) * len(files)
    limits.enforce("archive_entries", wanted, "labels.csv calls for {} arrays", "Send fewer.")
    shapes = [_shape(archive, name, files, samples, errors) for name in files]
    errors.refuse()
    total = sum(sum(shape.steps) * shape.width for shape in shapes)
    stored = total * VALUE.itemsize
    limits.enforce("unpacked_bytes", stored, "The arrays need {} bytes", "Send fewer samples.")
    labels = _with_steps(labels, shapes)

    def arrays() -> Iterator[NDArray[np.float32]]:
        done = 0
        for shape in shapes:
            for sample, steps in zip(samples, shape.steps, strict=True):
                try:
                    with archive.open(files[shape.name][sample]) as file:
                        values = read_values(file)
                except InputError as error:
                    errors.add(sample, error)
                if not errors.by_sample:
                    yield values
                before, done = done, done + steps * shape.width
                if 100 * done // total > 100 * before // total:
                    on_progress(done / total)
        errors.refuse()

    try:
        return labels, Sequences.write(target, shapes, arrays())
    except BaseException:
        target.unlink(missing_ok=True)
        raise


def _samples(labels: Table) -> list[str]:
    index = labels.column("index")
    labels.refuse_cells("index", index.is_null(), "but needs the name of the sample's folder.")
    problem = "as an earlier row does. Give each sample one row."
    labels.refuse_cells("index", ~index.is_first_distinct(), problem)
    return index.str.normalize("NFC").to_list()


def _files(archive: Archive, samples: list[str]) -> Files:
    """Find the arrays of the listed samples. Removing its row is how a sample is left out."""
    listed = set(samples)
    files: Files = {}
    for path in archive.files:
        sample = path.parent.name
        stream = path.stem.removeprefix(f"{sample}_")
        if path.suffix.lower() == ".npy" and sample in listed and stream not in (path.stem, ""):
            first = files.setdefault(stream, {}).setdefault(sample, path)
            if first != path:
                raise duplicate_error(first, path)
    if not files:
        example = quote(f"{samples[0]}/{samples[0]}_<stream>.npy")
        raise InputError(f"No array belongs to a row of labels.csv. Name them like {example}.")
    return dict(sorted(files.items()))


def _shape(
    archive: Archive, stream: str, files: Files, samples: list[str], errors: _SampleErrors
) -> StreamShape:
    steps, widths = [], {}
    for sample in samples:
        if (path := files[stream].get(sample)) is None:
            errors.add(sample, f"{quote(f'{sample}/{sample}_{stream}.npy')} is missing.")
            continue
        try:
            with archive.open(path) as file:
                size = archive.files[path].file_size
                length, widths[sample] = read_shape(file, size, archive.limits)
            steps.append(length)
        except InputError as error:
            errors.add(sample, error)
    counts = Counter(widths.values())
    usual = max(counts, key=counts.__getitem__, default=0)
    for sample, width in widths.items():
        if width != usual:
            errors.add(
                sample,
                f"{quote(files[stream][sample])} has {width:,} features, where most have "
                f"{usual:,}. Save it as steps × features.",
            )
    return StreamShape(stream, usual, steps)


def _with_steps(labels: Table, shapes: list[StreamShape]) -> Table:
    added = [pl.Series(steps_column(shape.name).strip(), shape.steps) for shape in shapes]
    taken = set(map(column_key, labels.columns))
    for column in added:
        if column_key(column.name) in taken:
            raise InputError(
                f"The name {column.name!r} is needed for the lengths of a stream, but a column of "
                "labels.csv or another stream has it. Rename that one."
            )
        taken.add(column_key(column.name))
    return replace(labels, frame=labels.frame.hstack(added))
