"""The search, its generators and models, and the chat."""

import os

import lazy_loader

# Torch reads this as it is imported. An operation that Apple's GPU lacks then runs on the processor.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
