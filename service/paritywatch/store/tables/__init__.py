"""The database schema. A change here needs a migration, and a test holds the two together."""

from paritywatch.store.tables.access import Access, Action, ApiKey, IdempotencyKey, Scope
from paritywatch.store.tables.base import Base, Owned, Project, new_id
from paritywatch.store.tables.deployments import (
    Alert,
    Batch,
    Deployment,
    DeploymentAudit,
    Record,
    Schedule,
    ShadowRecord,
    Tick,
    UndoStep,
)
from paritywatch.store.tables.jobs import (
    UNFINISHED,
    FittedPolicy,
    Job,
    Kind,
    Metric,
    State,
    TrainedModel,
)
from paritywatch.store.tables.outbound import Delivery, DeliveryStatus, Endpoint, EventType, Webhook

__all__ = [
    "UNFINISHED",
    "Access",
    "Action",
    "Alert",
    "ApiKey",
    "Base",
    "Batch",
    "Delivery",
    "DeliveryStatus",
    "Deployment",
    "DeploymentAudit",
    "Endpoint",
    "EventType",
    "FittedPolicy",
    "IdempotencyKey",
    "Job",
    "Kind",
    "Metric",
    "Owned",
    "Project",
    "Record",
    "Schedule",
    "Scope",
    "ShadowRecord",
    "State",
    "Tick",
    "TrainedModel",
    "UndoStep",
    "Webhook",
    "new_id",
]
