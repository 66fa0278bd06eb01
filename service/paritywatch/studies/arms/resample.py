"""The baseline, trained on sequences that are stretched or shrunk to `model.length`."""

from paritywatch.studies.arms.definition import ArmDefinition

ARM = ArmDefinition(requires="a length policy", length_policy="resample")
