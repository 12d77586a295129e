"""The calls for a message that asks about the story. What it leaves unsaid comes from the conversation."""

import re
from collections.abc import Callable, Sequence

from doxa.agent.chat import calls as c
from doxa.agent.chat.calls import Call, Plan
from doxa.agent.chat.context import Context
from doxa.agent.chat.guidance import ASK
from doxa.agent.chat.people import cast_of, named_in, person_in
from doxa.agent.chat.planner import follow_ups, wording
from doxa.simulator.belief.table import State
from doxa.simulator.text import lexicon
from doxa.simulator.text.clauses import stems
from doxa.simulator.text.questions import asks_yes_or_no, believers, separate_questions

Meaning = Call | Plan | None
"""None takes the words for a question of their own."""
_BEFORE = re.compile(r"(?i)(?:,? (?:just |right )?|^)before (?P<event>[^,?]+),? ?")
_MOMENT = re.compile(r"(?i)\b(?:after|when|while|once|during|at|in the|originally|initially|earlier)\b.*")
_OF_THE_REQUEST = "text story sentence line passage quote part say find show mention point exact tell evidence source"
_OF_HIM = re.compile(r"(?i)(?:wh\w+) (?:would|will|could|does|did) s?he \w+")
_WHO_TOLD = re.compile(r"Who told (?P<whom>\S+(?: \S+)??)(?: (?P<matter>(?:about|that|where) .+))?\?")
_IS_LYING = re.compile(r"(?:Is|Was|Did) (?P<who>\S+(?: \S+)?) (?:lying|lie),? or\b")
_IS_WRONG = re.compile(r"(?:Who|Which \w+) (?:still )?(?:has|have|is|are|got)\b.*\b(?:wrong|out of date|mistaken)\b")
_OF_KNOWING = "know think believe tell told doesn find found wrong right heard left got"
_IS_IT = re.compile(
    r"(?i)(?:is|are|was|were|will|would|did|does|has) (?:it|that|they|s?he)\b(?!.*\bwh(?:ere|at|en|o)\b)"
)
_NO_QUESTION = Plan(reply=f"There is no question to follow up yet. {ASK}")


def asking(words: str, context: Context) -> Plan:
    calls: list[Call] = []
    for part in separate_questions([words], context.story):
        question = wording.as_question(part, context)
        if (moment := _BEFORE.search(question)) and len(rest := _BEFORE.sub("", question).split()) > 2:
            question = wording.as_question(" ".join(rest), context)
            person = person_in(question, context) or next(iter(context.people), None)
            if re.fullmatch(r"What did .+ (?:think|believe)\?", question) and context.matter and person:
                question = follow_ups.what_is_thought(
                    person, follow_ups.matter_asked("what", context) or context.matter
                )
            calls.append(c.Ask(question=question, before=moment["event"]))
        elif (told := _WHO_TOLD.fullmatch(question)) and (hearer := person_in(told["whom"], context)):
            calls.append(c.Discovery(person=hearer, matter=told["matter"], teller=True))
        elif (lying := _IS_LYING.match(question)) and (speaker := person_in(lying["who"], context)):
            calls.append(c.Lies(person=speaker))
        elif _IS_WRONG.match(question) and not named_in(question, context):
            calls.append(c.Beliefs(state="mistaken", of_last=bool(context.question)))
        else:
            calls.append(c.Ask(question=question))
    return Plan(calls=calls)


def _among(questions: Sequence[str], call: Callable[..., Call] = c.Ask) -> Meaning:
    """The first is asked. If there are several, all are offered."""
    offered = list(questions) if questions[1:] else []
    return Plan(calls=[call(question=questions[0])], suggestions=offered) if questions else None


def names_a_matter(words: str, context: Context, besides: str = "") -> bool:
    """The classifier took it to name none, but it has a word of the story that is nobody's name."""
    people = " ".join([*cast_of(context), *context.aliases])
    plain = stems(f"{besides} {people} {context.matter or ''} {_OF_KNOWING}".replace("|", " "))
    return bool((stems(words) - plain) & stems(" ".join(context.story)))


def _belief(words: str, context: Context) -> Meaning:
    if not (person := person_in(words, context)) or names_a_matter(words, context):
        return None
    if context.matter and "|" in context.matter and not re.search(r"(?i)\bkn[eo]w", words):
        return c.Ask(question=follow_ups.what_is_thought(person, context.matter))
    is_whether = re.match(r"(?i)do|is|has|would", wording.unpadded(words))
    return None if is_whether else c.Beliefs(person=person)


