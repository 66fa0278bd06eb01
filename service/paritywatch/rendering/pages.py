"""This module chooses each report's template, and sets what the templates can call."""

from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Report
from paritywatch.fairness.subgroups import wording as subgroup_words
from paritywatch.fairness.verdicts.band import FairnessBand
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.monitoring import DeploymentOverview
from paritywatch.rendering import audits, deployments, filters, forest, options, regression, scores
from paritywatch.reporting.format import confidence_level, counted, series

if TYPE_CHECKING:
    from paritywatch.diagnosis.report import DiagnosisReport
    from paritywatch.mitigation.report import MitigationReport
    from paritywatch.studies.report import StudyReport

_TEMPLATES = Environment(
    loader=PackageLoader("paritywatch.rendering"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    audits=audits,
    deployments=deployments,
    options=options,
    forest=forest,
    regression=regression,
    score_plots=scores,
    subgroup_words=subgroup_words,
    CRITERIA=CRITERIA,
    FairnessBand=FairnessBand,
    rate_words=rate_words,
)
_TEMPLATES.filters.update(filters.FILTERS, counted=counted, level=confidence_level, series=series)


def render(
    report: "Report | MitigationReport | StudyReport | DiagnosisReport | DeploymentOverview",
) -> str:
    """Render a report as one self-contained HTML page.

    Args:
        report: The report of an audit, a mitigation, a study or a diagnosis, or a deployment's
            overview.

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
    return _TEMPLATES.get_template(_template_for(report)).render(report=report)


def _template_for(report: object) -> str:
    """Name a report's template. Slow packages load late, so an audit never waits for them."""
    if isinstance(report, Report):
        return "audit.html"
    if isinstance(report, DeploymentOverview):
        return "deployment.html"
    from paritywatch.mitigation import MitigationReport

    if isinstance(report, MitigationReport):
        return "mitigation.html"
    from paritywatch.diagnosis import DiagnosisReport

    return "diagnosis.html" if isinstance(report, DiagnosisReport) else "study.html"
