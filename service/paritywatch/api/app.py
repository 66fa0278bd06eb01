"""The FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi_offline import FastAPIOffline

from paritywatch.api.access import Authenticator
from paritywatch.api.admission import Admission
from paritywatch.api.openapi import document_for_clients
from paritywatch.api.problems import add_problem_handlers
from paritywatch.api.request_logging import RequestLogger
from paritywatch.api.routes import (
    alerts,
    audits,
    backfills,
    batches,
    datasets,
    deliveries,
    deployments,
    diagnoses,
    endpoints,
    health,
    history,
    ingestion,
    mitigations,
    models,
    policies,
    project,
    prometheus,
    schedules,
    scorings,
    studies,
    webhooks,
)
from paritywatch.store import Store

# Replies that hold a secret are all smaller, so their compressed size cannot give it away.
_COMPRESSED_BYTES = 2**15
_ANALYSES = (datasets, audits, studies, models, scorings, mitigations, policies, diagnoses)
_MONITORING = (
    deployments,
    ingestion,
    batches,
    history,
    schedules,
    backfills,
    alerts,
    endpoints,
    webhooks,
    deliveries,
)


def create_app(store: Store, *, may_run_open: bool = False) -> FastAPI:
    """Return the application that serves a store.

    With `may_run_open`, it needs no API key until the first key is created.
    """
    app = _routes()
    app.state.authenticator = Authenticator(store, may_run_open)
    app.state.admission = Admission(store.settings)
    return app


def openapi_document() -> dict[str, Any]:
    """Return the OpenAPI document, which needs no store."""
    return _routes().openapi()


def _routes() -> FastAPI:
    app = FastAPIOffline(
        title="paritywatch",
        summary="Is this classifier fair, how sure is that, and does a mitigation really help?",
        version=version("paritywatch"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        # Its log records hold exceptions' messages, which can quote a cell.
        telemetry={"logs": False},
    )
    for resource in (*_ANALYSES, *_MONITORING, project, health, prometheus):
        app.include_router(resource.router)
    add_problem_handlers(app)
    document_for_clients(app)
    # Higher levels take two to six times as long, to save another fifth of a report.
    app.add_middleware(GZipMiddleware, minimum_size=_COMPRESSED_BYTES, compresslevel=1)
    app.add_middleware(RequestLogger, observe=prometheus.observe_request)
    return app