def _ignorance(words: str, context: Context) -> Meaning:
    is_whether = re.match(r"(?i)do|is|has|would", wording.unpadded(words))
    return (
        c.Beliefs(person=person, state="unaware") if (person := person_in(words, context)) and not is_whether else None
    )


def _swap(words: str, context: Context) -> Meaning:
    words = wording.respelt(words, context)
    if len(believers(words)) > 1 or _OF_HIM.match(wording.unpadded(words)):
        return None
    if re.search(r"(?i)\b(?:other than|besides|apart from|except)\b.*\bwho\b", words):
        return _who("knows", "knows")("", context)
    named, asked = named_in(words, context), follow_ups.subject_of(context.question or "", context)
    # In "not Sally, Anne" the one who was asked about is not meant.
    person = next(iter([who for who in named if who != asked] or named), None)
    if re.search(r"(?i)\bother\b", words) and person in (None, asked):
        spoken_of = named_in(" ".join(context.asked), context)
        others = [who for who in context.people if who not in (asked, "I")]
        person = next(iter([who for who in others if who not in spoken_of] or others), None)
    if person is None and re.search(r"(?i)\b(?:me|myself|do i)\b", words):
        person = "I"
    person = person or follow_ups.person_meant(wording.unpadded(words), context)
    if context.question is None:
        return c.Beliefs(person=person) if person else None if names_a_matter(words, context) else _NO_QUESTION
    if re.fullmatch(r"(?i)(?:did|does|is|was|has) (?:he|she|it|they)", wording.unpadded(words)):
        return _reality(words, context)
    role = re.search(r"\b(?:the|his|her|their|my) (?:[a-z]+ )?([a-z]+)", words)
    is_role = role and not (lexicon.ROLES | lexicon.RELATIVES).isdisjoint(role[0].split())
    if person is None and not is_role and (questions := follow_ups.for_thing(wording.unpadded(words), context)):
        return _among(questions)
    person = person or (role[0] if role else person_in(words, context))
    if person is None and stems(words) & stems(" ".join(context.story)):
        return _reality("", context)
    if person is None:
        return Plan(reply="I find no such person or thing in the story. Check the spelling, or ask a whole question.")
    return _among(follow_ups.for_person(person, context)) or c.Beliefs(person=person, of_last=True)


def _reality(words: str, context: Context) -> Meaning:
    if _OF_HIM.match(wording.unpadded(words)) and not re.search(r"(?i)real|actual|tru|fact", words):
        return None
    if names_a_matter(words, context, "really real actually actual true truth fact happened go went"):
        return None
    if context.question is None:
        return c.Beliefs()
    matter = follow_ups.matter_asked(words, context)
    if not (question := matter and follow_ups.what_is_so(matter)):
        return c.Truth()
    believer = follow_ups.subject_of(context.question, context)
    if matter and "|" in matter and believer and _IS_IT.match(wording.unpadded(words)):
        # "Is it, though?" wants a yes or a no as well.
        return Plan(calls=[c.Ask(question=question), c.Ask(question=follow_ups.whether_knows(believer, matter))])
    return c.Ask(question=question)


def _moment(words: str, context: Context) -> Meaning:
    if context.question is None:
        return _NO_QUESTION
    if re.match(r"(?i)where|who|did|does|what (?!about)", wording.unpadded(words)):
        return None
    if moment := _BEFORE.search(words):
        return c.Ask(question=context.question, before=wording.unpadded(moment["event"]))
    when = _MOMENT.search(words.strip(" ?.!"))
    if when and re.search(r"(?i)start|begin|first|origin|initial", when[0]):
        past = re.sub(r"\bis\b", "was", re.sub(r"\b(?:does|will)\b", "did", context.question))
        return c.Ask(question=re.sub(r"(?: really| now)?\?$", " at the start?", past))
    return c.Ask(question=f"{context.question.rstrip('?')} {when[0]}?" if when else context.question)


def _who(verb: str, state: State) -> Callable[[str, Context], Meaning]:
    def meaning(words: str, context: Context) -> Meaning:
        if names_a_matter(words, context) or person_in(words, context):
            return None
        if context.matter:
            return c.Ask(question=f"Who {verb} {context.matter.replace('|', ' ')}?")
        return c.Beliefs(state=state, of_last=bool(context.question))

    return meaning


