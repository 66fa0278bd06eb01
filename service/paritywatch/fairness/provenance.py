"""What a report was made from."""

import hashlib
import json
from importlib.metadata import version

import numpy as np

from paritywatch.fairness.inputs import AuditInputs
from paritywatch.fairness.report import Provenance

_VERSION = version("paritywatch")


def provenance_of(inputs: AuditInputs, data_sha256: str | None) -> Provenance:
    return Provenance(
        data_sha256=data_sha256 or _digest(inputs), spec=inputs.spec, version=_VERSION
    )


def _digest(inputs: AuditInputs) -> str:
    """Of the values as they were understood, so that it does not depend on how they were typed."""
    groups = [grouping.groups for grouping in inputs.groupings[: len(inputs.spec.sensitive)]]
    arrays = [inputs.labels, inputs.decisions, inputs.scores, inputs.weights, inputs.subjects]
    arrays.append(inputs.baseline_decisions)
    layout = [len(inputs.decisions), [a is None for a in arrays], [g.names for g in groups]]
    digest = hashlib.sha256(json.dumps(layout).encode())
    for array in (*arrays, *(g.codes for g in groups)):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
