"""Short ways to run a diagnosis in a test."""

from paritywatch.diagnosis import DiagnosisSpec, diagnose, prepare
from paritywatch.table import Table


def report(data, scorer=None, **spec):
    spec = DiagnosisSpec(**{"label": "y", "sensitive": ["g"]} | spec)
    return diagnose(prepare(Table.of(data), spec), scorer=scorer)


def check(code, data, scorer=None, **spec):
    return report(data, scorer, checks=[code], **spec).checks[0]


def check_of(cohort, code, **spec):
    return cohort.diagnose(checks=[code], **spec).checks[0]


def evidence(found, measure, **fields):
    """The first piece of that measure."""
    wanted = fields | {"measure": measure}
    return next(e for e in found.evidence if all(getattr(e, k) == v for k, v in wanted.items()))


def counts(piece):
    return {side.name: (side.count, side.total) for side in piece.sides}
