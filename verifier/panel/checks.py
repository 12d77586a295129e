"""What must hold of a reading before its answer is `verified`, however sure the networks are."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from doxa.simulator.belief.beliefs import Beliefs
from doxa.simulator.belief.timeline import Moment
from doxa.simulator.belief.view import reaches
from doxa.simulator.belief.wording import ATTITUDE
from doxa.simulator.problem import Problem
from doxa.simulator.reader import Reading
from doxa.simulator.support.errors import quoted
from doxa.simulator.text.clauses import clauses, words_of
from doxa.simulator.text.layout import is_word
from doxa.simulator.text.lexicon import KIN, NEVER_IN_A_NAME, NOUNS
from doxa.simulator.text.mentions import is_misspelling
from doxa.simulator.text.questions import believers
from doxa.simulator.text.restatements import short_answer
from doxa.simulator.text.turns import turns
from doxa.verifier.panel.ballot import ENTAILMENT, PROSE, READER, Ballot, is_short_story
from doxa.verifier.panel.questions import NEGATION, doubts_of_the_question
from doxa.verifier.protocol import PASS_MARK
from doxa.verifier.reader.document import content_words
from doxa.verifier.reader.prediction import Prediction

_NEWS = re.compile(
    r"(?i)\b(?:t(?:ell|old)|sa(?:y|id)|text|writ|wrote|call|read|rang|phon|repl|know|knew|think|believ|assum|learn|"
    r"reali[sz]|admit|confess|explain|mention|warn|notice|hear|overhear|saw\b|see[ns]?\b|watch|look|want|ask)\w*"
)
_UNDONE = re.compile(
    r"(?i)\b(?:(?:t[eo]l[ld]|ask|want|plan|mean|meant|tr[iy]|promis|offer|decid|going|about|forg[eo]t)\w*(?: \w+)? to|"
    r"(?<!the )(?<!his )(?<!her )will|should|would|could|might|almost|nearly|if|pretend\w*|dream\w*|imagin\w*) [^,;.]*$"
)
_SENDING = re.compile(r"(?i)\b(?:t[eo]l[ld]|text|shout|call|e-?mail|sen[dt]|wr[io]te|messag|announc|note\b|voicemail)")
_VAGUE = re.compile(r"(?i)\b(?:some\w+|else|other|to|from)\b|^'?s ")
_INDEFINITE = "a", "an", "another"
_SOMEONE = re.compile(r"(?i)\b(?:s?he|him|they|I|me|we|everyone|everybody|nobody|no one|both|all)\b")
_PRESENCE = re.compile(r"(?i)\b(?:together|stay|watch|with|front of|both|everyone|sit|sat|beside)")
_ABSENCE = re.compile(
    r"(?i)\b(?:le(?:ft|av)|go(?:es|ne)?\b|went|exit|out\b|outside|away|off\b|asleep|sle|nap|bed\b|secret|while|without|"
    r"not\b|never|no\b|nobody|later|after|meanwhile|un\w+n\b|\w+n't)"
)
_WORTH_SAYING = 0.35
_FIRM = 0.7
"""On a page the entailment network is often near even odds, which confirms nothing."""


def doubts(problem: Problem, prediction: Prediction, reading: Reading, ballot: Ballot, best: int) -> Iterator[str]:
    """Each is one sentence for the user, and the most telling comes first."""
    yield from _of_the_believers(problem, prediction)
    yield from doubts_of_the_question(problem.question, reading)
    yield from _of_the_text(problem, prediction, reading)
    yield from _of_the_events(problem, reading) if reading.query else ()
    yield from _of_presence(problem, prediction, reading)
    yield from _of_the_answer(problem.question, ballot, best)
    support = ballot.chances[best]
    rival = ballot.answers[int(np.nan_to_num(ballot.chances[:, ENTAILMENT]).argmax())]
    if np.isnan(support[ENTAILMENT]):
        yield "The text is too long for the second check."
    elif support[ENTAILMENT] < PASS_MARK:
        yield f"A second check of the text points to {quoted(short_answer(rival, problem.question))} instead."
    elif ballot.follows[best] < 0 or (not ballot.is_short and support[ENTAILMENT] < _FIRM):
        yield "A second check does not find that the text implies this answer."
    # On a question of yes or no, the prose network is little better than chance.
    if support[READER] < PASS_MARK or (support[PROSE] < PASS_MARK and ballot.form != "polar"):
        yield least_sure(prediction)


def _of_the_believers(problem: Problem, prediction: Prediction) -> Iterator[str]:
    """The reader takes a stranger, such as "the vet", for the likest of the story's people."""
    sought = re.fullmatch(r"(?i)where (?:is|was) (.+?)(?: really| now)*\?", problem.question)
    if sought and any(sought[1].casefold() == name.casefold() for each in prediction.cast for name in each.names):
        yield f"It is unclear whether {sought[1]} goes anywhere, since a person's moves are not followed."
    told = set(re.findall(r"\w+", " ".join(problem.steps).casefold()))
    told = told.union(*(kin for kin in KIN if kin & told))
    for believer in believers(problem.question) if prediction.chain else ():
        word = re.findall(r"\w+", believer.casefold())[-1]
        is_told = word in told or any(is_misspelling(word, each) for each in told)
        if not (is_told or word in NEVER_IN_A_NAME or _SOMEONE.match(word) or word.endswith("ly")):
            yield f"The story does not speak of {quoted(believer)}."


