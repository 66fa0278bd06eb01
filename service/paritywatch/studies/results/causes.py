"""Where the baseline's bias may come from, and what that adds to the recommendation.

Held-out results decide. A cause settles a tie between arms, and says what to try next.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from pydantic import ValidationError

from paritywatch.diagnosis import Check, CheckCode, DiagnosisSpec, applicable_checks
from paritywatch.errors import InputError
from paritywatch.inputs.features import Categories
from paritywatch.mitigation import Recommendation
from paritywatch.reporting.findings import Finding, finding
from paritywatch.reporting.format import number, series
from paritywatch.schema import describe_errors
from paritywatch.sequences import steps_column
from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import ArmChoice, ArmKind
from paritywatch.studies.planning.plan import Plan
from paritywatch.studies.spec import BASELINE

_MAX_CONFIDENCE = 0.9999
"""A diagnosis accepts no higher confidence level than this."""

_WORDS: dict[CheckCode, str] = {
    "population": "groups of unequal size",
    "historical": "label rates that differ by group",
    "measurement": "features that are measured differently by group",
    "sampling": "subjects that are sampled unevenly",
    "truncation": "sequences that are cut unevenly",
    "proxy": "features that give the group away",
}
"""These phrases name the causes that some kind of arm addresses."""


@dataclass(frozen=True)
class Causes:
    """These are the checks of a study's data, with any findings about running them."""

    checks: list[Check]
    findings: list[Finding]

    def met_by(self, arm: ArmChoice) -> list[CheckCode]:
        """Return the causes that an arm addresses. Favoring the majority addresses none."""
        fitting = [check.code for check in self.checks if arm.kind in _arm_kinds(check)]
        return fitting if arm.favor == "minority" else []

    def ranked(self, arms: Sequence[ArmChoice]) -> list[str]:
        """Name the baseline and then the other arms, those that address a cause first.

        Of two equal arms the first is recommended, and such an arm's gain is likelier to last.
        """
        baseline, *others = arms
        return [arm.name for arm in (baseline, *sorted(others, key=lambda a: not self.met_by(a)))]


def find_causes(plan: Plan) -> Causes:
    """Run the checks of the data, for the column that the arms mitigate for."""
    if not plan.spec.checks:
        return Causes([], [])
    try:
        return Causes(_run(plan, with_features=True), [])
    except (InputError, ValidationError) as error:
        # A diagnosis has limits of its own, which must not cost a user the finished training.
        why = describe_errors(error.errors()) if isinstance(error, ValidationError) else error
        message = f"The checks leave out the features. {why}"
        return Causes(_run(plan, with_features=False), [finding("features_not_checked", message)])


def advise(
    plan: Plan, causes: Causes, advice: Recommendation
) -> tuple[Recommendation, list[ArmKind]]:
    """Return the recommendation in the light of the causes, and the kinds of arm to try next.

    A baseline that is not outside the band has no bias to explain.
    """
    if advice.appraisals[BASELINE].within_band is not False:
        return advice, []
    reason = " ".join([advice.reason, *_explain(plan, causes, advice)])
    kinds = chain(*(_supported_kinds(plan, check) for check in _unmet(plan, causes, advice)))
    return replace(advice, reason=reason), list(dict.fromkeys(kinds))


def _run(plan: Plan, *, with_features: bool) -> list[Check]:
    spec, audit = plan.spec, plan.cohort.spec
    column, features = audit.sensitive[0], plan.features if with_features else []
    truncates = spec.length_policy(spec.arms[0]) == "truncate"
    asked = DiagnosisSpec(
        **audit.model_dump(include={"label", "positive", "subject", "missing_values"}),
        confidence=min(audit.confidence, _MAX_CONFIDENCE),
        sensitive=[column],
        bins={column: bins} if (bins := audit.bins_for(column)) else {},
        reference={column: plan.cohort.groups.names[plan.cohort.reference]},
        features=[feature.column for feature in features],
        categorical=[feature.column for feature in features if isinstance(feature, Categories)],
        length=spec.model.length if truncates else None,
        steps=[steps_column(stream.name) for stream in plan.streams if truncates],
        checks=[*spec.checks],
    )
    return applicable_checks(plan.cohort.labeled_table(), asked, limits=plan.limits)


def _arm_kinds(check: Check) -> list[ArmKind]:
    """Return the arms among a check's remedies, of which it has none unless it found its cause."""
    whole = ["masked", "resample"] if "length_policy" in check.mitigations else []
    return [kind for remedy in (*whole, *check.mitigations) for kind in ARMS if kind == remedy]


def _supported_kinds(plan: Plan, check: Check) -> list[ArmKind]:
    return list(filter(plan.spec.supports, _arm_kinds(check)))


def _net_benefit(advice: Recommendation, arm: str) -> float:
    return advice.appraisals[arm].net_benefit.value or 0


def _rival(plan: Plan, causes: Causes, advice: Recommendation) -> ArmChoice | None:
    """Return the best sound arm that addresses a cause, if the winner addresses none."""
    meeting = {arm.name: arm for arm in plan.spec.arms if causes.met_by(arm)}
    if advice.name == BASELINE or advice.name in meeting:
        return None
    flags = {flag.code for flag in advice.flags}
    sound = [
        meeting[name]
        for name, each in advice.appraisals.items()
        if name in meeting and each.gain_holds and each.within_band
        if flags.issuperset(flag.code for flag in each.flags)
    ]
    return max(sound, key=lambda arm: _net_benefit(advice, arm.name), default=None)


def _unmet(plan: Plan, causes: Causes, advice: Recommendation) -> list[Check]:
    """Return the causes that a further arm could address, unless the winner already suffices."""
    met = {arm.name: causes.met_by(arm) for arm in plan.spec.arms}
    if met[advice.name] and advice.appraisals[advice.name].within_band:
        return []
    addressed = set(chain(*met.values()))
    return [c for c in causes.checks if _supported_kinds(plan, c) and c.code not in addressed]


def _explain(plan: Plan, causes: Causes, advice: Recommendation) -> Iterator[str]:
    met = {arm.name: causes.met_by(arm) for arm in plan.spec.arms if causes.met_by(arm)}
    if advice.name in met:
        yield f"It addresses a possible cause that the checks found: {_in_words(met[advice.name])}."
    elif rival := _rival(plan, causes, advice):
        benefit = advice.appraisals[rival.name].net_benefit.value
        worth = "" if benefit is None else f", at a net benefit of {number(benefit, digits=1)}"
        yield (
            f"The arm {rival.name} is within the band too{worth}, and addresses a possible cause: "
            f"{_in_words(met[rival.name])}."
        )
    elif met and advice.name == BASELINE:
        found = _in_words(chain(*met.values()))
        tried = ", ".join(met)
        yield f"The checks found {found}, but no arm that addresses that ({tried}) proved itself."
    for check in _unmet(plan, causes, advice):
        cause, kinds = _in_words([check.code]), " or ".join(_supported_kinds(plan, check))
        yield f"The checks found {cause}, which no arm addresses: try one of kind {kinds}."


def _in_words(codes: Iterable[CheckCode]) -> str:
    return series([_WORDS.get(code, code) for code in dict.fromkeys(codes)])
