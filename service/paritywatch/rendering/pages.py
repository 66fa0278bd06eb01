"""Which template shows which report."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from paritywatch.diagnosis.report import DiagnosisReport
from paritywatch.fairness.report import Report
from paritywatch.mitigation.report import MitigationReport
from paritywatch.monitoring import DeploymentOverview
from paritywatch.studies.report import StudyReport

Renderable = Report | MitigationReport | StudyReport | DiagnosisReport | DeploymentOverview

_TEMPLATES = Environment(
    loader=PackageLoader("paritywatch.rendering"), autoescape=True, undefined=StrictUndefined
)


def render(report: Renderable) -> str:
    """The report as a self-contained page."""
    return _TEMPLATES.get_template("page.html").render(report=report)
