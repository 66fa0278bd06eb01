"""The detector and its training, against torch's stock modules in a plain loop."""

import numpy as np
import pytest
import torch

from benchmarks.sequence_speed import PlainDetector
from paritywatch.limits import DEFAULT_LIMITS
from paritywatch_workers.training.detector import micro_batches
from paritywatch_workers.training.detector import model as modeling
from paritywatch_workers.training.detector import trainer as training_loop
from paritywatch_workers.training.detector.model import DepressionDetector
from tests.sequences import samples
from tests.sequences.samples import TRAINED, quietly, score, trainer


@torch.no_grad()
def stock_copy(ours, features, width, heads, layers):
    stock = PlainDetector(features, width, heads, layers, dropout=0)

    def copy(target, source):
        target.load_state_dict(source.state_dict())

    def attention(target, norm, source):
        three = source.query, source.key, source.value
        target.in_proj_weight[:] = torch.cat([each.weight for each in three])
        target.in_proj_bias[:] = torch.cat(
            [three[0].bias, torch.zeros(len(norm.bias)), three[2].bias]
        )
        copy(target.out_proj, source.output)
        copy(norm, source.norm)

    def encoder(target, source):
        for layer, own in zip(target.layers, source, strict=True):
            attention(layer.self_attn, layer.norm1, own.attention)
            copy(layer.linear1, own.expand)
            copy(layer.linear2, own.contract)
            copy(layer.norm2, own.norm)

    for n, stream in enumerate(ours.streams):
        stock.convolutions[n].weight[:] = stream.convolution.weight.view(width, 4, -1).mT
        stock.convolutions[n].bias[:] = stream.convolution.bias
        copy(stock.projections[n], stream.projection)
        encoder(stock.encoders[n], stream.encoder)
        attention(stock.crossings[n], stock.norms[n], ours.crossings[n])
    encoder(stock.joint, ours.joint)
    copy(stock.head[1], ours.head)
    return stock


@pytest.mark.parametrize("layers", [1, 3])
def test_it_is_the_network_that_stock_modules_give(layers):
    torch.manual_seed(0)
    ours, streams = (
        DepressionDetector([5, 7], 16, 4, layers),
        [torch.randn(3, 24, n) for n in (5, 7)],
    )
    stock = stock_copy(ours, [5, 7], 16, 4, layers)
    torch.testing.assert_close(ours(streams), stock(*streams).diff()[:, 0])


@pytest.mark.parametrize("arm", ["baseline", "mixup", "reweighting"])
def test_training_in_passes_matches_a_plain_loop(data, tmp_path, monkeypatch, arm):
    for module in (training_loop, modeling):
        monkeypatch.setattr(module, "DROPOUT", 0)
    monkeypatch.setattr(micro_batches, "LARGEST_ON_CPU", 1000)  # five examples
    ours = trainer(data, tmp_path, arms=[{"kind": arm}], training={"batch_size": 100})
    stock, examples = stock_copy(ours.model, [3, 2], 8, 2, 1), ours.network.training_set.examples

    def cut_and_pad(own):
        steps = np.concatenate(own[:TRAINED])
        scaled = [((each - steps.mean(0)) / steps.std(0))[:12] for each in own]
        return torch.tensor(
            np.array([np.pad(x, [(0, 12 - len(x)), (0, 0)]) for x in scaled])
        ).float()

    streams = list(map(cut_and_pad, samples.noise().values()))
    row, partner, share, target, weight = (
        torch.tensor(examples[n].copy()) for n in examples.dtype.names[:5]
    )
    mixed = [torch.lerp(each[partner], each[row], share[:, None, None]) for each in streams]
    adam, loss = (
        torch.optim.Adam(stock.parameters(), 0.01),
        torch.nn.CrossEntropyLoss(reduction="none"),
    )
    untrained = score(ours)
    for epoch in range(4):
        ours.train_epoch(epoch, quietly)
        adam.zero_grad()
        (loss(stock(*mixed), torch.stack([1 - target, target], 1)) * weight).mean().backward()
        adam.step()
    expected = stock(*streams).diff()[TRAINED:, 0].detach().numpy()
    assert score(ours) == pytest.approx(expected, abs=1e-3)
    assert np.abs(untrained - expected).max() > 0.1


