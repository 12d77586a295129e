"""What a message means, given the conversation so far. With several meanings, the user is asked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from doxa.agent.chat.turns import Context, Plan
from doxa.simulator.problem import check_story
from doxa.simulator.reader import Reading
from doxa.simulator.support.errors import quoted
from doxa.simulator.text import lexicon
from doxa.simulator.text.questions import (
    about_person,
    about_reality,
    about_thing,
    as_in_story,
    believers,
    is_question,
    story_and_questions,
)
from doxa.simulator.text.sentences import ONLY_ENGLISH, is_english, split_sentences
from doxa.simulator.what_if.edit import edited
from doxa.simulator.what_if.revisions import people_called, revisions, values_of
from doxa.simulator.what_if.supposition import Supposition, corrected, supposed

QUESTION_FIRST = "I read such a story with a question in mind, so that comes first."
START = 'Start with a story, such as "Sally puts her marble in the basket and leaves. Anne moves it to the box."'
ASK = 'Ask a question, such as "Where does Sally think the marble is?"'
EDIT = 'You can change a step yourself, as in "edit 2: Sally stays."'

_GREETING = re.compile(
    r"(?:(?:hi|hiya|hello|hey|yo|greetings|help(?: me)?|thanks|thank you|ok|okay|yes|no|good \w+|how are you|"
    r"what can you do|who are you|what is this|how does this work)(?: there| doxa| today)?[\s,.!?]*)+"
)
_FIX = re.compile(r"(?is)(?:fix|correct) (?:step )?(?P<number>\d{1,9}):\s*(?P<text>.+)")
_WHY = re.compile(r"(?:but |and )?(?:why(?: (?:is that|so|not|there))?|how come|explain(?: that| why)?)")
_WHAT_IF = re.compile(r"(?i)(?P<also>and )?(?:what if|suppose|supposing) (?P<supposition>.+)")
_EDIT = re.compile(r"(?is)(?:edit|change) (?:step )?(?P<number>\d{1,9})(?::| to )\s*(?P<text>.*)")
_DELETE = re.compile(r"(?i)(?:delete|remove) (?:step )?(?P<number>\d{1,9})(?P<text>)\.?")
_FOLLOW_UP = re.compile(
    r"(?i)(?P<lead>(?:and )?(?:what|how) about |and (?:for )?)?(?P<topic>[\w.'-]+(?: [\w'-]+){0,2})"
)
_BACK = ("back", "go back", "undo", "original", "back to the original")
_AGAIN = ("again", "and now", "now", "what about now", "and then")
_REALITY = ("really", "in reality", "reality", "actually")


Read = Callable[[Context], Reading | None]
"""Gives None where the story cannot be read without a question."""


@dataclass(frozen=True, slots=True)
class Meaning:
    """One plan is carried out, several are offered, and with none the `guidance` is the reply."""

    plans: list[Plan] = field(default_factory=list)
    guidance: str = "Which do you mean? Reply with its number."


def interpret(message: str, context: Context, offered: list[Plan], read: Read, english_only: bool = True) -> Meaning:
    message = message.strip().replace("’", "'")
    bare = message.casefold().strip(" ?.!")
    if bare.isdecimal() and offered:
        picked = [plan for number, plan in enumerate(offered, 1) if str(number) == bare]
        return Meaning(picked or offered)
    if _GREETING.fullmatch(bare) or bare.isdecimal() or not split_sentences(message):
        return Meaning(guidance=ASK if context.story else START)
    if english_only and not is_english(message):
        return Meaning(guidance=ONLY_ENGLISH)
    if context.story and (meaning := _about_the_story(message, bare, context, read)):
        return meaning
    return _story_and_question(message, context)


def _about_the_story(message: str, bare: str, context: Context, read: Read) -> Meaning | None:
    if bare in _BACK:
        if context.original is None:
            return Meaning(guidance="This is the original story.")
        back = Context(story=context.original, question=context.question)
        return Meaning([Plan(action="branch", context=back, label="Back to the original story")])
    if edit := _EDIT.fullmatch(message) or _DELETE.fullmatch(message):
        return _edit(int(edit["number"]), split_sentences(edit["text"]), context)
    if fix := _FIX.fullmatch(message):
        if not 1 <= int(fix["number"]) <= len(context.story):
            return Meaning(guidance=f"The story has steps 1 to {len(context.story)}.")
        return _fix(fix["text"], int(fix["number"]) - 1, context, read)
    if len(sentences := split_sentences(message)) <= 2 and (what_if := _WHAT_IF.fullmatch(sentences[0])):
        if sentences[1:] and is_question(sentences[1]):
            context = context.model_copy(update={"question": sentences[1]})
        elif sentences[1:]:
            return None
        return _what_if(what_if["supposition"], bool(what_if["also"]), context, read)
    asks_why = bare.startswith("why ") and len(sentences) == 1 and believers(message)
    if _WHY.fullmatch(bare) or asks_why or bare in _AGAIN:
        if context.question is None:
            return Meaning(guidance=f"There is no question yet. {ASK}")
        people = believers(message)
        named = len(people) == 1 and as_in_story(people[0], context.story)
        questions = about_person(context.question, named)[-1:] if named else []
        return _asking(questions or [context.question], context, explain=bare not in _AGAIN)
    short = _FOLLOW_UP.fullmatch(message.strip(" ?.!"))
    if short and (message.endswith("?") or short["lead"]) and not is_question(short["topic"]):
        return _follow_up(short["topic"], context, sure=message.endswith("?"))
    return None


def _follow_up(topic: str, context: Context, sure: bool) -> Meaning | None:
    """Without a question mark, "And Anne leaves" is more of the story."""
    noun = re.sub(r"(?i)^(?:the|her|his) ", "", topic)
    spelt = as_in_story(noun, context.story)
    if not sure and (len(noun.split()) > 1 or not (spelt or topic.casefold() in _REALITY)):
        return None
    if context.question is None:
        return Meaning(guidance=f"There is no question to follow up yet. {ASK}")
    if topic.casefold() in _REALITY:
        questions = about_reality(context.question)
    elif spelt is None:
        return Meaning(guidance=f"{quoted(topic)} is not in the story. Check the spelling, or ask a whole question.")
    elif lexicon.head(noun) in lexicon.ROLES:
        questions = about_person(context.question, f"the {spelt}")
    elif noun != topic or lexicon.head(noun) in lexicon.NOUNS:
        questions = about_thing(context.question, spelt)
    else:
        questions = about_person(context.question, spelt)
    return _asking(questions, context) if questions else Meaning(guidance="Please ask that as a whole question.")


def _asking(questions: list[str], context: Context, explain: bool = False) -> Meaning:
    contexts = [context.model_copy(update={"question": question}) for question in questions]
    return Meaning([Plan(action="explain" if explain else "ask", context=c, label=c.question or "") for c in contexts])


def _edit(number: int, sentences: list[str], context: Context) -> Meaning:
    if not 1 <= number <= len(context.story):
        return Meaning(guidance=f"The story has steps 1 to {len(context.story)}.")
    story = [*context.story[: number - 1], *sentences, *context.story[number:]]
    check_story(story)
    branch = Context(story=story, question=context.question, original=context.original or context.story)
    return Meaning([Plan(action="branch", context=branch, label=f"Edit step {number}")])


def _fix(words: str, step: int, context: Context, read: Read) -> Meaning:
    if (reading := read(context)) is None:
        return Meaning(guidance=f"{QUESTION_FIRST} {ASK}")
    if not reading.is_estimate:
        return Meaning(guidance=f"That answer rests on no estimate that I could change. {EDIT}")
    correction = corrected(words, step, lambda name: bool(people_called(reading, name)))
    return _revising(reading, correction, context.model_copy(update={"supposing": False}))


def _what_if(words: str, also: bool, context: Context, read: Read) -> Meaning:
    """A what-if takes the place of those before it, unless it is added with "and". Corrections stay."""
    retold = context.supposing and (context.retold or not context.suppositions)
    changes: dict[str, object] = {"supposing": True, "retold": retold and also}
    if context.supposing and not also:
        corrections = [each for each in context.suppositions if each.step is not None]
        changes |= {"suppositions": corrections, "story": context.original if retold else context.story}
    base = context.model_copy(update=changes)
    if (reading := read(base)) is None:
        return Meaning(guidance=f"{QUESTION_FIRST} {ASK}")
    # The grammar may have declined only the last question. The story can then be retold all the same.
    if reading.is_estimate and (told := read(base.model_copy(update={"question": None}))):
        reading = replace(told, query=reading.query)
    if not (also or reading.is_estimate):
        base = base.model_copy(update={"original": None})
    return _revising(reading, supposed(words), base)


def _revising(reading: Reading, supposition: Supposition | None, base: Context) -> Meaning:
    """Every what-if and correction comes through here, whoever read the story."""
    if supposition is None or not (ways := revisions(reading, supposition)):
        return Meaning(guidance=f"I cannot tell which step that would change. {EDIT}")
    plans = []
    for way in ways:
        changes: dict[str, object] = {"original": base.original or base.story}
        if (story := edited(reading.story, way.edits)).steps != reading.story.steps:
            changes["story"] = list(story.steps)
        elif reading.is_estimate and story != reading.story:
            changes["suppositions"] = [*base.suppositions, replace(supposition, among=values_of(reading))]
        else:
            continue
        plans.append(Plan(action="branch", context=base.model_copy(update=changes), label=way.description))
    return Meaning(plans) if plans else Meaning(guidance=f"That changes nothing in how I read the story. {EDIT}")


def _story_and_question(message: str, context: Context) -> Meaning:
    sentences, questions = story_and_questions(message)
    if not sentences and not context.story:
        return Meaning(guidance=f"There is no story to ask about yet. {START}")
    continued = context.model_copy(
        update={"story": context.story + sentences, "supposing": context.supposing and not sentences}
    )
    contexts = {"": continued}
    if context.story and _may_be_another_story(sentences, context.story):
        contexts = {"Start a new story": Context(story=sentences), "Continue this story": continued}
    plans = []
    for how, told in contexts.items():
        check_story(told.story)
        (plan,) = _asking(questions[-1:], told).plans or [Plan(action="tell", context=told)]
        label = ". ".join(filter(None, [how, " ".join(questions)]))
        plans.append(plan.model_copy(update={"label": label, "earlier_questions": questions[:-1]}))
    return Meaning(plans)


def _may_be_another_story(sentences: list[str], story: list[str]) -> bool:
    """Several sentences that start it again, or that are mostly about other people."""

    def names(texts: list[str]) -> set[str]:
        words = re.findall(r"\w+", " ".join(texts))
        return {word for word in words if word.istitle() and word.casefold() not in lexicon.NEVER_IN_A_NAME}

    new = names(sentences)
    return len(sentences) > 1 and (sentences[0] == story[0] or 2 * len(new & names(story)) < len(new))
