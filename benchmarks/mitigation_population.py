"""A simulated population in which every policy's true rates are known exactly."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from paritywatch.fairness.metrics.counts import Counts

GROUPS = ("a", "b")
SEPARATION = 1.6
SPEC = {
    "label": "label",
    "score": "score",
    "sensitive": ["group"],
    "subject": "subject",
    "reference": {"group": "a"},
}


@dataclass(frozen=True)
class Population:
    """A score's logit is normal with variance 1, around ±SEPARATION / 2 by the subject's label."""

    subjects: int
    rows_each: int = 1
    """A subject has this many rows on average."""
    bias: float = 0
    """The logits of group b are lower by this much."""
    correlation: float = 0.4
    """This is the correlation of the logits within one subject."""
    prevalence: float = 0.4
    minority: float = 0.4
    shared: bool = False
    """Whether the group belongs to the row, so that one subject can be in both."""
    weighted: bool = False

    @property
    def spec(self):
        extra = {"weight": "weight"} if self.weighted else {}
        return SPEC | extra | ({} if self.rows_each > 1 else {"subject": None})

    def draw(self, rng, likeness=0.8):
        """`rival` is a model without the bias, whose noise correlates with ours at `likeness`."""
        spread = self.rows_each // 2
        sizes = rng.integers(self.rows_each - spread, self.rows_each + spread + 1, self.subjects)
        subject = np.repeat(np.arange(self.subjects), sizes)
        label = (rng.random(self.subjects) < self.prevalence)[subject]
        place = rng.random(len(subject)) if self.shared else subject / self.subjects
        minority = place < self.minority

        def noise():
            own = np.sqrt(self.correlation) * rng.normal(size=self.subjects)[subject]
            return own + np.sqrt(1 - self.correlation) * rng.normal(size=len(subject))

        signal, ours = SEPARATION * (label - 0.5), noise()
        return {
            "subject": subject,
            "group": np.where(minority, "b", "a").tolist(),
            "label": label,
            "score": expit(signal + ours - self.bias * minority),
            "rival": expit(signal + likeness * ours + np.sqrt(1 - likeness**2) * noise()),
            "weight": rng.lognormal(0, 0.6, len(subject)),
        }

    def truth(self, thresholds=(0.5, 0.5)):
        """The shares of all people in each cell, for groups a and b."""
        cut = logit(np.asarray(thresholds)) + np.array([0, self.bias])
        tpr, fpr = ndtr(SEPARATION / 2 - cut), ndtr(-SEPARATION / 2 - cut)
        share = np.array([1 - self.minority, self.minority])
        ill, well, none = share * self.prevalence, share * (1 - self.prevalence), np.zeros(2)
        return Counts(none, none, well * (1 - fpr), well * fpr, ill * (1 - tpr), ill * tpr)

    def under(self, policy):
        fitted = {group.values[0]: group.threshold for group in policy.groups}
        return self.truth([fitted.get(name, policy.fallback_threshold) for name in GROUPS])
