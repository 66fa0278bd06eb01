"""This check compares missing values and noise by group, and label rates by source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from paritywatch.arrays import Codes, Floats, code_type, divide, sums_by
from paritywatch.diagnosis.checks.definition import CheckDefinition, Requirement
from paritywatch.diagnosis.counts import simulated_counts
from paritywatch.diagnosis.effects import Bounds, CheckResult, Effect, Tolerance, compare
from paritywatch.diagnosis.estimates import LevelEstimates, means, proportions, standardized_ratios
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Categories, Numbers
from paritywatch.stats.partition import Partition


def run(data: DiagnosisInputs) -> CheckResult:
    """Compare missing values and noise between groups, and label rates between sources."""
    effects, reason = [*_missing(data), *_noise(data)], ""
    note = "" if data.features else "Without `features`, only labels were compared. "
    if data.source is None:
        note += "Name `source` to compare the labels of sites or raters."
    elif len(data.source.names) < 2:
        note += f"All labels come from one {data.source.column!r}."
    else:
        by_source, reason = _by_source(data, data.source)
        effects += by_source
    if not effects:
        reason = "No value is missing, and no numeric feature can be compared."
    return CheckResult(effects, note, reason)


def _missing(data: DiagnosisInputs) -> Iterator[Effect]:
    gap = Tolerance.gap(data.spec.tolerances.missing_gap)
    columns = {f.column: f.missing for f in data.features} | {data.spec.label: data.labels < 0}
    for attribute in data.attributes:
        for column, missing in columns.items():
            if missing[attribute.codes >= 0].any():
                what, rates = f"Share of rows without {column!r}", proportions(attribute, missing)
                yield from compare("missing_rate_gap", what, rates, gap, column=column)


def _noise(data: DiagnosisInputs) -> Iterator[Effect]:
    """Compare the variation within subjects or, without repeated rows, the whole spread."""
    for attribute in data.attributes:
        for feature in data.features_besides(attribute):
            if not isinstance(feature, Numbers):
                continue
            values, column = feature.standardized(), feature.column
            noise = _deviations(attribute, values, attribute.clusters.of_row, data.labels)
            if noise and noise.subjects.min() > 1:
                what, units = f"Variation of {column!r} within subjects", attribute.clusters.of_row
                effects = compare("noise_ratio", what, noise, data.band, column=column)
            elif not _is_mostly_one_value(values) and (
                spread := _deviations(attribute, values, attribute.codes, data.labels)
            ):
                what, units = (
                    f"Spread of {column!r} among rows with the same label",
                    attribute.codes,
                )
                effects = compare("spread_ratio", what, spread, data.band, column=column)
            else:
                continue
            expected = cache(
                partial(_ratios_of_counts, attribute, feature.values, units, data.labels)
            )
            yield from (_beyond_counting(data, effect, expected) for effect in effects)


def _ratios_of_counts(attribute: Partition, values: Floats, units: Codes, labels: Codes) -> Floats:
    """Return each group's ratio of deviations on error-free counts, or NaN for other values."""
    total = np.zeros(len(attribute.names))
    for counts in simulated_counts(attribute, values, labels):
        if deviations := _deviations(attribute, counts, units, labels):
            total += np.nan_to_num(deviations.statistic.at(0.5).value)
    return divide(total, total[attribute.reference])


def _beyond_counting(
    data: DiagnosisInputs, effect: Effect, expected: Callable[[], Floats]
) -> Effect:
    """Divide a ratio that is not within its tolerance by as much of it as mean counts explain.

    It is never divided by more, since whole numbers need not be counts.
    """
    value, low, high = effect.at(data.spec.confidence)
    if data.band.low <= low and high <= data.band.high:
        return effect
    explained = float(np.median([1, value, expected()[effect.sides[0].level]]))
    if not explained > 0 or round(explained, 2) == 1:
        return effect
    remark = (
        "These whole numbers may be counts, whose spread grows with their mean. The ratio is "
        f"therefore divided by the {explained:.2f} that the groups' means explain."
    )
    return replace(effect, at=partial(_divided, effect, explained), remark=remark)


