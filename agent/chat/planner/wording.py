"""A question as people type it, put as the readers know it best: direct, spelt as in the story, and whole."""

import re
from difflib import get_close_matches

from doxa.agent.chat.context import Context
from doxa.agent.chat.people import mentions, named_in, referent
from doxa.agent.chat.planner.follow_ups import whether_knows
from doxa.simulator.text.layout import is_word
from doxa.simulator.text.questions import as_in_story

_FILLERS = (
    "ok|okay|k|so|and|but|well|hm+|um+|uh+|oh|wait|hang on|hold on|right|alright|also|please|pls|plz|sorry|no|nope|nah|"
    "ah|yeah|yes|hey|actually|then|now|lol|ugh|btw|n|erm|final answer|quick question|one more|just"
)
_LEAD = re.compile(rf"(?i)^(?:(?:{_FILLERS})\b[\s,.:;!…-]*)+")
_FRAME = re.compile(
    r"(?i)^(?:(?:can|could|would|will) (?:you|u) (?:please |pls )?)?(?:(?:tell|show|remind|let) (?:me|us)(?: know)?|"
    r"say|state|list|check|confirm|work out|figure out|do (?:you|u) (?:know|think)|(?:i|we)(?:'m| am| was)? "
    r"(?:wonder(?:ing)?|curious)|.*?\b(?:wants?|like|need|wanna)(?: to)? know)(?: again| please)?[,:]? "
    r"(?=wh|how|if\b|do|is\b)"
)
_TAIL = re.compile(
    r"(?i)(?:,? (?:then|please|pls|plz|lol|again|tho|though|exactly|in that case|btw|question mark))*[\s?.!]*$"
)
BARE_NEGATION = r"\b(does|did|do|is|was|were|has|had|would)nt\b"
_SPELLINGS = {
    r"\b(where|what|who|when)'?s (?=\w+ (?:know|think|reckon|expect|believe)\b)": r"\1 does ",
    r"\bwho'?s got\b": "who has",
    r"\b(where|what|who|when)'?s\b": r"\1 is",
    BARE_NEGATION: r"\1n't",
    r"^(did|does|is|was|has|would)n't ": r"\1 ",
    r"^who(?:'?d| did) (.+) (?:hear|learn|get) (?:it |that |this )?from\b": r"who told \1",
    r"^who (?:(?:do|should) (?:i|we) (?:still )?(?:need to |have to )?tell|needs telling)\b": "who does not know",
    r"(?:^|(?<=, ))were (?=does|do|is|will|would|did)": "where ",
    r"^(s?he|they)'(?:d|ll) ": r"\1 would ",
    r"\bgonna\b": "going to",
    r"\b(where|what|who) (?:is|are|am) ((?:\w+ ){1,2})going to (?=\w+)(?!the |an? )": r"\1 will \2",
    r"\b(thinks?) i'?ll\b": r"\1 I will",
    r"\b(would|does|do) (\w+) (?:suppose|reckon|imagine)\b": r"\1 \2 think",
    r"\b(thinks?|knows?|believes?) it'?s\b(?! been)": r"\1 it is",
    r"\b(?:rn|atm)\b": "now",
    r"\babt\b": "about",
}
_COMMON = "where what who when does think thinks know knows believe believes look will really about again the".split()
_ASKING = r"(?:where|when|who|what(?: time| day)?|which \w+)"
_IN_PLACE = re.compile(rf"(?i)(?!{_ASKING}\b)(?P<rest>.+?)(?: in| to)? (?P<asking>{_ASKING})")
_SUBJECT = r"(?!(?:do|does|did|is|are|was|were|will|would|has|have|else|all|still)\b)(?P<who>\S+(?: \S+){0,2}?)"
_EMBEDDED = re.compile(
    rf"(?i)(?:(?P<asking>(?!who){_ASKING})|if|whether) {_SUBJECT} "
    r"(?:(?P<helper>will|would|has|can|is|are|was|were)\b|(?P<verb>think|believe|know|expect|look|reali[sz]e)s\b)(?P<rest>.*)"
)
_OF_NO_THING = re.compile(
    r"(?i)(?P<asking>where (?:will|would|does) (?P<who>.+) (?:look|search))(?P<tail>(?: now| first)?)"
)
_PRONOUN = re.compile(r"(?i)\b(?:he|she)\b")
_OF_THAT = re.compile(
    r"(?i)(?:does|do|would|will|is|has) (?P<who>(?:(?!know |think )\S+ ){0,2}?\S+) "
    r"(?:still |now |even |actually |really )?"
    r"(?:(?:know|aware|right|correct|up to date|found out|heard)(?: (?:about |of )?(?:that|this|it))?|"
    r"(?:going to )?find (?:it|them))(?: now| yet| too| there| or not)?"
)