def _of_the_text(problem: Problem, prediction: Prediction, reading: Reading) -> Iterator[str]:
    """A step that makes no event is harmless unless the reader finds a trace of one, or it does something to the thing.

    What only says who saw or heard something is accounted for by the people's tracks.
    """
    told = {event.span.step for event in reading.story.events if event.span.end != 0}
    if not told:
        yield "Nothing was found in the story on what the question asks about."
    names = content_words(" ".join(name for person in prediction.cast for name in person.names))
    things = content_words(ATTITUDE.sub("", problem.question)) - names
    places = content_words(" ".join(each.name for each in reading.story.entities if each.kind == "value")) & NOUNS
    traces = zip(prediction.spans, prediction.exists, strict=True)
    faint = {prediction.document.spans[span.start].step for span, chance in traces if chance > _WORTH_SAYING}
    is_short = is_short_story(problem)
    for step in (step for step in range(len(problem.steps)) if step not in told):
        parts = (words_of(problem.steps, span) for span in clauses(problem.steps, step))
        deeds = [part for part in parts if not _NEWS.search(part) and not NEGATION.search(part)]
        is_later = step > min(told, default=-1)
        # Far from any statement, "it" is something else, and one word in common is chance.
        is_near = is_short or step - 1 in told
        needed = 1 if is_near else max(1, min(2, len(things)))
        touched = (len(_shared(part, things | places if is_near else things, is_near)) >= needed for part in deeds)
        if deeds and (step in faint or (is_later and any(touched))):
            yield f"It is unclear whether {_sentence(problem, step)} changes anything."
        odd = [word for word in re.findall(r"(?<![\w'])[a-z]{4,}\b(?!')", " ".join(deeds)) if not is_word(word)]
        if odd and is_later and is_near and odd[0] not in names and sum(odd[0] in text for text in problem.steps) == 1:
            yield f"The word {quoted(odd[0])} in sentence {step + 1} is unknown."
    words = set(re.findall(r"\w+", " ".join(problem.steps).casefold()))
    for thing in sorted(things) if is_short else ():
        owners = re.findall(rf"\b(an?|another|his|her|my|their) {re.escape(thing)}\b", " ".join(problem.steps).lower())
        has_twin = thing in words and not words.isdisjoint(
            [f"{thing}s", f"{thing}es", re.sub("e?s$", "", thing) * thing.endswith("s")]
        )
        if has_twin or any(later in _INDEFINITE or one not in (*_INDEFINITE, later) for one, later in pairwise(owners)):
            yield f"The story may have more than one {thing}."


def _shared(clause: str, things: set[str], or_pronouns: bool) -> set[str]:
    words = re.findall(r"\w+", clause.casefold())
    named = {thing for word in words for thing in things if word == thing or is_misspelling(word, thing)}
    return named | ({"it", "them"} & {*words[1:]} if or_pronouns else set())


