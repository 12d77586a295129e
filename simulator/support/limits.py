"""Sizes that are refused at once, so that nothing is ever cut off silently."""

from doxa.simulator.support.errors import InputError

STORY_BYTES = 200_000
STORY_STEPS = 2_000
CHAIN_LENGTH = 12
SAMPLES = 4_096


def refuse_over(limit: int, size: int, what: str, remedy: str) -> None:
    """`what` describes the size, with `{}` in its place."""
    if size > limit:
        raise InputError(f"{what.format(f'{size:,}')}, over the limit of {limit:,}. {remedy}")
