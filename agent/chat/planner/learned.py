"""The default planner. The classifier has said what each part is for, and its arguments come from the conversation."""

import re
from collections.abc import Callable, Sequence
from itertools import islice, pairwise

from doxa.agent.chat import calls as c
from doxa.agent.chat.calls import Call, Option, Plan
from doxa.agent.chat.context import Context
from doxa.agent.chat.guidance import ABILITIES, ASK, START, WHICH
from doxa.agent.chat.people import cast_of, is_ambiguous, mentions, named_in, put_forward
from doxa.agent.chat.planner import wording
from doxa.agent.chat.planner.changes import CHANGES
from doxa.agent.chat.planner.inquiries import INQUIRIES, Meaning, asking, names_a_matter
from doxa.agent.chat.planner.parts import Part
from doxa.simulator.belief.wording import ATTITUDE
from doxa.simulator.text.clauses import stems
from doxa.simulator.text.questions import is_question
from doxa.simulator.text.sentences import split_sentences

_ADDING = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|so(?! (?:do|did|is|was|has))|oh|ugh|alright|also|and|please|basically|omg)[\s,]+)*"
    r"(?:add(?: that|:) |update,? |(?:retcon|update|correction|next(?: \w+)?|continue[\w ]*): )?"
)
_ANALYSES = {"sparsity": "spars|lesion|prun", "rsa": "rsa|pragmat", "gelp": "gelp", "synth": "synth", "train": "train"}
_SETS = re.compile(r"(?i)\b(?:hi.?tom|tomi|big.?tom|kosinski|explore.?tom|tom.?bench|irony)\b")
_AFRESH = re.compile(r"(?i)\b(?:new|another|diff\w*|over|fresh|forget|scrap|unrelated|other|separate|reset|clear)\b")
_IS_BACK = re.compile(r" (?:is|has|hasn't|comes|came|returns|returned|gets|wakes|woke|arrives|finishes)\b")


def learned_plan(parts: Sequence[Part], context: Context, offered: Sequence[Option]) -> Plan:
    if offered and [part.intent for part in parts] in (["yes"], ["no"]):
        return Plan(calls=offered[0].calls) if parts[0].intent == "yes" else Plan(reply="Then I leave it as it is.")
    plan, is_new = Plan(), _starts_afresh(parts, context)
    wanted = [part for part in parts if part.intent not in ("new", "preamble", "chat", "yes", "no")]
    wanted = _without_asides(wanted, context)
    for part in wanted or parts[-1:]:
        if part.intent == "story":
            meaning: Meaning = _telling(part.text, context, is_new)
            if is_new or not context.story or (isinstance(meaning, c.Tell) and meaning.new):
                context = Context()
            context = _told(part.text, context)
        elif len(parts) == 1 and _is_aside(part, context):
            meaning = _going_on(part.text, context)
        else:
            meaning = _MEANINGS.get(part.intent, asking)(part.text, context) or asking(part.text, context)
        if part.rival and len(wanted) == 1 and "correct" not in (part.intent, part.rival):
            return _either(part.text, None if part.intent == "story" else meaning)
        more = meaning if isinstance(meaning, Plan) else Plan(calls=[meaning] if meaning else [])
        if _is_guessed(part, context):
            more.calls = [
                each.model_copy(update={"guess": part.text}) if isinstance(each, c.Ask) else each for each in more.calls
            ]
        if plan.options:
            plan.options = [Option(label=each.label, calls=[*each.calls, *more.calls]) for each in plan.options]
        elif more.options:
            plan = Plan(
                reply=more.reply, options=[Option(label=o.label, calls=plan.calls + o.calls) for o in more.options]
            )
        else:
            plan = Plan(calls=plan.calls + more.calls, reply=more.reply or plan.reply, suggestions=more.suggestions)
        if more.calls and isinstance(last := more.calls[-1], c.Ask):
            context = context.asking(last.question)
        elif more.calls and isinstance(last := more.calls[-1], c.Suppose | c.Correct):
            context = put_forward(last.what, context)
    return plan.model_copy(update={"calls": _joined(plan.calls)})


