"""What an answer took, in tokens."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int = 0
    """Given to the generator."""
    cached: int = 0
    """The part of `prompt` that a server says it had cached."""
    generated: int = 0
    """Written by the generator, over all samples."""
    scored: int = 0
    """Read by the verifier."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def words(self, cost: float | None = None) -> str:
        cached = f" ({self.cached:,} cached)" if self.cached else ""
        price = "" if cost is None else f"; cost {cost:,.2f}" if cost >= 1 else f"; cost {cost:.6f}"
        return f"{self.prompt:,} prompt{cached}, {self.generated:,} generated, {self.scored:,} scored{price}"


def usage_of(worker: object) -> Usage:
    """A proposer or scorer may count its tokens in an attribute `usage`."""
    return getattr(worker, "usage", Usage())
