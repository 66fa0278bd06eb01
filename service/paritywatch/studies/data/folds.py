"""Which rows train, which tune and which are held out. A subject's rows always stay together."""

from dataclasses import dataclass

import numpy as np

from paritywatch.arrays import Rows
from paritywatch.errors import InputError
from paritywatch.inputs.values import Distinct, listing
from paritywatch.limits import Limits
from paritywatch.stats.folds import stratified_group_kfold
from paritywatch.studies.config import ProtocolChoice
from paritywatch.studies.data.cohort import Cohort

TUNING_FOLDS = 3
FEWER_FOLDS = "Set protocol.kind to subject_k_fold, with few `folds`."

_NO_ROWS: Rows = np.empty(0, np.intp)
_SIDES = {"train": 0, "training": 0, "valid": 1, "validation": 1, "val": 1, "dev": 1, "test": 2}


@dataclass(frozen=True, eq=False)
class TrainSplit:
    """A split holds the labeled rows that models train on, and the other rows that they score."""

    name: str
    """In a message, this follows the words 'the training rows'."""
    train: Rows
    scored: Rows
    """These row indices are sorted ascending."""


@dataclass(frozen=True)
class InnerFold:
    """An inner fold has rows to tune on, and a split that trains on neither them nor test rows."""

    split: TrainSplit
    rows: Rows


@dataclass(frozen=True, eq=False)
class Fold:
    """An outer fold has a split to train on, and the rows on which that is tested."""

    name: str
    split: TrainSplit
    test: Rows
    inner_folds: list[InnerFold]
    """This is empty if nothing is tuned."""


def make_folds(
    cohort: Cohort, protocol: ProtocolChoice, limits: Limits, *, tuned: bool
) -> tuple[list[Fold], Fold]:
    """Return the folds that are held out, and the one whose models are stored."""
    everyone = np.arange(len(cohort.labels))

    def fold(name: str, phrase: str, rest: Rows, test: Rows, valid: Rows = _NO_ROWS) -> Fold:
        split = _train_split(cohort, phrase, rest, np.sort(np.concatenate([valid, test])))
        if tuned and (cohort.labels[valid] >= 0).any():
            return Fold(name, split, test, [InnerFold(split, valid)])
        return Fold(name, split, test, _inner_folds(cohort, split) if tuned else [])

    if protocol.kind == "given_split":
        train, valid, test = _read_split(cohort, protocol.column)
        only = fold("test", f"of column {protocol.column!r}", train, test, valid)
        return [only], only

    final = fold("all", "of the whole table", everyone, _NO_ROWS)
    subjects = int(cohort.subjects.max()) + 1
    count = protocol.folds if protocol.kind == "subject_k_fold" else subjects
    limits.enforce("study_folds", count, "The study has {} folds", FEWER_FOLDS)
    trained = count * len(everyone) * (TUNING_FOLDS if tuned else 1)
    limits.enforce("study_rows", trained, "The study's folds hold {} rows in all", FEWER_FOLDS)
    if protocol.kind == "subject_k_fold":
        _require_subjects(subjects, protocol.folds, "Lower protocol.folds.")
        tests = _assign_folds(cohort, everyone, protocol.folds)
        names = [f"fold {number}" for number in range(1, protocol.folds + 1)]
    else:
        _require_subjects(subjects, 2, "Check that `subject` names the right column.")
        tests = [np.flatnonzero(cohort.subjects == subject) for subject in range(subjects)]
        names = [cohort.name_subject(int(test[0])) for test in tests]
    held_out = [
        fold(name, f"without {name}", np.delete(everyone, test), test)
        for name, test in zip(names, tests, strict=True)
    ]
    return held_out, final


def _train_split(cohort: Cohort, name: str, rows: Rows, scored: Rows) -> TrainSplit:
    train = rows[cohort.labels[rows] >= 0]
    for label, word in enumerate(["negative", "positive"]):
        if not (cohort.labels[train] == label).any():
            events = label == 0 and len(train) < len(rows)
            hint = " If an empty label means negative, set `unlabeled` to negative." * events
            raise InputError(
                f"The training rows {name} hold no {word} label, and a model cannot learn from one "
                f"class. Check `label` and `positive`, or add subjects with {word} rows.{hint}"
            )
    return TrainSplit(name, train, scored)


def _inner_folds(cohort: Cohort, outer: TrainSplit) -> list[InnerFold]:
    """Cross-validate within a split, since scores on training rows are too confident to tune on."""
    name = f"{outer.name}, less the subjects set aside for tuning,"
    return [
        InnerFold(_train_split(cohort, name, np.setdiff1d(outer.train, rows, True), rows), rows)
        for rows in _assign_folds(cohort, outer.train, TUNING_FOLDS)
        if len(rows)
    ]


def _assign_folds(cohort: Cohort, rows: Rows, folds: int) -> list[Rows]:
    """Divide the rows into folds by subject, stratified by label and group."""
    positive = (cohort.labels[rows] == 1).astype(np.intp)
    strata = positive * (len(cohort.groups.names) + 1) + cohort.groups.codes[rows]
    fold_of = stratified_group_kfold(strata, cohort.subjects[rows], folds, np.random.default_rng(0))
    return [rows[fold_of == fold] for fold in range(folds)]


def _require_subjects(subjects: int, needed: int, hint: str) -> None:
    if subjects < needed:
        raise InputError(f"This protocol needs {needed} subjects, and there are {subjects}. {hint}")


def _read_split(cohort: Cohort, column: str) -> list[Rows]:
    table = cohort.table
    distinct = Distinct.of(table.column(column))
    sides = distinct.recode([_SIDES.get(value.casefold(), -1) for value in distinct.values])

    def describe(row: int) -> str:
        return f"{listing([distinct.values[int(distinct.positions[row])]])} at {table.locate(row)}"

    if (sides < 0).any():
        raise InputError(
            f"Column {column!r} holds {describe(int(sides.argmin()))}. Mark every row as train, "
            "valid or test."
        )
    _, first = np.unique(cohort.subjects, return_index=True)
    if (misplaced := sides != sides[first[cohort.subjects]]).any():
        row = int(misplaced.argmax())
        raise InputError(
            f"Column {column!r} puts one subject on two sides: "
            f"{describe(int(first[cohort.subjects[row]]))} and {describe(row)}. A model could "
            "then score well by recognizing the person. Keep each subject's rows on one side, or "
            "set protocol.kind to subject_k_fold."
        )
    train, valid, test = (np.flatnonzero(sides == side) for side in range(3))
    for rows, side in ((train, "train"), (test, "test")):
        if not len(rows):
            raise InputError(f"Column {column!r} marks no row as {side}. Mark some.")
    return [train, valid, test]