@pytest.mark.parametrize("features", [[3], [3, 2], [3, 2, 4]])
def test_a_masked_score_does_not_depend_on_padding_or_batch(features):
    torch.manual_seed(0)
    model = DepressionDetector(features, 8, 2, 2)
    tokens = torch.randint(1, 9, (len(features), 6))
    # The padding is far from zero, and differs in length between the streams.
    streams = [100 * torch.randn(6, 40 + 4 * n, width) for n, width in enumerate(features)]
    masks = [torch.arange(10 + n) < own[:, None] for n, own in enumerate(tokens)]
    for stream, mask in zip(streams, masks, strict=True):
        stream[mask.repeat_interleave(4, dim=1)] /= 100

    def alone(row):
        own = [each[[row], : 4 * n] for each, n in zip(streams, tokens[:, row], strict=True)]
        return model(own, [torch.ones(1, n, dtype=bool) for n in tokens[:, row]])

    torch.testing.assert_close(model(streams, masks), torch.cat([alone(row) for row in range(6)]))


def test_masks_that_hide_nothing_change_nothing():
    model, streams = DepressionDetector([3, 2], 8, 2, 1), [torch.randn(2, 12, n) for n in (3, 2)]
    torch.testing.assert_close(model(streams, [torch.ones(2, 3, dtype=bool)] * 2), model(streams))


def test_how_a_masked_batch_is_divided_changes_no_training(data, tmp_path, monkeypatch):
    scores, counts = [], []
    for overhead in (0, 10**9):
        monkeypatch.setitem(micro_batches.OVERHEAD, "cpu", overhead)
        changes = {"model": {"length_policy": "masked"}, "arms": [{"kind": "mixup"}]}
        own = trainer(data, tmp_path / str(overhead), **changes)
        counts.append([])
        own.train_epoch(0, counts[-1].append)
        scores.append(score(own))
    assert len(counts[0]) > 10
    assert counts[1] == [16, 16]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_dropout_takes_a_tenth_in_training_and_nothing_in_scoring(data, tmp_path):
    own, spared = trainer(data, tmp_path, model={"width": 64}), []
    own.model.register_forward_pre_hook(lambda _, arguments: spared.append(arguments[2]))
    own.train_epoch(0, quietly)
    assert torch.cat(spared).float().mean() == pytest.approx(0.9, abs=0.02)
    score(own)
    assert spared[-1] is None


def test_training_in_bfloat16_stays_near_float32(data, tmp_path):
    scores = []
    for reduced in (False, True):
        own = trainer(data, tmp_path / str(reduced), model={"length_policy": "masked"})
        own.reduced = reduced
        own.train_epoch(0, quietly)
        scores.append(score(own))
    assert 0 < np.abs(scores[0] - scores[1]).max() < 0.1


@pytest.mark.parametrize("model", [{}, {"layers": 3}, {"streams": ["face"]}])
def test_the_plan_knows_the_number_of_weights(data, tmp_path, model):
    model = model | {"width": 64}
    plan = data.plan(**samples.spec(model))
    weights = sum(map(torch.numel, trainer(data, tmp_path, model=model).model.parameters()))
    cost = plan.spec.learner.cost(
        plan.spec.setup(plan.spec.arms[0], plan.spec.training, plan.streams), DEFAULT_LIMITS
    )
    assert cost.weights == pytest.approx(weights, rel=0.03)


@pytest.mark.parametrize(
    ("native", "model", "reduced"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"width": 64}, False),
        (True, {"length_policy": "masked"}, False),
    ],
)
def test_a_cpu_takes_bfloat16_only_where_it_pays(
    data, tmp_path, monkeypatch, native, model, reduced
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert trainer(data, tmp_path, model={"width": 256} | model).reduced == reduced
