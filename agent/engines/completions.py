"""Makes a completion of what a model wrote, in the same way on every engine."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from doxa.agent.engines.protocol import Completion, Reply, Request
from doxa.agent.engines.seeds import derived_seed
from doxa.agent.engines.thinking import parted, with_thought_closed


def completion_of(request: Request, raw: str, cut: bool) -> Completion:
    """`raw` includes the stop string, if one ended it. Stop strings count only outside a thought."""
    text, thought, unfinished = parted(raw)
    text = text.lstrip() if thought else text
    if stops := [text.index(stop) for stop in request.stop if stop in text]:
        return Completion(text[: min(stops)], False, text[min(stops) :], raw)
    return Completion("" if unfinished else text, cut or unfinished, "", raw)


def past_thoughts(
    write: Callable[[Sequence[Request]], list[Reply]], requests: Sequence[Request], thinking_tokens: int
) -> list[Reply]:
    """Writes the replies. One that had no room to think, and was lost in a thought, goes on with that thought empty."""
    replies = write(requests)
    lost = {
        (number, place): begun
        for number, (request, reply) in enumerate(zip(requests, replies, strict=True))
        for place, completion in enumerate(reply.completions)
        if completion.cut and not request.room(thinking_tokens) and (begun := with_thought_closed(completion.raw))
    }
    if not lost:
        return replies
    counts = Counter((number, begun) for (number, _), begun in lost.items())
    again = write([_going_on(requests[number], begun, n) for (number, begun), n in counts.items()])
    samples = {key: iter(reply.completions) for key, reply in zip(counts, again, strict=True)}
    for (number, place), begun in lost.items():
        rest = next(samples[number, begun])
        replies[number].completions[place] = completion_of(requests[number], begun + rest.raw, rest.cut)
    for (number, _), reply in zip(counts, again, strict=True):
        replies[number] = replace(replies[number], usage=replies[number].usage + reply.usage)
    return replies


def _going_on(request: Request, begun: str, n: int) -> Request:
    return replace(request, parts=(*request.parts, begun), n=n, seed=derived_seed(request.seed, begun, bits=31))
