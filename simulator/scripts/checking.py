"""Finds a script's faults."""

from collections.abc import Iterator

from doxa.simulator.errors import InputError, quoted
from doxa.simulator.scripts.marks import Marked, unmark
from doxa.simulator.scripts.script import Script, parse_script
from doxa.simulator.scripts.telling import tell


def believers(question: Marked) -> tuple[str, ...]:
    chain = []
    for start, end, _ in question.braces:
        inside = [span for span in question.people if start <= span.start and span.end <= end]
        longest = max(inside, key=lambda span: (span.end - span.start, span.start), default=None)
        if longest is None or len(longest.note) != 1:
            raise InputError(f"{quoted(question.text[start:end])} in {quoted(question.text)} is not one of the cast.")
        chain.append(longest.note)
    return tuple(chain)


def faults(source: str) -> Iterator[str]:
    try:
        script = parse_script(source)
        for matter in script.matters:
            for sort, question in matter.questions:
                if sort != "other":
                    believers(unmark(question, script.cast, believers=True))
    except InputError as fault:
        yield str(fault)
        return
    for variant in script.expected:
        try:
            _check_variant(script, variant)
        except InputError as fault:
            yield f"({variant}) {fault}"


def _check_variant(script: Script, variant: str) -> None:
    telling, *_ = [tell(script, variant, matter) for matter in script.matters]
    expected = script.expected[variant]
    found = telling.account.beliefs(["A"])[-1] or "?"
    if found != (expected if expected == "?" else telling.names.get(int(expected), expected)):
        raise InputError(f"`expect:` says {expected}, but by the marks A believes {found}.")
