"""Finds the questions in a text, and spells out short ones such as "And Anne?"."""

import re
from collections.abc import Sequence

from doxa.simulator.text.sentences import split_sentences

_OPENS_QUESTION = re.compile(
    r"(?:question\b|where|what|who|which|why|how|does|do|did|is|are|was|were|will|would|can|in which)\b", re.IGNORECASE
)
_LABEL = re.compile(r"(?i)^\s*(?:(?:(?:[\w-]+ ){0,3}questions?|q)(?: ?\d+)?:|(?:question |q)\d+[.)]|\(?[a-h]\))\s*")
_OPENS_YES_OR_NO = re.compile(
    r"(?i)(?:did|does|do|is|are|was|were|will|would|has|had|can|could|should) (?!you |will |would )"
)
_UNFINISHED = re.compile(r"(?:\b(?:the|of|that it is)(?: ?(?:\.\.\.|…))?|___\.?)$")
_BELIEF_VERB = r"(?:thinks?|believes?|expects?|supposes?|assumes?|knows?|looks?|search(?:es)?)"
BELIEVER = re.compile(rf"(?<=\s)([^\W\d_][\w-]+)(?: will| would| really)?(?= {_BELIEF_VERB}\b)")
_AUXILIARY = r"(?:does|do|did|is|are|was|were|will|would)"
_JOINT = re.compile(rf"(?i),? and (?=(?:where|what|who|which \w+) (?:{_AUXILIARY}|knows)\b)|, and (?={_AUXILIARY}\b)")
_OF_THE_LAST = re.compile(r"(?i)(?:true or false|yes or no|(?:is (?:that|this) )?(?:true|right|correct))\?")
_SOMEONE_ELSE = re.compile(r"(?i)(?:(?:and )?(?:what|how) about|and) (?P<person>(?:the )?[\w.'-]+(?: [A-Z]\w+)?)\?")
_PRONOUN_OWNER = re.compile(r"\b(?:her|his|their)\b(?= \w)", re.IGNORECASE)
_SUBJECT = re.compile(
    r"(?i)\b(?:the|her|his|their) (?!(?:very )?(?:start|beginning|end)\W*$)([\w-]+(?: [\w-]+)*?)"
    r"(?= (?:is|are|was|were|really|actually|now|at|contains|first|originally|in the beginning)\b|\W*$)"
)
_TITLE = r"(?:(?i:dr|mr|mrs|ms|mx|prof)\.? |[Tt]he )?"


def unlabelled(question: str) -> str:
    """Without a label such as "Q1:" or "Memory question:"."""
    return _LABEL.sub("", question)


def is_question(sentence: str) -> bool:
    """An unfinished sentence, such as "She will look in the", counts as one."""
    opens = bool(_OPENS_QUESTION.match(unlabelled(sentence))) and not sentence.endswith((".", "!"))
    return sentence.endswith("?") or opens or bool(_UNFINISHED.search(sentence))


def is_asked_outright(question: str) -> bool:
    return "?" in question or bool(_OPENS_QUESTION.match(unlabelled(question)))


def asks_yes_or_no(question: str) -> bool:
    """Not if it offers alternatives, other than "or not" and "yes or no"."""
    offers = re.search(r" or (?!not\W*$|no\W*$|false\W*$)", question)
    # It may have a lead-in, such as "When she returns, ".
    opens = _OPENS_YES_OR_NO.match(question) or _OPENS_YES_OR_NO.match(re.split(r"[,.:] ", question)[-1])
    return bool(opens) and not offers and not _UNFINISHED.search(question)


def story_and_questions(text: str) -> tuple[list[str], list[str]]:
    """The questions are those that the text ends with."""
    lines = text.splitlines()
    for at in reversed(range(len(lines))):
        if (bare := unlabelled(lines[at]).strip()) and not is_question(bare):
            break
        # A labelled question starts afresh, however the line before it ends.
        lines[at] = bare if bare == lines[at].strip() else f"\n{bare}\n"
    steps = split_sentences("\n".join(lines))
    asked: list[str] = []
    while steps and is_question(steps[-1]):
        asked.insert(0, steps.pop())
    if len(steps) > 1 and len(asked) == 1 and _OF_THE_LAST.fullmatch(asked[0]):
        asked = [f"Is it true that {steps.pop().rstrip('.')}?"]
    return steps, separate_questions(asked, steps)


def separate_questions(sentences: Sequence[str], story: Sequence[str]) -> list[str]:
    questions: list[str] = []
    for sentence in map(unlabelled, sentences):
        short = _SOMEONE_ELSE.fullmatch(sentence)
        if questions and short and (person := as_in_story(short["person"], story)):
            questions += about_person(questions[-1], person)[-1:] or [sentence]
            continue
        parts = _JOINT.split(re.sub(r"(?i)^(?:and|also),? (?=wh|do|did|is )", "", sentence))
        if parts != [sentence]:
            parts = [f"{part[:1].upper()}{part[1:].rstrip('?')}?" for part in parts]
        questions += parts
    return list(dict.fromkeys(questions))


def as_in_story(phrase: str, story: Sequence[str]) -> str | None:
    """The phrase as the story spells it, if the story has it."""
    found = re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", " ".join(story), re.IGNORECASE)
    return re.sub(r"^The ", "the ", found[0]) if found else None


def believers(question: str) -> list[str]:
    """The people of the question's chain, with their titles."""
    spans = (
        re.search(rf"{_TITLE}{re.escape(found[1])}$", question[: found.end(1)]) for found in BELIEVER.finditer(question)
    )
    return [span[0] for span in spans if span]


def about_person(question: str, person: str) -> list[str]:
    """The question, asked about someone else. A chain of several people can be changed in several ways."""
    chain = believers(question)
    question = _PRONOUN_OWNER.sub("the", question)
    if not chain:
        return _reworded(question, person)
    others = [at for at, member in enumerate(chain) if member.casefold() != person.casefold()]
    chains = [[person if at == place else member for at, member in enumerate(chain)] for place in others]
    questions = [_with_chain(question, chain, new) for new in chains if len(set(map(str.casefold, new))) == len(new)]
    if len(chain) > 1:
        questions += _reworded(question, person)
    return list(dict.fromkeys(questions)) or [question]


def about_thing(question: str, thing: str) -> list[str]:
    mentions = list(_SUBJECT.finditer(question))
    return [f"{question[: found.start()]}the {thing}{question[found.end() :]}" for found in mentions[-1:]]


def _reworded(question: str, person: str) -> list[str]:
    """A plain question about the same matter, for one believer. Empty if no matter is found."""
    mentions = list(_SUBJECT.finditer(question))
    if not mentions and not question.casefold().startswith("where"):
        return []
    subject = f"the {mentions[-1][1]}" if mentions else "it"
    if question.casefold().startswith("what"):
        return [f"What does {person} think is in {subject}?"]
    verb = "are" if mentions and re.search(r"\b(?:are|were)\b", question) else "is"
    return [f"Where does {person} think {subject} {verb}?"]


def _with_chain(question: str, old: list[str], new: list[str]) -> str:
    rewritten, rest = "", question
    for before, after in zip(old, new, strict=True):
        lead, rest = re.split(rf"(?<!\w){re.escape(before)}(?!\w)", rest, maxsplit=1)
        rewritten += lead + after
    return rewritten + rest
