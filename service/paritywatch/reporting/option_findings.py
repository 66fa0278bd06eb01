"""The findings that a reader of a report needs, gathered from the options that it compares."""

from pydantic import BaseModel

from paritywatch.reporting.findings import Finding


def gathered_findings(report: BaseModel) -> list[Finding]:
    """Return a report's findings, with those of the baseline and of the option that it recommends.

    A finding that only one of those two audits has says which, since its figures hold only there.
    """
    fields = dict(report)
    found: list[Finding] = list(fields.get("findings", ()))
    if not (options := fields.get("candidates") or fields.get("arms")):
        return found
    name = fields["recommended"]
    baseline = options[0].audit.findings
    chosen = next(each.audit.findings for each in options if each.name == name)
    shared = [each for each in baseline if each in chosen and each not in found]
    return [
        *found,
        *shared,
        *(_from(f"of {name}", each) for each in chosen if each not in found + shared),
        *(_from("of the model as it is", each) for each in baseline if each not in found + shared),
    ]


def _from(audit: str, finding: Finding) -> Finding:
    return finding.model_copy(update={"message": f"From the audit {audit}: {finding.message}"})
