"""The table of learners. Each is one module, named by its entry in `config.ModelKind`."""

from importlib import import_module
from typing import Any, get_args

from paritywatch.studies.config import ModelKind
from paritywatch.studies.learners.definition import Learner

LEARNERS: dict[ModelKind, Learner[Any]] = {
    kind: import_module(f"{__name__}.{kind}").LEARNER for kind in get_args(ModelKind)
}
