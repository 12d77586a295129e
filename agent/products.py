"""A faster way to multiply few tokens by a layer's weights on AMD processors.

There MKL uses its threads poorly for such products. With the weights cut into a slice per thread, a whole pass
takes a tenth to a third less time on two EPYC cores.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import torch
from torch import Tensor, nn

_FEW_TOKENS = 160


@contextmanager
def sliced_products(model: nn.Module, tokens: int) -> Iterator[None]:
    weight = next(model.parameters())
    helps = tokens <= _FEW_TOKENS and weight.is_cpu and weight.dtype == torch.float32 and _is_mkl_on_amd()
    layers = [m for m in model.modules() if type(m) is nn.Linear and "forward" not in vars(m)] if helps else []
    for layer in layers:
        vars(layer)["forward"] = partial(sliced_linear, layer, torch.get_num_threads())
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def sliced_linear(layer: nn.Linear, slices: int, inputs: Tensor) -> Tensor:
    if layer.out_features % slices or not layer.weight.is_contiguous():
        return nn.functional.linear(inputs, layer.weight, layer.bias)
    columns = inputs.reshape(-1, layer.in_features).T.expand(slices, -1, -1)
    product = torch.bmm(layer.weight.view(slices, -1, layer.in_features), columns).flatten(0, 1).T.contiguous()
    return (product if layer.bias is None else product + layer.bias).view(*inputs.shape[:-1], layer.out_features)


@cache
def _is_mkl_on_amd() -> bool:
    # Only AMD has SSE4a.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.backends.mkl.is_available() and bool(capabilities.get("sse4a"))
