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

_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")


def suits_fusing(config: PreTrainedConfig) -> bool:
    return config.model_type in _FAMILIES and config.hidden_act == "silu" and not getattr(config, "mlp_bias", False)


class FusedLayer(nn.Module):
    is_causal = True

    def __init__(self, layer: Any, weights_of: Callable[[nn.Module], Rounded], quantiser: Quantiser) -> None:
        def joined(*linears: nn.Linear) -> Int8Linear:
            parts = list(map(weights_of, linears))
            # A needless copy leaves a hole in the heap, which the system does not get back.
            weights = Rounded(*map(torch.cat, zip(*parts, strict=True))) if parts[1:] else parts[0]
            bias = None if linears[0].bias is None else nn.Parameter(torch.cat([each.bias for each in linears]))
            return Int8Linear(weights, bias, quantiser)

        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.qkv, self.o = joined(attention.q_proj, attention.k_proj, attention.v_proj), joined(attention.o_proj)
        self.gate, self.up, self.down = map(joined, (mlp.gate_proj, mlp.up_proj, mlp.down_proj))
        self.gains = nn.ParameterList([layer.input_layernorm.weight, layer.post_attention_layernorm.weight])
        self.head_norms = nn.ModuleList([attention.q_norm, attention.k_norm] if hasattr(attention, "q_norm") else [])
        # Attention functions read these.
        self.config, self.layer_idx = attention.config, attention.layer_idx
        self.num_key_value_groups = attention.num_key_value_groups
        self._scaling, self._width = attention.scaling, attention.head_dim
        self._heads, self._epsilon = self.config.num_key_value_heads, self.config.rms_norm_eps
        self._has_rope, self._gains = getattr(attention, "use_rope", True), [gain.detach() for gain in self.gains]
        self._signs = torch.tensor([-1.0, 1.0]).repeat_interleave(self._width // 2)

    def forward(
        self, hidden: Tensor, *, attention_mask: Tensor | None, position_embeddings: tuple[Tensor, Tensor], **given: Any
    ) -> Tensor:
        heads = self.qkv.times(self._normed(hidden, 0)).view(*hidden.shape[:2], -1, self._width)
        # The argument's name depends on the version of transformers.
        cache = given.get("cache", given.get("past_key_values"))
        mixed = self._attended(heads, attention_mask, position_embeddings, cache)
        hidden = self.o.times(quantised(mixed.flatten(2))).add_(hidden)
        values, scales = normed = self._normed(hidden, 1)
        gate = nn.functional.silu(self.gate.times(normed), inplace=True)
        # The tokens' scales can wait until the wide part is over.
        values, inner_scales = quantised(gate.mul_(self.up.product(values)))
        return self.down.times((values, scales * inner_scales)).add_(hidden)

    def _normed(self, hidden: Tensor, which: int) -> Activations:
        """Dividing a token by its root mean square only changes its scale."""
        values, scales = quantised(hidden.mul(self._gains[which]))
        length = torch.linalg.vector_norm(hidden, dim=-1, keepdim=True)
        square = (length if isinstance(scales, Tensor) else length.item()) ** 2
        return values, scales * (square / hidden.shape[-1] + self._epsilon) ** -0.5

    def _attended(self, heads: Tensor, mask: Tensor | None, angles: tuple[Tensor, Tensor], cache: Any) -> Tensor:
        sizes = self._heads * self.num_key_value_groups, self._heads, self._heads
        queries, keys, values = heads.transpose(1, 2).split_with_sizes(sizes, 1)
        for part, norm in zip((queries, keys), self.head_norms, strict=False):
            part.copy_(norm(part))
        if self._has_rope:
            (cos, sin), turning = angles, heads[:, :, : -self._heads].movedim(2, 0)
            swapped = turning.roll(self._width // 2, -1)
            turning.mul_(cos).addcmul_(swapped, sin * self._signs)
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
