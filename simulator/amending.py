"""Changes to an estimate: a user's correction of one step, or a supposition."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from doxa.simulator.accounts import AWARE, BELIEVES, Account, News, Role, Standing, Uptake
from doxa.simulator.estimates import Estimate
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.answers import answer_key

Kind = Literal["sees", "spies", "is told", "misses", "unmoved", "unsaid", "value"]

_NOT = r"(?:(?:had|did|does|was|were|is)(?:n't| not| never)|never|not)(?: been| have)?"
_HAD = r"(?:had been |had |was |were |is |has )?"
_SEEING = r"(?:s(?:ee|een|ees|aw)|watch\w*|notic\w+|hear\w*|overhear\w*|witness\w*|look(?:ed|ing))"
_ABSENT = (
    r"(?:le(?:ft|aves?)|g[oe]\w*|went|away|out|asleep|sle\w+|fall\w* asleep|fell asleep|doz\w+|distracted|miss\w*)"
)
_MOVING = r"(?:mov\w+|put|puts|hid\w*|t(?:ake|aken|ook)|plac\w+|chang\w+|swap\w*|touch\w*|switch\w*|left it)"
_TELLING = r"(?:t(?:ell|ells|old)|lie[ds]?|sa(?:y|ys|id)|call\w*|r[aiu]ng|phon\w+|text\w*)"
_PREDICATES: list[tuple[str, Kind]] = [
    (rf"{_HAD}(?:told|informed)$|{_HAD}(?:f(?:ou|i)nds? out|read|learn\w+)\b.*", "is told"),
    (rf"{_NOT} (?:told|informed)$|{_NOT} (?:{_SEEING}|read|believ\w+|there|present|f(?:ou|i)nd out)\b.*", "misses"),
    (rf"{_NOT} {_MOVING}\b.*", "unmoved"),
    (rf"{_NOT} {_TELLING}\b.*", "unsaid"),
    (rf"{_HAD}{_MOVING}\b.* (?:in|into|to|on|onto) (?:the |an? |his |her )?(?P<value>.+?)(?: instead)?", "value"),
    (
        rf"{_HAD}(?:secretly|spied|spies|peek\w+)\b.*|{_HAD}{_SEEING}\b.*\b(?:secret\w*|unseen|unnoticed|through|behind|window).*",
        "spies",
    ),
    (rf"{_NOT} {_ABSENT}\b.*|{_HAD}(?:{_SEEING}|stay\w*|remain\w*|there|present|awake)\b.*", "sees"),
    (rf"{_HAD}{_ABSENT}\b.*", "misses"),
    (rf"{_HAD}{_TELLING} (?P<hearer>[^\s,]+(?: [A-Z]\w+)?)(?: the truth| about .*| so| where .*)?", "is told"),
]


@dataclass(frozen=True, slots=True)
class Amendment:
    kind: Kind
    person: str | None = None
    step: int | None = None
    """Without one, it is about the likeliest."""
    value: str | None = None


def supposed(words: str, step: int | None = None) -> Amendment | None:
    """From such words as "Sally had stayed" or "Anne didn't see it"."""
    parts = words.strip(" ?.!").split()
    for length in range(1, min(len(parts), 5)):
        person, predicate = " ".join(parts[:length]), " ".join(parts[length:])
        for pattern, kind in _PREDICATES:
            if found := re.fullmatch(pattern, predicate, re.IGNORECASE):
                slots = found.groupdict()
                return Amendment(kind, slots.get("hearer") or person, step, slots.get("value"))
    return None


def corrected(words: str, step: int) -> Amendment:
    """As `supposed`, or "nothing" if the step changes nothing, or else the value that it gives."""
    words = words.strip(" .!")
    if answer_key(words) in ("nothing", "no change", "nothing changes", "nothing happens"):
        return Amendment("unmoved", step=step)
    return supposed(words, step) or Amendment("value", step=step, value=re.sub(r"(?i)^(?:in |on )?the ", "", words))


def amended(estimate: Estimate, amendment: Amendment) -> Estimate:
    """Raises `InputError` if the amendment fits nothing in the estimate."""
    person = _person(estimate, amendment.person) if amendment.person else ""
    news = list(estimate.account.news)
    step, kind = amendment.step, amendment.kind
    known = [at for at, item in enumerate(news) if person in item.uptakes and item.uptakes[person].role in AWARE]
    if kind in ("sees", "spies", "is told"):
        role = Role.SECRET if kind == "spies" else Role.OPEN
        for at, when in _lessons(estimate.account, person, amendment):
            news[at] = replace(news[at], uptakes={**news[at].uptakes, person: Uptake(role, when)})
    elif kind == "misses":
        learnt = sorted(known, key=lambda at: news[at].uptakes[person].step)
        for at in learnt[-1:] if step is None else [at for at in known if step == news[at].uptakes[person].step]:
            news[at] = replace(news[at], uptakes={who: how for who, how in news[at].uptakes.items() if who != person})
    elif kind == "unsaid":
        news = _unsaid(news, known, person)
    else:
        targets = [at for at in _real(news) if at in known] if step is None else _given_at(news, step)
        news = _revalued(news, targets[-1:], amendment)
    return replace(estimate, account=replace(estimate.account, news=tuple(news)))


def _real(news: Sequence[News]) -> list[int]:
    return [at for at, item in enumerate(news) if item.standing is not Standing.CLAIM]


def _given_at(news: Sequence[News], step: int | None) -> list[int]:
    return [at for at, item in enumerate(news) if item.step == step and item.value]


def _lessons(account: Account, person: str, amendment: Amendment) -> list[tuple[int, int]]:
    """The news that the person now learns, each with the step at which they do."""
    news, step = account.news, amendment.step
    if here := _given_at(news, step):
        return [(at, news[at].step) for at in here]
    if step is None and amendment.kind != "is told":
        believed = {at for at, item in enumerate(news) if (how := item.uptakes.get(person)) and how.role in BELIEVES}
        return [(at, news[at].step) for at in _real(news) if at not in believed]
    when = account.steps - 1 if step is None else step
    return [(at, when) for at in _real(news) if news[at].step <= when][-1:]


def _unsaid(news: list[News], known: list[int], speaker: str) -> list[News]:
    """Without the speaker's last claim, or else without others learning late what the speaker knew."""
    if claims := [at for at in known if news[at].standing is Standing.CLAIM]:
        return news[: claims[-1]] + news[claims[-1] + 1 :]
    return [
        replace(
            item, uptakes={who: how for who, how in item.uptakes.items() if who == speaker or how.step == item.step}
        )
        if at in known
        else item
        for at, item in enumerate(news)
    ]


