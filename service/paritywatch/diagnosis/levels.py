"""This module discretizes any feature into a few levels that can be compared."""

import numpy as np

from paritywatch.arrays import Codes, Floats
from paritywatch.inputs.features import Feature, Numbers


def quantile_codes(values: Floats, count: int) -> Codes:
    """Return each value's quantile bin, from 0 up, or -1 for NaN.

    Equal values stay together, so there can be fewer than `count` bins. A value that most rows
    share gets a bin to itself.
    """
    known = ~np.isnan(values)
    distinct, counts = np.unique(values[known], return_counts=True)
    quantiles = ((np.cumsum(counts) - counts / 2) / max(known.sum(), 1) * count).astype(np.int16)
    edges = distinct[1:][np.diff(quantiles) > 0]
    return np.where(known, edges.searchsorted(values, "right").astype(np.int16), -1)


def level_codes(feature: Feature, most: int) -> Codes:
    """Code a feature in at most `most` levels: quantiles, or categories with the rarest merged."""
    if isinstance(feature, Numbers):
        return quantile_codes(feature.values, most)
    return np.minimum(feature.codes.astype(np.int16), most - 1)


def level_names(feature: Feature, codes: Codes) -> list[str]:
    """Name each of the levels that `level_codes` gave."""
    count = int(codes.max()) + 1
    if isinstance(feature, Numbers):
        return [_span(feature.values[codes == level]) for level in range(count)]
    if count < len(feature.names):
        return [*feature.names[: count - 1], f"{len(feature.names) - count + 1:,} rarer values"]
    return list(feature.names)


def _span(values: Floats) -> str:
    ends = (f"{end:.10g}" if end % 1 == 0 else f"{end:.4g}" for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))
