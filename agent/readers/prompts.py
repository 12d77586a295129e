"""What a model is told when it reads a scene, and when it reads a question."""

import json
from collections.abc import Iterable, Sequence

from doxa.simulator.convention import Convention
from doxa.simulator.problem import Problem
from doxa.simulator.story import Fact, Story, value_words

SCENE = """\
You write down who learns what in a text. A program will replay your events to answer questions that you do not see, \
about who knows or believes anything that the text says, and what they think that others believe. So cover every \
matter that someone could know, miss or be wrong about, small ones too. Reply with JSON alone:

{"people": [{"name", "aliases"}], "events": [{"step", "quote", "fact", "value", "kind", "witnesses", "exceptions", \
"flashback"}], "present": [names]}

people: each person or group that is new, under one name that you then always use. aliases are their other names. \
Include a narrator, and those who are only spoken of.
present: who can see and hear what goes on when the passage ends.

events, in the order in which they happen, which may not be the order of telling:
- step, quote: the number of the line that supports the event, and a few words copied exactly from it.
- fact: a clause such as "where the key is", "who broke the vase" or "whether Ann is pregnant". Word it exactly alike \
each time. A place and a time are two facts. Make rival accounts values of one fact, and not separate facts.
- value: a few of the text's words, alike each time, or "yes" or "no" for a "whether". It is null where someone loses \
a belief and gains no other, as on finding a place empty.
- kind: "true" if the fact has that value at that moment, whether it is done, seen, narrated or truly told. "claim" \
for a lie, a mistake, an assumption, or news that is out of date.
- witnesses: who openly takes it in, with the doer or speaker. Each then believes it, and thinks that all the others \
do. Everyone else keeps their old belief, and is thought to. Use one event for each occasion on which people learn it. \
If a teller knows that others have heard it too, say so with exceptions.
- exceptions: {"chain", "stance"}. The chain ["Ann"] is Ann herself. ["Bob", "Ann"] is Ann as Bob thinks of her. \
The stance is "accepts", "rejects" or "unaware".
  A liar, or a listener who is not taken in: a witness, with ["Ann"] rejects. If Bob knows that Ann is lying, add \
["Bob", "Ann"] rejects.
  An unseen watcher or a Bcc: no witness, with ["Ann"] accepts. If Bob alone knows that she is there, add \
["Bob", "Ann"] accepts.
  Someone who only seems to attend, or never reads the message: a witness, with ["Ann"] unaware.
  When Bob learns what the absent Ann believes: an event with that value, and ["Bob", "Ann"] accepts. If he does not \
share the belief, it is a claim with ["Bob"] rejects.
- flashback: true only if it happens before the earlier passages.

Give the state of things before a change or a secret too, with all who believed it, even if the text only implies it: \
that someone is alive, or that a plan stands. When a change has consequences for another fact, add an event for that.

Example. For
1. Ida put her ring in the teapot while Ulf read the paper beside her, and went out.
2. Ulf pawned it, never noticing Eva on the stairs.
3. "The cat knocked it down the drain," he told Ida that night.
write
{"people": [{"name": "Ida", "aliases": []}, {"name": "Ulf", "aliases": []}, {"name": "Eva", "aliases": []}], "events": [
{"step": 1, "quote": "put her ring in the teapot", "fact": "where Ida's ring is", "value": "teapot", "kind": "true", \
"witnesses": ["Ida", "Ulf"], "exceptions": [], "flashback": false},
{"step": 2, "quote": "Ulf pawned it", "fact": "where Ida's ring is", "value": "pawned", "kind": "true", \
"witnesses": ["Ulf"], "exceptions": [{"chain": ["Eva"], "stance": "accepts"}], "flashback": false},
{"step": 2, "quote": "Ulf pawned it", "fact": "who lost Ida her ring", "value": "Ulf", "kind": "true", \
"witnesses": ["Ulf"], "exceptions": [{"chain": ["Eva"], "stance": "accepts"}], "flashback": false},
{"step": 2, "quote": "Eva on the stairs", "fact": "whether Eva saw Ulf take the ring", "value": "yes", "kind": "true", \
"witnesses": ["Eva"], "exceptions": [], "flashback": false},
{"step": 3, "quote": "down the drain", "fact": "where Ida's ring is", "value": "down the drain", "kind": "claim", \
"witnesses": ["Ulf", "Ida"], "exceptions": [{"chain": ["Ulf"], "stance": "rejects"}], "flashback": false},
{"step": 3, "quote": "The cat knocked it", "fact": "who lost Ida her ring", "value": "the cat", "kind": "claim", \
"witnesses": ["Ulf", "Ida"], "exceptions": [{"chain": ["Ulf"], "stance": "rejects"}], "flashback": false}
], "present": ["Ulf", "Ida"]}"""

