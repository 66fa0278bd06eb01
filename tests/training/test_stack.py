"""A stacked network against the same one trained alone by torch's autograd and Adam."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import huber_loss

from benchmarks.training_speed import train_alone
from paritywatch.shard_format import EXAMPLE, Gaps, Network, TrainingSet
from paritywatch_workers.training import perceptrons, stack
from paritywatch_workers.training.layout import Layout
from paritywatch_workers.training.penalty import STEEPEST, Penalty

CPU = torch.device("cpu")


def network(seed, rows=40, width=3, dtype=np.float64, **settings):
    """On weighted examples, of which about half are blends."""
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(rows, width)).astype(dtype)
    examples = np.zeros(rows, EXAMPLE)
    examples["row"], examples["partner"] = np.arange(rows), random.permutation(rows)
    examples["share"] = share = np.minimum(2 * random.random(rows), 1)
    labels = inputs[:, 0] + random.normal(size=rows) > 0
    examples["target"] = share * labels + (1 - share) * labels[examples["partner"]]
    examples["weight"], examples["cell"] = random.uniform(0.5, 2, rows), random.integers(0, 5, rows)
    defaults = {"hidden": (3,), "epochs": 4, "batch_size": 16, "learning_rate": 0.02}
    return Network(TrainingSet(inputs, examples), np.arange(rows), seed=seed, **defaults | settings)


def train(networks):
    trained = perceptrons.train_perceptrons(networks, CPU, lambda share: None)
    return [each.logits for each in trained]


@pytest.fixture(params=["interleaved", "one after another"])
def either_layout(request, monkeypatch):
    monkeypatch.setattr(stack, "MANY_NETWORKS", 1 if request.param == "interleaved" else 10**9)
    monkeypatch.setattr(stack, "FEW_PARAMETERS", 10**9)


@pytest.mark.usefixtures("either_layout")
@pytest.mark.parametrize("hidden", [(), (1,), (3,), (20, 5)])
@pytest.mark.parametrize("batch_size", [1, 16, 100])
def test_a_stacked_network_equals_the_same_one_trained_alone(hidden, batch_size):
    # They differ in all that the members of a stack may: steps, last batch, width, rate and seed.
    shapes = [(1, 48, 3, 0.02), (2, 33, 12, 0.01), (1, 7, 1, 0.03), (3, 48, 3, 1e-4)]
    networks = [
        network(seed, rows, width, hidden=hidden, batch_size=batch_size, learning_rate=rate)
        for seed, rows, width, rate in shapes
    ]
    for each, logits in zip(networks, train(networks), strict=True):
        np.testing.assert_allclose(logits, train_alone(each), atol=1e-9)


def test_in_single_precision_they_stay_together_over_the_papers_4000_steps():
    paper = {"rows": 640, "dtype": np.float32, "epochs": 100, "learning_rate": 1e-4}
    networks = [network(seed, **paper) for seed in range(stack.MANY_NETWORKS)]
    np.testing.assert_allclose(train(networks)[5], train_alone(networks[5]), atol=1e-4)


def test_unlike_networks_go_to_separate_stacks_and_come_back_in_order(monkeypatch):
    monkeypatch.setattr(perceptrons, "STEP_SIZE", 500)
    changes = [{}, {"epochs": 2}, {"hidden": (2, 2)}, {"rows": 20}, {"batch_size": 5}, {}, {}]
    networks = [network(seed, **change) for seed, change in enumerate(changes)]
    shares = []
    trained = perceptrons.train_perceptrons(networks, CPU, shares.append)
    for each, result in zip(networks, trained, strict=True):
        np.testing.assert_allclose(result.logits, train_alone(each), atol=1e-9)
    assert (shares, shares[-1]) == (sorted(shares), pytest.approx(1))


@pytest.mark.usefixtures("either_layout")
def test_a_network_that_overflows_leaves_its_neighbors_as_they_were():
    tame = network(1, dtype=np.float32)
    wild = network(2, dtype=np.float32, learning_rate=1e30, may_diverge=True)
    first, second = perceptrons.train_perceptrons([tame, wild], CPU, lambda share: None)
    assert (first.diverged, second.diverged) == (False, True)
    np.testing.assert_allclose(first.logits, train_alone(tame), atol=1e-5)


# The log-ratio of the selection rates of cells 2 and 4.
GAP = Gaps(np.array([[1.0, -1]]), np.array([[0.01, 0, 1, 0, 0], [0.01, 0, 0, 0, 1]]), strength=2)


@pytest.mark.usefixtures("either_layout")
def test_a_penalized_network_does_not_depend_on_its_neighbors():
    members = [network(1, 90, gaps=GAP), network(2, 30, gaps=replace(GAP, strength=0.1))]
    for member, logits in zip(members, train(members), strict=True):
        np.testing.assert_allclose(logits, train([member])[0], atol=1e-9)
        assert np.abs(logits - train_alone(member)).max() > 1e-4


@pytest.mark.parametrize("strength", [0.01, 100])
def test_the_penaltys_slope_is_autograds_with_decisions_forward_and_probabilities_back(strength):
    member = network(1, rows=200, gaps=replace(GAP, strength=strength))
    cells = torch.tensor(member.training_set.examples["cell"].copy())
    logits = torch.tensor(member.training_set.inputs[:, 0], requires_grad=True)

    def selection(cell):
        own = logits[cells == cell].sigmoid()
        return (
            ((own >= 0.5).sum().double() + 0.5) / (len(own) + 1) + own.mean() - own.mean().detach()
        )

    gap = torch.log(0.01 + selection(2)) - torch.log(0.01 + selection(4))
    (2 * strength * huber_loss(gap, 0 * gap, delta=STEEPEST / (2 * strength))).backward()
    penalty = Penalty([member], Layout(1, torch.float64, CPU))
    batch = (
        each.view(1, -1, 1) for each in (logits.detach().sigmoid(), cells, torch.tensor(200.0))
    )
    torch.testing.assert_close(penalty.slope(*batch).flatten() / 200, logits.grad)


def slopes_and_cut(logits, batches, **point):
    member = network(1, rows=2000, gaps=replace(GAP, **point))
    penalty = Penalty([member], Layout(1, torch.float64, CPU))
    cells = torch.arange(len(logits)) % 4 + 1
    batch = [each.view(1, -1, 1) for each in (logits.sigmoid(), cells, torch.tensor(len(logits)))]
    return [penalty.slope(*batch) for _ in range(batches)][-1], penalty.cut.item()


LOGITS = torch.tensor(np.random.default_rng(0).normal(-2, 1.5, 400))


def test_the_penalty_at_a_threshold_is_that_of_log_odds_shifted_to_one_half():
    expected, _ = slopes_and_cut(LOGITS - np.log(0.1 / 0.9), 1)
    torch.testing.assert_close(slopes_and_cut(LOGITS, 1, threshold=0.1)[0], expected)


@pytest.mark.parametrize(("threshold", "top"), [(0, 0.05), (0, 0.7), (0.1, 0.2), (0.5, 0.3)])
def test_the_penalty_follows_the_cut_that_selects_the_top_share(threshold, top):
    expected = max(LOGITS.quantile(1 - top), torch.tensor(threshold).logit())
    _, cut = slopes_and_cut(LOGITS, 60, threshold=threshold, top=top)
    assert cut == pytest.approx(float(expected), abs=0.1)
