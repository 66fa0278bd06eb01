"""From a table and a spec to the work to be done. Whatever can be refused is refused here."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paritywatch.columns.values import listing
from paritywatch.errors import InputError
from paritywatch.fairness.observations import observe
from paritywatch.studies.cohort import Cohort, read_cohort
from paritywatch.studies.features import Feature, Rows, count_inputs, read_features, varies
from paritywatch.studies.folds import Fold, make_folds
from paritywatch.studies.networks import Network, divide, is_tuned, list_networks
from paritywatch.studies.spec import StudySpec
from paritywatch.table import Table


@dataclass(frozen=True)
class Plan:
    """The same table and spec always give the same plan, so each worker can make its own."""

    spec: StudySpec
    cohort: Cohort
    features: list[Feature]
    folds: list[Fold]
    final: Fold
    """Its models are the ones to store."""
    networks: list[list[Network]]
    """Those of each part."""

    @property
    def parts(self) -> int:
        return len(self.networks)

    @property
    def arm_names(self) -> list[str]:
        return [arm.name for arm in self.spec.arms]

    @cached_property
    def held_out(self) -> Rows:
        """The rows that the study reports on, rising."""
        return np.sort(np.concatenate([fold.test for fold in self.folds]))

    @cached_property
    def majority(self) -> int:
        """The group with most training rows. It is one for all folds, so that an arm favors the
        same people throughout."""
        codes = self.cohort.groups.codes[self.final.sample.train].astype(np.intp)
        return int(np.bincount(codes + 1, minlength=2)[1:].argmax())

    @cached_property
    def fingerprint(self) -> str:
        """Tells this study's results from another's."""
        cohort = self.cohort
        digest = hashlib.sha256(self.spec.model_dump_json().encode())
        roles = [cohort.labels, cohort.groups.codes, cohort.subjects, self.held_out]
        for values in [*roles, *(feature.values for feature in self.features)]:
            digest.update(np.ascontiguousarray(values))
        return digest.hexdigest()


def plan_study(table: Table, spec: StudySpec) -> Plan:
    cohort = read_cohort(table, spec)
    folds, final = make_folds(cohort, spec.protocol, tuned=is_tuned(spec))
    features = read_features(table, spec)
    networks = list_networks(spec, [*folds, final])
    _require_variation(features, networks)
    parts = divide(networks, spec, cohort, count_inputs(features))
    plan = Plan(spec, cohort, features, folds, final, parts)
    _require_groups_held_out(plan)
    return plan


def _require_variation(features: Sequence[Feature], networks: Sequence[Network]) -> None:
    for sample in dict.fromkeys(network.sample for network in reversed(networks)):
        if not any(varies(feature, sample.train) for feature in features):
            raise InputError(
                f"The training rows {sample.name} are all alike in "
                f"{listing(feature.column for feature in features)}, so a model has nothing to "
                "learn from. Name `features` that vary."
            )


def _require_groups_held_out(plan: Plan) -> None:
    if len(plan.held_out) < plan.cohort.table.rows:
        try:
            observe(Table(plan.cohort.table.frame[plan.held_out]), plan.audit_spec)
        except InputError as error:
            raise InputError(f"Among the test rows: {error}") from None
