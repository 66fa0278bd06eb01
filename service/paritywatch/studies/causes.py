"""Where the baseline's bias may come from, and what that adds to the recommendation.

Held-out results decide. A cause settles a near tie between arms, and says what to try next.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import get_args

from pydantic import ValidationError

from paritywatch.diagnosis import Check, CheckCode, DiagnosisSpec, diagnose, prepare
from paritywatch.errors import InputError
from paritywatch.fairness.criteria import CRITERIA
from paritywatch.fairness.report import Finding
from paritywatch.fairness.wording import series
from paritywatch.mitigation import Recommendation
from paritywatch.schema import describe_errors
from paritywatch.sequences import steps_column
from paritywatch.studies.choices import ArmChoice, ArmKind
from paritywatch.studies.features import Categories
from paritywatch.studies.plan import Plan
from paritywatch.studies.spec import BASELINE

NEAR_TIE = 0.01
"""The accuracy that an arm may cost against the best, and still win by meeting a cause."""
_SUREST = 0.9999
"""The highest confidence that a diagnosis takes."""

_WORDS: dict[CheckCode, str] = {
    "population": "groups of unequal size",
    "historical": "label rates that differ by group",
    "measurement": "features that are measured differently by group",
    "sampling": "subjects that are sampled unevenly",
    "truncation": "sequences that are cut unevenly",
    "proxy": "features that give the group away",
}
"""The causes that some kind of arm meets."""


@dataclass(frozen=True)
class Causes:
    checks: list[Check]
    findings: list[Finding]

    def met_by(self, arm: ArmChoice) -> list[CheckCode]:
        """Favoring the majority deepens an imbalance, so such an arm meets nothing."""
        fitting = [check.code for check in self.checks if arm.kind in _arm_kinds(check)]
        return fitting if arm.favor == "minority" else []


def find_causes(plan: Plan) -> Causes:
    """The checks of the data, for the column that the arms mitigate for."""
    if not plan.spec.checks:
        return Causes([], [])
    try:
        return Causes(_run(plan, with_features=True), [])
    except (InputError, ValidationError) as error:
        # A diagnosis has limits of its own, which must not cost a user the finished training.
        why = describe_errors(error.errors()) if isinstance(error, ValidationError) else error
        message = f"The checks leave out the features. {why}"
        finding = Finding(code="features_not_checked", severity="info", message=message)
        return Causes(_run(plan, with_features=False), [finding])


def advise(
    plan: Plan, causes: Causes, advice: Recommendation
) -> tuple[Recommendation, list[ArmKind]]:
    """The recommendation in the light of the causes, and the kinds of arm to try next. A baseline
    that is not outside the band has no bias to explain."""
    if advice.appraisals[BASELINE].within_band is not False:
        return advice, []
    advice = _settle_tie(plan, causes, advice)
    reason = " ".join([advice.reason, *_explain(plan, causes, advice)])
    kinds = chain(*map(_arm_kinds, _unmet(plan, causes, advice)))
    return replace(advice, reason=reason), list(dict.fromkeys(kinds))


def _run(plan: Plan, *, with_features: bool) -> list[Check]:
    spec, audit = plan.spec, plan.cohort.observed.spec
    column, features = audit.sensitive[0], plan.features if with_features else []
    truncates = spec.length_policy(spec.arms[0]) == "truncate"
    asked = DiagnosisSpec(
        **audit.model_dump(include={"label", "positive", "subject", "missing_values"}),
        confidence=min(audit.confidence, _SUREST),
        sensitive=[column],
        bins={column: bins} if (bins := audit.bins_for(column)) else {},
        reference={column: plan.cohort.groups.names[plan.cohort.reference]},
        features=[feature.column for feature in features],
        categorical=[feature.column for feature in features if isinstance(feature, Categories)],
        length=spec.model.length if truncates else None,
        steps=[steps_column(stream.name) for stream in plan.streams if truncates],
        checks=[*spec.checks],
    )
    report = diagnose(prepare(plan.cohort.table, asked, limits=plan.limits))
    return [check for check in report.checks if check.status != "not_checked"]


def _arm_kinds(check: Check) -> list[ArmKind]:
    """Those among the check's remedies, of which it has none unless it found its cause."""
    whole = ["masked", "resample"] if "length_policy" in check.mitigations else []
    kinds = {kind: kind for kind in get_args(ArmKind)}
    return [kinds[remedy] for remedy in (*whole, *check.mitigations) if remedy in kinds]


def _settle_tie(plan: Plan, causes: Causes, advice: Recommendation) -> Recommendation:
    """Of two arms that do alike here, the one that meets a cause is likelier to keep doing so."""
    appraisals, best = advice.appraisals, advice.name
    meeting = [arm.name for arm in plan.spec.arms if causes.met_by(arm)]
    if best == BASELINE or best in meeting:
        return advice

    def accuracy(name: str) -> float:
        return appraisals[name].change.overall.rates.accuracy.after or 0

    rivals = [
        name
        for name in meeting
        if appraisals[name].gain_holds
        and appraisals[name].within_band
        and accuracy(name) >= accuracy(best) - NEAR_TIE
        and {flag.code for flag in appraisals[name].flags} <= {flag.code for flag in advice.flags}
    ]
    if not rivals:
        return advice
    name = max(rivals, key=accuracy)
    reason = (
        f"Use {name}: like {best}, it brings {CRITERIA[plan.spec.criterion].words} within the band "
        f"with a gain that holds, at about the same accuracy ({accuracy(name):.3f} against "
        f"{accuracy(best):.3f}, from the baseline's {accuracy(BASELINE):.3f})."
    )
    return replace(advice, name=name, reason=reason)


def _unmet(plan: Plan, causes: Causes, advice: Recommendation) -> list[Check]:
    """The causes that a further arm could meet, unless the recommended one leaves nothing to do."""
    met = {arm.name: causes.met_by(arm) for arm in plan.spec.arms}
    if met[advice.name] and advice.appraisals[advice.name].within_band:
        return []
    return [c for c in causes.checks if _arm_kinds(c) and c.code not in chain(*met.values())]


def _explain(plan: Plan, causes: Causes, advice: Recommendation) -> Iterator[str]:
    met = {arm.name: causes.met_by(arm) for arm in plan.spec.arms if causes.met_by(arm)}
    if advice.name in met:
        yield f"It meets a possible cause that the checks found: {_in_words(met[advice.name])}."
    elif met and advice.name == BASELINE:
        found = _in_words(chain(*met.values()))
        tried = ", ".join(met)
        yield f"The checks found {found}, but no arm that meets that ({tried}) proved itself."
    for check in _unmet(plan, causes, advice):
        kinds = " or ".join(_arm_kinds(check))
        yield f"No arm meets a possible cause, {_in_words([check.code])}: try one of kind {kinds}."


def _in_words(codes: Iterable[CheckCode]) -> str:
    return series([_WORDS.get(code, code) for code in dict.fromkeys(codes)])
