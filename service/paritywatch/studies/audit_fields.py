"""The fields of an audit that a study does not take, each with the reason."""

from collections.abc import Collection, Iterable

from paritywatch.fairness.spec import AuditSpec

_OWN_SCORES = "it trains its own models, whose scores are probabilities of the `positive` label"
_AUDIT_AFTERWARDS = "Audit the study's held-out predictions with it instead"
_REASONS = {
    **dict.fromkeys(["prediction", "score", "lower_is_positive"], _OWN_SCORES),
    **dict.fromkeys(["baseline_score", "baseline_threshold"], "it trains its own baseline"),
    **dict.fromkeys(["classes", "task"], "its models tell two classes apart"),
    "weight": "it trains on and holds out each row once",
    "strata": f"its arms are tuned and compared on unadjusted rates. {_AUDIT_AFTERWARDS}",
    "compare": f"its arms are tuned toward one `reference`. {_AUDIT_AFTERWARDS}",
    "intersections": "its arms mitigate for one column. Add a column that combines the groups",
}
_OTHERWISE = f"it is a field of audits. {_AUDIT_AFTERWARDS}"


def refuse_audit_fields(given: Iterable[str], taken: Collection[str]) -> None:
    """Refuse a field of an audit that is not among those `taken`, and say why."""
    for name in given:
        if name in AuditSpec.model_fields and name not in taken:
            raise ValueError(
                f"a study does not take `{name}`, since {_REASONS.get(name, _OTHERWISE)}"
            )
