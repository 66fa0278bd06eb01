"""The findings about the inputs that a summary states, since the verdict misleads without them."""

from collections.abc import Iterable

from paritywatch.fairness.explain.caveats import Caveat
from paritywatch.reporting.findings import Finding

_STATEMENTS = {
    "several_models": "the rows seem to come from several models, and may hide each one's gaps",
    "weights_may_be_counts": "the weights look like counts, which belong in `count`",
    "positive_unused": "`positive` does not apply to scores, so high scores counted as positive",
    "value_may_mean_unknown": "a number that may be a code for 'unknown' was read as a real one",
    "single_group": "a sensitive column with only one group was not audited",
}


def stated(findings: Iterable[Finding]) -> list[Caveat]:
    """Return a caveat for each such kind of finding. The finding itself gives the advice."""
    codes = {finding.code for finding in findings}
    return [Caveat(code, statement, "") for code, statement in _STATEMENTS.items() if code in codes]
