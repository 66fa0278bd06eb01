"""Table and spec -> observations -> counts -> rates -> comparisons -> verdicts -> report."""

from paritywatch.fairness.auditing import assess, audit
from paritywatch.fairness.inputs import Observations, observe

__all__ = ["Observations", "assess", "audit", "observe"]
