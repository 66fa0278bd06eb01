"""Run by the generator's Python, beside the generated package: URL KEY FILE."""

import json
import sys
from pathlib import Path

from generated import AuthenticatedClient
from generated.api.audits import create_audit, get_audit
from generated.api.datasets import create_dataset
from generated.models import Audit, AuditRequest, AuditSpec, Problem, Report
from generated.types import File

url, key, file = sys.argv[1:]
client = AuthenticatedClient(url, key, raise_on_unexpected_status=True)
with Path(file).open("rb") as payload:
    dataset = create_dataset.sync(client=client, body=File(payload))


def submit(label):
    spec = AuditSpec(label=label, score="risk", sensitive=["sex"], subject="patient")
    return create_audit.sync(client=client, body=AuditRequest(dataset_id=dataset.id, spec=spec))


audit = submit("ill")
while audit.status in ("queued", "running"):
    audit = get_audit.sync(audit.id, client=client, wait=1)
problem = submit("missing")
assert (type(audit), type(audit.report), type(problem)) == (Audit, Report, Problem)
tp = audit.report.overall.counts.tp
print(json.dumps({"verdict": audit.report.verdict, "tp": tp, "problem": problem.detail}))