def _mistaken(words: str, context: Context) -> Meaning:
    if person_in(words, context):
        return None
    is_of_the_right = (
        re.search(r"(?i)(?<!n't )(?<!not )\b(?:right|correct|truth)\b(?! now)", words) and "wrong" not in words
    )
    return c.Beliefs(
        state="knows" if is_of_the_right else "mistaken", of_last=bool(is_of_the_right and context.question)
    )


def _discovery(words: str, context: Context) -> Meaning:
    if not (person := person_in(words, context)) or re.match(r"(?i)who\b", wording.unpadded(words)):
        return None
    matter = re.search(r"(?i)\b(?:about|that|where) (?!it\b|that\b|this\b)\w.*", words.strip(" ?.!"))
    return c.Discovery(person=person, matter=matter and matter[0])


def _why(words: str, context: Context) -> Meaning:
    person = person_in(words, context)
    if not person and re.match(r"(?i)\W*why (?:was|were|did) the \w+ \w+ed\b", words):
        # It asks for a cause within the story, and not for the grounds of the last answer.
        return _passage(words, context)
    asked = context.question or ""
    # After a question about a chain, "why doesn't he know?" is about his own belief.
    is_of_their_own = believers(asked)[1:] and re.search(r"(?i)\b(?:know(?: yet)?|wrong)\W*$", words)
    if person and (is_of_their_own or person not in named_in(asked, context)):
        if context.question is None:
            return c.Beliefs(person=person)
        return _among(follow_ups.for_person(person, context)[:1], c.Explain) or c.Explain()
    return c.Explain()


def _liar(words: str, context: Context) -> Meaning:
    is_open = re.search(r"(?i)\b(?:who|any|some|no)(?:'?s|one|body)?\b", words) and not re.match(r"(?i)no\b", words)
    return c.Lies(person=None if is_open else person_in(words, context))


def _first(words: str, context: Context) -> Meaning:
    if not context.asked:
        return _NO_QUESTION
    first = Context(story=context.story, people=context.people, aliases=context.aliases).asking(context.asked[0])
    return _swap(words, first) if named_in(words, context) else c.Ask(question=context.asked[0])


def _again(words: str, context: Context) -> Meaning:
    if named := named_in(words, context):
        own = (each for each in reversed(context.asked) if follow_ups.subject_of(each, context) == named[0])
        return c.Ask(question=question) if (question := next(own, None)) else _swap(words, context)
    if re.match(r"(?i)(?:do|does|would|will) (?:i|s?he|they) (?:still )?(?:know|think)", wording.unpadded(words)):
        return None
    # "Then where?" goes back to the last question of where.
    sought = re.search(r"(?i)\b(?:where|who|when)\b", words)
    alike = (each for each in reversed(context.asked) if sought and each.casefold().startswith(sought[0].casefold()))
    return c.Ask(question=next(alike, context.question)) if context.question else c.Beliefs()


def _passage(words: str, context: Context) -> Meaning:
    kept = [word for word in wording.unpadded(words).split() if stems(word) - stems(_OF_THE_REQUEST)]
    return c.Passage(words=" ".join(kept) if stems(" ".join(kept)) & stems(" ".join(context.story)) else None)


def _sure(words: str, context: Context) -> Meaning:
    if (
        context.matter
        and re.search(r"(?i)\b(?:s?he|is \w+) (?:is )?(?:right|correct)(?: about that|\?)", words)
        and (person := person_in(words, context))
    ):
        return c.Ask(question=follow_ups.whether_knows(person, context.matter))
    return None if asks_yes_or_no(re.sub(r"n'?t\b", "", words, count=1)) and named_in(words, context) else c.Justify()


INQUIRIES: dict[str, Callable[[str, Context], Meaning]] = {
    "belief": _belief,
    "ignorance": _ignorance,
    "swap": _swap,
    "reality": _reality,
    "moment": _moment,
    "knowers": _who("knows", "knows"),
    "outsiders": _who("does not know", "unaware"),
    "mistaken": _mistaken,
    "discovery": _discovery,
    "why": _why,
    "again": _again,
    "first": _first,
    "liar": _liar,
    "passage": _passage,
    "sure": _sure,
}
"""By intent."""
