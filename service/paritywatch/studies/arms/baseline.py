"""The model as the spec describes it, with no mitigation."""

from paritywatch.studies.arms.definition import ArmDefinition

ARM = ArmDefinition()