def _starts_afresh(parts: Sequence[Part], context: Context) -> bool:
    """ "Next scene:" goes on with the same people."""
    opening, told = (" ".join(part.text for part in parts if part.intent == kind) for kind in ("new", "story"))
    return bool(opening and (_AFRESH.search(opening) or not told or not context.story))


def _without_asides(parts: list[Part], context: Context) -> list[Part]:
    """ "Sorry, typo" and a last "Who?" ask for nothing, and a last "Ann, I mean" says who "she" was."""
    told = stems(" ".join(context.story))
    apologies = [part for part in parts if part.intent in ("edit", "correct") and not stems(part.text) & told]
    parts = [
        part for part in parts if part not in apologies or len(part.text.split()) > 3 or re.search(r"\d", part.text)
    ] or parts
    if len(parts) < 2 or parts[-2].intent == "story":
        return parts
    *others, asked, last = parts
    if last.text.casefold().strip(" ?.!") in ("who", "which"):
        return [*others, asked]
    meant = named_in(last.text, context) if last.intent == "swap" and re.search(r"(?i)\bmeant?\b", last.text) else []
    if meant and (text := re.sub(r"(?i)\bs?he\b", meant[0], asked.text, count=1)) != asked.text:
        return [*others, asked._replace(text=text)]
    return parts


def _told(text: str, context: Context) -> Context:
    """In a first story, "she" is Chloe after "Chloe is still away". After a deed it need not be the doer."""
    told = context.but(story=[*context.story, *split_sentences(text)])
    if context.story:
        return put_forward(text, told)
    for found, person in islice(mentions(told.story[-1], told), 1):
        if not found.start() and _IS_BACK.match(told.story[-1], found.end()):
            return told.but(focus=[person])
    return told


def _is_guessed(part: Part, context: Context) -> bool:
    pronoun = re.search(r"(?i)\b(?:he|she)\b", part.text)
    is_first = pronoun and not named_in(part.text[: pronoun.start()], context)
    return not part.is_clear or bool(pronoun and is_first and context.question and is_ambiguous(pronoun[0], context))


def _joined(calls: list[Call]) -> list[Call]:
    """A question right after a what-if is asked under it, and a second what-if adds to the first."""
    for at, (one, other) in enumerate(pairwise(calls)):
        if isinstance(one, c.Suppose) and isinstance(other, c.Ask) and not (one.question or calls[at + 2 :]):
            return [*calls[:at], one.model_copy(update={"question": other.question})]
        if isinstance(one, c.Suppose) and isinstance(other, c.Back):
            # In "Funnier if he's out. Go back.", the first is only the user's ground.
            return [*calls[:at], *calls[at + 1 :]]
        if isinstance(one, c.Suppose) and isinstance(other, c.Suppose):
            calls[at + 1] = other.model_copy(update={"also": True})
    return calls


def _either(words: str, request: Meaning) -> Plan:
    calls = request.calls if isinstance(request, Plan) else [request] if request else []
    options = [Option(label="Add it to the story", calls=[c.Tell(text=words)])]
    options += [Option(label=f"Take it as a request: {', '.join(map(str, calls))}", calls=calls)] * bool(calls)
    return Plan(reply="I am not sure that this is part of the story. Reply with a number, or go on.", options=options)


