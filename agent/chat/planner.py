"""What a message means, given the conversation so far. With several meanings, the user is asked."""

import re
from dataclasses import dataclass, field

from doxa.agent.chat.records import Context, Plan
from doxa.simulator.amending import Amendment
from doxa.simulator.convention import Convention
from doxa.simulator.problem import check_story
from doxa.simulator.rewriting import rewrites
from doxa.simulator.support.errors import NotUnderstood, quoted
from doxa.simulator.supposition import corrected, supposed
from doxa.simulator.text import lexicon
from doxa.simulator.text import questions as follow_ups
from doxa.simulator.text.questions import is_question, story_and_questions
from doxa.simulator.text.sentences import ONLY_ENGLISH, is_english, split_sentences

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


@dataclass(frozen=True, slots=True)
class Meaning:
    """One plan is carried out, several are offered, and with none the `guidance` is the reply."""

    plans: list[Plan] = field(default_factory=list)
    guidance: str = "Which do you mean? Reply with its number."


def interpret(
    message: str, context: Context, offered: list[Plan], convention: Convention, english_only: bool = True
) -> Meaning:
    message = message.strip().replace("’", "'")
    bare = message.casefold().strip(" ?.!")
    if bare.isdecimal() and offered:
        picked = [plan for number, plan in enumerate(offered, 1) if str(number) == bare]
        return Meaning(picked or offered)
    if _GREETING.fullmatch(bare) or bare.isdecimal() or not split_sentences(message):
        return Meaning(guidance=ASK if context.story else START)
    if english_only and not is_english(message):
        return Meaning(guidance=ONLY_ENGLISH)
    if context.story and (meaning := _about_the_story(message, bare, context, convention)):
        return meaning
    return _story_and_question(message, context)


def _about_the_story(message: str, bare: str, context: Context, convention: Convention) -> Meaning | None:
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
        return _amending(corrected(fix["text"], int(fix["number"]) - 1), context, supposing=False)
    if len(sentences := split_sentences(message)) <= 2 and (what_if := _WHAT_IF.fullmatch(sentences[0])):
        if sentences[1:] and is_question(sentences[1]):
            context = context.model_copy(update={"question": sentences[1]})
        elif sentences[1:]:
            return None
        return _what_if(what_if["supposition"], bool(what_if["also"]), context, convention)
    asks_why = bare.startswith("why ") and len(sentences) == 1 and follow_ups.believers(message)
    if _WHY.fullmatch(bare) or asks_why or bare in _AGAIN:
        if context.question is None:
            return Meaning(guidance=f"There is no question yet. {ASK}")
        people = follow_ups.believers(message)
        named = len(people) == 1 and follow_ups.as_in_story(people[0], context.story)
        questions = follow_ups.about_person(context.question, named)[-1:] if named else []
        return _asking(questions or [context.question], context, explain=bare not in _AGAIN)
    short = _FOLLOW_UP.fullmatch(message.strip(" ?.!"))
    if short and (message.endswith("?") or short["lead"]) and not is_question(short["topic"]):
        return _follow_up(short["topic"], context, sure=message.endswith("?"))
    return None


def _follow_up(topic: str, context: Context, sure: bool) -> Meaning | None:
    """Without a question mark, "And Anne leaves" is more of the story."""
    noun = re.sub(r"(?i)^(?:the|her|his) ", "", topic)
    spelt = follow_ups.as_in_story(noun, context.story)
    if not sure and (len(noun.split()) > 1 or not (spelt or topic.casefold() in _REALITY)):
        return None
    if context.question is None:
        return Meaning(guidance=f"There is no question to follow up yet. {ASK}")
    if topic.casefold() in _REALITY:
        questions = follow_ups.about_reality(context.question)
    elif spelt is None:
        return Meaning(guidance=f"{quoted(topic)} is not in the story. Check the spelling, or ask a whole question.")
    elif lexicon.head(noun) in lexicon.ROLES:
        questions = follow_ups.about_person(context.question, f"the {spelt}")
    elif noun != topic or lexicon.head(noun) in lexicon.NOUNS:
        questions = follow_ups.about_thing(context.question, spelt)
    else:
        questions = follow_ups.about_person(context.question, spelt)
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


def _what_if(supposition: str, also: bool, context: Context, convention: Convention) -> Meaning:
    base = context.original if context.supposing and context.original and not also else context.story
    try:
        ways = rewrites(base, supposition, convention)
    except NotUnderstood:
        if amendment := supposed(supposition):
            replaces = context.supposing and not also
            kept = {"amendments": context.amendments[:-1] if replaces else context.amendments}
            return _amending(amendment, context.model_copy(update=kept), supposing=True)
        ways = []
    if not ways:
        return Meaning(guidance=f"I cannot tell which step that would change. {EDIT}")
    original = context.original if also and context.original else base
    branches = (
        Context(story=list(way.steps), question=context.question, original=original, supposing=True) for way in ways
    )
    return Meaning(
        [Plan(action="branch", context=c, label=way.description) for c, way in zip(branches, ways, strict=True)]
    )


def _amending(amendment: Amendment, context: Context, supposing: bool) -> Meaning:
    if context.question is None:
        return Meaning(guidance=f"I read such a story with a question in mind, so that comes first. {ASK}")
    changes = {"amendments": [*context.amendments, amendment], "original": context.original or context.story}
    return Meaning([Plan(action="amend", context=context.model_copy(update=changes | {"supposing": supposing}))])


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
