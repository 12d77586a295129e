"""Cuts a message into story and requests, each with its intent.

A story is data. Whatever stands inside one stays story, and only questions are taken from its end.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from doxa.agent.chat.context import Context
from doxa.agent.chat.people import mentions, named_in
from doxa.simulator.support.progress import Monitor
from doxa.simulator.text.clauses import stems
from doxa.simulator.text.questions import is_question, story_and_questions, unlabelled
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.text.turns import turns

Chances = dict[str, float]
Classify = Callable[[str], Chances]

_QUESTIONS = frozenset("question belief ignorance knowers outsiders mistaken discovery opinion table liar".split())
_OPENINGS = frozenset(["new", "preamble", "chat", "yes", "no"])
_CHANGES = frozenset(["undo", "original", "suppose", "edit", "delete", "new"])
_MOST_MIXED, _MOST_REQUESTS, _LONGEST = 3, 8, 400
"""Sentences, and characters of one. A longer message is a text, perhaps with an opening and questions."""
_STORY, _NOT_STORY, _SURE = 0.7, 0.25, 0.75
_OPENING_WORDS = 25
"""So many, before there is a story, are one."""
_DOUBT, _STATED = 0.02, 15
_CUES = {
    "suppose": r"(?i)^(?!\W*(?:would|will|where|who|does|do|is)\b).*"
    r"\b(?:if|suppos\w*|imagin\w*|pretend\w*|assum\w*|say|hypothetic\w*|had|"
    r"instead|scenario|version|try|picture|consider)\b|"
    r"\bif\b.*\b(?:had|hadn'?t|were|never)\b",
    "correct": r"(?i)\b(?:no|not|never|nope|but|actually|wrong|mis\w+|did|does|was|were|is|saw|heard|"
    r"kn[eo]w\w*|told)\b|n'?t\b",
    "swap": r"(?i)^(?!\W*(?:who|where|why|when)\b \w+ \w+)",
    **dict.fromkeys(
        ("knowers", "outsiders"),
        r"(?i)kn[eo]w|aware|loop|dark|clue|idea|in on|up to|heard|inform|been told|telling|miss|left out|picture|"
        r"oblivious|ignorant|privy|secret|memo|news|info",
    ),
    "liar": r"(?i)\b(?:lie[ds]?|lying|liars?|fib\w*|porki\w+|straight|up)\b|cap|bluff|false|truth|honest|decei",
    "preamble": r"(?i)^(?!.*\b(?:summary|overview|sum up)\b)",
    "library": r"(?i)^(?!.*\b(?:recap|summar))",
    "first": r"(?i)first|1|one|start|begin|top|open|origin|\bog\b|initial|earliest",
    "people": r"(?i)\b(?:character|people|person|cast|name|involved|every\w+|in (?:it|this|the)|here|participant)",
}
"""An intent needs one of its words. The classifier alone takes "Would Ann know?" for a what-if."""
_OF_EVERYONE = re.compile(
    r"(?i)\b(?:each|everyone|everybody|all of them)\b.* (?:thinks?|believes?)\b|"
    r"\bwho (?:thinks|knows) what\W*(?:$|for)"
)
_PAUSE = re.compile(r"(?i)(?:[,;:]| -| —) (?:(?:and|then|so|now) )*| (?:and then|and|then) ")
_RUN_ON = re.compile(
    r"(?i)(?<!\bask)(?<!\basks)(?<!\basked)(?<!\bknow)(?<!\bknows)(?:,| -)? (?:so |now )?"
    r"(?=(?:where|what(?: time| day)?|who|when|which \w+) (?:does|do|will|would)\b|who knows\b|"
    r"(?<!time )(?<!day )does \w+(?: \w+)? (?:know|think|believe)\b)"
)


class Part(NamedTuple):
    text: str
    intent: str
    rival: str | None = None
    """If it may be story or a request: the one that `intent` is not."""

    is_clear: bool = True
    """The classifier has no other request in mind."""

    @property
    def is_sure(self) -> bool:
        return self.rival is None


def parts_of(message: str, context: Context, monitor: Monitor) -> list[Part]:
    # Importing it takes seconds, which the app's first screen cannot spare.
    from doxa.agent.chat.planner.classifier import classify

    @cache
    def chances(text: str) -> Chances:
        return _cued(text[-_LONGEST:], classify([text[:_LONGEST]], monitor)[0])

    sentences = split_sentences(message)
    is_long = len(sentences) > _MOST_REQUESTS or max(map(len, sentences)) > _LONGEST
    if not (is_long or any(turn.speaker for turn in turns(sentences))):
        parts = [part for sentence in sentences for part in _of_a_sentence(sentence, context, chances)]
        first = next((at for at, part in enumerate(parts) if part.intent == "story"), None)
        if first is None and (len(sentences) == 1 or context.story or all(part.is_sure for part in parts)):
            return parts
        may_lead = context.story and len(sentences) <= _MOST_MIXED
        if len(parts) <= _MOST_MIXED and parts[-1].intent == "help" and not context.story:
            return parts[-1:]
        if first and may_lead and parts[first - 1].intent in ("sure", "why", "discovery"):
            # What follows is the user's ground for asking.
            return parts[:first]
        if first and may_lead and all(part.intent in _CHANGES | {"chat", "correct"} for part in parts[:first]):
            # What follows a story in the same message can only ask about it.
            return parts[:first] + _of_a_text(" ".join(part.text for part in parts[first:]), chances, False)
        if [(part.intent, part.is_sure) for part in parts] == [("story", False)]:
            return parts
    return _of_a_text(message, chances, True)


def _cued(text: str, chances: Chances) -> Chances:
    kept = {
        name: chance * (name not in _CUES or bool(re.search(_CUES[name], text))) for name, chance in chances.items()
    }
    if re.match(r"(?i)\W*(?:imagine|suppos(?:e|ing)|what if|(?:let'?s|now) say|pretend)\b", text):
        kept["story"] = 0.0
    if re.match(r"(?i)\W*(?:update|add:)\W+\w+ \w+", text):
        kept["story"] += 3.0
    if _OF_EVERYONE.search(text):
        kept["table"] += 2.0 * bool(re.match(r"(?i)\W*(?:wh|re|sum|list|show)", text))
    # What is left is thin evidence, and to answer a question does no harm.
    kept["question" if text.endswith("?") or is_question(text) else "chat"] += _DOUBT
    return {name: chance / sum(kept.values()) for name, chance in kept.items()}


def _of_a_sentence(sentence: str, context: Context, chances: Classify) -> list[Part]:
    """It may be two parts, as in "undo that and tell me who knows"."""
    bare = sentence.strip(" ?.!")
    if any(found[0] == bare for found, _ in mentions(bare, context)):
        return [Part(sentence, "swap")]
    for pause in _PAUSE.finditer(sentence) if len(sentence.split()) > 3 else ():
        first, second = sentence[: pause.start()], sentence[pause.end() :]
        if not (first and second):
            continue
        opening, closing = _likeliest(chances(first)), _likeliest(chances(second))
        if opening in _CHANGES and min(chances(first)[opening], _share(chances(second), closing)) > _SURE:
            follows = closing in _QUESTIONS or (closing == "story" and opening in ("undo", "original", "new"))
            # In "if she calls and says where it is", the second half is no question.
            if follows and len(second.split()) > 1 and (opening, pause[0]) != ("suppose", " and "):
                return [Part(first, opening), Part(second, closing)]
    story = chances(sentence)["story"]
    if _states_something(sentence, context):
        odds = _STATED ** (1 + sentence.endswith("."))
        story = odds * story / (odds * story + 1 - story)
    request = _likeliest({name: chance for name, chance in chances(sentence).items() if name != "story"})
    is_clear = request == "question" or chances(sentence)[request] > _SURE
    if sentence.endswith("?") and not _RUN_ON.search(sentence, 30) and not _is_quoted(sentence):
        return [Part(sentence, request, is_clear=is_clear)]
    is_linked = named_in(sentence, context) or stems(sentence) & stems(" ".join(context.story))
    if story > _STORY and context.story and not (is_linked or _states_something(sentence, context)):
        return [Part(sentence, "story", request)]
    is_opening = not context.story and (request in ("correct", "edit") or len(sentence.split()) > _OPENING_WORDS)
    if story > _STORY or (is_opening and not is_question(sentence)) or _run_on(sentence, chances):
        return [Part(sentence, "story")]
    return [Part(sentence, request, "story" if story > _NOT_STORY else None, is_clear)]


def _states_something(sentence: str, context: Context) -> bool:
    """It starts with one of the story's people, and goes on with a verb. The classifier does not know their names."""
    if re.search(r"(?i)\b(?:where|what|who|when)\W*$|\bwants to know\b", sentence):
        return False
    clause = re.sub(r"(?i)^(?:and |then |later |so )*", "", sentence)
    subject = next((found for found, _ in mentions(clause, context) if not found.start()), None)
    subject = subject or re.match(r"(?i)s?he|they", clause)
    return bool(subject and re.match(r" \w+(?:s|ed)\b", clause[subject.end() :]))


