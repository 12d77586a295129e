"""Seeds for streams that must not overlap."""

import hashlib


def derived_seed(*sources: object, bits: int = 56) -> int:
    """Hashed, because vLLM gives sample i the seed plus i, so neighbouring seeds would share their streams."""
    return int.from_bytes(hashlib.sha256(ascii(sources).encode()).digest()) >> (256 - bits)
