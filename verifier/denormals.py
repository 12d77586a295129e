"""Tiny gradients become denormal numbers, which are slow on most processors."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """The switch alters all of this thread's arithmetic, Python's own included, so it must not outlast the training."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
