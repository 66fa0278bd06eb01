"""What a worker does for each kind of job."""

from paritywatch.store.tables import Kind
from paritywatch_workers.attempts import Handler
from paritywatch_workers.handlers import datasets, diagnoses, evaluation, mitigations

HANDLERS: dict[Kind, Handler] = {
    "dataset": datasets.read_dataset,
    "audit": evaluation.run_audit,
    "mitigation": mitigations.run_mitigation,
    "diagnosis": diagnoses.run_diagnosis,
}
