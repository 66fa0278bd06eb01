"""What a report was made from."""

import hashlib
import json
from importlib.metadata import version

import numpy as np

from paritywatch.fairness.inputs import Observations
from paritywatch.fairness.report import Provenance

_VERSION = version("paritywatch")


def provenance_of(seen: Observations, data_sha256: str | None) -> Provenance:
    return Provenance(data_sha256=data_sha256 or _digest(seen), spec=seen.spec, version=_VERSION)


def _digest(seen: Observations) -> str:
    """Of the values as they were understood, so that it does not depend on how they were typed."""
    groups = [grouping.groups for grouping in seen.groupings[: len(seen.spec.sensitive)]]
    arrays = [seen.labels, seen.decisions, seen.scores, seen.weights, seen.subjects]
    arrays.append(seen.baseline_decisions)
    layout = [len(seen.decisions), [a is None for a in arrays], [g.names for g in groups]]
    digest = hashlib.sha256(json.dumps(layout).encode())
    for array in (*arrays, *(g.codes for g in groups)):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
