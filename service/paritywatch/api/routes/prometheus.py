"""The `/metrics` route. It needs a key, since deployments' figures belong to a project."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http import HTTPMethod

from fastapi import Response
from prometheus_client import Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from paritywatch.api.access import Caller
from paritywatch.api.downloads import TEXT
from paritywatch.api.request_limits import resource_router
from paritywatch.store.broker import QUEUES
from paritywatch.store.database import now
from paritywatch.store.deployments.gauges import deployment_gauges
from paritywatch.store.tables import Job, State

router = resource_router("health", prefix="")

_PROCESS = ProcessCollector(registry=None)
_LATENCY = Histogram(
    "paritywatch_request_seconds",
    "Time to answer a request in this process, any `wait` included.",
    ["method", "route", "status"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=None,
)


def observe_request(method: str, route: str, status: int, seconds: float) -> None:
    """Record a request's latency. `route` is a pattern, so callers cannot multiply the series."""
    known = method if method in HTTPMethod.__members__ else "other"
    _LATENCY.labels(known, route, f"{status // 100}xx").observe(seconds)


@router.get("/metrics", **TEXT)
def read_metrics(caller: Caller) -> Response:
    """Get the service's latency and queues, and the project's deployments, for Prometheus."""
    with caller.store.db() as session:
        deployed = deployment_gauges(session, caller.project_id, caller.limits)
        queues = list(_queue_gauges(session))
    metrics = _Collected([*_PROCESS.collect(), *_LATENCY.collect(), *queues])
    return Response(generate_latest(metrics) + deployed, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class _Collected(Collector):
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def _queue_gauges(session: Session) -> Iterator[Metric]:
    """Yield queue gauges from the jobs table, which is right even if the broker lost messages."""
    labels = ["queue", "state"]
    depth = GaugeMetricFamily("paritywatch_jobs", "Jobs of all projects.", labels=labels)
    age = GaugeMetricFamily(
        "paritywatch_oldest_job_age_seconds", "Age of the oldest such job.", labels=labels
    )
    states: tuple[State, ...] = ("queued", "running")
    rows = session.execute(
        select(Job.queue, Job.state, func.count(), func.min(Job.created_at))
        .where(Job.state.in_(states))
        .group_by(Job.queue, Job.state)
    )
    found = {(queue, state): (count, oldest) for queue, state, count, oldest in rows}
    moment = now(session)
    for queue in QUEUES:
        for state in states:
            count, oldest = found.get((queue, state), (0, moment))
            depth.add_metric([queue, state], count)
            age.add_metric([queue, state], max(0, (moment - oldest).total_seconds()))
    yield from (depth, age)
