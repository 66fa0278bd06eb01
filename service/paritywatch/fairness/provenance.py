"""What a report was made from."""

import hashlib
import json
from importlib.metadata import version

import numpy as np

from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.report import Provenance
from paritywatch.inputs.groups import Groups

_VERSION = version("paritywatch")


def provenance_of(inputs: AuditInputs, data_sha256: str | None) -> Provenance:
    """Record an audit's data, spec and version. Without a file's hash, the values are hashed."""
    return Provenance(
        data_sha256=data_sha256 or _digest(inputs), spec=inputs.spec, version=_VERSION
    )


def _digest(inputs: AuditInputs) -> str:
    """Hash the values as they were read, so that the hash does not depend on their spelling."""
    groups = [grouping.groups for grouping in inputs.groupings[: len(inputs.spec.sensitive)]]
    arrays = [inputs.labels, inputs.decisions, inputs.scores, inputs.weights, inputs.subjects]
    arrays.append(inputs.baseline_decisions)
    if inputs.quantities is not None:
        arrays += [inputs.quantities.outcomes, inputs.quantities.predictions]
    if inputs.strata is not None:
        groups.append(inputs.strata)
    for column in inputs.search_columns:
        groups.append(Groups(tuple(each.words for each in column.conditions), column.codes))
    layout = [len(inputs.decisions), [a is None for a in arrays], [g.names for g in groups]]
    digest = hashlib.sha256(json.dumps(layout).encode())
    for array in (*arrays, *(g.codes for g in groups)):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
