"""This module sizes each cause that a check found by the people whom it affects."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np

from paritywatch.diagnosis.codes import CheckCode, Remedy
from paritywatch.diagnosis.effects import Bounds, Effect, pick
from paritywatch.diagnosis.gaps.accounting import Gaps
from paritywatch.diagnosis.gaps.description import about
from paritywatch.diagnosis.gaps.measuring import Difference
from paritywatch.diagnosis.report import Cause
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.reporting.estimate import UNDEFINED, Estimate
from paritywatch.reporting.format import series
from paritywatch.stats.contrasts import contrast

_HARMLESS = "It is present, but harms nobody that these rows show"
_NO_GAP = f"{_HARMLESS}: the groups' selection and error rates are alike."
_NO_GAP_SHOWN = (
    "It is present, but these rows show no gap in the groups' selection or error rates. They do "
    "not rule one out."
)
_UNSIZED = "These rows do not show how many people it affects."


class _Size(NamedTuple):
    words: str
    people: Bounds | None = None
    harmless: bool = False


_Sizer = Callable[[Gaps, Sequence[Effect]], _Size | None]


def size_cause(code: CheckCode, found: Sequence[Effect], gaps: Gaps) -> Cause:
    """Size a cause, given the effects that its check found."""
    size = _SIZERS[code](gaps, found) if code in _SIZERS else _Size(_UNSIZED)
    words, people, harmless = size or _unsized(gaps, found)
    affected = UNDEFINED if people is None else Estimate.of(*people)
    return Cause(code=code, people_affected=affected, harmless=harmless, description=words)


def rank_causes(causes: Sequence[Cause]) -> list[Cause]:
    """Sort causes: those that surely affect people by their number, and the harmless ones last."""

    def rank(cause: Cause) -> tuple[bool, bool, float]:
        return cause.harmless, not surely_affects(cause), -max(cause.people_affected.value or 0, 0)

    return sorted(causes, key=rank)


def surely_affects(cause: Cause) -> bool:
    """Tell whether the interval of a cause's size lies above 0."""
    return (cause.people_affected.low or 0) > 0


def population_remedy(found: Sequence[Effect], gaps: Gaps) -> tuple[str, list[Remedy]] | None:
    """Return the advice for groups that are out of proportion, if rebalancing has nothing to fix.

    Before there is a model nothing can show that, so this returns None.
    """
    if not gaps.data.spec.has_output:
        return None
    if _harmless_without_a_gap(gaps, found):
        return "No rebalancing is needed: the groups are served alike despite their sizes.", []
    if any(_errs_more_on_the_smaller(account.difference, found) for account in gaps.accounts):
        return None
    advice = (
        "The model is not shown to err more on a smaller group, so there is no reason yet to "
        "rebalance the rows. More people from the smaller groups would make that surer."
    )
    return advice, ["collect_data"]


def _errs_more_on_the_smaller(difference: Difference, found: Sequence[Effect]) -> bool:
    """Tell whether the group with more errors is under-represented beside the other."""
    attribute, worse = difference.attribute, difference.with_more_errors
    if worse is None or attribute.column not in _attributes(found):
        return False
    target = difference.data.targets.get(attribute.column, dict.fromkeys(attribute.names, 1.0))
    sizes = np.array([attribute.rows_among(attribute.codes >= 0), attribute.clusters.sizes])
    sizes /= [target[name] for name in attribute.names]
    return bool((sizes[:, worse] < sizes[:, difference.pair].max(axis=1)).any())


def _attributes(found: Sequence[Effect]) -> list[str | None]:
    return list(dict.fromkeys(effect.attribute for effect in found))


def _unsized(gaps: Gaps, found: Sequence[Effect]) -> _Size:
    """Describe a cause with no size, and say so if there is no gap for it to account for."""
    attributes = _attributes(found)
    has_no_gap = all(gaps.has_error_rates(a) and not gaps.leading(a) for a in attributes)
    return _Size(_NO_GAP_SHOWN if has_no_gap else _UNSIZED)


def _harmless_without_a_gap(gaps: Gaps, found: Sequence[Effect]) -> _Size | None:
    """Judge a cause that acts through training, whose size these rows cannot show."""
    if all(gaps.are_negligible(attribute) for attribute in _attributes(found)):
        return _Size(_NO_GAP, harmless=True)
    return None


def _through_base_rates(gaps: Gaps, found: Sequence[Effect]) -> _Size | None:
    """Size unequal label rates. They are never harmless, since the labels may be unjust."""
    sizes = []
    for attribute in _attributes(found):
        for account in gaps.leading(attribute, ["selection_rate", "prevalence"]):
            difference = account.difference
            if difference.rates.name == "prevalence":
                sizes.append(_part_of(difference, difference.bounds, "It accounts"))
            elif account.by_rate:
                amount = Bounds(*account.by_rate.amount([0], gaps.data.spec.confidence))
                sizes.append(_part_of(difference, amount, "Unequal base rates account"))
    return _largest(sizes)


def _features_in(gaps: Gaps, found: Sequence[Effect], attribute: str | None) -> list[str]:
    """List the features that an attribute's effects name or, if they act only together, all."""
    features = [feature.column for feature in gaps.data.features]
    own = [effect for effect in found if effect.attribute == attribute]
    if all(effect.summarizes for effect in own):
        return sorted(column for column in features if column != attribute)
    return sorted({effect.column or "" for effect in own} & {*features})


