"""The encoder-decoder network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ida_nmt.models.compute import Compute
from ida_nmt.models.transformer.config import TransformerConfig
from ida_nmt.models.transformer.layers import CrossAttention, FeedForward, Memory, SelfAttention, make_norm
from ida_nmt.models.transformer.loss import OutputLoss, Targets
from ida_nmt.models.transformer.packing import Ids, Packed
from ida_nmt.models.transformer.positions import relative_buckets, sinusoids

# A CPU's kernels are compiled and cached per shape, so row counts are rounded up to keep the shapes few.
_ROW_MULTIPLE = 32


class Example(NamedTuple):
    """A sentence pair as ids, each side with its end token."""

    source: Ids
    target: Ids
    rehearsed: bool = False  # generic data, which is there to keep the model as it is


class _GradientComesLast(torch.autograd.Function):
    """Autograd ends with what was computed first. It adds a table's dense gradient to sparse ones in place, but
    copies the whole table if they come in the other order.
    """

    @staticmethod
    def forward(ctx: Any, table: Tensor) -> Tensor:
        return table

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad


class Layer(nn.Module):
    def __init__(self, config: TransformerConfig, compute: Compute, decoder: bool) -> None:
        super().__init__()
        self.self_attention = SelfAttention(config, compute)
        self.cross_attention = CrossAttention(config, compute) if decoder else None
        units = config.decoder_ff_width if decoder else config.encoder_ff_width
        self.feed_forward = FeedForward(config, compute, units)

    def forward(self, x: Tensor, side: Packed, bias: Tensor, memory: Memory | None) -> Tensor:
        x = self.self_attention(x, side, bias)
        if self.cross_attention is not None:
            x = self.cross_attention(x, side, memory)
        return self.feed_forward(x)


class Stack(nn.Module):
    """The encoder or the decoder, from embeddings to final states."""

    positions: Tensor | None

    def __init__(self, config: TransformerConfig, compute: Compute, *, decoder: bool) -> None:
        super().__init__()
        self.config, self.compute, self.causal = config, compute, decoder
        depth = config.decoder_layers if decoder else config.encoder_layers
        self.layers = nn.ModuleList(Layer(config, compute, decoder) for _ in range(depth))
        self.norm = make_norm(config) if config.pre_norm else nn.Identity()
        relative = config.relative_buckets
        self.relative_bias = nn.Parameter(torch.empty(relative, config.heads)) if relative else None
        positions = None if relative else sinusoids(config)
        self.register_buffer("positions", positions, persistent=False)

    def forward(self, embedded: Tensor, side: Packed, memory: Memory | None = None) -> Tensor:
        x = embedded * self.config.embedding_scale
        if self.positions is not None:
            x = x + self.positions[side.positions]
        x = self.compute.dropout(x, self.config.dropout * self.training)
        bias = self._attention_bias(side)
        for layer in self.layers:
            x = self.compute.run(layer, x, side, bias, memory)
        return self.compute.dropout(self.norm(x), self.config.final_dropout * self.training)

    def _attention_bias(self, side: Packed) -> Tensor:
        """Broadcasts to [heads, sentences, query, key]."""
        bias = side.key_mask
        if self.causal:  # padding comes last, so hiding the future hides it too
            bias = torch.full((side.longest, side.longest), -torch.inf, device=side.device).triu(1)
        if self.relative_bias is None:
            return bias
        buckets = relative_buckets(
            side.longest,
            buckets=self.config.relative_buckets,
            max_distance=self.config.relative_max_distance,
            causal=self.causal,
        )
        learned = F.embedding(buckets.to(side.device), self.relative_bias)
        return bias + learned.permute(2, 0, 1).contiguous()[:, None]


class Transformer(nn.Module):
    """Built with unset weights, for a checkpoint or `initialize` to fill."""

    output_bias: Tensor | None

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config, self.compute = config, Compute()

        def table(size: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(size, config.width))

        targets = config.target_vocab_size
        self.source_embedding = table(config.source_vocab_size)
        self.target_embedding = self.source_embedding if config.shared_embeddings else table(targets)
        self.output_weight = self.target_embedding if config.tied_output else table(targets)
        self.register_buffer("output_bias", torch.empty(targets) if config.output_bias else None)
        self.encoder = Stack(config, self.compute, decoder=False)
        self.decoder = Stack(config, self.compute, decoder=True)

    @torch.no_grad()
    def initialize(self, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        for name, weight in self.named_parameters():
            if name.endswith(".bias"):
                weight.zero_()
            elif "." not in name:  # a table of tokens; scaled by the root of the width, its rows have unit variance
                weight.normal_(std=self.config.width**-0.5, generator=generator)
            elif weight.dim() == 2:
                nn.init.xavier_uniform_(weight, generator=generator)

    def forward(self, batch: Sequence[Example], label_smoothing: float = 0.0, targets: Targets | None = None) -> Tensor:
        """The loss, summed over the target tokens; against `targets`, if they are to replace the references."""
        output_layer = _GradientComesLast.apply(self.output_weight), self.output_bias
        states = self.final_states(batch).to(self.compute.dtype)
        targets = targets or Targets.of([example.target for example in batch], states.device)
        if self.config.forced_tokens:
            places = np.concatenate([np.arange(len(example.target)) for example in batch])
            targets.weights[torch.from_numpy(places < self.config.forced_tokens)] = 0
        return OutputLoss.apply(states, *output_layer, targets, label_smoothing, self.config.frozen_id)

    def logits(self, batch: Sequence[Example]) -> Tensor:
        """[target tokens, vocabulary], sentence after sentence."""
        tokens = sum(len(example.target) for example in batch)
        return F.linear(self.final_states(batch)[:tokens], self.output_weight, self.output_bias)

    def final_states(self, batch: Sequence[Example]) -> Tensor:
        """[target tokens and some filler, width]"""
        shape = self.output_weight.device, _ROW_MULTIPLE
        source = Packed([example.source for example in batch], *shape)
        target = Packed([np.append(self.config.start_id, example.target)[:-1] for example in batch], *shape)
        encoded = self.encoder(self._embed(source, self.source_embedding), source)
        memory = Memory(encoded.to(self.compute.dtype), source)
        return self.decoder(self._embed(target, self.target_embedding), target, memory) * self.config.output_scale

    def _embed(self, side: Packed, table: Tensor) -> Tensor:
        # A tied table has a dense gradient already; adding a few rows to it beats building a second one.
        sparse = table is self.output_weight and table.device.type == "cpu"
        frozen = self.config.frozen_id if table is self.target_embedding else None
        return F.embedding(side.ids, table, padding_idx=frozen, sparse=sparse)
