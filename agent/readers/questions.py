"""The query that a model wrote for a question, and which option the belief engine's answer then is."""

from collections.abc import Sequence
from dataclasses import replace

from doxa.agent.readers.prompts import facts_of
from doxa.agent.readers.scenes import person_called
from doxa.agent.readers.schema import QuestionForm
from doxa.simulator.logic.formula import Believes, Formula, Knows
from doxa.simulator.query import WHO, After, Before, Holds, Is, KnowsValue, Mistaken, Time, ValueOf, When, Who, believed
from doxa.simulator.reader import Reading
from doxa.simulator.story import Entity, Fact, Span, Story, value_words
from doxa.simulator.text.answers import NOBODY, meaning, read_alike, same_answer
from doxa.simulator.text.choices import matching_choice


def reading_of(story: Story, form: QuestionForm) -> Reading:
    """It has no query if the form names a fact, a person or a step that the story lacks."""
    facts = facts_of(story)
    chain = [name if name == WHO and form.type == "who" else _person(story, name) for name in form.believers]
    at = _time(form, story)
    if form.type == "other" or not 0 < (form.fact or 0) <= len(facts) or not all(chain) or not at:
        return Reading(story, None)
    fact = list(facts)[(form.fact or 0) - 1]
    values = tuple(next((known for known in facts[fact] if same_answer(known, v)), v) for v in form.values)
    story = _with_values(story, fact)
    if form.type == "value":
        return Reading(story, ValueOf(tuple(chain), fact, at))
    if form.type == "who":
        formula = _formula(form, chain if WHO in chain else [*chain, WHO], fact, values)
        return Reading(story, Who(formula, at, tuple(filter(None, (_person(story, name) for name in form.among)))))
    return Reading(story, (Holds if form.type == "whether" else When)(_formula(form, chain, fact, values), at))


def chosen_option(reading: Reading, form: QuestionForm, choices: Sequence[str]) -> str | None:
    """By what the model said that each means, or else by their words."""
    answer = reading.answer.text
    means = {choices[each.option - 1]: each.means for each in form.options if 0 < each.option <= len(choices)}
    if isinstance(reading.query, Who):
        fitting = _naming(reading.story, answer, means)
    else:
        fitting = [choice for choice, results in means.items() if any(read_alike(answer, each) for each in results)]
    return fitting[0] if len(fitting) == 1 else matching_choice(answer, choices)


def _naming(story: Story, answer: str | None, means: dict[str, list[str]]) -> list[str]:
    """People whom no option names, such as the one whose secret it is, do not count."""
    groups = {choice: {_person(story, name) for name in names} - {""} for choice, names in means.items()}
    named = () if answer == NOBODY else meaning(answer).names
    found = {person for person in set().union(*groups.values()) if set(meaning(person).names) <= set(named)}
    return [choice for choice, group in groups.items() if group == found]


def _formula(form: QuestionForm, chain: Sequence[str], fact: Fact, values: tuple[str, ...]) -> Formula:
    proposed = Is(fact, values or ("yes",))
    if not chain:
        return ~proposed if form.negated else proposed
    *outer, last = chain
    attitude: Formula
    if form.attitude == "mistaken":
        attitude = Mistaken(last, fact)
    elif form.attitude == "believes":
        attitude = Believes(last, proposed)
    else:
        attitude = Knows(last, proposed) if values else KnowsValue(last, fact)
    # "Who doesn't think that Bob knows?" denies the sought person's belief, and not Bob's.
    denied = chain.index(WHO) if WHO in chain else len(outer)
    inner = believed(outer[denied:], attitude)
    return believed(outer[:denied], ~inner if form.negated else inner)


def _time(form: QuestionForm, story: Story) -> Time | None:
    if form.time in ("end", "start"):
        return "end" if form.time == "end" else "start"
    if form.step is None or not 0 < form.step <= len(story.steps):
        return None
    return (Before if form.time == "before" else After)((Span(form.step - 1),))


def _person(story: Story, name: str) -> str:
    return person.name if (person := person_called(story.entities, name)) else ""


def _with_values(story: Story, fact: Fact) -> Story:
    """They are what a generator may propose."""
    steps: dict[str, int] = {}
    for event in story.events:
        if words := value_words(event.facts.get(fact)):
            steps.setdefault(words, event.span.step)
    return replace(story, entities=(*story.entities, *(Entity(words, "value", step) for words, step in steps.items())))
