"""The baseline, trained on sequences that are read whole, with their padding masked."""

from paritywatch.studies.arms.definition import ArmDefinition

ARM = ArmDefinition(requires="a length policy", length_policy="masked")
