"""Table and spec -> observations -> counts -> rates -> comparisons -> verdicts -> report."""

from paritywatch.fairness.assessment import assess, audit
from paritywatch.fairness.observations import Observations, observe

__all__ = ["Observations", "assess", "audit", "observe"]
