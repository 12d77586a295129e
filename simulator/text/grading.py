"""Whether an answer is right."""

import re
from collections.abc import Iterable, Sequence

from doxa.simulator.text.answers import answer_key, meaning, plain_words, polarity, read_alike, same_answer
from doxa.simulator.text.choices import matching_choice
from doxa.simulator.text.questions import asks_yes_or_no
from doxa.simulator.text.restatements import short_answer

_IN_ORDER = re.compile(r"(?i)\b(?:order|sequence|respectively)\b")
_AMOUNT = re.compile(r"(?i)\bhow (?:many|much)\b|\bpercent")
_ANOTHER_AMOUNT = re.compile(r"\b(?:not|than|or|hundred|thousand|\w+illion|dozen|cents?|pence)\b")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def is_right(answer: str | None, golds: Sequence[str], question: str, choices: Sequence[str]) -> bool:
    """`golds` are the gold answer and then its aliases."""
    if option := matching_choice(answer, choices):
        return option == matching_choice(golds[0], choices) or option in golds
    if choices:
        return any(read_alike(answer, gold) for gold in golds)
    return any(_means(answer or "", gold, question) for gold in golds)


def _means(answer: str, gold: str, question: str) -> bool:
    if _IN_ORDER.search(question) and len(meaning(gold).names) > 1:
        return read_alike(short_answer(answer, question), short_answer(gold, question))
    if same_answer(answer, gold) or same_answer(short_answer(answer, question), short_answer(gold, question)):
        return True
    if polarity(gold) and (asks_yes_or_no(question) or read_alike(gold, polarity(gold))):
        return polarity(answer) == polarity(gold)
    counted = _NUMBER.findall(plain_words(meaning(gold).names[0]))
    if len(counted) == len(plain_words(gold).strip("$€£ ").split()) == 1 and _AMOUNT.search(question):
        # The question has named the unit.
        words = plain_words(answer)
        return _NUMBER.findall(words) == counted and not _ANOTHER_AMOUNT.search(words)
    # "Which platform?" may be answered with "3".
    kind = re.search(r"(?i)\b(?:which|what) (\w+)", question)
    one, other = (re.sub(rf"(?i)\b{kind[1]}\b", "", each) if kind else "" for each in (answer, gold))
    return bool(plain_words(other)) and same_answer(one, other)


def likest(phrase: str, meanings: Iterable[tuple[str, str | None]]) -> str | None:
    """The meaning of the wording that shares most with the phrase, if there is just one."""
    words = set(answer_key(phrase).split())
    shares = [
        (len(words & (its := set(answer_key(known).split()))) / len(words | its), meant) for known, meant in meanings
    ]
    best = {meant for share, meant in shares if share == max(share for share, _ in shares) > 0}
    return best.pop() if len(best) == 1 else None
