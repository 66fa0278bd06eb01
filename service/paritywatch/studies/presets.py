"""The experiments of Cheong et al. (2023), and how a request's spec merges into one."""

from typing import Any, Literal

from pydantic import ValidationError

from paritywatch.errors import InputError
from paritywatch.schema import describe_errors
from paritywatch.studies.config import DETECTOR, Mergeable
from paritywatch.studies.overrides import StudyOverrides
from paritywatch.studies.spec import StudySpec

Preset = Literal["depresjon", "psykose", "dvlog"]

# The model, training, arms and seeds of these two are a spec's defaults.
_ACTIGRAPHY = {
    "label": "label",
    "sensitive": ["gender"],
    "subject": "subject",
    "features": ["activity_mean", "activity_sd", "zero_share"],
}
_DVLOG = {
    "label": "label",
    "positive": "depression",
    "sensitive": ["gender"],
    "model": {"kind": DETECTOR},
    "training": {"epochs": 50, "batch_size": 32, "learning_rate": 2e-4},
    "protocol": {"kind": "given_split", "column": "fold"},
    "arms": [
        {"kind": kind, "favor": favor}
        for favor in ("minority", "majority")
        for kind in ("mixup", "reweighting", "reject_option")
    ],
}
PRESETS: dict[Preset, dict[str, Any]] = {
    "depresjon": _ACTIGRAPHY,
    "psykose": _ACTIGRAPHY,
    "dvlog": _DVLOG,
}


def resolve_spec(preset: Preset | None, overrides: StudyOverrides | None = None) -> StudySpec:
    """Merge the fields that `overrides` was given into a preset, and return the spec.

    Args:
        preset: The name of one of the paper's experiments, or None.
        overrides: The fields that differ from the preset or, without one, the whole spec.

    Raises:
        InputError: The merged fields are not a valid spec.

    Example:
        spec = resolve_spec("depresjon", StudyOverrides(seeds=[1]))
    """
    if preset is None and overrides is None:
        raise InputError(f"Give a `spec`, a `preset` ({', '.join(PRESETS)}) or both.")
    given = {} if overrides is None else _given(overrides)
    try:
        return StudySpec.model_validate(_merge(PRESETS[preset] if preset else {}, given))
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None


def _given(value: object) -> Any:
    """Return only what was sent. Unlike a dump, this keeps a setting whose `kind` is a preset's."""
    if not isinstance(value, Mergeable):
        return value
    return {name: _given(getattr(value, name)) for name in value.model_fields_set}


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for name, change in changes.items():
        old = base.get(name)
        # The settings of one kind mean nothing to another.
        if isinstance(old, dict) and change.get("kind") in (None, old.get("kind")):
            merged[name] = _merge(old, change)
    return merged
