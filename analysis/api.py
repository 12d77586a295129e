"""The analyses as Python functions. Each returns what its command prints with `--json`."""

from pathlib import Path
from typing import Any

from doxa.agent.parts import split_parts
from doxa.analysis.catalogue import ANALYSES
from doxa.simulator.support.progress import Monitor


def bench(
    data: str | Path, *, out: str | Path | None = None, monitor: Monitor | None = None, **options: Any
) -> dict[str, Any]:
    """Answer and score a named set or a file. `options` are those of `doxa bench`.

    `generator` and `verifier` may also be objects of your own.
    """
    values, own = split_parts(options | {"data": str(data)})
    return ANALYSES["bench"].run(values, out, monitor, own=own)


def sparsity(*, out: str | Path | None = None, monitor: Monitor | None = None, **options: Any) -> dict[str, Any]:
    """Find, perturb and explain a model's ToM-sensitive weights. `options` are those of `doxa sparsity`."""
    return ANALYSES["sparsity"].run(options, out, monitor)


def rsa(*, out: str | Path | None = None, monitor: Monitor | None = None, **options: Any) -> dict[str, Any]:
    """Compare projection ratings with RSA and people. `options` are those of `doxa rsa`."""
    return ANALYSES["rsa"].run(options, out, monitor)


def gelp(*, out: str | Path | None = None, monitor: Monitor | None = None, **options: Any) -> dict[str, Any]:
    """Compare entailment judgements with people's. `options` are those of `doxa gelp`."""
    return ANALYSES["gelp"].run(options, out, monitor)


def gelp_grid(*, out: str | Path | None = None, monitor: Monitor | None = None, **options: Any) -> dict[str, Any]:
    """Tune encoders on NLI, and score each on GELP. `options` are those of `doxa gelp grid`."""
    return ANALYSES["gelp grid"].run(options, out, monitor)
