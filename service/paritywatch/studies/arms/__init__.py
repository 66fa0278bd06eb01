"""The table of arms. Each is one module, named by its entry in `config.ArmKind`."""

from importlib import import_module
from typing import get_args

from paritywatch.studies.arms.definition import ArmDefinition
from paritywatch.studies.config import ArmKind

ARMS: dict[ArmKind, ArmDefinition] = {
    kind: import_module(f"{__name__}.{kind}").ARM for kind in get_args(ArmKind)
}
