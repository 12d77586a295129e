"""Markdown's marks, which come along with a story from a chat assistant or a notes app. The words all stay."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_DATE = r"(?:[A-Z][a-z]{2,8},? )?(?:\d{1,4}[/.-]\d\d?(?:[/.-]\d{2,4})?,? |\d\d? [A-Z][a-z]{2,8},? )?"
STAMP = re.compile(rf"\[?{_DATE}\d\d?[:.]\d\d(?::\d\d)?(?: ?[APap][Mm])?(?:\] ?| [-–] | (?=[A-Z]))")
"""The time before a message, or before a line such as "Tom left the group"."""
_NAME = r"[*_]{0,2}[A-Z][\w.'-]*(?: [A-Z\d][\w.'-]*){0,2}[*_]{0,2}"
SPEAKER = re.compile(rf"(?:{STAMP.pattern}|\[[\d:/., APM-]+\] ?)?{_NAME}:[*_]{{0,2}} ")
"""How a line of a chat or a play begins."""

_NICKNAME = re.compile(r"<\S+> (?:\| )?")
_QUOTE = re.compile(r"^(?:>\s*)+")
_FENCE = re.compile(r"(?:`{3,}|~{3,}) ?[\w-]*")
_HEADING = re.compile(r"#{1,6}\s+(?P<words>.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_ALL_BOLD = re.compile(r"(\*\*\*?|__)(?P<words>[^*_]+)\1(?P<colon>:?)")
_ADDRESS = re.compile(r"\[[^\]]+\]: +<?(?:https?://|www\.|[./#])\S+(?: \".*\")?")
_FRONT_MATTER = re.compile(r"(?i)(?:title|author|date|tags|layout|source|created): .*")
_INLINE_MARK = re.compile(r"[*`\\]|\]\(|&#?\w+;|(?<![^\W_])_")
# A product or a blank to fill in, which Markdown would take for emphasis.
_LITERAL = re.compile(r"(?<=\d)\*(?=\d)|(?<!\w)_{3,}(?!\w)")
_STARRED = re.compile(r"(?<![*\w\\])\*(?P<words>[^*\s](?:[^*\n]*[^*\s])?)\*(?![*\w])")
_LONGEST_PARSED = 5_000


class Line(NamedTuple):
    text: str
    heading: bool = False


def unmarked_lines(text: str) -> Iterator[Line]:
    """Without the marks of quotes, fences and headings. Lists and emphasis are left for later."""
    lines = [line.strip() for line in text.strip().splitlines()]
    if lines[:1] == ["---"] and "---" in lines[1:]:
        end = lines.index("---", 1)
        lines = lines[end:] if all(map(_FRONT_MATTER.fullmatch, lines[1:end])) else lines
    # A quotation among other lines may be the message that an e-mail answers, so its edges end sentences.
    bare = [_QUOTE.sub("", line).removesuffix("\\") for line in lines]
    for at, line in enumerate(bare):
        if at and lines[at].startswith(">") and not lines[at - 1].startswith(">"):
            yield Line("")
        yield _line(line, bare[at - 1 : at], bare[at + 1 : at + 2])


def _line(line: str, before: Sequence[str], after: Sequence[str]) -> Line:
    if _FENCE.fullmatch(line) or _ADDRESS.fullmatch(line):
        return Line("")
    if heading := _HEADING.fullmatch(line):
        return Line(heading["words"].rstrip("# "), heading=True)
    # A wrapped line may be all bold, or the last before a rule, and yet go on from the line before.
    opens = not any(previous[-1:].isalnum() or previous.endswith(",") for previous in before)
    if opens and (bold := _ALL_BOLD.fullmatch(line)) and not any(following[:1].islower() for following in after):
        return Line(bold["words"] + bold["colon"], heading=True)
    return Line(line, heading=opens and not any(before) and any(map(_UNDERLINE.fullmatch, after)))


def without_emphasis(text: str) -> str:
    """Also without the marks of links and code. A stage direction in asterisks stays apart from its neighbours."""
    if not _INLINE_MARK.search(text):
        return text
    text = _LITERAL.sub(lambda literal: "".join(f"\\{sign}" for sign in literal[0]), _STARRED.sub(_directed, text))
    # In pieces, since some runs of marks take the parser quadratic time.
    pieces = re.findall(rf"(?s).{{1,{_LONGEST_PARSED}}}(?:\n|\Z)|.{{1,{_LONGEST_PARSED}}}(?:\. |\s)|.+", text)
    tokens = (token for piece in pieces for token in _parser().parseInline(piece)[0].children or ())
    return "".join(token.content for token in tokens if token.type != "image")


def _directed(starred: re.Match[str]) -> str:
    text, words = starred.string, starred["words"]
    before = text[text.rfind("\n", 0, starred.start()) + 1 : starred.start()]
    after = text[starred.end() : starred.end() + 20].lstrip(" ")
    opens = not before.rstrip("\"') ")[-1:].strip(".!?")
    closes = not after or after[0].isupper() or after[0] in '\n"'
    if speaker := SPEAKER.match(before) or _NICKNAME.match(before):
        # Bare, it would read as something that the speaker said.
        acts = opens or before == speaker[0] or re.match(r"\w+(?:s|ing)\b", words)
        return f"\\*{words}\\*" if acts and not before.endswith((" the ", " a ", " my ")) else starred[0]
    whole = opens and closes and " " in words and (words[0].isupper() or not before)
    return f"{words}." if whole and words[-1].isalnum() and after[:1] not in ("", "\n") else starred[0]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import, and most stories have no marks.

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """In "[Ann leaves](quietly)" the last word is no address."""
            return bool(re.search(r"[/#]|\.\w", url))

    # Struck-out words keep their marks, since they would mean the opposite without them.
    return Parser("zero").enable(["backticks", "emphasis", "entity", "escape", "image", "link"])
