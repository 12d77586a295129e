"""The sentences that the reader accepts. Every word of a sentence must be matched, or none counts.

In a pattern, `[move put]` is any tense of those verbs. In braces: T a thing, H a holder, S a source,
C a container, R a room, B people, and `in` a preposition of place. N is any words, for the caller to look up.
"""

import re
from functools import cache

from doxa.simulator.text import lexicon

LONGEST = 1_000
"""Characters in a sentence. The patterns backtrack, so longer text is never matched."""

_WORD = r"[^\W_]\w*(?:-\w+)*"
_TITLE = r"(?:dr|mr|mrs|ms|mx|prof|miss|aunt|uncle)\.?"
PERSON = rf"(?:(?:{_TITLE}|the) )?{_WORD}"
PEOPLE = rf"{PERSON}(?:(?:, {PERSON})*,? and {PERSON})?"
_DETERMINER = rf"(?:the|an?|some|his|her|their|(?:{_TITLE} )?{_WORD}'s)"
_NOUN = rf"{_WORD}(?: {_WORD}){{0,2}}?"
DETERMINED = re.compile(rf"(?:({_DETERMINER}) )?(.+)", re.IGNORECASE)
_NOUN_PHRASE = re.compile(rf"(?:({_DETERMINER}) )?({_NOUN})", re.IGNORECASE)
_PRONOUNS = ("he", "she", "him", "her", "they", "them")
_NO_NOUNS = (lexicon.NEVER_IN_A_NAME | lexicon.NOT_MODELLED) - {"can"}
_NO_MODIFIERS = _NO_NOUNS - {"side", "front", "back", "left", "right"}

_SLOTS = {
    "T": rf"(?P<T>(?:{_DETERMINER} )?{_NOUN})",
    "H": rf"(?P<H>{_DETERMINER} {_NOUN})",
    "S": rf"(?P<S>{_DETERMINER} {_NOUN})",
    "C": rf"(?P<C>it|{_DETERMINER} {_NOUN})",
    "R": rf"(?P<R>the {_NOUN})",
    "B": rf"(?P<B>{PEOPLE})",
    "P": rf"(?P<P>{PERSON})",
    "N": r"(?P<N>.+?)",
    "in": r"(?P<rel>in|inside|into|on top of|onto|on|under|underneath|beneath|behind)",
    "is": r"(?:is|are|was|were)",
    "not": r"(?:(?:does|do|did) not|doesn't|don't|didn't)",
    "isn't": r"(?:(?:is|are|was|were) not|isn't|aren't|wasn't|weren't)",
    "this": r"(?: (?:this|that|it|anything|a thing))?",
    "afar": r"(?:through (?:the|a) (?:window|keyhole|door)|(?:on|through) (?:a|the) camera"
    r"|from (?:the doorway|outside))",
    "awhile": r"(?: for (?:a while|a moment|(?:\d+|a|one|two|five|ten|a few) minutes?))?",
    "errand": f"(?:{'|'.join(lexicon.ERRANDS)})",
    "word": r'"?(?P<T>[\w-]+(?: [\w-]+){0,2}?)[.,]?"?',
}
_CLAIM = r"(?:that )?{T} {is} (?:now |still )?{in} {H}"
_HOLDS = r"(?:that )?{C} (?:[contain hold]|{is} (?:full of|filled with)) {T}"
_SPEECH = (
    r"(?P<quiet>privately |secretly )?[tell inform] (?P<only>only )?{B}(?P<aside> privately| in private)?",
    r"(?P<public>publicly )?[claim say state announce](?: to (?:everyone|everybody))?",
    r"(?P<public>[tell] (?:everyone|everybody))",
    r"[say] to {B}",
    r"(?P<quiet>[whisper]) to {B}",
    r"(?P<lie>lies to|lied to|falsely [tell]) {B}",
    r"(?P<call>[call phone]) {B} (?:to say|and [say]|(?:to tell|and [tell]) (?:him|her))",
    r"(?P<message>[text email message]) {B}(?: to say)?",
)

