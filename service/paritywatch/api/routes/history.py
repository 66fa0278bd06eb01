"""The routes of a deployment's history, and of the page that plots it."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query, Response

from paritywatch.api.access import Caller
from paritywatch.api.downloads import PAGE, page
from paritywatch.api.paging import ID_PATTERN, IdFilter
from paritywatch.api.request_limits import resource_router
from paritywatch.api.routes.deployments import Found
from paritywatch.fairness.metrics.criteria import CRITERIA, CriterionName
from paritywatch.monitoring.overview import History
from paritywatch.monitoring.periods import Moment, in_utc
from paritywatch.monitoring.spec import Name
from paritywatch.rendering import render
from paritywatch.store.deployments import history
from paritywatch.store.deployments.history import WindowFilter

router = resource_router("deployments")

VersionFilter = Annotated[
    Name | None, Query(description="Only audits whose rows are all of this model version.")
]


def _filters(
    deployment: Found,
    schedule_id: IdFilter = None,
    model_version: VersionFilter = None,
    since: Annotated[Moment | None, Query(description="The earliest end of a window.")] = None,
    until: Annotated[Moment | None, Query(description="The latest end of a window.")] = None,
    limit: Annotated[int, Query(ge=1, le=2000, description="The most windows to show.")] = 400,
) -> WindowFilter:
    since, until = (moment and in_utc(moment, deployment.timezone) for moment in (since, until))
    return WindowFilter(limit, schedule_id, model_version, since, until)


Filters = Annotated[WindowFilter, Depends(_filters)]


@router.get("/{id}/history")
def get_deployment_history(
    deployment: Found,
    filters: Filters,
    caller: Caller,
    criterion: Annotated[
        CriterionName | None, Query(description="Show only this criterion.")
    ] = None,
    cursor: Annotated[
        str | None, Query(pattern=ID_PATTERN, description="`next_cursor` of the page before.")
    ] = None,
) -> History:
    """Get each criterion for each group, and each group's own figures, over the latest windows."""
    criteria = [criterion] if criterion else list(CRITERIA)
    with caller.store.db() as session:
        return history.history(session, deployment, replace(filters, cursor=cursor), criteria)


@router.get("/{id}/report.html", **PAGE)
def get_deployment_page(deployment: Found, filters: Filters, caller: Caller) -> Response:
    """Get a page that plots the deciding criteria over time, with intervals, band and alerts."""
    with caller.store.db() as session:
        overview = history.overview(session, deployment, filters)
    return page(render(overview))
