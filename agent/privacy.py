"""Keeps stories on this machine."""

import os
from contextlib import AbstractContextManager

import langsmith


def untraced() -> AbstractContextManager[None]:
    """LangGraph uploads its state wherever LANGSMITH_TRACING is set. Doxa wants its own opt-in too."""
    return langsmith.tracing_context(enabled=None if os.environ.get("DOXA_TRACING") == "1" else False)
