"""`suppress_below`, against a reader who tries to work out what it hides."""

import itertools
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

import paritywatch
from paritywatch.fairness.explain.plain_findings import PLAIN_FINDINGS
from paritywatch.reporting.findings import FINDINGS
from tests.rendering.reading import body

LEAST = 11
CELLS = {"tp": (1, 1), "fn": (1, 0), "fp": (0, 1), "tn": (0, 0), "us": (None, 1), "ur": (None, 0)}
LABELED = "tp fn fp tn"
# Each rate with its interval gives away both of these counts.
PARTS = {
    "selection_rate": ["tp fp us", "fn tn ur"],
    "prevalence": ["tp fn", "fp tn"],
    "accuracy": ["tp tn", "fp fn"],
    "balanced_accuracy": ["tp", "fn", "fp", "tn"],
    "true_positive_rate": ["tp", "fn"],
    "false_negative_rate": ["tp", "fn"],
    "false_positive_rate": ["fp", "tn"],
    "true_negative_rate": ["fp", "tn"],
    "precision": ["tp", "fp"],
    "negative_predictive_value": ["tn", "fn"],
    "f1": ["tp", "fp fn"],
    "false_negatives_per_false_positive": ["fn", "fp"],
    "error_balance": ["tp", "fn", "fp", "tn"],
    "informedness": ["tp", "fn", "fp", "tn"],
}
ROLES = {"label": "y", "prediction": "p"}


def rows_of(counts):
    """Make a table from the number of people with each (sex, race, cell)."""
    rows = [(s, r, *CELLS[cell]) for (s, r, cell), n in counts.items() for _ in range(n)]
    schema = {"sex": pl.String, "race": pl.String, "y": pl.Int8, "p": pl.Int8}
    return pl.DataFrame(rows, schema, orient="row")


def by_race(**groups):
    return rows_of(
        {
            ("f", race, cell): count
            for race, counts in groups.items()
            for cell, count in zip(CELLS, counts, strict=False)
        }
    )


def audited(table, **spec):
    return paritywatch.audit(table, **ROLES | {"sensitive": "race", "suppress_below": LEAST} | spec)


def groups(report, attribute=0):
    return {group.name: group for group in report.attributes[attribute].groups}


class Reader:
    """Someone who turns every figure in a report into an equation, and solves for the counts."""

    def __init__(self, counts, report):
        self.keys, self.truth = list(counts), np.array(list(counts.values()))
        self.equations, self.sets = [], []
        self.read(report.overall, lambda key: True)
        if report.rows.received >= 0 or report.rows.used >= 0:
            self.equations.append(self.vector(lambda key: True))
        for attribute in report.attributes:
            places = [("sex", "race").index(column) for column in attribute.columns]

            def members(name, places=places):
                return lambda key: [key[place] for place in places] == name.split(" × ")

            for group in attribute.groups:
                self.read(group, members(group.name))
            unknown = self.vector(lambda key, places=places: None in [key[p] for p in places])
            self.sets.append(unknown)
            self.equations += [unknown] * (attribute.unknown_rows >= 0)
            for comparison in attribute.comparisons:
                for each in comparison.components:
                    for name, rate in [
                        (comparison.group, each.group_rate),
                        (each.reference, each.reference_rate),
                    ]:
                        if any(n is not None for _, n in (*rate, *each.ratio, *each.difference)):
                            self.know(members(name), PARTS[each.rate])

    def vector(self, member, cells="tp fn fp tn us ur"):
        return np.array([member(key) and key[2] in cells.split() for key in self.keys], int)

    def know(self, member, parts):
        self.equations += [self.vector(member, part) for part in parts]

    def read(self, group, member):
        everything = [" ".join(CELLS), LABELED, "us ur", *itertools.chain(*PARTS.values())]
        self.sets += [self.vector(member, part) for part in everything]
        self.know(member, [" ".join(CELLS)] * (group.rows >= 0 or group.subjects >= 0))
        self.know(member, ["us ur"] * (group.unlabeled >= 0))
        self.know(member, LABELED.split() * (group.counts is not None))
        for name, rate in group.rates:
            self.know(member, PARTS[name] * (rate.value is not None))

    def recovered(self):
        """Return the small counts that have one value in every table that fits the report."""
        if not self.equations:
            return []
        known = np.unique(self.equations, axis=0)
        fits = LinearConstraint(known, known @ self.truth, known @ self.truth)
        small = [each for each in np.unique(self.sets, axis=0) if 0 < each @ self.truth < LEAST]
        others = []

        def pinned(target):
            if any(target @ other != target @ self.truth for other in others):
                return False
            for sign in (1, -1):
                best = milp(sign * target, constraints=fits, integrality=1, bounds=(0, 1e5))
                others.append(best.x.round())
                if target @ others[-1] != target @ self.truth:
                    return False
            return True

        return [int(target @ self.truth) for target in small if pinned(target)]


