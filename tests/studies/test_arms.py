import numpy as np
import polars as pl
import pytest
from scipy import stats

from paritywatch.studies.arms import ARMS
from paritywatch.studies.config import ArmChoice
from tests.studies.cohorts import plan


def examples_of(groups, labels, seed=1, **arm):
    """The arm's examples from these rows, which come before some that must play no part."""
    rows = np.arange(len(groups))
    sex, ill = [*groups, *"bc" * 6], [*labels, *[0, 0, 1] * 4]
    table = pl.DataFrame({"sex": sex, "ill": ill, "x": np.arange(len(sex)) ** 2})
    cohort = plan(table, subject=None).cohort
    method, cells = ARMS[arm["kind"]], cohort.cells(rows)
    examples = method.examples(ArmChoice(**arm), cells, seed)
    assert len(examples) == len(rows) + method.count_added(cells)
    return examples


@pytest.mark.parametrize(
    ("favor", "weights"),
    [("minority", [2 / 3, 2 / 3, 2 / 3, 2, 1]), ("majority", [1.2, 1.2, 1.2, 0.4, 1])],
)
def test_reweighting_follows_group_size_averages_one_and_leaves_unknown_rows(favor, weights):
    examples = examples_of([*"aaab", None], [1, 0, 1, 0, 1], kind="reweighting", favor=favor)
    assert examples["weight"] == pytest.approx(weights)


def test_reweighting_by_group_and_label_gives_three_groups_one_prevalence():
    labels = [1, 1, 1, 0, 1, 1, 1, 0, 1, 0, 0, 0]
    weights = examples_of("aaaabbbbcccc", labels, kind="group_label_reweighting")["weight"]
    by_group = np.average(np.reshape(labels, (3, 4)), axis=1, weights=weights.reshape(3, 4))
    assert by_group == pytest.approx([7 / 12] * 3)
    assert weights.mean() == pytest.approx(1)


@pytest.mark.parametrize(("favor", "added"), [("minority", "bbbccccc"), ("majority", "aaaaaaaa")])
def test_mixup_blends_features_and_labels_of_pairs_within_the_favored_groups(favor, added):
    groups = np.array([*"aaaaaaabbbbcc", None, None])
    labels = np.arange(15) % 2
    examples = examples_of(groups, labels, kind="mixup", favor=favor)
    plain, mixed = examples[:15], examples[15:]
    assert (plain == examples_of(groups, labels, kind="baseline")).all()
    assert "".join(groups[mixed["row"]]) == "".join(groups[mixed["partner"]]) == added
    share = mixed["share"]
    blend = share * labels[mixed["row"]] + (1 - share) * labels[mixed["partner"]]
    assert mixed["target"] == pytest.approx(blend, abs=1e-6)


@pytest.mark.parametrize("alpha", [0.4, 3])
def test_mixup_draws_its_shares_from_the_beta_distribution(alpha):
    groups, labels = "a" * 3000 + "b" * 10, np.arange(3010) % 2
    shares = examples_of(groups, labels, kind="mixup", alpha=alpha)["share"][3010:]
    assert stats.kstest(shares, stats.beta(alpha, alpha).cdf).pvalue > 0.01


def test_mixup_draws_anew_for_each_seed_and_alike_for_the_same():
    first, again, other = (
        examples_of("aaaaabb", [0, 1] * 3 + [1], s, kind="mixup") for s in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()
