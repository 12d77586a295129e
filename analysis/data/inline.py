"""Options that are written inside a question. They are taken out, so that a model is shown one lettering."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from doxa.analysis.data.choices import Choices, inline_labels, label_in
from doxa.simulator.support.errors import InputError, quoted
from doxa.simulator.text.choices import matching_choice

_HEADING = re.compile(r"(?i)\b(?:answer |possible )?(?:options|choices|answers):$")
_JOINT = re.compile(r"(?:[\s,;|]+or)?[\s,;|]*$")
_HOW_TO_ANSWER = re.compile(
    r"(?i)(?:^|(?<=[.?!] ))\(?(?:please|answer|reply|respond|choose|select|pick|give|output|write|return|only|which)\b"
    r"(?:[^.?!\n]*\b(?:letters?|options?|choices?|answers?|one|[A-Z] or [A-Z])\b[^.?!\n]*[.?!)]*|:$)",
    re.MULTILINE,
)
_NAMES_A_LABEL = re.compile(r"\b[B-H]\b|\([a-h]\)|\b[b-h]\b")


class _List(NamedTuple):
    options: dict[str, str]
    """By label, in capitals."""
    question: str
    """What is left without them."""
    last: bool
    """Nothing is asked after it."""
    apart: bool
    """It is no part of a sentence, or it is what the question offers with "or"."""

    @property
    def surely_options(self) -> bool:
        """Any other list may be of facts, speakers or parts of the question."""
        asks = all(re.fullmatch(r"(?is)(?:wh|how).*\?", text) for text in self.options.values())
        return self.last and self.apart and "A" in self.options and not asks


def without_options(question: str, choices: Choices, answer: str | None) -> tuple[str, Choices]:
    """The question, and the row's options: those of its columns, or else those that the question held."""
    if not (found := _list_in(question)):
        return question, choices
    options = found.options
    written = Choices(tuple(options.values()), {label: at for at, label in enumerate(options)})
    if not choices.texts:
        by_label = answer and found.last and written.slot_of(answer) is not None
        by_text = answer and found.apart and matching_choice(answer, written.texts)
        return (found.question, written) if found.surely_options or by_label or by_text else (question, choices)
    labels = [label_in(text or "") or "" for text in choices.slots]
    if sorted(labels) == sorted(options) and set(choices.texts) != set(written.texts):
        return found.question, Choices(tuple(map(options.get, labels)), {x: at for at, x in enumerate(labels)})
    same = [matching_choice(text, choices.texts) for text in written.texts]
    if len(same) == len(choices.texts) and set(same) == set(choices.texts):
        own, other = (each.slot_of(answer) if answer and answer not in same else None for each in (written, choices))
        if own is None or other is None or same[own] == choices.slots[other]:
            return found.question, choices
    elif not found.surely_options or any(map(_NAMES_A_LABEL.search, choices.texts)):
        return question, choices
    raise InputError(
        f"The question lists {quoted(' | '.join(written.texts))}, but the choices are "
        f"{quoted(' | '.join(choices.texts))}. Make them agree, or use the question's with --column choices=."
    )


def _list_in(question: str) -> _List | None:
    """The last, since a story or an example may have a list too."""
    for labels in reversed(inline_labels(question)):
        texts, rest = _texts(question, labels)
        # In "(C) Both (A) and (B)", the last two labels make no list.
        if any(text.casefold() in ("", "and", "or", "nor", "&", "+") for text in texts):
            continue
        lead = question[: labels[0].start()]
        asked = _HEADING.sub("", lead.strip()).strip()
        own_line = lead.rstrip(" ").endswith("\n") and not asked.endswith(":")
        apart = not asked or own_line or asked != lead.strip() or asked.endswith(("?", ".", "…", "_"))
        if texts[-1].endswith("?") and not texts[0].endswith("?"):
            texts[-1] = texts[-1][:-1].strip()
            if not apart and question[: labels[-1].start()].endswith(" or "):
                # With no brackets, the letters may be people's initials.
                asked, apart = f"{lead}{', '.join(texts[:-1])} or {texts[-1]}?", ")" in labels[0][0]
        else:
            apart = apart or ("?" not in question and ")" in labels[0][0] and not asked.endswith(":"))
        options = {re.sub(r"\W", "", label[0]).upper(): text for label, text in zip(labels, texts, strict=True)}
        last = bool(asked) and not rest.endswith("?")
        return _List(options, f"{asked}\n{rest}".strip(), last, apart)
    return None


def _texts(question: str, labels: Sequence[re.Match[str]]) -> tuple[list[str], str]:
    """Also what follows them, but for how to answer: Doxa says that itself."""
    pairs = pairwise(labels)
    texts = [_JOINT.sub("", " ".join(question[label.end() : after.start()].split())) for label, after in pairs]
    final, _, rest = question[labels[-1].end() :].strip().partition("\n")
    if told := _HOW_TO_ANSWER.search(final, 1):
        final = final[: told.start()]
    final = final.strip() if texts[0].endswith(".") else final.strip().removesuffix(".")
    return [*texts, final], _HOW_TO_ANSWER.sub("", rest).strip()
