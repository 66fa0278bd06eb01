"""This module describes an accounted gap for the report."""

from collections.abc import Iterator, Sequence

from paritywatch.arrays import DECIMALS
from paritywatch.diagnosis.gaps.accounting import Account
from paritywatch.diagnosis.gaps.measuring import Difference
from paritywatch.diagnosis.report import ExplainedGap, GapPart, SelectionSplit
from paritywatch.fairness.metrics.rates import RATES
from paritywatch.reporting.estimate import UNDEFINED, Estimate
from paritywatch.reporting.format import percent, series, whole_percent

_NAMED_PARTS = 3
_NOTABLE_SHARE = 0.05
_NOTHING = Estimate.of(0, 0, 0)


def describe_gap(account: Account) -> ExplainedGap:
    """Give a gap its parts, largest first, and its sentences."""
    difference = account.difference
    names, (group, reference) = difference.attribute.names, difference.pair
    parts, unexplained = _parts(account)
    split = _split(account)
    sentences = [_comparison(difference), *_on_parts(parts, unexplained), *_on_split(split)]
    return ExplainedGap(
        attribute=difference.attribute.column,
        group=names[group],
        reference=names[reference],
        rate=difference.rates.name,
        group_rate=Estimate.of(*difference.rate_of(group)),
        reference_rate=Estimate.of(*difference.rate_of(reference)),
        difference=Estimate.of(*difference.bounds),
        worse_off=names[difference.behind_and_ahead[0]],
        shortfall=Estimate.of(*difference.in_people(difference.bounds)),
        parts=parts,
        unexplained=unexplained,
        split=split,
        description=" ".join(sentences),
        notes=list(_notes(account, parts)),
    )


def about(people: float) -> str:
    """Write an estimated number of people."""
    return f"about {max(round(abs(people)), 1):,}"


def _parts(account: Account) -> tuple[list[GapPart], Estimate]:
    """Return the features' parts and the rest.

    If the sensitive column is a feature, then what the others leave is its part.
    """
    data, column = account.difference.data, account.difference.attribute.column
    if (by_feature := account.by_feature) is None:
        return [], UNDEFINED
    shares = {
        name: Estimate.of(*by_feature.decomposition.share([position], data.spec.confidence))
        for position, name in enumerate([*by_feature.names, column])
    }
    is_feature = any(feature.column == column for feature in data.features)
    rest = _NOTHING if is_feature else shares.pop(column)
    parts = [
        GapPart(name=n, share=s, ambiguous=n in by_feature.ambiguous) for n, s in shares.items()
    ]
    return sorted(parts, key=lambda p: (-round(p.share.value or 0, DECIMALS // 2), p.name)), rest


def _split(account: Account) -> SelectionSplit | None:
    if account.by_rate is None:
        return None
    confidence = account.difference.data.spec.confidence
    base, true, false = (Estimate.of(*account.by_rate.share([at], confidence)) for at in range(3))
    return SelectionSplit(base_rates=base, true_positive_rate=true, false_positive_rate=false)


def _comparison(difference: Difference) -> str:
    behind, ahead = difference.behind_and_ahead
    attribute, rate = difference.attribute, RATES[difference.rates.name]
    own, other = (difference.rate_of(level).value for level in (behind, ahead))
    shown = [percent(own), percent(other)]
    if shown[0] == shown[1]:
        shown = [f"{own:.2%}", f"{other:.2%}"]
    people = about(difference.in_people(difference.bounds).value)
    return (
        f"The {rate.words} is {shown[0]} for {attribute.describe(behind)} and {shown[1]} for "
        f"{attribute.names[ahead]!r}, which is {people} {'more' if own > other else 'fewer'} "
        f"{'person' if people == 'about 1' else 'people'} {rate.people or 'with a positive label'}."
    )


def _on_parts(parts: Sequence[GapPart], unexplained: Estimate) -> Iterator[str]:
    if not parts:
        return
    widening = [part for part in parts if _is_notable(part.share, 1)][:_NAMED_PARTS]
    narrowing = [part for part in reversed(parts) if _is_notable(part.share, -1)][:_NAMED_PARTS]
    if widening:
        first, *others = widening
        listed = [f"{first.name!r} accounts for {_with_interval(first.share)}"]
        listed += [f"{part.name!r} for {whole_percent(part.share.value)}" for part in others]
        yield f"Of that gap, {series(listed)}."
    else:
        yield "No feature is shown to account for much of that gap."
    if narrowing:
        listed = [f"{part.name!r} ({whole_percent(part.share.value)})" for part in narrowing]
        yield f"It is narrowed by {series(listed)}."
    if unexplained != _NOTHING:
        yield f"The features leave {_with_interval(unexplained)} unexplained."


def _on_split(split: SelectionSplit | None) -> Iterator[str]:
    if split and split.base_rates.value is not None:
        yield (
            f"Seen another way, the groups' base rates account for "
            f"{_with_interval(split.base_rates)} of the gap, and their unequal error rates for "
            f"{whole_percent(1 - split.base_rates.value)}."
        )


def _notes(account: Account, parts: Sequence[GapPart]) -> Iterator[str]:
    data, attribute = account.difference.data, account.difference.attribute
    if (by_feature := account.by_feature) is None:
        if data.features_besides(attribute):
            yield "There are too few people in these groups to divide the gap among the features."
        else:
            yield "Name `features` other than the sensitive column to learn what accounts for it."
        return
    if any(part.name == attribute.column for part in parts):
        yield (
            f"The part of {attribute.column!r} is what the other features leave, so it also holds "
            "the effect of any input that `features` lacks."
        )
    if ambiguous := [repr(part.name) for part in parts if part.ambiguous]:
        yield (
            f"The rows cannot settle the share of {series(ambiguous)}. A feature that repeats "
            "another, or the group, could be given any part of what they explain together."
        )
    if by_feature.merged:
        yield (
            f"The rarer categories of {series(sorted(map(repr, by_feature.merged)))} were merged, "
            "so some of their effect may count as unexplained."
        )
    if by_feature.sampled_rows:
        yield f"The parts rest on a sample of {by_feature.sampled_rows:,} rows."


def _is_notable(share: Estimate, sign: int) -> bool:
    """Tell whether a share is large in this direction, with an interval that excludes 0."""
    nearer = share.low if sign > 0 else share.high
    return sign * (share.value or 0) >= _NOTABLE_SHARE and sign * (nearer or 0) > 0


def _with_interval(share: Estimate) -> str:
    if share.low is None or share.high is None:
        return f"{whole_percent(share.value)} (with no bounds)"
    return (
        f"{whole_percent(share.value)} ({whole_percent(share.low)} to {whole_percent(share.high)})"
    )
