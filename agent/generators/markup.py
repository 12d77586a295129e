"""A reply as plain text: without Markdown, LaTeX, tags or JSON, and with each mark of an answer as "Answer:"."""

import re

_GROUP = r"(?:[^{}\n]|\{[^{}\n]{0,200}\}){0,400}"
_JSON = re.compile(
    r"""(?i)(["'])(?:final_)?answer\1: ?(?:(["'])(.{0,2000}?)\2(?=\s*[,}])|([\w.-]{1,40}|\[[^\]]{0,400}\]))"""
)
_ANSWERED = re.compile(r"(?i)answer\W{0,3}:|\]|\A\s*\S+\s*$", re.MULTILINE)
_NEXT_EXAMPLE = re.compile(r"\n(?:Story|Question):")
_WRAPPERS = (
    (r"(?<=\d)\{,\}", ","),
    (r"\\[dt]?frac\{(\w{1,20})\}\{(\w{1,20})\}", r"\1/\2"),
    (r"\\(?:text\w{0,4}|math\w{0,4})\{([^{}\n]{0,400})\}", r"\1"),
    (rf"\\(?:boxed|fbox)\{{({_GROUP})\}}", r"\nAnswer: \1\n"),
    (r"(?is)<((?:final_)?answer)>\s*([^<]{0,400})(?:</\1>|\Z)", r"\nAnswer: \2\n"),
    (r"(?<=: )<([A-Z])>", r"\1"),
    (r"</?(?:[bisup]|em|strong|br|eos|end_of_turn)>|<｜[^｜\n]{1,40}｜>|~~[^~\n]{1,200}~~ ?", ""),
    (r"\[([^\[\]\n]{1,200})\]\(http[^)\s]{0,400}\)", r"\1"),
    (r"\\\[\s{0,4}|\[\[|【", "["),
    (r"\s?\\\]|\]\]|】", "]"),
    (r"\\([_ $])", r"\1"),
    (r"\$([^$\n]{1,40})\$(?!\d)", r"\1"),
    (r"(?m)\*+|`+|\$(?!\d)|\\[()]|\b__|__\b|^ {0,3}(?:>|#{1,6}) ?", ""),
    (r"答案[:：]|(?i:answer)：", "Answer: "),
    (r"(?i)\[(?:final )?(?:answer(?: so far)?|belief): ?", "Answer: ["),
    (r"(?m)(?<=\S) ?[✅✔✓]\ufe0f?$", " - correct"),
    (r"(?m)(?<=\S) ?[❌✗✘]$", " - incorrect"),
    (r"[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f? ?", ""),
    ("’", "'"),
)


def unwrapped(reply: str) -> str:
    """Of JSON, only the answer is kept."""
    # After its answer, a base model goes on to make up another example.
    if (answered := _ANSWERED.search(reply)) and (example := _NEXT_EXAMPLE.search(reply, answered.end())):
        reply = reply[: example.start()]
    if fields := list(_JSON.finditer(reply)):
        reply = "Answer: " + (fields[-1][3] or re.sub(r"""[\[\]"']""", "", fields[-1][4] or ""))
    for wrapper, bare in _WRAPPERS:
        reply = re.sub(wrapper, bare, reply)
    return reply.strip()
