"""The rates that a look shows to be outside the band, and those that it shows to be inside."""

from paritywatch.fairness.explain.wording import about, in_people
from paritywatch.fairness.metrics.criteria import CRITERIA
from paritywatch.fairness.report import Report
from paritywatch.fairness.verdicts.gaps import Gap
from paritywatch.inputs.values import match_key
from paritywatch.monitoring.alerts.conditions import Breach
from paritywatch.monitoring.alerts.looks import Look
from paritywatch.monitoring.alerts.rate_states import RateState
from paritywatch.monitoring.group_rates import Key
from paritywatch.monitoring.most_favored import leading_rates
from paritywatch.reporting.estimate import Estimate, finite


def find_breaches(audit_id: str, look: Look) -> dict[Key, Breach | None]:
    """Return a breach for each rate that is surely unfair, and None for each that is fair."""
    verdicts = {key: gap.verdict for key, gap in look.gaps.items()}
    if look.judgment.spec.compare == "most_favored":
        verdicts |= leading_rates(look.report)
    found: dict[Key, Breach | None] = {}
    for key, verdict in verdicts.items():
        if verdict == "fair" and look.trusts(key[2]):
            found[key] = None
        elif verdict == "unfair" and look.gaps[key].unfair_at(look.confidence):
            found[key] = _breach(audit_id, look, look.gaps[key])
    return found


def is_still_judged(state: RateState[Breach], report: Report) -> bool:
    """Tell whether a report's criteria and references still make the comparison of a state."""
    (attribute, _, rate, _), spec = state.key, report.provenance.spec
    if not any(rate in CRITERIA[name].rates_in(spec.task) for name in spec.criteria):
        return False
    reference = next((each.reference for each in report.attributes if each.name == attribute), None)
    if state.breach is None or reference is None or spec.compare != "reference":
        return True
    return match_key(state.breach.reference) == match_key(reference)


def _breach(audit_id: str, look: Look, gap: Gap) -> Breach:
    strict = gap.at(look.confidence)
    _, low, high = strict.ratio if gap.band.judged_on == "ratio" else strict.difference
    people, impact = gap.subjects[0], in_people(gap, with_interval=False)
    if impact is not None:
        people = about(gap.shortfall().value or 0)
        if gap.behind_and_ahead == (gap.other, gap.group):
            impact = f"{impact} in {gap.names[1]!r}"
    return Breach(
        rate=gap.rate,
        class_name=gap.class_name,
        criteria=look.criteria[gap],
        reference=gap.names[1],
        judged_on=gap.band.judged_on,
        estimate=Estimate.of(gap.judged[0], low, high),
        confidence=look.confidence,
        band=list(gap.band.edges),
        audit_id=audit_id,
        window=look.window,
        group_rate=finite(strict.own[0]),
        reference_rate=finite(strict.other[0]),
        people=people,
        impact=impact,
    )
