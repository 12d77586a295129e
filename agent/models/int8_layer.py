"""A decoder layer of Llama's shape in 8 bits, in a third of the operations that transformers' own takes.

The weights push everything else out of the processor's caches, so each small operation between two products is slow.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from doxa.agent.models.int8 import Activations, Int8Linear, Quantiser, Rounded, float_product, quantised
from doxa.simulator.support.progress import Monitor

_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")

WeightsOf = Callable[[nn.Module], Rounded]


def suits_fusing(config: PreTrainedConfig) -> bool:
    return config.model_type in _FAMILIES and config.hidden_act == "silu" and not getattr(config, "mlp_bias", False)


def fuse(decoder: Any, weights_of: WeightsOf, quantiser: Quantiser, monitor: Monitor) -> None:
    for at in monitor.track("Loading the 8-bit layers", range(len(decoder.layers))):
        decoder.layers[at] = FusedLayer(decoder.layers[at], weights_of, quantiser)
    decoder.rotary_emb.register_forward_hook(lambda _, __, angles: _turns(*angles))


def _turns(cos: Tensor, sin: Tensor) -> Tensor:
    """RoPE as complex factors, by row, token, head and pair. Every layer uses the same."""
    return torch.complex(cos, sin).chunk(2, -1)[0][:, :, None]


class FusedLayer(nn.Module):
    is_causal = True

    def __init__(self, layer: Any, weights_of: WeightsOf, quantiser: Quantiser) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        # Attention functions read these.
        self.config, self.layer_idx = attention.config, attention.layer_idx
        self.num_key_value_groups = attention.num_key_value_groups
        self._scaling, self._width = attention.scaling, attention.head_dim
        self._heads, self._epsilon = self.config.num_key_value_heads, self.config.rms_norm_eps
        self._has_rope = getattr(attention, "use_rope", True)

        def joined(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            return torch.cat([self._paired(queries), self._paired(keys), values])

        first = attention.q_proj, attention.k_proj, attention.v_proj
        rest = attention.o_proj, mlp.gate_proj, mlp.up_proj, mlp.down_proj
        bias = None if first[0].bias is None else nn.Parameter(joined(*(each.bias for each in first)))
        qkv = Int8Linear(Rounded(*map(joined, *map(weights_of, first))), bias, quantiser)
        # A tuple is quicker to reach than a module's child.
        self._linears = qkv, *(Int8Linear(weights_of(each), each.bias, quantiser) for each in rest)
        self._head_norms = (attention.q_norm, attention.k_norm) if hasattr(attention, "q_norm") else ()
        for norm in self._head_norms:
            norm.weight.data = self._paired(norm.weight.data)
        norms = layer.input_layernorm, layer.post_attention_layernorm
        self._gains = [norm.weight.detach() for norm in norms]
        self.parts = nn.ModuleList([*self._linears, *self._head_norms, *norms])

    def _paired(self, rows: Tensor) -> Tensor:
        """Puts the two rows that RoPE turns together side by side. Queries and keys alike, so attention is the same."""
        return torch.unflatten(rows, 0, (-1, 2, self._width // 2)).transpose(1, 2).flatten(0, 2)

    def forward(
        self, hidden: Tensor, *, attention_mask: Tensor | None, position_embeddings: Tensor, **given: Any
    ) -> Tensor:
        qkv, o, gate, up, down = self._linears
        heads = qkv.times(self._normed(hidden, 0)).view(*hidden.shape[:2], -1, self._width)
        # The argument's name depends on the version of transformers.
        cache = given.get("cache", given.get("past_key_values"))
        mixed = self._attended(heads, attention_mask, position_embeddings, cache)
        hidden = o.times(quantised(mixed.flatten(2))).add_(hidden)
        values, scales = normed = self._normed(hidden, 1)
        gates = nn.functional.silu(gate.times(normed), inplace=True)
        # The tokens' scales can wait until the wide part is over.
        values, inner_scales = quantised(gates.mul_(up.product(values)))
        return down.times((values, scales * inner_scales)).add_(hidden)

    def _normed(self, hidden: Tensor, which: int) -> Activations:
        """Dividing a token by its root mean square only changes its scale."""
        values, scales = quantised(hidden.mul(self._gains[which]))
        length = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True)
        square = (length if isinstance(scales, Tensor) else length.item()) ** 2
        return values, scales * (square / hidden.shape[-1] + self._epsilon) ** -0.5

    def _attended(self, heads: Tensor, mask: Tensor | None, turns: Tensor, cache: Any) -> Tensor:
        sizes = self._heads * self.num_key_value_groups, self._heads, self._heads
        queries, keys, values = heads.transpose(1, 2).split_with_sizes(sizes, 1)
        for part, norm in zip((queries, keys), self._head_norms, strict=False):
            part.copy_(norm(part))
        if self._has_rope:
            heads.view(torch.complex64)[:, :, : -self._heads].mul_(turns)
        if cache is not None:
            keys, values = cache.update(keys, values, self.layer_idx)
        if mask is not None and mask.is_floating_point() and len(heads) == 1:
            return _masked_attention(queries[0] * self._scaling, keys[0], values[0], mask[0])
        attend = ALL_ATTENTION_FUNCTIONS[self.config._attn_implementation]
        mixed: Tensor = attend(self, queries, keys, values, mask, scaling=self._scaling)[0]
        return mixed


def _masked_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """For a chunk of the token tree. The heads that share their keys share one product."""
    groups = zip(queries.unflatten(0, (len(keys), -1)), keys.contiguous(), values.mT.contiguous(), strict=True)
    mixed = [float_product(float_product(own, met).add_(mask).softmax(-1), given) for own, met, given in groups]
    return torch.cat([each.transpose(0, 1) for each in mixed], 1)[None]