def _named(gaps: Gaps, columns: Sequence[str]) -> str:
    if len(columns) == len(gaps.data.features) > 1:
        return "all features together"
    return series([*map(repr, columns)])


def _through_features(
    gaps: Gaps, found: Sequence[Effect], rates: Collection[str] = RATES
) -> _Size | None:
    sizes = []
    for attribute in _attributes(found):
        columns = _features_in(gaps, found, attribute)
        if not columns:
            continue
        for account in gaps.leading(attribute, rates):
            if (amount := account.amount(columns)) is not None:
                verb = "accounts" if len(columns) == 1 else "account"
                subject = f"It concerns {_named(gaps, columns)}, which {verb}"
                sizes.append(_part_of(account.difference, amount, subject))
    return _largest(sizes)


def _through_error_rates(gaps: Gaps, found: Sequence[Effect]) -> _Size | None:
    """Size a feature whose relation to the label differs, which shows among rows of one label."""
    return _through_features(gaps, found, ["true_positive_rate", "false_positive_rate"])


def _through_features_unless_harmless(gaps: Gaps, found: Sequence[Effect]) -> _Size | None:
    features = [feature.column for feature in gaps.data.features]
    # Evidence about labels puts the error rates themselves in doubt.
    if all(effect.summarizes or effect.column in features for effect in found):
        concerned = {each: _features_in(gaps, found, each) for each in _attributes(found)}
        if all(starmap(gaps.are_negligible, concerned.items())):
            names = _named(gaps, sorted({*chain(*concerned.values())}))
            words = f"{_HARMLESS}: no gap in selection or error rates is accounted for by {names}."
            return _Size(words, harmless=True)
    return _through_features(gaps, found)


def _changed_decisions(gaps: Gaps, found: Sequence[Effect]) -> _Size | None:
    """Size the decisions that would change, in each group other than the reference."""
    sizes = []
    for effect in found:
        [attribute] = (each for each in gaps.data.attributes if each.column == effect.attribute)
        level = attribute.names.index(effect.group or "")
        if level != attribute.reference:
            count, share = attribute.clusters.sizes[level], effect.at(gaps.data.spec.confidence)
            people = Bounds(*(round(float(count * end), 1) for end in share))
            words = (
                f"In the reference's place, {_counted(people)} of {attribute.describe(level)} "
                "would get another decision."
            )
            sizes.append(_Size(words, people))
    return _largest(sizes)


def _excess_errors(gaps: Gaps, found: Sequence[Effect]) -> _Size | None:
    """Size a gap in error rates between periods, or between few and many connections."""
    sizes = []
    for effect in (effect for effect in found if effect.measure == "error_rate_ratio"):
        (measured, level), partition = effect.sides[0], effect.sides[0].measured.partition
        against = contrast(measured.statistic, partition.reference)
        gap = pick(against.difference, level, gaps.data.spec.confidence)
        if gap.value > 0:
            people = Bounds(*(round(float(measured.subjects[level] * end), 1) for end in gap))
            words = (
                f"It goes with wrong decisions for {_counted(people)} more, among those with "
                f"{partition.describe(level)}."
            )
            sizes.append(_Size(words, people))
    return _largest(sizes)


def _part_of(difference: Difference, amount: Bounds, subject: str) -> _Size:
    """Describe a part of a gap in people. `subject` ends in the verb 'account'."""
    people, whole = difference.in_people(amount), difference.in_people(difference.bounds)
    behind, ahead = difference.behind_and_ahead
    rate, attribute = RATES[difference.rates.name], difference.attribute
    gap = (
        f"the gap in {rate.words} between {attribute.names[behind]!r} and "
        f"{attribute.describe(ahead)}"
    )
    if people.low > 0:
        total = about(whole.value) + ", since other parts narrow it" * (people.value > whole.value)
        return _Size(
            f"{subject} for {_counted(people)} in {gap}. The whole gap is {total}.", people
        )
    ends = f"{round(people.low):,} to {round(people.high):,} people".replace("-", "−")
    if people.high < 0:
        return _Size(f"It narrows {gap} ({ends}).", people)
    return _Size(f"It is not shown to account for any of {gap} ({ends}).", people)


def _counted(people: Bounds) -> str:
    noun = "person" if about(people.value) == "about 1" else "people"
    return f"{about(people.value)} {noun} ({round(people.low):,} to {round(people.high):,})"


def _largest(sizes: Sequence[_Size]) -> _Size | None:
    """Return the size that is surely largest, so that noise in a small group does not lead."""
    return max(sizes, key=lambda size: size.people.low if size.people else 0, default=None)


_SIZERS: dict[CheckCode, _Sizer] = {
    "population": _harmless_without_a_gap,
    "historical": _through_base_rates,
    "measurement": _through_features_unless_harmless,
    "temporal": _excess_errors,
    "aggregation": _through_error_rates,
    "sampling": _harmless_without_a_gap,
    "linkage": _excess_errors,
    "truncation": _harmless_without_a_gap,
    "unawareness": _through_features,
    "proxy": _through_features_unless_harmless,
    "counterfactual": _changed_decisions,
}
"""The other checks find causes that have no size in people."""