def _of_a_text(text: str, chances: Classify, may_open: bool) -> list[Part]:
    """The text keeps its layout."""
    before: list[Part] = []
    while may_open and (opening := re.match(r"(?s)\s*(?P<words>[^.!?:\n]{2,80}[.!?:,\n])\s*(?=\S)", text)):
        words, rest = opening["words"].strip(), text[opening.end() :]
        is_speaker = words.endswith(":") and turns(split_sentences(text)[:8])[0].speaker
        if (
            is_speaker
            or named_in(words, Context(story=[rest[:2000]]))
            or _share(chances(words), *_OPENINGS) < _SURE
            or len(before) == _MOST_MIXED
        ):
            break
        before, text = [*before, Part(words, "new" if chances(words)["new"] > _NOT_STORY else "preamble")], rest
    story, questions = _asked_at_the_end(text, chances)
    asked = [Part(each, _likeliest({name: chances(each)[name] for name in _QUESTIONS})) for each in questions]
    return [*before, *[Part(story, "story")] * bool(story.strip()), *asked]


def _asked_at_the_end(text: str, chances: Classify) -> tuple[str, list[str]]:
    steps, questions = story_and_questions(text)
    said = turns([*steps, *questions])
    last_line = text.rstrip().rsplit("\n", 1)[-1]
    if said and said[-1].speaker:
        # Within a speaker's line or a mail's paragraph, a question is one of the story's.
        is_apart = "\n\n" in text and last_line == text.rstrip().rsplit("\n\n", 1)[-1]
        if ":" in unlabelled(last_line) or not (is_apart or not said[-1].addressees):
            return text, []
        steps, questions = story_and_questions(last_line)
        if steps[1:] or not (asked := questions or [each for each in steps if _is_asking(each, chances)]):
            return text, []
        return text.rstrip().removesuffix(last_line), asked
    if questions and _is_quoted(questions[0]):
        return text, []
    if not questions and steps and _is_asking(steps[-1], chances):
        questions = [steps.pop()]
    elif steps or questions:
        last = (questions or steps)[0 if questions else -1]
        if halves := _run_on(last, chances):
            steps, questions = [*(steps if questions else steps[:-1]), halves[0]], [halves[1], *questions[1:]]
    if not questions:
        return text, []
    cuts = [found.start() for found in re.finditer(rf"(?i){re.escape(questions[0].split()[0])}", text)]
    whole = (text[:cut] for cut in cuts[: -_MOST_REQUESTS - 1 : -1] if split_sentences(text[:cut]) == steps)
    return next(whole, "".join(step + (" " if step[-1] in '.!?"' else "\n\n") for step in steps)), questions


