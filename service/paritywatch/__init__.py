"""paritywatch audits models for fairness, with confidence intervals clustered by subject."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from paritywatch.errors import (
    AccessError,
    ConflictError,
    InputError,
    NotFoundError,
    ParitywatchError,
    TooManyError,
    UnavailableError,
)
from paritywatch.keywords import (
    AuditKeywords,
    DiagnosisKeywords,
    MitigationKeywords,
    Preset,
    StudyKeywords,
)
from paritywatch.library.signatures import spell_out_keywords

# Each function imports its work when it is called, so that importing any part of the package does
# not load NumPy and polars.
if TYPE_CHECKING:
    from paritywatch.client import Client
    from paritywatch.diagnosis import DiagnosisReport, Scorer
    from paritywatch.fairness.report import Report
    from paritywatch.mitigation import MitigationReport
    from paritywatch.studies import StudyReport

__all__ = [
    "AccessError",
    "Client",
    "ConflictError",
    "InputError",
    "NotFoundError",
    "ParitywatchError",
    "TooManyError",
    "UnavailableError",
    "audit",
    "diagnose",
    "mitigate",
    "study",
]


@spell_out_keywords
def audit(table: object, **spec: Unpack[AuditKeywords]) -> "Report":
    """Audit a model's predictions for fairness, with a confidence interval on every comparison.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns, a list of records, or the path
            of a file.
        **spec: The fields of `paritywatch.fairness.spec.AuditSpec`. The usual ones are:
            `sensitive`, the columns whose groups are compared; `label`, the column of true
            outcomes; `prediction`, the column of decisions, or else `score` with `threshold`;
            `subject`, the column of ids, if a person can have several rows; `reference`, the group
            to compare with in each sensitive column; and `criteria`, which decide the verdict.

    Returns:
        The report, with its `verdict`, its `summary` and each group's rates and comparisons.

    Raises:
        InputError: The table or the spec cannot be used. The message says how to fix it.

    Example:
        >>> import paritywatch
        >>> table = {
        ...     "sex": ["female"] * 200 + ["male"] * 400,
        ...     "hired": [1, 0, 0, 0] * 50 + [1, 0] * 200,
        ... }
        >>> report = paritywatch.audit(table, prediction="hired", sensitive=["sex"])
        >>> report.verdict
        'unfair'
        >>> comparison = report.attributes[0].comparisons[0]
        >>> comparison.criterion, comparison.group, comparison.ratio.value
        ('statistical_parity', 'female', 0.5)
    """
    from paritywatch.library import audits, sources

    checked = audits.read_spec(spec)
    with sources.open_source(table, checked.columns) as source:
        return audits.run(source, checked)


@spell_out_keywords
def mitigate(table: object, **spec: Unpack[MitigationKeywords]) -> "MitigationReport":
    """Compare decision policies on a model's scores, on held-out subjects, and recommend one.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns, a list of records, or the path
            of a file.
        **spec: The keywords of `audit`, of which `label`, `score` and `sensitive` are needed,
            and the fields of `paritywatch.mitigation.MitigationOptions`, such as `criterion`, the
            criterion to meet, and `min_sensitivity`, the lowest true positive rate allowed.

    Returns:
        The report, which names the `recommended` candidate and holds each one's policy and audit.

    Raises:
        InputError: The table or a keyword cannot be used. The message says how to fix it.

    Example:
        This model scores women too low, so it misses half of those who are ill.

        >>> import paritywatch
        >>> table = {
        ...     "sex": ["female"] * 400 + ["male"] * 600,
        ...     "ill": [0, 0, 1, 1] * 250,
        ...     "risk": [0.1, 0.2, 0.4, 0.6] * 100 + [0.2, 0.4, 0.6, 0.8] * 150,
        ... }
        >>> report = paritywatch.mitigate(table, label="ill", score="risk", sensitive=["sex"])
        >>> report.candidates[0].name, report.candidates[0].within_band
        ('none', False)
        >>> next(each.within_band for each in report.candidates if each.name == report.recommended)
        True
    """
    from paritywatch.library import mitigations, sources

    checked, options = mitigations.read_spec(spec)
    with sources.open_source(table, checked.columns) as source:
        return mitigations.run(source, checked, options)


@spell_out_keywords
def diagnose(
    table: object,
    *,
    model: "Scorer | str | PathLike[str] | None" = None,
    progress: bool = False,
    **spec: Unpack[DiagnosisKeywords],
) -> "DiagnosisReport":
    """Look for where a bias comes from, before or after training.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns, a list of records, or the path
            of a file.
        model: A model for the `counterfactual` check to score rows with. It is a file that a study
            saved, or a `paritywatch.diagnosis.Scorer`.
        progress: Whether to show a progress bar on standard error.
        **spec: The fields of `paritywatch.diagnosis.DiagnosisSpec`. `label` and `sensitive` are
            needed. `features`, `score` and other columns each let more of the checks run.

    Returns:
        The report, with its `summary` and each of its `checks`.

    Raises:
        InputError: The table or the spec cannot be used. The message says how to fix it.

    Example:
        Here a postal district gives away a person's group.

        >>> import paritywatch
        >>> table = {
        ...     "group": ["a"] * 300 + ["b"] * 300,
        ...     "district": ["north"] * 280 + ["south"] * 320,
        ...     "ill": [0, 1] * 300,
        ... }
        >>> report = paritywatch.diagnose(
        ...     table, label="ill", sensitive="group", features=["district"]
        ... )
        >>> {check.code: check.status for check in report.checks}["proxy"]
        'found'
    """
    from paritywatch.library import diagnoses, sources

    checked = diagnoses.read_spec(spec)
    scorer = diagnoses.open_model(model, checked)
    with sources.open_source(table, diagnoses.columns_read(checked, scorer)) as source:
        return diagnoses.run(source, checked, scorer, progress=progress)


@spell_out_keywords
def study(
    table: object,
    *,
    preset: Preset | None = None,
    save: str | PathLike[str] | None = None,
    progress: bool = True,
    **spec: Unpack[StudyKeywords],
) -> "StudyReport":
    """Train a baseline and its mitigations, judge each on held-out subjects, and recommend one.

    Args:
        table: A pandas, polars or Arrow table, a dict of columns, a list of records, or the path
            of a file or of an archive of sequences.
        preset: One of the paper's experiments, whose settings `spec` overrides.
        save: A folder to write the held-out predictions and each arm's model to.
        progress: Whether to show a progress bar on standard error.
        **spec: The fields of `paritywatch.studies.StudySpec`, such as `label`, `sensitive`,
            `subject`, `features`, `model` and `arms`. A section is a dict.

    Returns:
        The report, which names the `recommended` arm and holds each one's audit.

    Raises:
        InputError: The table or the spec cannot be used, or a network is asked for and the
            `train` extra is not installed.

    Example:
        >>> import paritywatch
        >>> table = {"sex": ["f", "m"] * 60, "visits": range(120), "ill": [0] * 60 + [1] * 60}
        >>> report = paritywatch.study(
        ...     table,
        ...     label="ill",
        ...     sensitive="sex",
        ...     model={"kind": "boosted_trees"},
        ...     arms=[{"kind": "reweighting"}],
        ... )
        >>> [arm.name for arm in report.arms], report.recommended
        (['baseline', 'reweighting'], 'baseline')
    """
    from paritywatch.library import sources, studies

    checked = studies.read_spec(preset, spec)
    with sources.open_source(table, studies.columns_read(checked)) as source:
        folder = None if save is None else Path(save)
        return studies.run(source, checked, save=folder, progress=progress)


# A type checker that saw this function would accept any misspelled name from the package.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the client, and with it httpx, only when it is asked for."""
        if name != "Client":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from paritywatch.client import Client

        return Client

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
