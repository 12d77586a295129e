"""The whole question that a fragment stands for: the last one for another person or thing, or for reality."""

import re

from doxa.agent.chat.context import Context
from doxa.agent.chat.people import fits, mentions, named_in
from doxa.simulator.belief.wording import ATTITUDE, matter_of
from doxa.simulator.text import lexicon
from doxa.simulator.text.questions import about_person, about_thing, as_in_story, believers

_NEAR = 60
"""Characters."""
_DETERMINER = r"(?:the|an?|his|her|their|my|our|\w+'s)"
_HELPER = r"(?:is|are|was|were|will|would|has|have|had)"
_PLACED = re.compile(
    r"(?:that|whether) (?P<thing>.+?) (?P<verb>is|are|was|were|has|have)(?: been)? "
    r"(?:in|on|at|under|behind|inside|outside|gone|missing|moved|hidden|taken)\b.*"
)
_CONTAINED = re.compile(r"(?:that|whether) .+ (?P<place>(?:in|inside|under) (?:the|his|her|their|my|\S+'s) .+)")
_TIMED = re.compile(
    r"(?:that|whether) (?P<event>.+?) (?:is|was|has|has been|has moved|was moved) (?:on|at|to|moved)\b.*"
)
_ASKING = re.compile(r"(?i)\b(?:what (?:time|day)|how (?:many|much)|where|when|whose|who|what)(?:'?s|'d)?\b")
_OPENING = re.compile(rf"(?i).*?\b(?:do|does|did|{_HELPER}) ")
_OWNER = re.compile(
    r"(?i)\b(for|think|believe|know|that|where|about|to|in|find) (?:her|his|their)(?= \w)(?! (?:to|in|the) )"
)
_ON_RETURN = re.compile(r"(?i),? (?:when|once|if) (?:s?he|they|i)\b[^?]*")


def whether_knows(person: str, matter: str) -> str:
    return f"{_does(person).capitalize()} {person} know {matter.replace('|', ' ')}?"


def what_is_thought(person: str, matter: str) -> str:
    asking, _, rest = matter.rpartition("|")
    if asking:
        rest = re.sub(r"\breally ", "", rest)
        return f"{asking.capitalize()} {_does(person)} {person} think {rest}?"
    if matter.startswith("whether "):
        return f"{_does(person).capitalize()} {person} think that {matter.removeprefix('whether ')}?"
    return whether_knows(person, matter)


def what_is_so(matter: str) -> str | None:
    asking, _, rest = matter.rpartition("|")
    if not asking:
        statement = re.fullmatch(r"(?:that|whether) (.+)", matter)
        return statement and f"Is it true that {statement[1]}?"
    asking = asking.capitalize()
    if found := re.fullmatch(rf"(?P<verb>{_HELPER}) (?P<rest>.+)", rest):
        return f"{asking} {found['verb']} really {found['rest']}?"
    if found := re.fullmatch(rf"(?P<subject>.+?) (?P<verb>{_HELPER})\b(?P<rest>.*)", rest):
        if found["verb"] not in ("has", "have", "had") or found["rest"]:
            return f"{asking} {found['verb']} {found['subject']} really{found['rest']}?"
        return (
            f"{asking} {'did' if found['verb'] == 'had' else _does(found['subject'])} {found['subject']} really have?"
        )
    if found := re.fullmatch(r"(?P<subject>(?:the|his|her|their|my) .*?\w) (?P<verb>\w+[^s\W])s\b(?P<rest>.*)", rest):
        return f"{asking} does {found['subject']} really {found['verb']}{found['rest']}?"
    return f"{asking} {rest}, really?"


def matter_asked(words: str, context: Context) -> str | None:
    """The last one, unless the words ask for something else of it, as "then where?" does after "Is it in the box?"."""
    found = _ASKING.search(words)
    asking = found and re.sub(r"(?<!thi)(?:'?s|'d)$", "", found[0].casefold())
    if not (asking and context.matter) or "|" in context.matter:
        return context.matter
    if asking == "where" and (placed := _PLACED.fullmatch(context.matter)):
        return f"where|{placed['thing']} {'are' if placed['verb'] in ('are', 'were', 'have') else 'is'}"
    earlier = (matter_of(question) or "" for question in reversed(context.asked))
    if like := next((each for each in earlier if each.startswith(asking) and "|" in each), None):
        return like
    if asking == "what" and (contained := _CONTAINED.fullmatch(context.matter)):
        return f"what|is {contained['place']}"
    if asking.startswith(("when", "what ")) and (timed := _TIMED.fullmatch(context.matter)):
        return f"{asking}|{timed['event']} is"
    return None