def _run_on(sentence: str, chances: Classify) -> tuple[str, str] | None:
    """A story and its question, typed with no stop between them."""
    for joint in _RUN_ON.finditer(sentence, max(0, len(sentence) - _LONGEST)):
        told, asked = sentence[: joint.start()], sentence[joint.end() :]
        is_long = len(told.split()) > 5 and not is_question(told) and not re.match(r"(?i)if|when|after|before", told)
        is_long = is_long and not re.search(r"(?i)\bwhich \w+$", told)
        if is_long and chances(told)["story"] > _SURE and _is_asking(asked, chances):
            return told, asked
    return None


def _is_asking(sentence: str, chances: Classify) -> bool:
    return _share(chances(sentence), *_QUESTIONS) > (0.9 if sentence.endswith(".") else _SURE) and not _is_quoted(
        sentence
    )


def _is_quoted(sentence: str) -> bool:
    return sentence.count('"') % 2 == 1 or sentence.endswith('"')


def _likeliest(chances: Chances) -> str:
    return max(chances, key=chances.__getitem__)


def _share(chances: Chances, *intents: str) -> float:
    """Kinds of question count together."""
    names: Sequence[str] = [*_QUESTIONS] if _QUESTIONS.issuperset(intents) else intents
    return sum(chances[name] for name in names)
