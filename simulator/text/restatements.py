"""The answer within a sentence that restates the question, or gives its reasons."""

import re

from doxa.simulator.text.answers import RELATIONS

_SENTENCE_END = re.compile(
    r"(?:(?<!\b[A-Z])(?<!\b(?:Mr|Dr|Ms|St))(?<!\bMrs)(?<!\bProf)\.(?!\s+[a-z\d])|!|(?<=\?))(?:\s+|\Z)|\.{3}|…|\n"
)
_REASON = re.compile(
    r"(?i),? \b(?:because|since|(?:al|even )?though|whereas|unaware|rather than|instead of|where (?:she|he|they|it))\b"
    r"|;|, (?:and not|not|no longer|as|where|which|while|but|so)\b| [-–] (?!\d)|—| \([^()]*\)(?=\W*\Z)"
)
_VERBS = frozenset(
    """is are was were be s will ll would think thinks thought believe believes believed look looks search searches
    check expect expects find feel feels feeling felt contain contains holds know knows knew do does did has had put
    placed located found kept stored hidden""".split()
)
_ARTICLES = frozenset("the a an her his their".split())
_HEDGES = frozenset("still now really actually most likely probably first".split())
_FILLERS = _ARTICLES | _HEDGES | set("she he they it them that there for based according story".split())
_OPENINGS = _VERBS | {*RELATIONS, "for", "both", "now"}


def sentences(text: str) -> list[str]:
    """Of a model's reply. A question keeps its mark, since it affirms nothing."""
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def gist(answer: str, question: str) -> str:
    """Its first sentence, without reasons, working or a restatement of the question."""
    first = next(iter(sentences(answer)), answer)
    claim = _REASON.split(first, maxsplit=1)[0] or first
    claim = re.sub(r" \([^()]*\)", "", claim.rpartition(" = ")[2])
    return short_answer(claim.strip(" \"'“”‘.,;:_"), question) or answer


def short_answer(answer: str, question: str) -> str:
    """From "Mira will look in the tin for the coin", "in the tin". Only words that add nothing are dropped."""
    found = list(re.finditer(r"[^\W_]+", answer))
    words, asked = [word[0].casefold() for word in found], re.findall(r"[^\W_]+", question.casefold())
    known = {*asked, *_OPENINGS, *_FILLERS} - {"not", "no", "or", *_alternatives(question)}
    news = [at for at, word in enumerate(words) if word not in known] or [len(words) - 1]
    verbs = [at for at in range(1, news[0]) if words[at] in _VERBS and words[at - 1] not in _ARTICLES]
    # It begins at a preposition after the last verb, or else right after that verb or a hedge.
    after = verbs[-1] + 1 if verbs else 0
    while after < news[0] and words[after] in _HEDGES - {"first", "most"}:
        after += 1
    start = max((at for at in range(after, news[0] + 1) if verbs and words[at] in RELATIONS), default=after)
    # What follows the one who did it is the deed.
    closes = {*_OPENINGS, *asked[1:2]} if asked[:1] == ["who"] else _OPENINGS
    ends = [at for at in range(news[-1] + 1, len(words)) if words[at] in closes]
    return answer[found[start].start() if start else 0 : found[ends[0] - 1].end() if ends else None]


def _alternatives(question: str) -> list[str]:
    """The "tin" and the "vase" of "in the tin or in the vase"."""
    found = re.findall(r"(\w+) or (?:(?:in|on|at|the|an?) ){0,2}(\w+)", question.casefold())
    return [word for pair in found for word in pair]
