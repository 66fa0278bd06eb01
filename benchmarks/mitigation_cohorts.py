"""Simulated cohorts of several groups, in which a policy's true rates are known exactly."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit, logit

SEPARATION = 1.6
NOISES = {
    "normal": stats.norm(),
    "heavy-tailed": stats.t(4, scale=np.sqrt(0.5)),
    "skewed": stats.gumbel_r(-0.45, 0.78),
}
"""Each has a mean of 0 and a variance of 1."""
SCALES = ("probability", "class-weighted", "log-odds", "deciles")
_GRID = np.linspace(-12, 12, 24_001)


@dataclass(frozen=True)
class Cohort:
    """A marker is ±SEPARATION / 2 by the label, plus noise, less the group's shift.

    The model decides at a marker of 0. Under normal noise that is where an unshifted group's risk
    equals the prevalence, and its `probability` is calibrated.
    """

    sizes: tuple[int, ...]
    shifts: tuple[float, ...]
    prevalence: float
    scale: str = "probability"
    noise: str = "normal"

    @property
    def names(self):
        return list("abcdefgh"[: len(self.sizes)])

    @property
    def spec(self):
        roles = {"label": "label", "score": "score", "sensitive": ["group"]}
        return roles | {"reference": {"group": "a"}, "threshold": float(self.score(0.0))}

    def score(self, marker):
        """The score on this cohort's scale, which never falls as the marker rises."""
        if self.scale == "deciles":
            shares = np.average(self._below(_GRID), axis=0, weights=self.sizes)
            edges = np.interp(np.arange(1, 10) / 10, shares, _GRID)
            return 1.0 + np.searchsorted(edges, marker, "right")
        log_odds = SEPARATION * marker + (self.scale != "class-weighted") * logit(self.prevalence)
        return log_odds if self.scale == "log-odds" else expit(log_odds)

    def draw(self, rng):
        group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        label = rng.random(len(group)) < self.prevalence
        noise = NOISES[self.noise].rvs(len(group), random_state=rng)
        marker = SEPARATION * (label - 0.5) + noise - np.array(self.shifts)[group]
        names = pl.Series(self.names).gather(group)
        return pl.DataFrame({"group": names, "label": label, "score": self.score(marker)})

    def sensitivities(self, policy=None):
        """Each group's true positive rate on new people, under a policy or the model itself."""
        own = {group.values[0]: group.threshold for group in policy.groups} if policy else {}
        fallback = policy.fallback_threshold if policy else self.spec["threshold"]
        thresholds = [own.get(name, fallback) for name in self.names]
        cuts = _GRID[np.searchsorted(self.score(_GRID), thresholds).clip(max=len(_GRID) - 1)]
        return NOISES[self.noise].sf(cuts + self.shifts - SEPARATION / 2)

    def _below(self, marker):
        """The share of each group below each value of the marker."""
        shifted, noise = marker + np.array(self.shifts)[:, None], NOISES[self.noise]
        ill, well = (noise.cdf(shifted - side * SEPARATION / 2) for side in (1, -1))
        return self.prevalence * ill + (1 - self.prevalence) * well


SCREENING = Cohort((12_000, 8_000), (0, 0.7), 0.05)
UNEVEN = Cohort((4_000, 2_000, 800, 60, 30), (0, 0.8, 0, 0, 0), 0.4)
