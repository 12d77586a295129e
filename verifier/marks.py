"""Which steps pass."""

from collections.abc import Sequence

from doxa.simulator.answers import answer_key
from doxa.simulator.trace import TraceStep

PASS_MARK = 0.5


def wrong_steps(trace: Sequence[TraceStep], simulated: Sequence[str | None] | None) -> list[int]:
    """The steps that the simulator contradicts or, without it, that the verifier fails."""
    if simulated is None:
        return [at for at, step in enumerate(trace) if step.score is not None and step.score < PASS_MARK]
    pairs = enumerate(zip(trace, simulated, strict=True))
    return [at for at, (step, exact) in pairs if not step.parsed or answer_key(step.belief) != answer_key(exact)]
