"""The routes under `/v1/policies`."""

from datetime import datetime
from typing import Self

from fastapi import Response

from paritywatch.api.access import Caller
from paritywatch.api.downloads import BYTES, bytes_download
from paritywatch.api.paging import IdFilter, Listing, Page
from paritywatch.api.request_limits import resource_router
from paritywatch.api.rows import Rows
from paritywatch.mitigation import Decisions, Policy
from paritywatch.schema import example
from paritywatch.store.tables import FittedPolicy

router = resource_router("policies")


class StoredPolicy(Policy):
    """One candidate of a mitigation, fitted on all its rows."""

    id: str
    """The id, which starts with `policy_`."""
    created_at: datetime
    """The time at which its mitigation ended."""
    mitigation_id: str
    """The mitigation that fitted it."""

    @classmethod
    def of_row(cls, row: FittedPolicy) -> Self:
        """Return the reply that shows a stored policy."""
        return cls(**row.document, id=row.id, created_at=row.created_at, mitigation_id=row.job_id)


class DecisionRequest(Rows):
    """Rows with the model's score and the policy's sensitive columns."""

    model_config = example(records=[{"risk": 0.47, "sex": "female"}])


@router.get("")
def list_policies(listing: Listing, mitigation_id: IdFilter = None) -> Page[StoredPolicy]:
    """List the project's policies, newest first."""
    return listing.page(FittedPolicy, StoredPolicy.of_row, job_id=mitigation_id)


@router.get("/{id}")
def get_policy(id: str, caller: Caller) -> StoredPolicy:
    """Get a policy with its thresholds. `Policy.from_json` opens this reply as it is."""
    return StoredPolicy.of_row(caller.find(FittedPolicy, id))


@router.get("/{id}/file", **BYTES)
def get_policy_file(id: str, caller: Caller) -> Response:
    """Download the policy as a JSON file."""
    policy = Policy.model_validate(caller.find(FittedPolicy, id).document)
    return bytes_download(policy.model_dump_json(indent=2).encode(), f"{id}.json")


@router.post("/{id}/decisions")
def apply_policy(id: str, body: DecisionRequest, caller: Caller) -> Decisions:
    """Decide each row. The same row always gets the same decision, and nothing is stored."""
    policy = Policy.model_validate(caller.find(FittedPolicy, id).document)
    return policy.decide(body.table(caller, policy.columns()), limits=caller.limits)


@router.delete("/{id}", status_code=204)
def delete_policy(id: str, caller: Caller) -> None:
    """Stop serving it. Its mitigation's report stays as it is."""
    policy = caller.find(FittedPolicy, id)
    with caller.store.db.begin() as session:
        session.delete(policy)
