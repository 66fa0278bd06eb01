"""The handler that a worker runs for each kind of job."""

from paritywatch.store.tables import Kind
from paritywatch_workers.attempts import Handler
from paritywatch_workers.handlers import (
    audits,
    backfills,
    datasets,
    diagnoses,
    mitigations,
    scorings,
    studies,
)

HANDLERS: dict[Kind, Handler] = {
    "dataset": datasets.read_dataset,
    "audit": audits.run_audit,
    "mitigation": mitigations.run_mitigation,
    "study": studies.run_study,
    "study_part": studies.train_shard,
    "scoring": scorings.run_scoring,
    "diagnosis": diagnoses.run_diagnosis,
    "backfill": backfills.run_backfill,
}
