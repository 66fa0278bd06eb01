"""A seeded cohort on which every check of a diagnosis can run, clean or with one cause planted."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit

from paritywatch.diagnosis import DiagnosisSpec, diagnose, prepare
from paritywatch.table import Table

SPEC = {
    "label": "ill",
    "sensitive": ["group"],
    "features": ["symptom", "sleep", "clinic"],
    "subject": "person",
    "score": "score",
    "timestamp": "day",
    "split": "split",
    "source": "rater",
    "connections": "friends",
    "length": 100,
    "graph": [{"cause": "group", "effect": "symptom"}, {"cause": "symptom", "effect": "sleep"}],
}


@dataclass
class LinearModel:
    """A scorer. `bonus` is added to the log-odds of group b."""

    weights: dict
    bonus: float = 0

    def columns(self):
        return [*self.weights, *["group"] * bool(self.bonus)]

    def predict(self, table):
        odds = sum(w * np.nan_to_num(table.column(c).to_numpy()) for c, w in self.weights.items())
        if self.bonus:
            odds += self.bonus * (table.column("group") == "b").to_numpy()
        return expit(odds)


@dataclass
class Cohort:
    """Columns as arrays, which a cause changes in place."""

    random: np.random.Generator
    columns: dict
    spec: dict
    model: LinearModel = field(default_factory=lambda: LinearModel({"symptom": 1.5, "sleep": -0.5}))

    def __getitem__(self, name):
        return self.columns[name]

    def __setitem__(self, name, values):
        self.columns[name] = values

    @property
    def in_b(self):
        return self["group"] == "b"

    def each_person(self, values):
        return values(self["person"].max() + 1)[self["person"]]

    def noise(self):
        """Standard normal, and half of its variance is the person's own."""
        own = self.each_person(lambda size: self.random.normal(size=size))
        return (own + self.random.normal(size=len(own))) / 2**0.5

    def sometimes(self, chance):
        return self.random.random(len(self["person"])) < chance

    def keep(self, rows):
        self.columns = {name: values[rows] for name, values in self.columns.items()}

    def rescore(self):
        self["score"] = self.model.predict(self.table())

    def mislead(self, rows):
        """Invert the scores of these rows."""
        self["score"] = np.where(rows, 1 - self["score"], self["score"])

    def table(self):
        return Table(pl.DataFrame(self.columns, nan_to_null=True))

    def diagnose(self, **overrides):
        spec = DiagnosisSpec(**self.spec | overrides)
        return diagnose(prepare(self.table(), spec), scorer=self.model)


def clean(seed, people, rows=1, groups=2, prevalence=0.5):
    """Nothing goes with the group, the time or the rater. A person has about that many `rows`, in
    a skewed distribution, and is ill or well in all of them."""
    random = np.random.default_rng(seed)
    counts = 1 + random.poisson((rows - 1) * random.lognormal(-0.125, 0.5, people))
    person = np.repeat(np.arange(people), counts)
    cohort = Cohort(random, {"person": person}, dict(SPEC))

    def chosen(values):
        return random.choice(list(values), people)[person]

    # The first people make sure that there are groups to compare.
    cohort["group"] = np.where(
        person < 2, np.array(["a", "b"])[person % 2], chosen("abcdef"[:groups])
    )
    cohort["ill"] = (random.random(people) < prevalence)[person].astype(int)
    cohort["symptom"] = 1.5 * (cohort["ill"] - 0.5) + cohort.noise()
    cohort["sleep"] = cohort.noise() - 0.5 * (cohort["ill"] - 0.5)
    cohort["sleep"][cohort.sometimes(0.04)] = np.nan
    cohort["clinic"] = chosen(["north", "south", "east"])
    cohort["weight"] = 75 + 10 * cohort.noise()
    cohort["day"] = chosen(range(300)) + 7 * (
        np.arange(len(person)) - np.searchsorted(person, person)
    )
    cohort["split"] = np.where(person % 4 == 0, "test", "train")
    cohort["rater"] = chosen(["one", "two", "three"])
    cohort["friends"] = random.geometric(0.1, people)[person]
    cohort["voice_steps"] = np.ceil(np.exp(4.4 + 0.5 * cohort.noise()))
    cohort.rescore()
    return cohort


def with_decisions_only(c):
    c["decision"] = (c.columns.pop("score") >= 0.5).astype(int)
    c.spec |= {"score": None, "prediction": "decision"}


