"""Planning a study from a table and a spec. Whatever can be refused is refused here."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paritywatch.arrays import Codes, Floats, Rows, code_type, renumber
from paritywatch.errors import InputError
from paritywatch.fairness.spec import AuditSpec
from paritywatch.inputs.features import Feature, Numbers
from paritywatch.inputs.grouping import read_groupings
from paritywatch.inputs.values import listing
from paritywatch.limits import DEFAULT_LIMITS, Limits
from paritywatch.mitigation import Constraint
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import ArmChoice
from paritywatch.studies.data.cohort import Cohort, read_cohort
from paritywatch.studies.data.encoding import category_keys, varies
from paritywatch.studies.data.folds import Fold, make_folds
from paritywatch.studies.data.selection import read_features, read_streams
from paritywatch.studies.data.streams import Stream, Widths
from paritywatch.studies.operating_point import OperatingPoint, check_limits
from paritywatch.studies.planning.runs import Run, divide, list_runs
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table


@dataclass(frozen=True)
class Plan:
    """The same table and spec always give the same plan, so each worker can make its own."""

    spec: StudySpec
    cohort: Cohort
    features: list[Feature]
    streams: list[Stream]
    """The model reads either these or `features`, and the other list is empty."""
    folds: list[Fold]
    final: Fold
    """The models of this fold are the ones to store."""
    networks: list[list[Run]]
    """This lists the runs of each shard."""
    limits: Limits

    @property
    def shards(self) -> int:
        """Return the number of shards to train."""
        return len(self.networks)

    parts = shards
    """Version 0.1.0 released `shards` under this name."""

    @property
    def sources(self) -> list[Feature] | list[Stream]:
        """Return the features or the streams that the model reads."""
        return self.features or self.streams

    @property
    def reads_sequences(self) -> bool:
        """Tell whether each shard needs the dataset's sequences.bin in its folder."""
        return bool(self.streams)

    @property
    def arm_names(self) -> list[str]:
        """Return the names of the arms, beginning with the baseline."""
        return [arm.name for arm in self.spec.arms]

    @cached_property
    def held_out(self) -> Rows:
        """Return the rows that the study reports on, sorted ascending."""
        return np.sort(np.concatenate([fold.test for fold in self.folds]))

    @cached_property
    def operating_point(self) -> OperatingPoint:
        """Return where the study's models decide."""
        return OperatingPoint.of(self.spec, len(self.cohort.labels))

    @cached_property
    def majority(self) -> int:
        """Return the group with most training rows.

        It is the same for all folds, so that a reject option favors the same people throughout.
        """
        return int(self.cohort.cells(self.final.split.train).sizes.argmax())

    @cached_property
    def data_sha256(self) -> str:
        """Hash the parsed values, whatever their spelling. Of sequences, only the lengths count."""
        cohort, digest = self.cohort, hashlib.sha256()
        roles = [cohort.labels, cohort.groups.codes, cohort.subjects, self.held_out]
        inputs = [*map(_hashed, self.features), *(each.steps for each in self.streams)]
        for values in [*roles, self.final.split.train, *inputs]:
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """Hash the spec, the data, the folds and the sizes of the shards.

        This tells the study's results from another's, and from those of a release that divided the
        same study in another way.
        """
        splits = dict.fromkeys(run.split for shard in self.networks for run in shard)
        study = [self.spec.model_dump(mode="json"), self.data_sha256, list(map(len, self.networks))]
        digest = hashlib.sha256(json.dumps(study, sort_keys=True).encode())
        for split in splits:
            digest.update(np.ascontiguousarray(split.scored).data)
        return digest.hexdigest()

    def constraint(self, arm: ArmChoice) -> Constraint:
        """Return what a tuned arm aims at, apart from what each fold takes from its own rows."""
        spec = self.spec
        return Constraint(
            spec.criterion, self.cohort.reference, spec.band, spec.target, arm.min_sensitivity
        )

    def held_out_audit(self) -> AuditSpec:
        """Return the spec that audits the held-out rows.

        The arms were trained toward the first column's reference, so that one is fixed. Another
        column's is the user's, or else the group with most held-out rows.
        """
        audit = self.cohort.spec.audit_spec()
        first, *others = audit.sensitive
        pinned = [first, *(name for name in others if self.spec.reference_for(name) is not None)]
        return audit.model_copy(update={"reference": {n: audit.reference[n] for n in pinned}})

    def held_out_roles(self) -> Table:
        """Return the held-out rows, in the columns that their audit reads."""
        table = self.cohort.table
        frame = Table.of(table, self.spec.roles(table.columns)).frame
        return Table(frame[self.held_out], decimal_mark=table.decimal_mark)


def plan_study(
    table: Table, spec: StudySpec, limits: Limits = DEFAULT_LIMITS, streams: Widths | None = None
) -> Plan:
    """Check a study and divide its training into shards, or raise `InputError`.

    Args:
        table: The rows to train on or, for a dataset of sequences, its table of labels.
        spec: What to train and how to judge it, from `resolve_spec`.
        limits: The limits on the size of the study.
        streams: For a dataset of sequences, the number of features in each stream, by name.

    Example:
        plan = plan_study(Table.of(frame), resolve_spec("depresjon"))
        for index in range(plan.shards):
            write_shard(plan, index, Path("shards", str(index)))
    """
    chosen = read_streams(table, spec, streams, limits)
    cohort = read_cohort(table, spec, limits)
    features = [] if chosen else read_features(cohort.table, spec)
    tuned = len(spec.candidates()) > 1 or any(ARMS[arm.kind].tuned for arm in spec.arms)
    folds, final = make_folds(cohort, spec.protocol, limits, tuned=tuned)
    check_limits(spec, len(cohort.labels), sum(len(fold.test) for fold in folds))
    runs = list_runs(spec, [*folds, final], limits)
    if features:
        _require_variation(features, runs)
    shards = divide(runs, spec, cohort, features or chosen, limits)
    plan = Plan(spec, cohort, features, chosen, folds, final, shards, limits)
    _require_auditable(plan)
    return plan


def _hashed(feature: Feature) -> Floats | Codes:
    """Return the values to hash. Released hashes number the categories in alphabetical order."""
    if isinstance(feature, Numbers):
        return feature.values
    codes = renumber(np.argsort(np.argsort(category_keys(feature)))[feature.codes])
    return codes.astype(code_type(codes.max() + 1))


def _require_variation(features: Sequence[Feature], runs: Sequence[Run]) -> None:
    for split in dict.fromkeys(run.split for run in reversed(runs)):
        if not any(varies(feature, split.train) for feature in features):
            raise InputError(
                f"The training rows {split.name} are all alike in "
                f"{listing(feature.column for feature in features)}, so a model has nothing to "
                "learn from. Name `features` that vary."
            )


def _require_auditable(plan: Plan) -> None:
    if (plan.cohort.labels[plan.held_out] < 0).all():
        raise InputError(
            f"No test row has a value in {plan.spec.label!r}, so no arm could be judged. Fill in "
            "their labels, or mark labeled rows as test."
        )
    if len(plan.held_out) < plan.cohort.table.rows:
        # The arms are judged by the first column. The verdict on another may be undefined.
        first = {"sensitive": plan.spec.sensitive[:1], "reference": plan.held_out_audit().reference}
        try:
            read_groupings(
                plan.held_out_roles(), plan.spec.model_copy(update=first), limits=plan.limits
            )
        except InputError as error:
            raise InputError(f"Among the test rows: {error}") from None
