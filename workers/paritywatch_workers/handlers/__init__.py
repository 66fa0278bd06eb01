"""What a worker does for each kind of job."""

from paritywatch.store.tables import Kind
from paritywatch_workers.attempts import Handler
from paritywatch_workers.handlers import evaluation

HANDLERS: dict[Kind, Handler] = {
    "dataset": evaluation.read_dataset,
    "audit": evaluation.run_audit,
}
