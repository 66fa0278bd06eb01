"""The baseline, trained on sequences that are cut or padded to `model.length`."""

from paritywatch.studies.arms.definition import ArmDefinition

ARM = ArmDefinition(requires="a length policy", length_policy="truncate")
