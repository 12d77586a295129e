"""Finds a script's faults."""

from collections.abc import Iterator

from doxa.simulator.scripts.marks import believers, unmark
from doxa.simulator.scripts.script import Script, parse_script
from doxa.simulator.scripts.telling import tell
from doxa.simulator.support.errors import InputError


def faults(source: str) -> Iterator[str]:
    try:
        script = parse_script(source)
        for matter in script.matters:
            for sort, question in matter.questions:
                if sort != "other":
                    believers(unmark(question, script.cast, question=True))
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