def _of_the_events(problem: Problem, reading: Reading) -> Iterator[str]:
    """The networks take a deed that is only asked for to be done, and news that is passed on to be the latest."""
    assert reading.query
    changes, chain = [each for each in reading.story.events if each.kind == "change"], reading.query.chain
    if changes[1:] and re.match(r"(?i)what\b.* (?:in|inside|on|holds?|contains?)\b", problem.question):
        yield "It is unclear whether one thing takes the place of another, or both are there."
    for step, text in enumerate(problem.steps) if chain[1:] else ():
        is_sent = text.casefold().startswith(chain[0].casefold()) and _SENDING.search(text)
        if is_sent and not any(each.span.step >= step and reaches(each, chain[1:2]) for each in reading.story.events):
            yield f"It is unclear whether {chain[0]} thinks that {_sentence(problem, step)} got through."
    for event in (each for each in reading.story.events if each.span.end != 0):
        step, start, _ = event.span
        text = problem.steps[step]
        if event.kind == "change" and _UNDONE.search(text[:start]):
            yield f"It is unclear whether what {_sentence(problem, step)} speaks of was done."
        teller = next((who for who in reading.story.people if text.casefold().startswith(who.casefold())), None)
        if teller and (verb := _NEWS.match(text[len(teller) + 1 :])) and verb[0].startswith(("t", "call", "phon")):
            own = Beliefs(reading.timeline, (teller,), Moment(step - 1), []).words(reading.query.fact)
            is_unnamed = not content_words(" ".join(map(str, event.facts.values()))) & content_words(text)
            if is_unnamed and own not in event.facts.values():
                yield f"It is unclear what {teller} passes on in {_sentence(problem, step)}."


def _of_the_answer(question: str, ballot: Ballot, best: int) -> Iterator[str]:
    """An open answer is some words of the text, and those may be the wrong ones."""
    answer = ballot.answers[best]
    is_echo = content_words(answer) <= content_words(question) and " or " not in question
    if ballot.form == "open" and (is_echo or _VAGUE.search(answer) or re.match(r"(?i)how m", question)):
        yield f"The words {quoted(answer)} may not be the whole answer."


def _of_presence(problem: Problem, prediction: Prediction, reading: Reading) -> Iterator[str]:
    """Whether someone took in the last change must rest on some words of the story, and not on a default."""
    changes = [event for event in reading.story.events if event.kind == "change" and event.span.end != 0]
    if not (changes[1:] or (changes and len(reading.story.events) > 1)) or not prediction.chain:
        return
    last, person = max(changes, key=lambda event: event.time), prediction.cast[prediction.chain[-1]]
    rest, names = " ".join(problem.steps[last.span.step :]), content_words(" ".join(person.names))
    if any(turn.speaker for turn in turns(problem.steps)) or names & content_words(rest) or _SOMEONE.search(rest):
        return
    has_it = any(last.audience.stance(name) != "unaware" for name in person.names)
    if not (_PRESENCE if has_it else _ABSENCE).search(" ".join(problem.steps)):
        verb = "took in" if has_it else "missed"
        yield f"It was assumed that {person.entity.name} {verb} {_sentence(problem, last.span.step)}."


def least_sure(prediction: Prediction) -> str:
    """Of the judgements that the answer may turn on."""
    problem, document = prediction.problem, prediction.document
    people = prediction.candidates if prediction.outcomes.groups is not None else prediction.chain
    found = [(1 - prediction.certainty, "It is unclear what the question asks, or whom it asks about.")]
    for at, (span, chance) in enumerate(zip(prediction.spans, prediction.exists, strict=True)):
        sentence, words = _sentence(problem, document.spans[span.start].step), quoted(document.quote(span))
        found.append((min(chance, 1 - chance), f"It is unclear whether {words} in {sentence} bears on the question."))
        for person in people:
            name, perception = prediction.cast[person].entity.name, prediction.perception[person, at].softmax(0)
            aware, rejects = float(perception[1:3].sum()), float(prediction.rejects[person, at].sigmoid())
            found.append((chance * min(aware, 1 - aware), f"It is unclear whether {name} is aware of {sentence}."))
            found.append(
                (chance * aware * min(rejects, 1 - rejects), f"It is unclear whether {name} believes {sentence}.")
            )
    return max(found, key=lambda each: each[0])[1]


def _sentence(problem: Problem, step: int) -> str:
    return f"sentence {step + 1} ({quoted(problem.steps[step].rstrip('.'))})"
