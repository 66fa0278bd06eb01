"""The database schema. A change here needs a migration, and a test holds the two together."""

from paritywatch.store.tables.access import ApiKey, IdempotencyKey, Scope
from paritywatch.store.tables.base import Base, Owned, Project, new_id
from paritywatch.store.tables.jobs import (
    UNFINISHED,
    FittedPolicy,
    Job,
    Kind,
    Metric,
    State,
    TrainedModel,
)

__all__ = [
    "UNFINISHED",
    "ApiKey",
    "Base",
    "FittedPolicy",
    "IdempotencyKey",
    "Job",
    "Kind",
    "Metric",
    "Owned",
    "Project",
    "Scope",
    "State",
    "TrainedModel",
    "new_id",
]
