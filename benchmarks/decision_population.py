"""Simulated people for the fields that describe a decision, each with a known true ratio.

None of it comes from the family that the intervals were tuned on, whose subjects have normal
effects. Here every column is a transform of uniform numbers, which a subject's rows share through
Clayton's copula or by repeating one another.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit

RATIO = 0.7
SCORES = {"normal": stats.norm, "heavy-tailed": stats.t(3), "skewed": stats.gumbel_r}


class Sample(NamedTuple):
    columns: dict
    spec: dict
    truth: float
    """The ratio of group 1 to group 0, on the spec's one criterion."""


@dataclass(frozen=True)
class People:
    count: int
    repeats: Literal["clayton", "copies"] | None = None
    """How a subject's rows, about six and log-normal in number, resemble each other."""

    def __str__(self):
        rows = {None: "", "clayton": " with Clayton rows", "copies": " with copied rows"}
        return f"{self.count:,} people{rows[self.repeats]}"

    def subjects(self, rng):
        """Each row's subject."""
        rows = np.ceil(rng.lognormal(1.3, 0.9, self.count)).astype(int) if self.repeats else 1
        return np.arange(self.count).repeat(rows)

    def uniform(self, subject, rng):
        """A uniform number for each row."""
        own = rng.random(len(subject))
        if self.repeats == "clayton":
            return 1 / (1 - np.log(own) / rng.exponential(size=self.count)[subject])
        if self.repeats == "copies":
            return np.where(rng.random(len(subject)) < 0.6, rng.random(self.count)[subject], own)
        return own

    def sample(self, subject, group, criterion, truth, spec=None, **columns):
        """Name the roles, which the columns' names give."""
        roles = {role: role for role in ("label", "prediction", "score") if role in columns}
        roles |= {"subject": "subject"} if self.repeats else {}
        roles |= {"sensitive": ["group"], "reference": {"group": 0}, "criteria": [criterion]}
        return Sample({"subject": subject, "group": group, **columns}, roles | (spec or {}), truth)


def sites(people, count, rate, rng, ratio=RATIO, moving=False):
    """Sites that differ in rate and in mix of groups. If `moving`, each row has its own site."""
    subject = people.subjects(rng)
    home = rng.integers(count, size=people.count)
    group = (rng.random(people.count) < rng.uniform(0.15, 0.85, count)[home])[subject].astype(int)
    site = home[subject]
    if moving:
        site = np.where(rng.random(len(site)) < 0.5, rng.integers(count, size=len(site)), site)
    chance = rate * rng.uniform(0.2, 1.8, count)[site] * ratio**group
    columns = {"site": site.astype(str), "prediction": people.uniform(subject, rng) < chance}
    spec = {"strata": ["site"]}
    return people.sample(subject, group, "statistical_parity", ratio, spec, **columns)


def partly_labeled(people, prevalence, checked, rng):
    """Every positive decision has a label, and the share `checked` of the negative ones."""
    subject = people.subjects(rng)
    group, label = subject % 2, people.uniform(subject, rng) < prevalence
    decision = people.uniform(subject, rng) < np.where(label, 0.8 * RATIO**group, 0.12)
    known = decision | (people.uniform(subject, rng) < checked)
    columns = {"label": np.where(known, label, np.nan), "prediction": decision}
    return people.sample(subject, group, "equal_opportunity", RATIO, **columns)


def labeled_by_score(people, prevalence, rng):
    """A fair model. In group 1 the chance of a label rises with the score, and in group 0 not."""
    subject = people.subjects(rng)
    group, noise = subject % 2, stats.gumbel_r.ppf(people.uniform(subject, rng))
    score = expit(np.log(prevalence / (1 - prevalence)) - 0.5 + noise)
    label = people.uniform(subject, rng) < score
    known = people.uniform(subject, rng) < np.where(group, np.sqrt(score), 0.5)
    columns, spec = {"label": np.where(known, label, np.nan), "score": score}, {"threshold": 0.3}
    return people.sample(subject, group, "equal_opportunity", 1, spec, **columns)


def frequent_visitors(people, rate, rng, ratio=RATIO):
    """One person in twenty has 60 rows and three times the rate. The rest have three rows."""
    frequent = rng.random(people.count) < 0.05
    subject = np.arange(people.count).repeat(np.where(frequent, 60, 3))
    group = subject % 2
    chance = rate * np.where(frequent, 3, 1)[subject] * ratio**group
    decision, spec = people.uniform(subject, rng) < chance, {"unit": "subject"}
    return people.sample(subject, group, "statistical_parity", ratio, spec, prediction=decision)


def highest_scores(people, family, top, rng, shift=0.3):
    """Group 1 scores lower, and the share `top` of everyone is selected."""
    subject, scores = people.subjects(rng), SCORES[family]
    group = subject % 2
    cut = brentq(lambda cut: scores.sf(cut) + scores.sf(cut + shift) - 2 * top, -20, 20)
    score = scores.ppf(people.uniform(subject, rng)) - shift * group
    truth = scores.sf(cut + shift) / scores.sf(cut)
    return people.sample(subject, group, "statistical_parity", truth, {"top": top}, score=score)


def equal_scores(people, family, level, rng, ratio=RATIO):
    """Group 1 scores higher, and at any score has the outcome `ratio` times as often."""
    subject = people.subjects(rng)
    group = subject % 2
    score = SCORES.get(family, stats.norm).ppf(people.uniform(subject, rng)) + 0.7 * group
    score = score.round() if family == "whole-number" else score
    label = people.uniform(subject, rng) < expit(level + 1.2 * score) * ratio**group
    return people.sample(subject, group, "sufficiency", ratio, label=label, score=score)


def rankings(people, prevalence, rng, aucs=(0.85, 0.7)):
    """Lehmann's family: a positive row's score is a root of a uniform number."""
    subject = people.subjects(rng)
    group, label = subject % 2, people.uniform(subject, rng) < prevalence
    power = np.where(label, 1 / np.take(aucs, group) - 1, 1)
    score = people.uniform(subject, rng) ** power
    return people.sample(subject, group, "auc_parity", aucs[1] / aucs[0], label=label, score=score)


def fair_model(people, shares, prevalence, rng, family="normal"):
    """One model for all groups, with probabilities for scores and a threshold at the prevalence."""
    subject = people.subjects(rng)
    group = rng.choice(len(shares), people.count, p=shares)[subject]
    noise = SCORES[family].ppf(people.uniform(subject, rng))
    score = expit(np.log(prevalence / (1 - prevalence)) - 0.5 + 1.2 * noise)
    columns = {"label": people.uniform(subject, rng) < score, "score": score}
    sample = people.sample(subject, group, None, 1, {"threshold": prevalence}, **columns)
    del sample.spec["criteria"], sample.spec["reference"]
    return sample