# What a person does or is. The first rule that fits wins.
PREDICATES = [
    ("return", r"(?:[come get go walk] back(?: in| inside| home)?|[return](?: home)?)"),
    ("return", r"(?:(?:[come go walk get] back|[return]) (?:to|into)|[re-enter]) {R}"),
    ("enter", r"(?:[come walk step] (?:in|inside)|[come] home|[arrive enter]|[show] up)"),
    ("enter", r"[enter] {R}"),
    ("enter known", r"(?:[walk come step hurry wander run go] into|[arrive] (?:in|at)) {R}"),
    (
        "asleep",
        r"(?:[fall] asleep|[doze nod] off|[take] a nap|[go] to sleep|{is} (?:asleep"
        r"|sleeping))(?: on the (?:sofa|couch|chair|floor))?",
    ),
    ("go", r"[go walk head drive run](?: off| out)? to {R}"),
    (
        "errand",
        r"(?:[go walk head drive run](?: off| out)? to|[leave] for|[go] out for) {errand}",
    ),
    (
        "errand",
        r"[go step walk head run] (?:outside|upstairs|downstairs|home|shopping|swimming|to a meeting"
        r"|(?:out )?for a (?:walk"
        r"|run))(?: to play)?",
    ),
    ("leave", r"(?:[leave exit]|[go step walk run] (?:out|away)(?: to play)?){awhile}"),
    ("leave", r"(?:[leave exit]|[walk step go run] out of) {R}{awhile}"),
    ("stay", r"(?:[make] no movements and )?[stay remain wait] in {R}{awhile}"),
    (
        "stay",
        r"(?:[stay remain wait](?: behind| there| put)?{awhile}|[do] nothing|{is} (?:there|here|present))",
    ),
    (
        "be in",
        r"{is} (?:both |all |still )?(?:sitting |playing |standing |working )?"
        r"(?:together |(?P<alone>alone) )?in {R}(?: together)?",
    ),
    ("stay", r"{is} (?:both |all )?(?:together )?in (?:a|the same) room(?: together)?"),
    ("own", r"[have] {T}"),
    (
        "away",
        r"(?:{is} (?:still )?(?:away|out|gone|absent|outside|not there|out of the room|at {errand})|{isn't} there)",
    ),
    ("put", r"(?P<quiet>secretly )?[put place leave hide store drop stash tuck slip set] {T}(?: back)? {in} {H}"),
    ("put", r"(?P<quiet>secretly )?[move transfer shift] {T}(?: back)?(?: (?:from|out of) {S})? (?:to|{in}) {H}"),
    ("carry", r"[carry take bring] {T} (?:to|into) {R}"),
    ("take", r"(?P<quiet>secretly )?[take remove] {T}(?: (?P<out>out)| (?:from|out of|off) {S})?"),
    ("take", r"(?:[pick] up|[take] (?P<out>out)|[grab]) {T}"),
    ("give", r"[give hand pass] {T} to {P}"),
    ("take", r"[pick] {T} up"),
    ("read message", r"[read see] (?:the|his|her) (?:message|text|email)"),
    ("read label", r"[read] (?:the|its) label(?: on {C})?"),
    ("see", r"[see find notice] {T} {in} {H}"),
    ("look", r"(?P<quiet>secretly )?(?:[look peer peek] (?:inside|into|in)|[open]) {C}"),
    ("look", r"[look peer peek] inside"),
    ("find", r"(?:[find]|[come] across) {C}"),
    *(("tell", f"{speech} {content}") for speech in _SPEECH for content in (_CLAIM, _HOLDS, "so")),
    ("wake", r"(?:[wake](?: up)?|[look] up|[pay] attention again)"),
    (
        "distracted",
        r"(?:(?:{is}|[get]) distracted(?: by (?:his|her|a|the) (?:phone|phone call|book|noise))?"
        r"|{isn't} paying attention|[start] daydreaming)",
    ),
    ("spied", r"(?:secretly )?(?:{is} (?:secretly )?watching|[watch see]{this}) {afar}"),
    (
        "spied",
        r"(?:{is} secretly watching|secretly [watch see]{this}|(?:secretly )?[overhear]{this}|{is} eavesdropping)",
    ),
    ("watched", r"(?:{is} watching|[watch](?: (?:him|her|this))?|[see] (?:this|everything))"),
    (
        "missed",
        r"(?:{not} (?:notice|see|hear){this}|{not} see (?:him|her)"
        r"|[miss] (?:this|that)|[see] (?:none of this|nothing))",
    ),
    ("not looking", r"{isn't} (?:looking|watching)"),
    ("believed", r"[believe] (?:this|that|it|{P})"),
    ("doubted", r"{not} believe (?:this|that|it|{P})"),
    ("refrain", r"{not} (?:move|put) {T} (?:to|{in}) {H}"),
    ("refrain", r"{not} (?:open|look (?:inside|into|in)) {C}"),
    ("refrain", r"(?:{not} look inside|{not} (?:move|touch|take) {T})"),
    ("refrain", r"(?:[think] (?:about|of)|[consider]) moving {T} to {H},? but {not}"),
    ("idle", r"(?:[like dislike love hate]|(?P<seen>[admire])) {T}"),
    ("close", r"[close shut] {C}"),
    ("idle", r"(?:[smile yawn laugh sigh]|[hum](?: a tune)?)"),
    ("idle", rf"[see hear] an? (?P<animal>{'|'.join(lexicon.ANIMALS)})"),
    ("lose", r"[lose] {T}"),
]

