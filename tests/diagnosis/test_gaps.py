"""The gaps of a diagnosis, and their parts."""

import numpy as np
import polars as pl
import pytest

from benchmarks.diagnosis_gaps import FAMILIES, FEATURES, assess
from paritywatch.diagnosis import DiagnosisReport
from paritywatch.stats.shapley import Pairing
from tests.diagnosis.running import report

ROLES = {"label": "ill", "sensitive": ["group"], "prediction": "decision"}


def gaps(table, **spec):
    return report(table, checks=["unawareness"], **spec).gaps


def selection(table, **spec):
    [gap] = (gap for gap in gaps(table, **ROLES | spec) if gap.rate == "selection_rate")
    return gap


def shares(gap):
    return {part.name: part.share.value for part in gap.parts}


@pytest.fixture(scope="module")
def people():
    return FAMILIES["threshold"].sample(0).frame


def test_shares_match_the_exact_shapley_values_of_the_true_rule():
    """These few runs would show a gross fault. The benchmark measures coverage."""
    coverage = []
    for family in ("correlated", "conjunction", "reads_the_group"):
        found, first, truth, means, covered = assess(FAMILIES[family], runs=5, population=50_000)
        assert (found, first) == (5, 1)
        assert means == pytest.approx(truth, abs=0.12)
        assert abs(means["decoy"]) < 0.03
        coverage += covered.values()
    assert np.mean(coverage) >= 0.8


def test_parts_come_largest_first_add_up_and_ignore_the_order_of_features(people):
    gap = selection(people, features=FEATURES)
    values = list(shares(gap).values())
    assert values == sorted(values, reverse=True)
    assert sum(values) + gap.unexplained.value == pytest.approx(1)
    assert selection(people, features=FEATURES[::-1]) == gap
    rates = dict(people.group_by("group").agg(pl.mean("decision")).rows())
    assert gap.difference.value == pytest.approx(rates["b"] - rates["a"])
    size = people["group"].eq("b").sum()
    assert gap.shortfall.value == pytest.approx(size * (rates["a"] - rates["b"]), abs=0.1)


def test_a_cause_that_is_not_among_the_features_is_unexplained(people):
    gap = selection(people, features=["neutral", "decoy"])
    assert gap.unexplained.low < 1 < gap.unexplained.high
    assert "No feature is shown to account for much" in gap.description


def test_a_sensitive_feature_takes_what_the_others_leave():
    table = FAMILIES["reads_the_group"].sample(0).frame
    unaware, aware = (selection(table, features=[*FEATURES, *more]) for more in ([], ["group"]))
    assert shares(aware)["group"] == unaware.unexplained.value > 0.2
    assert aware.unexplained.value == 0


def test_copies_of_a_feature_divide_its_share_and_are_marked(people):
    alone = shares(selection(people, features=FEATURES))["planted"]
    gap = selection(people.with_columns(copy=pl.col("planted") * 2), features=[*FEATURES, "copy"])
    assert {part.name for part in gap.parts if part.ambiguous} == {"planted", "copy"}
    assert shares(gap)["planted"] + shares(gap)["copy"] == pytest.approx(alone, abs=0.05)
    assert "cannot settle the share" in gap.notes[0]


def test_repeating_each_persons_rows_does_not_narrow_an_interval():
    table = FAMILIES["logistic"].sample(0).frame.head(800)
    once, repeated = (
        selection(pl.concat([table] * times), features=FEATURES, subject="person").parts[0].share
        for times in (1, 8)
    )
    assert repeated.high - repeated.low > 0.85 * (once.high - once.low)


def test_a_sample_of_a_large_table_gives_the_same_shares(people, monkeypatch):
    whole = selection(people, features=FEATURES)
    monkeypatch.setattr("paritywatch.diagnosis.gaps.surrogate._FITTED_ROWS", 1_200)
    monkeypatch.setattr("paritywatch.diagnosis.gaps.surrogate._MIN_FITTED_ROWS", 1)
    assert shares(selection(people, features=FEATURES)) == pytest.approx(shares(whole), abs=0.04)
    monkeypatch.setattr("paritywatch.diagnosis.gaps.surrogate._GROUP_ROWS", (1, 1_000))
    assert selection(people, features=FEATURES).notes == [
        "The parts rest on a sample of 2,000 rows."
    ]


def test_odd_features_get_nothing(people):
    odd = {"constant": 1, "empty": pl.lit(None, pl.Float64), "huge": pl.col("decoy") * 1e300}
    found = shares(selection(people.with_columns(**odd), features=[*FEATURES[:3], *odd]))
    assert [found[name] for name in odd] == pytest.approx([0, 0, 0], abs=0.03)


def test_a_gap_with_too_few_people_or_no_features_says_why_it_has_no_parts(people):
    few = {"group": ["a"] * 200 + ["b"] * 4, "ill": [0, 1] * 102, "x": range(204)}
    gap = selection(few | {"decision": [0] * 198 + [1] * 6}, features=["x"])
    assert (gap.parts, gap.unexplained.value) == ([], None)
    assert "too few people" in gap.notes[0]
    assert "Name `features`" in selection(people).notes[0]


def test_before_there_is_a_model_the_gap_in_labels_is_explained(people):
    [gap] = gaps(people, label="ill", sensitive=["group"], features=FEATURES)
    assert (gap.rate, gap.parts[0].name, gap.split) == ("prevalence", "planted", None)


def test_chance_seldom_gives_a_gap():
    def has_gap(seed):
        y, decision, g = np.random.default_rng(seed).integers([[2], [2], [4]], size=(3, 400))
        return bool(gaps({"y": y, "d": decision, "g": g}, prediction="d"))

    assert sum(map(has_gap, range(40))) <= 4


def test_base_rates_explain_14_percent_of_compas_gap(real_data):
    compas = pl.read_csv(real_data / "compas.csv")
    roles = {"label": "two_year_recid", "sensitive": ["race"], "score": "decile_score"}
    found = gaps(compas, **roles, threshold=5, effect="punitive")
    assert (found[0].rate, found[0].group) == ("false_positive_rate", "Caucasian")
    assert found[0].worse_off == "African-American"
    assert found[0].shortfall.value == pytest.approx(805 - 1795 * 349 / 1488, abs=0.1)

    # These are ProPublica's counts, for African-American and then Caucasian defendants.
    tn, fp, fn, tp = np.array([[990, 805, 532, 1369], [1139, 349, 461, 505]]).T
    base, tpr, fpr = (tp + fn) / (tn + fp + fn + tp), tp / (tp + fn), fp / (fp + tn)
    parts = np.diff([base, tpr, fpr]).ravel() * [np.mean(tpr - fpr), base.mean(), 1 - base.mean()]
    split = next(gap.split for gap in found if gap.split and gap.group == "Caucasian")
    assert [share.value for _, share in split] == pytest.approx(parts / parts.sum())
    assert round(split.base_rates.value, 2) == 0.14


def test_every_row_of_a_group_has_the_same_weight_among_the_pairs():
    pairs = Pairing.draw(7, 300, 3, np.random.default_rng(0))
    assert np.bincount(pairs.first, pairs.weights) == pytest.approx([1 / 7] * 7)
    assert np.bincount(pairs.second, pairs.weights) == pytest.approx([1 / 300] * 300)


def test_a_report_from_before_gaps_opens_without_them(people):
    stored = report(people, **ROLES).model_dump(exclude={"gaps", "causes"})
    assert DiagnosisReport.model_validate(stored).gaps == []
