"""Finds what a request to change the story names: a step, or old words and new ones."""

import re
from difflib import get_close_matches

from doxa.agent.chat.calls import Call, Edit, Replace
from doxa.agent.chat.context import Context
from doxa.agent.chat.people import named_in
from doxa.simulator.text.clauses import matches, stems
from doxa.simulator.text.questions import as_in_story

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_UNIT = "(?:step|sentence|line|message|bit|part)s?"
_STEP = re.compile(
    rf"(?i)\b{_UNIT} (?:number |#)?(?P<number>\d{{1,9}})\b|\b(?P<nth>{'|'.join(_ORDINALS)}|last|final) {_UNIT}\b"
)
_NEW_TEXT = re.compile(r"(?i)(?::| (?:with|to say|to read|should (?:say|read|be)|says?|reads?|to)\b:?) (?:that )?(.+)")
_NO_VERB = "".join(rf"(?<!\b{helper} )" for helper in "do does did has had is was were will would could".split())
_NUMBER = r"[$£€]?\d(?:[\w:.,]*\w)?"
_PAIRS = [
    re.compile(rf"(?P<new>{_NUMBER}),? not (?P<old>{_NUMBER})"),
    re.compile(r"(?i)^not (?P<old>\S+),? .*\b(?:to|it's|it was|meant?) (?P<new>\S+)"),
    re.compile(r"(?i)\b(?:change|replace|swap|switch|turn|rename) (?P<old>.+?) (?:to|with|for|into|by) (?P<new>.+)"),
    re.compile(
        rf"(?i)(?:\b(?:it|that)(?: was| is|'s)(?:n'?t| not)|{_NO_VERB}\bnot) (?P<old>.+?)"
        r"(?:[,;] (?:but )?| but | (?=it was |it's |its ))(?:(?:it was|it'?s|it is) )?(?P<new>.+)"
    ),
    re.compile(
        r"(?i)(?:.*\b(?:was|is|be|it'?s|meant?|said|make it|say) )?(?P<new>[^,]+?),? (?:and )?"
        rf"(?:{_NO_VERB}not|(?<=, )no|instead of|rather than) (?P<old>.+)"
    ),
    re.compile(r"(?i)(?P<old>.+?) (?:should (?:be|say|read|have been)|->|→) (?P<new>.+)"),
]
_RELATION = "(?:in|into|inside|on|onto|at|to|under|behind)"
_DETERMINER = "(?:the|an?|his|her|their|my)"
_LEAD = re.compile(rf"(?i)(?:(?P<relation>{_RELATION}) )?(?:{_DETERMINER} )?")
_OF_THE_REQUEST = re.compile(
    r"(?i)^(?:take|took) (?:back|out)\b|"
    r"\b(?:the (?:part|bit) where|part|bit|beat|entry|sentence|line|altogether|entirely)\b"
)
_TOPIC = re.compile(r"(?i)^.*?\b(?:about|where|when|with|that says|that|mentioning|of) |^\W*\w+(?: out)? ")


def edit_in(sentence: str, context: Context) -> Call | None:
    words = re.sub(r"[\"“”]|(?<!\w)'|'(?!\w)", "", sentence).rstrip(".!")
    found = _STEP.search(words)
    step, rest = (_number(found, context), words[found.end() :]) if found else (None, words)
    if step and (text := _NEW_TEXT.match(rest)):
        return Edit(step=step, text=f"{text[1][:1].upper()}{text[1][1:]}.")
    for pair in filter(None, (pattern.search(rest) for pattern in _PAIRS)):
        if change := _change(pair["old"], pair["new"], context):
            return _in_one_step(*change, step, rest, context) or Replace(old=change[0], new=change[1])
    return _mistyped_number(words, context)


def _mistyped_number(words: str, context: Context) -> Replace | None:
    """In "the code is 9026", the old one is the story's likest."""
    told = re.findall(_NUMBER, " ".join(context.story))
    new = [each for each in re.findall(_NUMBER, words) if each not in told]
    old = get_close_matches(new[0], told, 1) if len(new) == 1 else []
    return Replace(old=old[0], new=new[0]) if old else None


