"""Logs as JSON lines on standard error. They carry ids, and never rows, keys or credentials."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor


def _without_messages(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Keep an exception's type and frames. Its message can quote a cell or a password."""
    raised = event.pop("exc_info", None)
    error = raised[1] if isinstance(raised, tuple) else raised and sys.exception()
    if error:
        event["exception"] = type(error).__qualname__
        event["frames"] = [
            f"{frame.filename}:{frame.lineno} in {frame.name}"
            for frame in traceback.extract_tb(error.__traceback__)
        ]
    return event


def configure_logs(level: int = logging.INFO) -> None:
    """Send our own records and the libraries' through one formatter."""
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper("iso"),
        _without_messages,
    ]
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(), foreign_pre_chain=stamps
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for ours in ("paritywatch", "paritywatch_workers", "paritywatch_cli"):
        logging.getLogger(ours).setLevel(level)
