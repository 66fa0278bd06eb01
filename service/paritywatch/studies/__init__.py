"""Studies, which train a model under several arms and judge each on held-out subjects.

`plan_study` divides the work into shards, `write_shard` hands one to the training process, and
`conclude_study` builds the report from their results. None of this imports torch.
"""

from paritywatch.studies.models import Model, Predictions, load_model
from paritywatch.studies.overrides import StudyOverrides
from paritywatch.studies.planning.plan import Plan, plan_study
from paritywatch.studies.planning.shards import write_shard
from paritywatch.studies.presets import Preset, resolve_spec
from paritywatch.studies.report import Arm, StudyReport
from paritywatch.studies.results.build_report import StudyResult, conclude_study
from paritywatch.studies.scoring import Scoring, plan_scoring
from paritywatch.studies.spec import StudySpec

__all__ = [
    "Arm",
    "Model",
    "Outcome",
    "Plan",
    "Predictions",
    "Preset",
    "Scoring",
    "StudyOverrides",
    "StudyReport",
    "StudyResult",
    "StudySpec",
    "conclude_study",
    "load_model",
    "plan_scoring",
    "plan_study",
    "resolve_spec",
    "write_part",
    "write_shard",
]

# Version 0.1.0 released these under other names, which keep working.
Outcome = StudyResult
write_part = write_shard
