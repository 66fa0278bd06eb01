"""A deployment's overview with exactly the ratios that a test names."""

from datetime import UTC, datetime, timedelta

from paritywatch.monitoring import DeploymentOverview

START = datetime(2026, 3, 1, tzinfo=UTC)
DAY = timedelta(days=1)
NOTHING = {"value": None, "low": None, "high": None}


def window(index, step=DAY):
    return {"start": START + (index - 1) * step, "end": START + index * step}


def point(index, ratio, step):
    shared = {"audit_id": f"audit_{index}", "window": window(index, step), "difference": NOTHING}
    if ratio is None:
        return shared | {"ratio": NOTHING, "verdict": "undefined"}
    verdict = "fair" if 0.85 < ratio < 1.13 else "unfair"
    estimate = {"value": ratio, "low": 0.95 * ratio, "high": 1.05 * ratio}
    return shared | {"ratio": estimate, "verdict": verdict}


def alert(group, opened, resolved=None, **fields):
    """Raised two days after its window ended, which is the schedule's delay."""
    return {
        "id": "alert_1",
        "kind": "unfair",
        "attribute": "sex",
        "group": group,
        "message": f"{group} is outside the band.",
        "breaches": [],
        "status": "open" if resolved is None else "resolved",
        "deployment_id": "deployment_1",
        "schedule_id": "schedule_1",
        "opened_at": START + (opened + 2) * DAY,
        "opened_by": f"audit_{opened}",
        "resolved_at": resolved and START + (resolved + 2) * DAY,
        "resolved_by": resolved and f"audit_{resolved}",
    } | fields


def overview(ratios, alerts=(), *, name="triage", zone="UTC", step=DAY, versions=(), paused=False):
    """`ratios` has, for each group, one for each window. None is a window without that group."""
    count = max(map(len, ratios.values()), default=0)
    spec = {"id": "id", "timestamp": "time", "prediction": "p", "sensitive": ["sex"]}
    shared = {"timezone": zone, "created_at": START}
    detectable = {"attribute": "sex", "rate": "selection_rate", "class_name": None, "above": None}
    schedule = shared | {
        "id": "schedule_1",
        "deployment_id": "deployment_1",
        "cron": "0 0 * * *",
        "window": "P1D",
        "delay": "P2D",
        "revise_for": "P30D",
        "model_version": None,
        "probe": None,
        "paused": paused,
        "selection_margin": 0.2,
        "performance_margin": 0.05,
        "error_margin": 0.2,
        "muted": [],
        "baseline": {"audit_id": None, "window": window(0, step), "rows": 100},
        "next_run_at": None if paused else START + count * step,
        "smallest_detectable": [detectable | {"group": g, "below": 0.55} for g in ratios] or None,
    }
    windows = [
        {
            "audit_id": f"audit_{index}",
            "schedule_id": "schedule_1",
            "window": window(index, step),
            "revision": 1,
            "model_version": versions[index] if versions else None,
            "rows": 100,
            "verdict": "fair",
        }
        for index in range(count)
    ]
    series = [
        {
            "schedule_id": "schedule_1",
            "attribute": "sex",
            "group": group,
            "criterion": "statistical_parity",
            "deciding": True,
            "judged_on": "ratio",
            "band": [0.8, 1.2],
            "points": [point(index, ratio, step) for index, ratio in enumerate(line)],
        }
        for group, line in ratios.items()
    ]
    return DeploymentOverview(
        deployment=shared | {"id": "deployment_1", "name": name, "spec": spec, "retention": None},
        model_version=None,
        schedules=[schedule],
        history={"windows": windows, "series": series, "next_cursor": None},
        alerts=list(alerts),
        latest_summary="The model is fair." if count else None,
        label_coverage=[
            {"attribute": "sex", "group": group, "rows": 50, "labeled": 20, "share": 0.4}
            for group in ratios
        ],
        generated_at=START + count * step,
    )