def for_person(person: str, context: Context) -> list[str]:
    """The last question, about someone else. Of a chain's several ways, the one with this person first leads."""
    question = context.question or ""
    if re.match(r"Who (?:else |\w+n't |does not )?(?:knows?|is (?:un)?aware)", question):
        return [whether_knows(person, context.matter)] if context.matter else []
    if not _is_of_a_person(question, context):
        # After a look at reality, the one before it is meant.
        earlier = [each for each in context.asked[-3:] if _is_of_a_person(each, context)]
        if not (earlier and matter_of(earlier[-1]) in (context.matter, None)):
            return [what_is_thought(person, context.matter)] if context.matter else about_person(question, person)
        question = earlier[-1]
    chain = believers(question)
    if len(chain) > 1 and person in named_in(" ".join(chain), context) and context.matter:
        return [
            what_is_thought(person, context.matter) if "|" in context.matter else whether_knows(person, context.matter)
        ]
    others = about_person(question, person)[1:] if len(chain) > 1 else []
    return list(dict.fromkeys([_with_subject(question, person, context), *others]))


def for_thing(words: str, context: Context) -> list[str]:
    """The last question, about the longest run of the words that the story has."""
    nouns = re.sub(
        r"(?i)^.*?\b(?:about|for|meant?|with)\b|\b(?:the|his|her|their|my|too|same|instead)\b|[^\w\s'-]", "", words
    ).split()
    runs = (" ".join(nouns[at:end]) for end in range(len(nouns), 0, -1) for at in range(end))
    named = (run for run in runs if len(run) > 2 and run.casefold() not in lexicon.NEVER_IN_A_NAME)
    thing = next(filter(None, (as_in_story(run, context.story) for run in named)), None)
    return about_thing(context.question or "", thing) if thing else []


def person_meant(words: str, context: Context) -> str | None:
    """By a word that is not known for anyone's: the story sets it beside a name, or uses it as one."""
    story = " ".join(context.story)
    for word in (each for each in re.findall(r"[^\W\d_]{3,}", words) if each.casefold() not in lexicon.NEVER_IN_A_NAME):
        for found, person in mentions(story, context):
            before, after = story[max(0, found.start() - _NEAR) : found.start()], story[found.end() :][:_NEAR]
            is_placed = re.search(rf"(?i)\b(?:in|into|on|at|under|behind|inside) \w+ (?:\w+ )?{word},? $", before)
            if (re.search(rf"(?i)\b{_DETERMINER} (?:\w+ )?{word},? $", before) and not is_placed) or re.match(
                rf"(?i), {_DETERMINER} (?:\w+ )?{word}\b", after
            ):
                return person
        is_subject = re.search(rf"(?i)(?:^|[.,] | and | t[eo]l[dl]s? ){word} \w", story)
        if len(words.split()) <= 2 and is_subject and not re.search(rf"(?i)\b{_DETERMINER} (?:\w+ )?{word}\b", story):
            return as_in_story(word, context.story)
    return None


def subject_of(question: str, context: Context) -> str | None:
    """The person of whom it asks what they think or will do."""
    found = _subject(question, context)
    return found[2] if found and _is_of_a_person(question, context) else None


def _subject(question: str, context: Context) -> tuple[int, int, str] | None:
    """Where the person after the first auxiliary stands. In "Ann's mum" that is the mum."""
    if not (opening := _OPENING.match(question)):
        return None
    start = end = opening.end()
    person = None
    for found, who in mentions(question, context):
        if found.start() >= end and re.fullmatch(
            r"(?:[A-Z]\w*\.? )?" if not person else "'s | ", question[end : found.start()]
        ):
            end, person = found.end(), who
    if person is None and (unknown := re.match(rf"(?i)(?:\S+ ){{1,3}}?(?={ATTITUDE.pattern[4:]})", question[start:])):
        return start, start + unknown.end() - 1, unknown[0].strip()
    return (start, end, person) if person and not question[end:].startswith("'s") else None


def _is_of_a_person(question: str, context: Context) -> bool:
    is_of_belief = ATTITUDE.search(question) or not re.search(r"(?i)\breal(?:ly)?\b|^is it true", question)
    return bool(is_of_belief and _subject(question, context))


def _with_subject(question: str, person: str, context: Context) -> str:
    """What was said of the last person's own things, deeds and comings is not this one's."""
    start, end, old = _subject(question, context) or (0, 0, "")
    opening = re.sub(r"(?i)\b(d)o(?:es)? $", lambda found: f"{found[1]}{_does(person)[1:]} ", question[:start])
    rest = _OWNER.sub(r"\1 the", _ON_RETURN.sub("", question[end:]))
    if (own := re.search(r"\bs?he\b", rest)) and not named_in(rest[: own.start()], context):
        rest = rest[: own.start()] + (old if fits(own[0], old, context) else own[0]) + rest[own.end() :]
    return f"{opening}{person}{rest}"


def _does(person: str) -> str:
    return "do" if person in ("I", "they") or person.endswith(("parents", "kids", "children")) else "does"