def random_counts(seed):
    """Draw groups of very uneven sizes. Some tables have unknown groups or missing labels."""
    rng = np.random.default_rng(seed)
    sexes = ["f", "m", None][: rng.choice([2, 3], p=[0.7, 0.3])]
    races = [*"abcd"[: rng.integers(2, 5)], *[None] * (rng.random() < 0.3)]
    shares = rng.dirichlet([2, 1, 1, 4]).tolist() + [rng.choice([0, 0.003, 0.05])] * 2
    size = {name: 10 ** rng.uniform(-2.5, -1) if name is None else 1 for name in sexes}
    scale = {race: 10 ** rng.uniform(0.5, 3.2 if race else 1.5) for race in races}
    counts = {
        (sex, race, cell): int(rng.poisson(size[sex] * scale[race] * share))
        for sex, race in itertools.product(sexes, races)
        for cell, share in zip(CELLS, shares, strict=True)
    }
    for key in [("f", "a", "tp"), ("m", "b", "tn")]:
        counts[key] += 1
    # The reader knows which kinds of row do not occur at all, such as unlabeled ones.
    occurring = {cell for (_, _, cell), count in counts.items() if count}
    return {key: count for key, count in counts.items() if key[2] in occurring}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.sampled_from([None, "assistive", "punitive"]),
    st.sampled_from([["race"], ["sex", "race"], ["sex", "race"]]),
    st.booleans(),
)
def test_no_small_count_can_be_worked_out_from_a_report(seed, effect, sensitive, crossed):
    counts = random_counts(seed)
    report = audited(rows_of(counts), sensitive=sensitive, effect=effect, intersections=crossed)
    assert Reader(counts, report).recovered() == []


def test_the_reader_recovers_a_count_that_is_only_blanked():
    counts = {("f", race, cell): 50 for race in "abc" for cell in LABELED.split()}
    counts["f", "c", "fn"] = 4
    report = audited(rows_of(counts), suppress_below=None)
    [attribute] = report.attributes
    blanked = attribute.model_copy(update={"groups": attribute.groups[:2], "comparisons": []})
    reader = Reader(counts, report.model_copy(update={"attributes": [blanked]}))
    reader.sets.append(reader.vector(lambda key: key[1] == "c", "fn"))
    assert reader.recovered() == [4]


def test_tables_that_differ_only_in_hidden_counts_have_the_same_report():
    large = {"a": (900, 300, 400, 2400), "b": (300, 300, 200, 1200)}
    first, second = (
        audited(by_race(**large, c=c, d=d, e=(13, 8, 7, 28)), criteria="equal_opportunity")
        for c, d in [((14, 5, 6, 30), (3, 1, 2, 3)), ((15, 4, 5, 31), (2, 2, 3, 2))]
    )
    assert groups(first)["d"].rows == -1
    assert first.model_dump_json() == second.model_dump_json()


def test_an_empty_combination_looks_like_any_other_hidden_one():
    sizes = {("m", "a"): (30, 20, 20, 40), ("f", "b"): (40, 20, 20, 40), ("m", "b"): (1, 2, 0, 0)}
    table = rows_of(
        {(*k, c): n for k, each in sizes.items() for c, n in zip(CELLS, each, strict=False)}
    )
    report = audited(table, sensitive=["sex", "race"], intersections=True, effect="assistive")
    shown = {
        (c.group, c.criterion): c.model_dump(exclude={"group"})
        for c in report.attributes[2].comparisons
    }
    assert shown["f × a", "equal_opportunity"] == shown["m × b", "equal_opportunity"]


def test_what_is_not_small_is_shown_unchanged():
    table = by_race(a=(900, 300, 400, 2400), b=(30, 30, 11, 120))
    hidden, whole = audited(table), audited(table, suppress_below=None)
    assert (hidden.attributes, hidden.overall) == (whole.attributes, whole.overall)
    assert (hidden.worst_served, hidden.rows) == (whole.worst_served, whole.rows)


def test_a_small_cell_hides_only_the_rates_that_need_it():
    report = audited(by_race(a=(900, 300, 400, 2400), b=(30, 30, 3, 120)), effect="assistive")
    b = groups(report)["b"]
    assert (b.rates.true_positive_rate.value, b.rows) == (0.5, 183)
    assert (b.counts, b.rates.false_positive_rate.value, b.rates.accuracy.value) == (None,) * 3


