"""The calls for a message that supposes something, or mends the story or its reading."""

import re
from collections.abc import Callable

from doxa.agent.chat import calls as c
from doxa.agent.chat.calls import Option, Plan
from doxa.agent.chat.context import Context
from doxa.agent.chat.guidance import EDIT
from doxa.agent.chat.people import cast_of, fits, mentions, named_in, put_forward
from doxa.agent.chat.planner import wording
from doxa.agent.chat.planner.edits import deletions_in, edit_in
from doxa.agent.chat.planner.inquiries import Meaning
from doxa.simulator.text.clauses import SPEECH, matches, words_of
from doxa.simulator.what_if.rewriting import is_counterfactual

_SUPPOSING = re.compile(
    r"(?i)^.*?\b(?:what (?:would happen |happens |changes |about )?if|how about if|suppos(?:e|ing)|imagine|pretend|"
    r"assum(?:e|ing)|say|hypothetical(?:ly)?|if|posit|counterfactual|argument's sake|"
    r"(?:case|version|scenario|alternative|world)(?: where| in which|(?=[,:])))"
    r"\b[,:]?(?: that| instead| for a (?:moment|second))* "
)
_CONSEQUENCE = re.compile(
    r"(?i)[,;]? (?:then )?(?=(?:where|what(?: time| day)?|who|when|how \w+|which (?!is )\w+) "
    r"(?:would|will|does|then|is the answer)\b|"
    r"(?<=[,;] )(?:would|does|will|is) \w+|(?:would|does|will) (?:s?he|they|i) |who(?:'?s| is| knows)\b|"
    r"(?<!he )(?<!they )(?<!it )(?<!that )would \w+ (?:still |even )?(?:know|think|find|look|believe|go)\b)"
)
_BLAME = re.compile(r"(?i)^.*\b(?:wrong|mistake|misread|incorrect|not right|remember|forg[eo]t)\b(?: that)?[,:;.-]* ")


def _suppose(words: str, context: Context) -> Meaning:
    words = wording.unpadded(words) if not re.match(r"(?i)\W*and\b", words) else words.strip(" ?.!")
    if last := re.fullmatch(r"(?i)(?P<asked>(?:would|will|where|who|does|do|is)\b.+?),? if (?P<what>.+)", words):
        what, asked = last["what"], [last["asked"]]
    else:
        what, *asked = _CONSEQUENCE.split(_SUPPOSING.sub("", words), maxsplit=1)
    what = _spelt_out(what)
    if inverted := re.match(r"(?i)had (?P<who>(?:the |his |her |m(?:r|rs|s)\.? )?\w+) ", what):
        what = f"{inverted['who']} had {what[inverted.end() :]}"
    asked = [each for each in asked if not re.fullmatch(r"(?i)what(?: then| is the answer)?", each)]
    # "If she comes back, where will she look?" supposes nothing that the story lacks.
    if asked and words[:3].casefold() == "if " and not is_counterfactual(what) and "would" not in asked[0]:
        return None
    what = wording.with_names(_with_doer(what, context), context)
    after = put_forward(what, context)
    question = wording.as_question(asked[0], after) if asked else None
    also = bool(re.match(r"(?i)\W*and\b", words) or re.search(r"(?i)\b(?:also|as well|on top of)\b", words))
    return c.Suppose(what=what or words, question=question, also=also)


def _with_doer(what: str, context: Context) -> str:
    """In "she had never left", "she" is whoever left."""
    if (pronoun := re.match(r"(?i)s?he\b", what)) and re.search(r"(?i)\b(?:not|never)\b|n't\b", what):
        for span in matches(what, context.story, cast_of(context))[:1]:
            doer = next(iter(named_in(context.story[span.step][: span.end], context)[-1:]), None)
            if doer and fits(pronoun[0], doer, context) and words_of(context.story, span).startswith(doer):
                return doer + what[pronoun.end() :]
    return what


def _spelt_out(words: str) -> str:
    return re.sub(f"(?i){wording.BARE_NEGATION}", r"\1n't", re.sub(r"(?i)\b(s?he|they|i|we)'d\b", r"\1 had", words))


def _edit(words: str, context: Context) -> Meaning:
    said = re.fullmatch(r"(?i)(?:correction|edit|update|sorry|actually|oops|wait)\W+(?P<what>.+)", words)
    if said and named_in(words, context) and not edit_in(words, context):
        return c.Correct(what=said["what"])
    if (so := re.search(r"(?i)\b(?:change|make) (?:it|this|that) so(?: that)? (.+)", words)) and named_in(
        so[1], context
    ):
        return c.Correct(what=so[1])
    add = Option(label="Add it to the story", calls=[c.Tell(text=words)])
    return edit_in(wording.unpadded(words), context) or Plan(
        reply=f"I cannot tell which words to change. {EDIT}", options=[add]
    )


def _correct(words: str, context: Context) -> Meaning:
    """A complaint that says nothing of anyone asks for the reasons."""
    what = _spelt_out(_BLAME.sub("", wording.unpadded(words)))
    # What comes before the first clause about someone is an apology or a complaint.
    starts = [found.end() for found in re.finditer(r"^|[,;:] (?:but )?|\bthat ", what)]
    people = {found.start() for found, who in mentions(what, context) if who != "I"}
    start = next((at for at in starts if at in people or re.match(r"(?i)(?:s?he|they) ", what[at:])), 0)
    if re.match(r"(?i)i (?:did |just )?", what) and SPEECH.search(what[:start]):
        # But "I did text him" is more of the story.
        return c.Tell(text=what)
    what = what[start:]
    if edit := edit_in(words, context):
        return edit
    if re.match(r"(?i)(?:did|does|was|is|has)n'?t ", words) and words.endswith("?"):
        return None
    if words.endswith("?") or not (named_in(what, context) or re.search(r"(?i)\b(?:s?he|they|i)\b", what)):
        return c.Justify()
    return c.Correct(what=wording.with_names(what, context))


def _delete(words: str, context: Context) -> Meaning:
    if re.search(r"(?i)\b(?:that|last|second|new) (?:\w+ )?(?:scene|addition|update|twist)\b", words):
        # The last change may be the whole story, and an undo cannot be taken back.
        undo = Option(label="Take back the last change", calls=[c.Undo()])
        return Plan(reply=f"I cannot tell which steps those are. {EDIT}", options=[undo])
    calls = deletions_in(words, context)
    return Plan(calls=calls) if calls else Plan(reply=f"I cannot tell what to take out. {EDIT}")


CHANGES: dict[str, Callable[[str, Context], Meaning]] = {
    "suppose": _suppose,
    "edit": _edit,
    "delete": _delete,
    "correct": _correct,
}
"""By intent."""
