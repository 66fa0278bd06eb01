"""The Celery queues. They carry job ids alone, and losing one loses nothing."""

import ssl
from typing import Any, Literal, get_args

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from paritywatch.errors import UnavailableError

# Two queues, so that an audit never waits behind a study.
Queue = Literal["evaluation", "training"]
QUEUES: tuple[Queue, ...] = get_args(Queue)
TASK = "paritywatch.run_job"

_OUTAGES = (OperationalError, RedisError, OSError)


def celery_app(url: str, **transport_options: float) -> Celery:
    """Return a Celery app with no result backend, since the jobs table holds all state."""
    app = Celery("paritywatch", set_as_current=False)
    app.conf.update(
        broker_url=url,
        # Left to itself, Celery accepts any certificate.
        broker_use_ssl=url.startswith("rediss://") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        # Another application on the same Redis may have a queue of the same name.
        broker_transport_options={"global_keyprefix": "paritywatch:", **transport_options},
        broker_connection_max_retries=None,
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    return app


class Broker:
    """The publishing side of the queues. A short timeout keeps Redis from hanging requests."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._app = celery_app(url, socket_timeout=1, socket_connect_timeout=1, max_retries=0)

    def publish(self, job_id: str, queue: Queue) -> None:
        """Send a job's id to a queue, or raise `UnavailableError`."""
        try:
            self._app.send_task(TASK, args=[job_id], queue=queue)
        except _OUTAGES as error:
            raise UnavailableError("The broker is not answering.") from error

    def depth(self, queue: Queue) -> int:
        """Return the number of messages that no worker has taken yet."""
        try:
            with self._app.connection_for_write() as connection:
                channel: Any = connection.default_channel
                # A passive declaration would look for the queue without our prefix.
                return int(channel.queue_declare(queue).message_count)
        except _OUTAGES as error:
            raise UnavailableError("The broker is not answering.") from error