# Clauses with no person for a subject.
STATEMENTS = [
    (
        "scenery",
        r"(?:it {is} (?:raining|snowing|sunny|a (?:cold|warm|quiet|sunny|rainy) (?:day|morning|afternoon))"
        r"|(?:time|a few minutes) [pass])",
    ),
    ("label", r"(?:(?:the|its) label(?: on {C})?) [say read] {word}"),
    ("label", r"{C} {is} (?:labelled|labeled|marked) {word}"),
    ("narrate", r"there {is} {T} {in} {H}"),
    ("narrate", r"{T} (?:{is}|lies|lay|[sit]) {in} {H}"),
    ("fill", r"{C} (?:{is} (?:full of|filled with)|[contain hold]) {T}"),
]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    def tenses(verbs: re.Match[str]) -> str:
        return f"(?:{'|'.join(form for verb in verbs[1].split() for form in lexicon.inflections(verb))})"

    pattern = re.sub(r"\[([a-z -]+)\]", tenses, pattern)
    return re.compile(re.sub(r"\{([A-Za-z']+)\}", lambda slot: _SLOTS[slot[1]], pattern), re.IGNORECASE)


def slots_of(pattern: str, text: str) -> dict[str, str] | None:
    """The pattern's slots, if it matches all of the text and each slot holds what it should."""
    if not (match := compiled(pattern).fullmatch(text)):
        return None
    slots = {name: value for name, value in match.groupdict().items() if value}
    nouns = all(_is_noun_phrase(slots[name]) for name in "THSCR" if name in slots)
    nouns = nouns and not any(lexicon.is_abstract(slots[name]) for name in "HSR" if name in slots)
    return slots if nouns and all(are_people(slots[name]) for name in "BP" if name in slots) else None


def split_people(phrase: str) -> list[str]:
    return re.split(r",? and |, ", phrase, flags=re.IGNORECASE)


def are_people(phrase: str) -> bool:
    for person in split_people(phrase.casefold()):
        *lead, word = person.split()
        if lead == ["the"]:
            if word not in lexicon.ROLES:
                return False
        elif person not in _PRONOUNS and (lexicon.is_disguised(word) or _parts(word) & lexicon.NEVER_IN_A_NAME):
            return False
    return True


def _is_noun_phrase(phrase: str) -> bool:
    if phrase.casefold() in ("it", "them"):
        return True
    match = _NOUN_PHRASE.fullmatch(phrase.casefold())
    if not match or any(map(lexicon.is_disguised, phrase.split())):
        return False
    *modifiers, noun = match[2].split()
    # In a longer phrase only a known noun shows where the phrase ends: "the box unnoticed".
    if noun not in lexicon.NOUNS and (modifiers or (not match[1] and lexicon.is_adverb(noun))):
        return False
    last = re.split("[_-]", noun)[-1]
    leading = set().union(*map(_parts, [*modifiers, noun])) - {last}
    return last not in _NO_NOUNS and _NO_MODIFIERS.isdisjoint(leading)


def _parts(word: str) -> set[str]:
    """The word, and those that it is glued from, so that "glass_jar" is taken as "glass jar" is."""
    return {word, *re.split("[_-]", word)}
