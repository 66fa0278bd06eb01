"""Which template shows which report, and what the templates can call."""

from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.verdicts.reasons import rate_words
from paritywatch.rendering import audits, deployments, figures, options, strips
from paritywatch.reporting.format import confidence_level, counted, series

if TYPE_CHECKING:
    from paritywatch.diagnosis.report import DiagnosisReport
    from paritywatch.fairness.report import Report
    from paritywatch.mitigation.report import MitigationReport
    from paritywatch.monitoring import DeploymentOverview
    from paritywatch.studies.report import StudyReport

# By name, so that an audit's page does not wait for scikit-learn, which a study's report imports.
_PAGES = {
    "Report": "audit.html",
    "MitigationReport": "mitigation.html",
    "StudyReport": "study.html",
    "DiagnosisReport": "diagnosis.html",
    "DeploymentOverview": "deployment.html",
}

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
    strips=strips,
    CRITERIA=CRITERIA,
    rate_words=rate_words,
)
_TEMPLATES.filters.update(figures.FILTERS, counted=counted, level=confidence_level, series=series)


def render(
    report: "Report | MitigationReport | StudyReport | DiagnosisReport | DeploymentOverview",
) -> str:
    """The report as one self-contained page. Save it as UTF-8."""
    return _TEMPLATES.get_template(_PAGES[type(report).__name__]).render(report=report)
