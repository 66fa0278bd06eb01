"""Missing values or noise that differ by group, and labels that differ by their source."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paritywatch.arrays import Codes, Floats, divide, sums_by
from paritywatch.diagnosis.checks.definition import Definition, Need
from paritywatch.diagnosis.effects import Effect, Examination, Tolerance, compare
from paritywatch.diagnosis.estimates import Measured, adjusted_shares, means, shares
from paritywatch.diagnosis.preparation import DiagnosisInputs
from paritywatch.inputs.features import Categories, Numbers
from paritywatch.stats.partition import Partition


def examine(data: DiagnosisInputs, _scorer: object) -> Examination:
    effects = [*_missing(data), *_noise(data)]
    note = "Name `source` to compare the labels of sites or raters."
    seen = _by_source(data, data.source) if data.source else Examination([], note)
    if not data.features:
        seen = replace(seen, note=f"Without `features`, only labels were compared. {seen.note}")
    if not effects and not seen.effects:
        return replace(seen, doubt="No value is missing, and no number has a scatter to compare.")
    return replace(seen, effects=[*effects, *seen.effects])


def _missing(data: DiagnosisInputs) -> Iterator[Effect]:
    gap = Tolerance.gap(data.spec.tolerances.missing_gap)
    columns = {f.column: f.missing for f in data.features} | {data.spec.label: data.labels < 0}
    for attribute in data.attributes:
        for column, missing in columns.items():
            if missing[attribute.codes >= 0].any():
                what, rates = f"Share of rows without {column!r}", shares(attribute, missing)
                yield from compare("missing_rate_gap", what, rates, gap, column=column)


def _noise(data: DiagnosisInputs) -> Iterator[Effect]:
    """Noise shows between one subject's rows. Without such rows, only the whole spread does."""
    band = Tolerance.ratio(data.spec.tolerances.ratio)
    for attribute in data.attributes:
        for feature in data.features_besides(attribute):
            if not isinstance(feature, Numbers):
                continue
            values, column = feature.standardized(), feature.column
            noise = _deviations(attribute, values, attribute.clusters.of_row, data.labels)
            if noise and noise.subjects.min() > 1:
                what = f"Scatter of {column!r} between one subject's rows"
                yield from compare("noise_ratio", what, noise, band, column=column)
            elif not _is_mostly_one_value(values) and (
                spread := _deviations(attribute, values, attribute.codes, data.labels)
            ):
                what = f"Spread of {column!r} among rows with the same label"
                yield from compare("spread_ratio", what, spread, band, column=column)


def _is_mostly_one_value(values: Floats) -> bool:
    """As capital gains are mostly 0. The spread then only tells how often they are not."""
    known = values[~np.isnan(values)]
    return not len(known) or bool(np.mean(known == np.median(known)) > 0.5)


def _deviations(
    attribute: Partition, values: Floats, units: Codes, labels: Codes
) -> Measured | None:
    """The mean distance from the mean of a unit's rows of one label, relative to all groups'.

    Each label has its own scale, or a group with more of the more variable label would look noisy.
    """
    rows = np.flatnonzero(~np.isnan(values) & (units >= 0))
    label = labels[rows] + 1
    cells = 3 * units[rows].astype(np.intp) + label
    size = np.bincount(cells)[cells]
    distance = np.abs(values[rows] - np.bincount(cells, values[rows])[cells] / size)
    # Rows lie closer to their own mean than to the true one, by this factor.
    closeness = np.sqrt(1 - 1 / size)
    scale = divide(sums_by(label, distance), sums_by(label, closeness))[label]
    varies = scale > 1e-9
    if not varies.any():
        return None
    sums, sizes = np.full(len(values), np.nan), np.zeros(len(values))
    kept = varies & (closeness > 0)
    sums[rows[kept]], sizes[rows[kept]] = distance[kept] / scale[kept], closeness[kept]
    return means(attribute, sums, sizes)


def _by_source(data: DiagnosisInputs, source: Categories) -> Examination:
    """Sources may see different groups, so each is judged against what its groups predict."""
    if len(source.names) < 2:
        return Examination([], f"All labels come from one {source.column!r}.")
    band = Tolerance.ratio(data.spec.tolerances.ratio)
    sources = data.divide(source.column, source.names, source.codes)
    groups = np.zeros(len(data.labels), np.intp)
    for attribute in data.attributes:
        crossed = groups * (len(attribute.names) + 1) + attribute.codes
        groups = np.unique(crossed, return_inverse=True)[1]

    what = "Rate of positive labels"
    plain = list(
        compare("label_rate_ratio", what, shares(sources, data.labels), band, by_group=False)
    )
    what += ", allowing for the groups seen"
    rates = adjusted_shares(sources, data.labels, groups)
    adjusted = compare("adjusted_label_rate_ratio", what, rates, band, by_group=False)
    ratios = [effect.at(data.spec.confidence).value for effect in plain]
    doubt = (
        f"Label rates differ by {source.column!r}, but chance or the groups that each one saw may "
        "explain that."
    )
    return Examination(
        [*adjusted, *(replace(effect, tolerance=None) for effect in plain)],
        doubt="" if all(band.low <= ratio <= band.high for ratio in ratios) else doubt,
    )


CHECK = Definition(
    "measurement",
    examine,
    needs=[
        Need(
            "features",
            "`features` or `source`",
            lambda data, _: bool(data.features or data.source or (data.labels < 0).any()),
        )
    ],
    question="everyone is measured and labeled alike",
    found="Values are missing, scattered or labeled unevenly. That may come from how they were "
    "recorded, or from real differences between people.",
    clear="Missing values, scatter and labels show no sign of uneven measurement.",
    advice="Find out how the column was recorded for each group or source, and align the methods. "
    "Reweighting does not mend a measurement; a threshold for each group may soften its effect.",
    mitigations=["align_measurement", "review_labels", "group_thresholds"],
)