QUESTION = """\
You turn a question about a story into a query. A program that knows who learnt what will answer it, so do not try \
to. Reply with JSON alone:

{"type", "fact", "believers", "attitude", "values", "negated", "among", "time", "step", \
"options": [{"option", "means"}]}

- type: "value" asks for a fact's value, or for what someone will do given their belief about it. "whether" wants yes \
or no. "who" asks which people know or believe something. "when" asks when someone came to. "other" is anything that \
no listed fact decides, such as a motive or a feeling.
- fact: the number of the fact that decides the answer.
- believers: whose belief it is, outermost first. "Where does Ann think Bob will look?" has ["Ann", "Bob"], and a \
question about reality has []. For "who", put "?" in place of the person sought.
- attitude, for "whether", "who" and "when": what is asked of the last believer. "believes" that the fact has one of \
the values. "knows" that it has one of them or, with no values, knows its present value. Is "mistaken" about it.
- values: those of the fact's values that the question proposes, copied exactly.
- negated: true if it asks who does not, or whether someone does not.
- among, for "who": the people that the question is limited to, or [] for all.
- time: "end"; "start" for the first value or belief; or "before" or "after" the line numbered step.
- options: for each numbered option, the results that make it right: values copied exactly, "unknown" for having no \
belief, "yes" or "no", or for "who" the people that it names.

Example. For "Does Eva think that Ida still expects her ring to be in the teapot?" with the options 1. She does and \
2. She does not, where fact 1 is where Ida's ring is, write
{"type": "whether", "fact": 1, "believers": ["Eva", "Ida"], "attitude": "believes", "values": ["teapot"], \
"negated": false, "among": [], "time": "end", "step": null, "options": [{"option": 1, "means": ["yes"]}, \
{"option": 2, "means": ["no"]}]}"""

_RECALLED = 8
"""Steps of the scene before."""


def scene_turn(story: Story, scene: range, present: Sequence[str]) -> str:
    """`story` has what the scenes before it gave."""
    parts = [f"Rules: {story.convention.summary}"] * (story.convention is not Convention.EVERYDAY)
    if scene.start:
        recalled = _lines(story, range(max(0, scene.start - _RECALLED), scene.start))
        parts += [_known(story), f"Present: {', '.join(present)}", f"Already read:\n{recalled}"]
    return "\n\n".join([*parts, f"Read this passage:\n{_lines(story, scene)}"])


def question_turn(story: Story, problem: Problem) -> str:
    """It shows the lines that date the events, but not who learnt of them."""
    lines = _lines(story, sorted({event.span.step for event in story.events}))
    options = "".join(f"\n{number}. {choice}" for number, choice in enumerate(problem.choices, 1))
    return f"{_known(story)}\n\nLines:\n{lines}\n\nQuestion: {problem.question}" + (options and f"\nOptions:{options}")


def facts_of(story: Story) -> dict[Fact, list[str]]:
    """Each with its values, in the order in which the prompts number them."""
    facts: dict[Fact, dict[str, None]] = {}
    for event in story.events:
        for fact, value in event.facts.items():
            facts.setdefault(fact, {}).update(dict.fromkeys(filter(None, [value_words(value)])))
    return {fact: list(values) for fact, values in facts.items()}


def _known(story: Story) -> str:
    people = (entity for entity in story.entities if entity.kind == "person")
    named = (each.name + (f" ({', '.join(each.aliases)})" if each.aliases else "") for each in people)
    facts = enumerate(facts_of(story).items(), 1)
    listed = (
        f"\n{number}. {fact.subject}: {json.dumps(values, ensure_ascii=False)}" for number, (fact, values) in facts
    )
    return f"People: {'; '.join(named)}\n\nFacts, with their values:{''.join(listed)}"


def _lines(story: Story, steps: Iterable[int]) -> str:
    return "\n".join(f"{step + 1}. {story.steps[step]}" for step in steps)