def unpadded(words: str) -> str:
    """Without the fillers at either end."""
    return _TAIL.sub("", _LEAD.sub("", words.strip())) or words.strip(" ?.!")


def as_question(words: str, context: Context) -> str:
    words = _FRAME.sub("", unpadded(words.lower() if words.isupper() else words))
    for pattern, spelling in _SPELLINGS.items():
        words = re.sub(f"(?i){pattern}", spelling, words)
    if (after := re.fullmatch(r"(?i)(.*\b)s?he\b(.*), (\w+)(?:,? i mean)?", words)) and named_in(after[3], context):
        words = _TAIL.sub("", f"{after[1]}{after[3]}{after[2]}")
    if (first := re.fullmatch(r"(?i)(\w+), (wh.*?\b)s?he\b(.*)", words)) and named_in(first[1], context):
        words = f"{first[2]}{first[1]}{first[3]}"
    words = with_names(_direct(_TAIL.sub("", respelt(words, context)), context), context)
    if (
        (vague := _OF_THAT.fullmatch(words))
        and context.matter
        and (vague["who"] == "I" or named_in(vague["who"], context))
    ):
        return whether_knows(vague["who"], context.matter)
    place = (context.matter or "").removeprefix("where|")
    if (bare := _OF_NO_THING.fullmatch(words)) and place != context.matter and named_in(bare["who"], context):
        thing = re.fullmatch(r"(.+) (?:is|are)", place)
        words = f"{bare['asking']} for {thing[1]}{bare['tail']}" if thing and thing[1] != "it" else words
    return f"{words[:1].upper()}{words[1:]}?"


def with_names(words: str, context: Context) -> str:
    """People are called as in the story. A first "he" or "she" is whoever was last spoken of."""
    story = " ".join(context.story)
    for found, person in reversed(list(mentions(words, context))):
        spelt = as_in_story(found[0], context.story) or person
        is_other = found[0].casefold() not in story.casefold() and found[0].split()[-1].casefold() in story.casefold()
        words = words if is_other else f"{words[: found.start()]}{spelt}{words[found.end() :]}"
    pronoun = _PRONOUN.search(words)
    is_first = pronoun and not named_in(words[: pronoun.start()], context)
    if pronoun and is_first and (meant := referent(pronoun[0], context, named_in(words, context))):
        words = f"{words[: pronoun.start()]}{meant}{words[pronoun.end() :]}"
    return re.sub(r"\bi\b", "I", words)


def respelt(words: str, context: Context) -> str:
    known = {word.casefold(): word for word in (*_COMMON, *re.findall(r"[^\W\d_]+", " ".join(context.story)))}

    def mended(found: re.Match[str]) -> str:
        word = found[0].casefold()
        if word in known or is_word(word):
            return found[0]
        swapped = (each for each in known if sorted(each) == sorted(word) and each[0] == word[0])
        return known.get(next(swapped, None) or next(iter(get_close_matches(word, known, 1, 0.8)), ""), found[0])

    return re.sub(r"(?<!')\b[^\W\d_]{3,}\b(?!'t)", mended, words)


def _direct(words: str, context: Context) -> str:
    """ "Where does Ann think it is" for "where Ann thinks it is" and "Ann thinks it is where"."""
    if moved := _IN_PLACE.fullmatch(words):
        words = (
            f"{moved['asking']} {moved['rest']}" if _EMBEDDED.fullmatch(f"{moved['asking']} {moved['rest']}") else words
        )
    if not (found := _EMBEDDED.fullmatch(words)) or (
        not found["asking"] and re.search(r",| would | will ", found["rest"])
    ):
        return words
    is_subject = re.match(r"(?i)(?:the|his|her|their|my|s?he|they|it|i)\b", found["who"]) or any(
        not each.start() for each, _ in mentions(found["who"], context)
    )
    if not is_subject or (words[:4].casefold() == "when" and re.search(r",| wh", words)):
        return words
    helper = found["helper"] or ("will" if found["verb"] == "look" else "does")
    return " ".join(filter(None, [found["asking"], helper, found["who"], found["verb"]])) + found["rest"]