def _divided(effect: Effect, divisor: float, confidence: float) -> Bounds:
    return Bounds(*(end / divisor for end in effect.at(confidence)))


def _is_mostly_one_value(values: Floats) -> bool:
    """Detect a feature such as capital gains, whose spread only tells how often it is not 0."""
    known = values[~np.isnan(values)]
    return not len(known) or bool(np.mean(known == np.median(known)) > 0.5)


def _deviations(
    attribute: Partition, values: Floats, units: Codes, labels: Codes
) -> LevelEstimates | None:
    """Estimate each group's mean absolute deviation within units, relative to all groups'.

    Each label has its own scale, or a group with more of the more variable label would look noisy.
    """
    label = labels + 1
    distance, closeness = _distances(values, units, label)
    scale = divide(sums_by(label, distance), sums_by(label, closeness))
    varies = scale > 1e-9
    if not varies.any():
        return None
    distance /= np.where(varies, scale, np.nan)[label]
    distance[closeness == 0] = np.nan
    return means(attribute, distance, closeness)


def _distances(values: Floats, units: Codes, label: Codes) -> tuple[Floats, Floats]:
    """Return each row's distance from the mean of its unit and label, with its closeness.

    Rows lie closer to their own mean than to the true one, by that factor. Both are 0 for a row
    that has no value or no unit.
    """
    unknown = np.isnan(values) | (units < 0)
    cells = np.where(unknown, 0, 3 * units.astype(np.intp) + label + 1)
    size = np.bincount(cells).clip(1)
    distance = (np.bincount(cells, values) / size)[cells]
    distance -= values
    closeness = np.sqrt(1 - 1 / size)[cells]
    distance[unknown] = closeness[unknown] = 0
    return np.abs(distance, out=distance), closeness


def _by_source(data: DiagnosisInputs, source: Categories) -> tuple[list[Effect], str]:
    """Compare the sources' label rates, each adjusted for the mix of groups that it saw.

    The text is why the check cannot be clear, if the unadjusted rates differ.
    """
    sources, band = data.partition(source.column, source.names, source.codes), data.band
    what, rates = "Rate of positive labels", proportions(sources, data.labels)
    plain = list(compare("label_rate_ratio", what, rates, band, by_group=False))
    what += ", adjusted for the mix of groups"
    rates = standardized_ratios(sources, data.labels, _intersections(data.attributes))
    adjusted = compare("adjusted_label_rate_ratio", what, rates, band, by_group=False)
    alike = all(band.low <= each.at(data.spec.confidence).value <= band.high for each in plain)
    reason = (
        f"Label rates differ by {source.column!r}, but chance or the groups that each one saw may "
        "explain that."
    )
    return [*adjusted, *(replace(each, tolerance=None) for each in plain)], "" if alike else reason


def _intersections(attributes: Sequence[Partition]) -> Codes:
    """Number the combinations of groups that occur, with an unknown group as one more."""
    groups = np.zeros(len(attributes[0].codes), np.intp)
    for attribute in attributes:
        crossed = groups * (len(attribute.names) + 1) + attribute.codes
        groups = np.unique(crossed).searchsorted(crossed)
    return groups.astype(code_type(groups.max()))


def _has_measurements(data: DiagnosisInputs) -> bool:
    return bool(data.features or data.source or (data.labels < 0).any())


CHECK = CheckDefinition(
    "measurement",
    run,
    requirements=[Requirement("features", "`features` or `source`", _has_measurements)],
    question="everyone is measured and labeled alike",
    found="Values are missing, noisy or labeled unevenly. That may come from how they were "
    "recorded, or from real differences between people.",
    clear="Missing values, noise and labels show no sign of uneven measurement.",
    advice="Find out how the column was recorded for each group or source, and align the methods. "
    "Reweighting does not fix a measurement; a threshold for each group may soften its effect.",
    mitigations=["align_measurement", "review_labels", "group_thresholds"],
)
