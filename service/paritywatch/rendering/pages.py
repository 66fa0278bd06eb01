"""This module chooses each report's template, and sets what the templates can call."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from paritywatch.errors import InputError
from paritywatch.fairness.explain.plain_words import plain_warnings, short
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Report
from paritywatch.fairness.subgroups import wording as subgroup_words
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.rendering import (
    audits,
    committee,
    deployments,
    filters,
    forest,
    ll144,
    options,
    regression,
    scores,
)
from paritywatch.rendering.committee_mitigation import MitigationBrief
from paritywatch.rendering.prose import has_backtick_in_a_name, with_code
from paritywatch.reporting.format import confidence_level, counted, series
from paritywatch.reporting.option_findings import gathered_findings
from paritywatch.schema import Output

FORMS: dict[str, dict[str, str]] = {
    "full": {
        "Report": "audit.html",
        "MitigationReport": "mitigation.html",
        "DiagnosisReport": "diagnosis.html",
        "StudyReport": "study.html",
        "DeploymentOverview": "deployment.html",
        "BackfillReport": "backfill.html",
    },
    "committee": {
        "Report": "committee_audit.html",
        "MitigationReport": "committee_mitigation.html",
    },
    "ll144": {"Report": "ll144.html"},
}
"""Each form of page has a template for each class of report that it can show.

The classes are given by name, so that an audit's page does not wait for the others to be imported.
"""


@cache
def _templates(*, marks_code: bool) -> Environment:
    templates = Environment(
        loader=PackageLoader("paritywatch.rendering"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        audits=audits,
        committee=committee,
        ll144=ll144,
        MitigationBrief=MitigationBrief,
        plain_warnings=plain_warnings,
        short=short,
        deployments=deployments,
        options=options,
        gathered_findings=gathered_findings,
        forest=forest,
        regression=regression,
        score_plots=scores,
        subgroup_words=subgroup_words,
        CRITERIA=CRITERIA,
        FairnessBand=FairnessBand,
        rate_words=rate_words,
    )
    templates.filters.update(
        filters.FILTERS, counted=counted, level=confidence_level, series=series
    )
    templates.filters["prose"] = with_code if marks_code else str
    return templates


def render(report: Output, form: str = "full") -> str:
    """Render a report as one self-contained HTML page.

    Args:
        report: The report of an audit, a mitigation, a study or a diagnosis, or a deployment's
            overview.
        form: The kind of page. `full` shows everything. An audit or a mitigation also has
            `committee`, and an audit `ll144`.

    Returns:
        The page, which must be saved as UTF-8.

    Example:
        >>> import paritywatch
        >>> from paritywatch.rendering import render
        >>> table = {"sex": ["f", "f", "m", "m"], "hired": [1, 0, 1, 0]}
        >>> page = render(paritywatch.audit(table, prediction="hired", sensitive=["sex"]))
        >>> "<title>Audit by sex: inconclusive" in page
        True
    """
    template = _template_for(report, form)
    if form == "committee":
        committee.check(
            report if isinstance(report, Report) else dict(report)["candidates"][0].audit
        )
    if form == "ll144" and isinstance(report, Report):
        ll144.check(report)
    templates = _templates(marks_code=not has_backtick_in_a_name(report))
    return templates.get_template(template).render(report=report)


def _template_for(report: Output, form: str) -> str:
    classes = [each.__name__ for each in type(report).__mro__]
    offered = {
        name: forms[kind] for name, forms in FORMS.items() for kind in classes if kind in forms
    }
    if form not in offered:
        raise InputError(f"This report has no `form` {form!r}. It has: {', '.join(offered)}.")
    return offered[form]