def deletions_in(sentence: str, context: Context) -> list[Call]:
    """None if it is about some words within a step."""
    if not (found := _STEP.search(sentence)):
        clauses = (_TOPIC.sub("", clause) for clause in re.split(r"[,;] ", sentence))
        topics = (" ".join(_OF_THE_REQUEST.sub("", each).split()).strip(" .!") for each in clauses)
        told = stems(" ".join(context.story))
        return [
            Replace(old=next((each for each in topics if stems(each) & told), _TOPIC.sub("", sentence) or sentence))
        ]
    if re.search(rf"(?i)(?<!\brid) (?:from|of|in) (?:the )?(?:{_STEP.pattern.removeprefix('(?i)')})", sentence):
        return []
    more = re.match(rf"(?i)(?:(?:,| and|, and) (?:{_UNIT} )?\d{{1,9}})*", sentence[found.end() :])
    numbers = {_number(found, context), *map(int, re.findall(r"\d+", more[0] if more else ""))}
    return [Edit(step=number, mends=True) for number in sorted(numbers, reverse=True)]


def _number(step: re.Match[str], context: Context) -> int:
    nth = (step["nth"] or "").casefold()
    return int(step["number"] or (_ORDINALS.index(nth) + 1 if nth in _ORDINALS else len(context.story)))


def _change(old: str, new: str, context: Context) -> tuple[str, str] | None:
    """The old words as the story has them, and the new ones that stand in their place."""
    new = re.sub(r"(?i),? (?:instead|please|pls|sorry|actually|my bad|btw|lol|typo|oops|thanks)\b.*", "", new).strip(
        " ,"
    )
    (was, name), (now, other) = _parted(old), _parted(_trimmed(new, old, context))
    runs = (" ".join(name.split()[:end]).strip(",") for end in range(len(name.split()), 0, -1))
    if not other or not (told := next(filter(None, (as_in_story(run, context.story) for run in runs)), None)):
        return None
    if named_in(told, context) and (people := named_in(other, context)):
        other = people[0]
    elif now and was != now:
        placed = re.search(rf"(?i)\b{_RELATION} (?:{_DETERMINER} )?{re.escape(told)}\b", " ".join(context.story))
        told, other = (placed[0], new) if placed else (told, other)
    return (told, other) if told.casefold() != other.casefold() else None


def _trimmed(new: str, old: str, context: Context) -> str:
    """In "it was moved to Friday, not Monday", only "Friday" is new."""
    words = re.sub(r"(?i)(?<=\w) (?:i|s?he|they|we|that|which|who)\b.*", "", new).split()
    step = next((each for each in context.story if _parted(old)[1].casefold() in each.casefold()), "").casefold()
    said = {*re.findall(r"[\w']+", step), "it", "he", "she", "they"}
    while len(words) > max(1, len(old.split())) and words[0].casefold() in said and _parted(f"{words[0]} x")[1] != "x":
        del words[0]
    kept = " ".join(words)
    return _parted(kept)[1] if not _parted(old)[0] and (_parted(kept)[0] or "").casefold() in said else kept


def _parted(words: str) -> tuple[str | None, str]:
    """Any preposition, and what follows the determiner."""
    lead = _LEAD.match(words := words.strip(" ,"))
    assert lead, "it may be empty"
    return lead["relation"], words[lead.end() :]


def _in_one_step(old: str, new: str, step: int | None, words: str, context: Context) -> Edit | None:
    """To put one of the story's people for another everywhere would make them one."""
    pattern = re.compile(rf"(?i)(?<!\w){re.escape(old)}(?!\w)")
    if step is None and named_in(old, context) and named_in(new, context):
        holding = [at for at, text in enumerate(context.story) if pattern.search(text)]
        about = [span.step for span in matches(words, context.story, [old, new]) if span.step in holding]
        step = (about or holding[::-1] or [-1])[0] + 1
    if not step:
        return None
    text = "".join(pattern.sub(lambda _: new, text) for text in context.story[step - 1 : step])
    return Edit(step=step, text=text, mends=True)