def with_long_tails(c):
    """Skewed features and rare cuts, which strain an interval but are no cause."""
    for column in ("sleep", "weight"):
        c[column] = np.exp(1.5 * c[column] / np.nanstd(c[column]) - 6)
    c.spec["length"] = 250
    c.rescore()


def few_of_one_group(c):
    c.keep(~c.in_b | (c["person"] % 3 == 0))


def off_target(c):
    c.spec["population"] = {"a": 0.25, "b": 0.75}


def fewer_positives(c):
    c.keep(~(c.in_b & (c["ill"] == 1) & (c["person"] % 3 > 0)))


def more_missing(c):
    c["sleep"][c.in_b & c.sometimes(0.2)] = np.nan


def noisier_device(c):
    c["sleep"] += 1.5 * c.in_b * c.random.normal(size=len(c.in_b))


def strict_rater(c):
    c["ill"][(c["rater"] == "two") & (c["person"] % 3 > 0)] = 0


def group_mix_drifts(c):
    c["day"] = c["day"] + 150 * c.in_b


def labels_drift(c):
    c["ill"][(c["day"] > 220) & (c["person"] % 3 > 0)] = 0


def errors_drift(c):
    c.mislead((c["day"] > 220) & c.sometimes(0.5))


def unused_cause(c):
    c["weight"] += 15 * c["ill"]


def unused_disturbance(c):
    c.mislead((c["weight"] > 80) & c.sometimes(0.5))


def opposite_relation(c):
    c["sleep"] = np.where(c.in_b, -1, 1) * (c["sleep"] - 0.5 * (c["ill"] - 0.5))


def no_relation_in_one_group(c):
    c["symptom"] -= 1.5 * c.in_b * (c["ill"] - 0.5)


def simpsons_paradox(c):
    """Within each group the ill sleep less, but group b is both more ill and sleeps far more."""
    c["sleep"] += 6 * c.in_b - 0.5 * c["ill"]
    c.keep((c.in_b == c["ill"]) | (c["person"] % 4 == 0))


def more_rows_each(c):
    c.keep(np.repeat(np.arange(len(c.in_b)), 1 + c.in_b))


def slower_sampling(c):
    first = c["day"][np.searchsorted(c["person"], c["person"])]
    c["day"] = first + (c["day"] - first) * (1 + c.in_b)


def errors_on_the_isolated(c):
    c.mislead((c["friends"] <= 3) & c.sometimes(0.5))


def longer_sequences(c):
    c["voice_steps"] = np.ceil(c["voice_steps"] * (1 + 0.5 * c.in_b))


def split_by_row(c):
    c["split"] = np.where(c.sometimes(0.25), "test", "train")


def attribute_as_feature(c):
    c.spec["features"] = [*c.spec["features"], "group"]


def one_proxy(c):
    c["sleep"] += 1.2 * c.in_b


def proxy_in_combination(c):
    """Neither feature tells the group, but whether their signs agree does."""
    c["sleep"] = np.abs(c["sleep"]) * np.sign(c["symptom"]) * np.where(c.in_b, 1, -1)


def erratic_scores(c):
    c["score"] = np.clip(c["score"] + c.random.normal(0, 0.25, len(c.in_b)), 0, 1)


def erratic_decisions(c):
    c.mislead(c.sometimes(0.2))
    with_decisions_only(c)


def threshold_separates_groups(c):
    """The scores are close, but on opposite sides of the threshold."""
    c["score"] = np.where(c.in_b, 0.04, 0.01)
    c.spec["threshold"] = 0.02


def model_reads_attribute(c):
    c.model.bonus = 1
    c.spec["graph"] = []


def model_reads_descendant(c):
    c["symptom"] += c.in_b


CAUSES = {
    "population": [few_of_one_group, off_target],
    "historical": [fewer_positives],
    "measurement": [more_missing, noisier_device, strict_rater],
    "temporal": [group_mix_drifts, labels_drift, errors_drift],
    "omitted_variable": [unused_cause, unused_disturbance],
    "aggregation": [opposite_relation, no_relation_in_one_group, simpsons_paradox],
    "sampling": [more_rows_each, slower_sampling],
    "linkage": [errors_on_the_isolated],
    "truncation": [longer_sequences],
    "subject_leakage": [split_by_row],
    "unawareness": [attribute_as_feature],
    "proxy": [one_proxy, proxy_in_combination],
    "awareness": [erratic_scores, erratic_decisions, threshold_separates_groups],
    "counterfactual": [model_reads_attribute, model_reads_descendant],
}


def planted(cause, seed, people, rows):
    cohort = clean(seed, people, rows)
    cause(cohort)
    return cohort
