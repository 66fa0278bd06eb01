"""This module runs a diagnosis without a service."""

from collections.abc import Mapping
from os import PathLike

from paritywatch.diagnosis import DiagnosisReport, DiagnosisSpec, Scorer, diagnose, prepare
from paritywatch.errors import InputError
from paritywatch.library.files import existing_file
from paritywatch.library.progress import progress_bar
from paritywatch.library.sources import Source
from paritywatch.schema import checked
from paritywatch.table import Wanted

WHERE_MODELS_ARE = (
    "`model_id` and `endpoint_id` name what a service holds, so they go with a client or --server. "
    "`model` is for a diagnosis without a service."
)


def read_spec(fields: Mapping[str, object]) -> DiagnosisSpec:
    """Check a diagnosis's keywords, and return its spec."""
    return checked(DiagnosisSpec, fields)


def open_model(model: Scorer | str | PathLike[str] | None, spec: DiagnosisSpec) -> Scorer | None:
    """Return the model for the counterfactual check, loading it if it is a study's file."""
    if spec.model_id or spec.endpoint_id:
        raise InputError(WHERE_MODELS_ARE)
    if isinstance(model, str | PathLike):
        from paritywatch.studies import load_model

        return load_model(existing_file(model).read_bytes())
    if model is not None and not (hasattr(model, "columns") and hasattr(model, "predict")):
        raise InputError(
            f"A {type(model).__name__} cannot be the `model`. Pass a study's file, or an object "
            "with the methods `columns()` and `predict(table)`. To diagnose a model by its output "
            "alone, put its scores in a column and name that as `score`."
        )
    return model


def columns_read(spec: DiagnosisSpec, scorer: Scorer | None) -> Wanted:
    """Choose the columns that the checks and the model read."""
    return lambda header: [*spec.columns(header), *(scorer.columns() if scorer else ())]


def run(
    source: Source, spec: DiagnosisSpec, scorer: Scorer | None, *, progress: bool
) -> DiagnosisReport:
    """Run the checks on the source's rows."""
    columns = scorer.columns() if scorer else ()
    inputs = prepare(source.table, spec, model_columns=columns, limits=source.limits)
    with progress_bar("Checking", shown=progress) as advance:
        return diagnose(inputs, scorer=scorer, data_sha256=source.sha256, on_progress=advance)