def _telling(text: str, context: Context, is_new: bool) -> Meaning:
    if len(sentences := split_sentences(text)) <= 2 and (told := _ADDING.sub("", text)) not in ("", text):
        text = f"{told[0].upper()}{told[1:]}" if text[0].isupper() else told
    if is_new or not context.story or len(sentences) < 2:
        return c.Tell(text=text, new=is_new and bool(context.story))
    people = cast_of(Context(story=sentences))
    old = [who for who in people if named_in(who, context)]
    if sentences[0] != context.story[0] and (2 * len(old) >= len(people) or len(people) < 2):
        return c.Tell(text=text)
    if not old and not re.match(r"(?i)then|later|meanwhile|next|after|that|he\b|she\b|they\b", text):
        return c.Tell(text=text, new=True)
    ways = {"Start a new story": True, "Continue this story": False}
    return Plan(
        reply=WHICH, options=[Option(label=how, calls=[c.Tell(text=text, new=new)]) for how, new in ways.items()]
    )


def _analysis(words: str, context: Context) -> Meaning:
    name = next((name for name, pattern in _ANALYSES.items() if re.search(rf"(?i)\b(?:{pattern})", words)), "bench")
    data = _SETS.search(words) if name == "bench" else None
    return c.Analyse.model_validate({"name": name, "data": data and re.sub(r"\W", "", data[0].casefold())})


def _export(words: str, context: Context) -> Meaning:
    return c.Export(what="conversation" if re.search(r"(?i)convers|chat|transcript|session", words) else "table")


def _help(words: str, context: Context) -> Meaning:
    if (
        context.question
        and re.match(r"(?i)what is \w+ \w+\W*$", words)
        and names_a_matter(words, context.but(matter=None))
    ):
        return None
    return c.Explain() if context.question and wording.unpadded(words).casefold() == "how" else c.Show(what="help")


def _other(words: str, context: Context) -> Meaning:
    if context.question and _is_remark(words):
        return _going_on(words, context)
    is_of_the_story = named_in(words, context) or (is_question(words) and names_a_matter(words, context))
    return None if is_of_the_story else Plan(reply=f"That is beyond me. {ABILITIES}")


def _is_aside(part: Part, context: Context) -> bool:
    is_vague = part.intent == "question" or not (part.is_clear or part.intent in ("undo", "original", *CHANGES))
    return bool(is_vague and context.question and _is_remark(part.text) and not named_in(part.text, context))


def _is_remark(words: str) -> bool:
    is_request = re.search(
        r"(?i)\?|\b(?:wh\w+|how|please|pls|you|me|s?he|him|her|they|them)\b", words
    ) or ATTITUDE.search(words)
    return not (is_request or is_question(wording.unpadded(words))) and bool(
        re.search(r"(?i)\bi\b|!|\bso (?!that)\w+|[^\x00-\u2100]", words)
    )


def _always(meaning: Meaning) -> Callable[[str, Context], Meaning]:
    return lambda words, context: meaning and meaning.model_copy()


def _going_on(words: str, context: Context) -> Meaning:
    if context.story and re.match(r"(?i)(?:who|where|when) (?:do|does|is|will) \w+ \w+ \w+", wording.unpadded(words)):
        return None
    is_thanks = re.search(r"(?i)\b(?:thank|thx|ty\b|cheers)", words)
    reply = "You are welcome. " if is_thanks else "Glad to go on whenever you like. " if context.question else ""
    return Plan(reply=reply + (ASK if context.story else START))


_MEANINGS: dict[str, Callable[[str, Context], Meaning]] = {
    **INQUIRIES,
    **CHANGES,
    "analysis": _analysis,
    "export": _export,
    "library": lambda words, context: c.Library(task=words),
    "new": lambda words, context: c.Clear() if context.story else Plan(reply=START),
    "original": _always(c.Back()),
    "undo": _always(c.Undo()),
    "table": _always(c.Beliefs()),
    "text": _always(c.Show(what="story")),
    "people": _always(c.Show(what="people")),
    "trace": _always(c.Show(what="trace")),
    "kripke": _always(c.Show(what="kripke")),
    "help": _help,
    "preamble": _always(Plan(reply="Go ahead.")),
    "other": _other,
    **dict.fromkeys(("chat", "yes", "no"), _going_on),
}
"""Any other intent is a question."""
