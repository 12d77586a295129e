"""Whether a text is in English. It errs towards yes, since names may come from any language."""

import re
import unicodedata

_ENGLISH = frozenset(
    """the an and of to into is are were it its she he her his him they their that this with while when where what who
    not does did has have had on at from out away then but puts put moves moved leaves left goes went thinks think
    look looks sees saw takes took comes came enters entered""".split()
)
_OTHER = frozenset(
    """el la los las una uno y en del que su dónde está le les une et dans du où est elle il pendant der das den dem
    und ein eine einen ist wo ihre ihren nicht lo gli nel nella e di che dove è os um uma na onde ela het een waar
    zijn och att är og er jest się nie gdzie ve bir yang dan ja""".split()
)
_ENOUGH_WORDS, _LONGEST_NAME = 12, 12
ONLY_ENGLISH = (
    "This does not look like English, which is all that Doxa can check. Translate it, or for an unchecked answer "
    "choose a multilingual --model with --generator free --verifier none."
)


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.casefold())
    english, other = (sum(word in common for word in words) for common in (_ENGLISH, _OTHER))
    if english:
        return other <= 2 * english and english > len(words) / 25
    other_script = sum("LATIN" not in unicodedata.name(letter, "") for word in words for letter in word)
    return other < 2 and other_script < _LONGEST_NAME and len(words) < _ENOUGH_WORDS