def _revalued(news: list[News], target: list[int], amendment: Amendment) -> list[News]:
    """Later reports of a value that is changed or undone go with it."""
    if not target:
        if amendment.value is None or amendment.step is None:
            return news
        added = [*news, News(amendment.value, Standing.REAL, amendment.step, {})]
        return sorted(added, key=lambda item: (item.value is None, item.step))
    first, old = target[0], news[target[0]].value
    echoes = {at for at, item in enumerate(news) if at > first and (item.value, item.standing) == (old, Standing.CLAIM)}
    changed = (replace(item, value=amendment.value) if at in {first, *echoes} else item for at, item in enumerate(news))
    return [item for at, item in enumerate(changed) if amendment.value or at not in {first, *echoes}]


def _person(estimate: Estimate, words: str) -> str:
    key = answer_key(words)
    if key in ("she", "he", "they", "her", "him", "them") and estimate.chain:
        return estimate.chain[-1]
    names = [*((who, who) for who in estimate.people), *estimate.other_names]
    same = {who for name, who in names if answer_key(name) == key}
    partly = {who for name, who in names if f" {key} " in f" {answer_key(name)} "}
    if len(found := same or partly) != 1:
        raise InputError(f"I cannot tell who {quoted(words)} is. Use one of: {', '.join(estimate.people)}.")
    return found.pop()
