"""The routes under `/v1/alerts`."""

from typing import Annotated, Literal

from fastapi import Query

from paritywatch.api.access import Caller
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.monitoring.alerts.conditions import AlertKind
from paritywatch.monitoring.overview import Alert
from paritywatch.store import resources, tables
from paritywatch.store.deployments import alerts

router = resource_router("alerts")


@router.get("")
def list_alerts(
    listing: Listing,
    deployment_id: IdFilter = None,
    schedule_id: IdFilter = None,
    kind: Annotated[AlertKind | None, Query(description="List only alerts of this kind.")] = None,
    status: Annotated[
        Literal["open", "resolved"] | None, Query(description="List only alerts with this status.")
    ] = None,
) -> Page[Alert]:
    """List the project's alerts, newest first."""
    is_open = tables.Alert.resolved_at.is_(None)
    conditions = [is_open if status == "open" else ~is_open] if status else []
    filters = {"deployment_id": deployment_id, "schedule_id": schedule_id, "kind": kind}
    return listing.page(tables.Alert, alerts.show, *conditions, **filters)


@router.get("/{id}")
def get_alert(id: str, caller: Caller) -> Alert:
    """Get an alert, with the latest figures that support it."""
    return alerts.show(caller.find(tables.Alert, id))


@router.delete("/{id}", status_code=204)
def delete_alert(id: str, caller: Caller) -> None:
    """Delete an alert. An open one is resolved first, and a later audit can raise it again."""
    with caller.store.db.begin() as session:
        alert = resources.find(session, tables.Alert, caller.project_id, id)
        if schedule := resources.lock(session, tables.Schedule, alert.schedule_id):
            alerts.dismiss(session, schedule, id)
        session.delete(alert)
