"""This module manages a deployment's schedules, and reads the alerts that they raise."""

from collections.abc import Iterator
from datetime import date
from typing import Literal, Unpack

from paritywatch.client.jobs import report_of, run_job
from paritywatch.client.resources import Ref, Resources, id_of, path_of
from paritywatch.fairness.report import Report
from paritywatch.keywords import ScheduleChangeKeywords, ScheduleKeywords
from paritywatch.library.signatures import spell_out_keywords
from paritywatch.monitoring.alerts.conditions import AlertKind
from paritywatch.monitoring.backfill import BackfillReport
from paritywatch.monitoring.overview import Alert, Schedule
from paritywatch.monitoring.spec import ScheduleSpec
from paritywatch.schema import checked, given_fields


class Schedules(Resources[Schedule]):
    """The schedules. Deleting one resolves its open alerts, and keeps its audits."""

    _kind, _model = "schedule", Schedule

    @spell_out_keywords
    def create(self, deployment: Ref, /, **spec: Unpack[ScheduleKeywords]) -> Schedule:
        """Audit a deployment's trailing `window`, like `P7D`, at each tick of `cron`."""
        path = f"{path_of(deployment, 'deployment')}/schedules"
        return self._call("POST", path, given_fields(checked(ScheduleSpec, spec)))

    def list(self, deployment: Ref | None = None) -> Iterator[Schedule]:
        """Yield the schedules of one deployment or of all, newest first."""
        return self._list(deployment_id=_filter(deployment, "deployment"))

    @spell_out_keywords
    def update(self, id: Ref, /, **changes: Unpack[ScheduleChangeKeywords]) -> Schedule:
        """Change the fields that are given, such as `paused`. None resets a field."""
        return self._call("PATCH", path_of(id, "schedule"), changes)

    def run(self, id: Ref, *, progress: bool = False) -> Report:
        """Audit as if the schedule ticked now. The audit can open and resolve alerts."""
        path = f"{path_of(id, 'schedule')}/run"
        return report_of(run_job(self._transport, path, None, progress=progress), Report)

    def backfill(
        self, id: Ref, start: date | str, end: date | str | None = None, *, progress: bool = False
    ) -> BackfillReport:
        """Audit the past ticks into the history, and return the alerts that would have fired.

        It pages nobody. A date, or a time without an offset, is in the schedule's time zone.
        """
        path, body = f"{path_of(id, 'schedule')}/backfill", {"start": start, "end": end}
        return report_of(run_job(self._transport, path, body, progress=progress), BackfillReport)


class Alerts(Resources[Alert]):
    """The alerts. Deleting an open one resolves it, and a later audit can raise it again."""

    _kind, _model = "alert", Alert

    def list(
        self,
        deployment: Ref | None = None,
        *,
        schedule: Ref | None = None,
        kind: AlertKind | None = None,
        status: Literal["open", "resolved"] | None = None,
    ) -> Iterator[Alert]:
        """Yield the alerts that match every filter that is given, newest first."""
        # The service answers an unknown id with an empty list, which would read as "all is well".
        for resource, noun in ((deployment, "deployment"), (schedule, "schedule")):
            if resource is not None:
                self._transport.call("GET", path_of(resource, noun))
        return self._list(
            deployment_id=_filter(deployment, "deployment"),
            schedule_id=_filter(schedule, "schedule"),
            kind=kind,
            status=status,
        )


def _filter(resource: Ref | None, kind: str) -> str | None:
    return None if resource is None else id_of(resource, kind)
