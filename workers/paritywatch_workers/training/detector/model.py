"""The depression detector of Yoon et al. (2022), as Cheong et al. (2023) use it.

The names of its parameters are part of a stored model's format.
"""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 4
"""The convolution joins this many steps into one token."""
DROPOUT = 0.1
EXPANSION = 4
"""The feed-forward layer is this many times the width, as in Vaswani et al. (2017)."""


class DepressionDetector(nn.Module):
    """This Transformer encodes each stream, lets them attend to each other, and classifies.

    Args:
        features: The number of values in a step of each stream.
        width: The number of dimensions in each stream's tokens.
        heads: The number of attention heads, which must divide `width`.
        layers: The number of layers in each encoder.

    Example:
        model = DepressionDetector([25, 136], width=256, heads=8, layers=1)
        logits = model([torch.zeros(2, 596, 25), torch.zeros(2, 596, 136)])
    """

    def __init__(self, features: Sequence[int], width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.joined_width = width * len(features)
        self.streams = nn.ModuleList(_Stream(each, width, heads, layers) for each in features)
        self.crossings = nn.ModuleList(
            _Attention(width, heads) for _ in features if len(features) > 1
        )
        self.joint = nn.ModuleList(_Encoder(self.joined_width, heads) for _ in range(layers))
        self.head = nn.Linear(self.joined_width, 2)

    def forward(
        self, streams: Sequence[Tensor], masks: Sequence[Tensor] = (), kept: Tensor | None = None
    ) -> Tensor:
        """Return each sample's log-odds of the positive class.

        A stream is (samples, STRIDE · tokens, features), and its mask (samples, tokens) is true
        where a token is real. Without masks, all are, and the streams are equally long. `kept`
        (samples, joined_width) is true for the units that dropout keeps.
        """
        tokens = [
            encode(stream, masks[index] if masks else None)
            for index, (encode, stream) in enumerate(zip(self.streams, streams, strict=True))
        ]
        if self.crossings:
            tokens = [
                cross(tokens[index], _others(tokens, index), _others(masks, index))
                for index, cross in enumerate(self.crossings)
            ]
        joined, mask = _join(tokens, masks)
        for layer in self.joint:
            joined = layer(joined, mask)
        pooled = _average(joined, mask)
        if kept is not None:
            pooled = pooled * kept / (1 - DROPOUT)
        # In bfloat16, the difference of two outputs would keep two or three digits.
        with torch.autocast(pooled.device.type, enabled=False):
            outputs: Tensor = self.head(pooled.to(self.head.weight.dtype))
        return outputs[:, 1] - outputs[:, 0]


class _Stream(nn.Module):
    def __init__(self, features: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        # A convolution whose windows do not overlap is a linear layer on the windows. That needs
        # no transposing, and no new cuDNN plan for each length.
        self.convolution = nn.Linear(STRIDE * features, width)
        self.projection = nn.Linear(width, width)
        self.encoder = nn.ModuleList(_Encoder(width, heads) for _ in range(layers))

    def forward(self, steps: Tensor, mask: Tensor | None) -> Tensor:
        windows = steps.view(len(steps), -1, self.convolution.in_features)
        tokens: Tensor = self.projection(self.convolution(windows).relu_())
        tokens = tokens + positions(tokens.shape[1], tokens.shape[2], tokens.device)
        for layer in self.encoder:
            tokens = layer(tokens, mask)
        return tokens


class _Attention(nn.Module):
    """This is multi-head attention, with its residual connection and normalization."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # the softmax would cancel one
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, context: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = (
            torch.unflatten(each, 2, (self.heads, -1)).transpose(1, 2)
            for each in (self.query(tokens), self.key(context), self.value(context))
        )
        visible = None if mask is None else mask[:, None, None]
        attended = functional.scaled_dot_product_attention(query, key, value, visible)
        result: Tensor = self.norm(tokens + self.output(attended.transpose(1, 2).flatten(2)))
        return result


class _Encoder(nn.Module):
    """This is one layer of the encoder of Vaswani et al."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = _Attention(width, heads)
        self.expand = nn.Linear(width, EXPANSION * width)
        self.contract = nn.Linear(EXPANSION * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        tokens = self.attention(tokens, tokens, mask)
        result: Tensor = self.norm(tokens + self.contract(self.expand(tokens).relu_()))
        return result


def positions(tokens: int, width: int, device: torch.device) -> Tensor:
    """Return sinusoidal encodings of shape (tokens, width) (Vaswani et al., section 3.5)."""
    column = torch.arange(width, device=device)
    frequency = 10_000 ** (column // 2 * (-2 / width))
    phase = column % 2 * (torch.pi / 2)
    return torch.addcmul(phase, torch.arange(tokens, device=device)[:, None], frequency).sin_()


def _others(streams: Sequence[Tensor], index: int) -> Tensor | None:
    """Concatenate all streams but one, end to end."""
    rest = [*streams[:index], *streams[index + 1 :]]
    return reduce(lambda first, second: torch.cat([first, second], dim=1), rest) if rest else None


def _join(tokens: Sequence[Tensor], masks: Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
    """Join the streams side by side. A stream that ends before another is padded with zeros."""
    if not masks:
        return torch.cat(list(tokens), dim=2), None
    longest = max(mask.shape[1] for mask in masks)
    columns = [
        functional.pad(each * mask[..., None], (0, 0, 0, longest - mask.shape[1]))
        for each, mask in zip(tokens, masks, strict=True)
    ]
    real = [functional.pad(mask, (0, longest - mask.shape[1])) for mask in masks]
    return torch.cat(columns, dim=2), reduce(torch.logical_or, real)


def _average(tokens: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return tokens.mean(dim=1)
    return (tokens * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
