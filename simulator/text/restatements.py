"""The answer within a sentence that restates the question."""

import re

from doxa.simulator.text.answers import RELATIONS

_VERBS = frozenset(
    """is are was were be will would think thinks thought believe believes believed look looks search searches expect
    expects find feel feels felt contain contains holds know knows knew does did has had put placed located
    found kept stored hidden""".split()
)
_ARTICLES = frozenset("the a an her his their".split())
_FILLERS = _ARTICLES | set("she he they it them that there for s still now really likely probably".split())
_OPENINGS = _VERBS | {*RELATIONS, "for"}


def short_answer(answer: str, question: str) -> str:
    """From "Mira will look in the tin for the coin", "in the tin". Only words that add nothing are dropped."""
    found = list(re.finditer(r"[^\W_]+", answer))
    words = [word[0].casefold() for word in found]
    known = {*re.findall(r"[^\W_]+", question.casefold()), *_OPENINGS, *_FILLERS} - {"not", "no", "or"}
    news = [at for at, word in enumerate(words) if word not in known] or [len(words) - 1]
    verbs = [at for at in range(1, news[0]) if words[at] in _VERBS and words[at - 1] not in _ARTICLES]
    # It begins at a preposition after the last verb, or else right after that verb.
    starts = [
        at for verb in verbs[-1:] for at in range(verb + 1, news[0] + 1) if at == verb + 1 or words[at] in RELATIONS
    ]
    ends = [at for at in range(news[-1] + 1, len(words)) if words[at] in _OPENINGS]
    return answer[found[starts[-1]].start() if starts else 0 : found[ends[0] - 1].end() if ends else None]