def test_a_few_unknown_groups_cost_the_total_and_not_a_group():
    counts = {(sex, "a", cell): 200 for sex in "fm" for cell in LABELED.split()}
    report = audited(rows_of(counts | {(None, "a", "tp"): 3}), sensitive="sex")
    assert [group.counts.tp for group in groups(report).values()] == [200, 200]
    assert (report.attributes[0].unknown_rows, report.overall.rows, report.rows.used) == (-1,) * 3


def test_an_unfair_verdict_is_kept_when_its_figures_are_hidden():
    report = audited(by_race(a=(900, 100, 400, 2400), b=(4, 96, 40, 300)), effect="assistive")
    assert (report.verdict, groups(report)["b"].verdict) == ("unfair", "unfair")
    assert report.worst_served[0].shortfall.value is None
    assert "‘b’ (race) is behind ‘a’ in " in report.summary


def test_many_rows_of_few_people_are_hidden():
    table = by_race(a=(90, 30, 40, 240), b=(30, 30, 20, 120), c=(30, 30, 30, 30))
    person = (
        pl.when(race="c").then(pl.int_range(pl.len()) % 4).otherwise(pl.int_range(pl.len()) + 9)
    )
    report = audited(table.with_columns(person=person), subject="person")
    assert (groups(report)["c"].subjects, groups(report)["c"].counts) == (-1, None)


def test_top_counts_as_a_published_total():
    table = pl.DataFrame({"race": ["a"] * 300 + ["b"] * 300 + [None] * 5, "s": range(605)})
    report = paritywatch.audit(table, score="s", sensitive="race", top=405, suppress_below=LEAST)
    assert None in [group.rates.selection_rate.value for group in groups(report).values()]


@pytest.mark.parametrize(
    "spec",
    [
        {"score": "s", "criteria": ["sufficiency", "auc_parity", "equalized_odds"]},
        {"score": "s", "strata": ["site"], "sensitive": ["race", "sex"], "intersections": True},
        {"task": "regression", "label": "cost", "prediction": "s"},
    ],
)
def test_a_planted_count_appears_in_no_form_of_the_report(spec):
    rng = np.random.default_rng(0)
    race = np.repeat(["a", "b", "c", "Rare", "rare", None], [3000, 2000, 900, 30, 7, 37])
    size, scores = len(race), rng.random(len(race))
    table = pl.DataFrame(
        {
            "race": race.tolist(),
            "sex": rng.choice(["f", "m"], size),
            "site": rng.choice(["x", "y"], size),
            "s": np.where(np.arange(size) < 37, np.nan, scores),
            "y": (rng.random(size) < scores).astype(int),
            "cost": scores + rng.normal(size=size),
        }
    )
    spec = {"label": "y", "sensitive": ["race"]} | spec
    count = re.compile(r"(?<![\d.,])37(?![\d.%]|,\d)")
    assert count.search(paritywatch.audit(table, **spec).model_dump_json())
    report = paritywatch.audit(table, **spec, suppress_below=40)
    assert not count.search(report.model_dump_json())
    assert not count.search(body(report))
    assert not re.search(r"(?<![\w.])[-−]1(?![\d.])", body(report) + body(report, "committee"))
    tidy = report.to_polars().filter(pl.col("group").str.contains("Rare"))
    assert len(tidy)
    assert tidy["value"].is_null().all()


@pytest.mark.parametrize("field", [{"search": ["sex"]}, {"baseline_score": "p"}])
def test_a_field_that_cannot_be_protected_is_refused(field):
    with pytest.raises(paritywatch.InputError, match=f"`suppress_below` .* `{next(iter(field))}`"):
        audited(by_race(a=(20,) * 4, b=(20,) * 4), **field)


@pytest.mark.parametrize("job", [paritywatch.mitigate, paritywatch.diagnose, paritywatch.study])
def test_other_jobs_refuse_it_by_name(job):
    scored = {} if job is paritywatch.study else {"score": "p"}
    with pytest.raises(paritywatch.InputError, match="`suppress_below`"):
        job(
            by_race(a=(20,) * 4, b=(20,) * 4),
            label="y",
            sensitive="race",
            **scored,
            suppress_below=5,
        )


def test_plain_findings_have_known_codes_and_no_figures():
    assert PLAIN_FINDINGS.keys() <= FINDINGS.keys()
    assert not re.search(r"[\d`]", "".join(PLAIN_FINDINGS.values()))
