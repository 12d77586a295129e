"""The default planner. The classifier has said what each part is for, and its arguments come from the conversation."""

import re
from collections.abc import Callable, Sequence
from itertools import islice, pairwise

from doxa.agent.chat import calls as c
from doxa.agent.chat.calls import Call, Option, Plan
from doxa.agent.chat.context import Context
from doxa.agent.chat.guidance import ABILITIES, ASK, EDIT, START, WHICH
from doxa.agent.chat.people import cast_of, fits, is_ambiguous, mentions, named_in, person_in
from doxa.agent.chat.planner import follow_ups, wording
from doxa.agent.chat.planner.edits import deletions_in, edit_in
from doxa.agent.chat.planner.parts import Part
from doxa.simulator.belief.table import State
from doxa.simulator.text import lexicon
from doxa.simulator.text.clauses import matches, stems, words_of
from doxa.simulator.text.questions import asks_yes_or_no, believers, separate_questions
from doxa.simulator.text.sentences import split_sentences
from doxa.simulator.what_if.rewriting import is_counterfactual
from doxa.simulator.what_if.supposition import supposed

Meaning = Call | Plan | None
"""None takes the words for a question of their own."""

_ADDING = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|so(?! (?:do|did|is|was|has))|oh|ugh|alright|also|and|please|basically)[\s,]+)*"
    r"(?:add(?: that|:) )?"
)
_SUPPOSING = re.compile(
    r"(?i)^.*?\b(?:what (?:would happen |happens |changes |about )?if|how about if|suppos(?:e|ing)|imagine|pretend|"
    r"assum(?:e|ing)|say|hypothetically|if|posit|counterfactual|argument's sake|"
    r"(?:case|version|scenario|alternative|world)(?: where| in which|(?=[,:])))"
    r"\b[,:]?(?: that| instead| for a (?:moment|second))* "
)
_CONSEQUENCE = re.compile(
    r"(?i)[,;]? (?:then )?(?=(?:where|what(?: time| day)?|who|when|how \w+|which (?!is )\w+) "
    r"(?:would|will|does|then|is the answer)\b|"
    r"(?<=[,;] )(?:would|does|will|is) \w+|(?:would|does|will) (?:s?he|they|i) |who(?:'?s| is| knows)\b|"
    r"(?<!he )(?<!they )(?<!it )(?<!that )would \w+ (?:still |even )?(?:know|think|find|look|believe|go)\b)"
)
_BEFORE = re.compile(r"(?i)(?:,? (?:just |right )?|^)before (?P<event>[^,?]+),? ?")
_MOMENT = re.compile(r"(?i)\b(?:after|when|while|once|during|at|in the|originally|initially|earlier)\b.*")
_BLAME = re.compile(r"(?i)^.*\b(?:wrong|mistake|misread|incorrect|not right|remember|forg[eo]t)\b(?: that)?[,:;.-]* ")
_ANALYSES = {"sparsity": "spars|lesion|prun", "rsa": "rsa|pragmat", "gelp": "gelp", "synth": "synth", "train": "train"}
_SETS = re.compile(r"(?i)\b(?:hi.?tom|tomi|big.?tom|kosinski|explore.?tom|tom.?bench|irony)\b")
_OF_THE_REQUEST = "text story sentence line passage quote part say find show mention point exact tell evidence source"
_AFRESH = re.compile(r"(?i)\b(?:new|another|diff\w*|over|fresh|forget|scrap|unrelated|other|separate|reset|clear)\b")
_IS_BACK = re.compile(r" (?:is|has|hasn't|comes|came|returns|returned|gets|wakes|woke|arrives|finishes)\b")
_OF_HIM = re.compile(r"(?i)(?:wh\w+) (?:would|will|could|does|did) s?he \w+")
_WHO_TOLD = re.compile(r"Who told (?P<whom>\S+(?: \S+)??)(?: (?P<matter>(?:about|that|where) .+))?\?")
_IS_WRONG = re.compile(r"(?:Who|Which \w+) (?:still )?(?:has|have|is|are|got)\b.*\b(?:wrong|out of date|mistaken)\b")
_OF_KNOWING = "know think believe tell told doesn find found wrong right heard left got"
_IS_IT = re.compile(
    r"(?i)(?:is|are|was|were|will|would|did|does|has) (?:it|that|they|s?he)\b(?!.*\bwh(?:ere|at|en|o)\b)"
)
_NO_QUESTION = Plan(reply=f"There is no question to follow up yet. {ASK}")


def learned_plan(parts: Sequence[Part], context: Context, offered: Sequence[Option]) -> Plan:
    if offered and [part.intent for part in parts] in (["yes"], ["no"]):
        return Plan(calls=offered[0].calls) if parts[0].intent == "yes" else Plan(reply="Then I leave it as it is.")
    plan, is_new = Plan(), _starts_afresh(parts, context)
    wanted = [part for part in parts if part.intent not in ("new", "preamble", "chat", "yes", "no")]
    wanted = _without_afterthought(wanted, context)
    for part in wanted or parts[-1:]:
        if part.intent == "story":
            meaning: Meaning = _telling(part.text, context, is_new)
            if is_new or not context.story or (isinstance(meaning, c.Tell) and meaning.new):
                context = Context()
            context = _told(part.text, context)
        else:
            meaning = _MEANINGS.get(part.intent, _asking)(part.text, context) or _asking(part.text, context)
        if part.rival and len(wanted) == 1 and "correct" not in (part.intent, part.rival):
            return _either(part.text, None if part.intent == "story" else meaning)
        more = meaning if isinstance(meaning, Plan) else Plan(calls=[meaning] if meaning else [])
        if _is_guessed(part, context):
            more.calls = [
                each.model_copy(update={"guess": part.text}) if isinstance(each, c.Ask) else each for each in more.calls
            ]
        if plan.options:
            plan.options = [Option(label=each.label, calls=[*each.calls, *more.calls]) for each in plan.options]
        elif more.options:
            plan = Plan(
                reply=more.reply, options=[Option(label=o.label, calls=plan.calls + o.calls) for o in more.options]
            )
        else:
            plan = Plan(calls=plan.calls + more.calls, reply=more.reply or plan.reply, suggestions=more.suggestions)
        if more.calls and isinstance(last := more.calls[-1], c.Ask):
            context = context.asking(last.question)
    return plan.model_copy(update={"calls": _joined(plan.calls)})


def _starts_afresh(parts: Sequence[Part], context: Context) -> bool:
    """ "Next scene:" goes on with the same people."""
    opening, told = (" ".join(part.text for part in parts if part.intent == kind) for kind in ("new", "story"))
    return bool(opening and (_AFRESH.search(opening) or not named_in(told, context)))


def _without_afterthought(parts: list[Part], context: Context) -> list[Part]:
    """A last "Who?" asks nothing more, and a last "Ann, I mean" says who "she" was."""
    if len(parts) < 2 or parts[-2].intent == "story":
        return parts
    *others, asked, last = parts
    if last.text.casefold().strip(" ?.!") in ("who", "which"):
        return [*others, asked]
    meant = named_in(last.text, context) if last.intent == "swap" and re.search(r"(?i)\bmeant?\b", last.text) else []
    if meant and (text := re.sub(r"(?i)\bs?he\b", meant[0], asked.text, count=1)) != asked.text:
        return [*others, asked._replace(text=text)]
    return parts


def _told(text: str, context: Context) -> Context:
    """After "Chloe is still away", "she" is Chloe. After a deed it need not be the doer."""
    context = context.but(story=[*context.story, *split_sentences(text)])
    for found, person in islice(mentions(context.story[-1], context), 1):
        if not found.start() and _IS_BACK.match(context.story[-1], found.end()):
            return context.but(people=list(dict.fromkeys([person, *context.people])), question=context.question or "")
    return context


def _is_guessed(part: Part, context: Context) -> bool:
    pronoun = re.search(r"(?i)\b(?:he|she)\b", part.text)
    is_first = pronoun and not named_in(part.text[: pronoun.start()], context)
    return not part.is_clear or bool(pronoun and is_first and context.question and is_ambiguous(pronoun[0], context))


def _joined(calls: list[Call]) -> list[Call]:
    """A question right after a what-if is asked under it, and a second what-if adds to the first."""
    for at, (one, other) in enumerate(pairwise(calls)):
        if isinstance(one, c.Suppose) and isinstance(other, c.Ask) and not (one.question or calls[at + 2 :]):
            return [*calls[:at], one.model_copy(update={"question": other.question})]
        if isinstance(one, c.Suppose) and isinstance(other, c.Suppose):
            calls[at + 1] = other.model_copy(update={"also": True})
    return calls


def _either(words: str, request: Meaning) -> Plan:
    calls = request.calls if isinstance(request, Plan) else [request] if request else []
    options = [Option(label="Add it to the story", calls=[c.Tell(text=words)])]
    options += [Option(label=f"Take it as a request: {', '.join(map(str, calls))}", calls=calls)] * bool(calls)
    return Plan(reply="I am not sure that this is part of the story. Reply with a number, or go on.", options=options)


def _telling(text: str, context: Context, is_new: bool) -> Meaning:
    if len(sentences := split_sentences(text)) <= 2 and (told := _ADDING.sub("", text)) not in ("", text):
        text = f"{told[0].upper()}{told[1:]}" if text[0].isupper() else told
    if is_new or not context.story or len(sentences) < 2:
        return c.Tell(text=text, new=is_new and bool(context.story))
    people = cast_of(Context(story=sentences))
    old = [who for who in people if named_in(who, context)]
    if sentences[0] != context.story[0] and (2 * len(old) >= len(people) or len(people) < 2):
        return c.Tell(text=text)
    if not old and not re.match(r"(?i)then|later|meanwhile|next|after|that|he\b|she\b|they\b", text):
        return c.Tell(text=text, new=True)
    ways = {"Start a new story": True, "Continue this story": False}
    return Plan(
        reply=WHICH, options=[Option(label=how, calls=[c.Tell(text=text, new=new)]) for how, new in ways.items()]
    )


def _asking(words: str, context: Context) -> Plan:
    calls: list[Call] = []
    for part in separate_questions([words], context.story):
        question = wording.as_question(part, context)
        if (moment := _BEFORE.search(question)) and len(rest := _BEFORE.sub("", question).split()) > 2:
            question = wording.as_question(" ".join(rest), context)
            person = person_in(question, context) or next(iter(context.people), None)
            if re.fullmatch(r"What did .+ (?:think|believe)\?", question) and context.matter and person:
                question = follow_ups.what_is_thought(person, context.matter)
            calls.append(c.Ask(question=question, before=moment["event"]))
        elif (told := _WHO_TOLD.fullmatch(question)) and (hearer := person_in(told["whom"], context)):
            calls.append(c.Discovery(person=hearer, matter=told["matter"], teller=True))
        elif _IS_WRONG.match(question) and not named_in(question, context):
            calls.append(c.Beliefs(state="mistaken", of_last=bool(context.question)))
        else:
            calls.append(c.Ask(question=question))
    return Plan(calls=calls)


def _among(questions: Sequence[str], call: Callable[..., Call] = c.Ask) -> Meaning:
    """The first is asked, and the others are offered."""
    return Plan(calls=[call(question=questions[0])], suggestions=questions[1:]) if questions else None


def _names_a_matter(words: str, context: Context, besides: str = "") -> bool:
    """The classifier took it to name none, but it has a word of the story that is nobody's name."""
    people = " ".join([*cast_of(context), *context.aliases])
    plain = stems(f"{besides} {people} {context.matter or ''} {_OF_KNOWING}".replace("|", " "))
    return bool((stems(words) - plain) & stems(" ".join(context.story)))


def _belief(words: str, context: Context) -> Meaning:
    if not (person := person_in(words, context)) or _names_a_matter(words, context):
        return None
    if context.matter and "|" in context.matter and not re.search(r"(?i)\bkn[eo]w", words):
        return c.Ask(question=follow_ups.what_is_thought(person, context.matter))
    is_whether = re.match(r"(?i)do|is|has|would", wording.unpadded(words))
    return None if is_whether else c.Beliefs(person=person)


def _ignorance(words: str, context: Context) -> Meaning:
    is_whether = re.match(r"(?i)do|is|has|would", wording.unpadded(words))
    return (
        c.Beliefs(person=person, state="unaware") if (person := person_in(words, context)) and not is_whether else None
    )


def _swap(words: str, context: Context) -> Meaning:
    words = wording.respelt(words, context)
    if len(believers(words)) > 1 or _OF_HIM.match(wording.unpadded(words)):
        return None
    named, asked = named_in(words, context), follow_ups.subject_of(context.question or "", context)
    # In "not Sally, Anne" the one who was asked about is not meant.
    person = next(iter([who for who in named if who != asked] or named), None)
    if re.search(r"(?i)\bother\b", words) and person in (None, asked):
        spoken_of = named_in(" ".join(context.asked), context)
        others = [who for who in context.people if who not in (asked, "I")]
        person = next(iter([who for who in others if who not in spoken_of] or others), None)
    if person is None and re.search(r"(?i)\b(?:me|myself|do i)\b", words):
        person = "I"
    person = person or follow_ups.person_meant(wording.unpadded(words), context)
    if context.question is None:
        return c.Beliefs(person=person) if person else None if len(words.split()) > 3 else _NO_QUESTION
    if re.fullmatch(r"(?i)(?:did|does|is|was|has) (?:he|she|it|they)", wording.unpadded(words)):
        return _reality(words, context)
    role = re.search(r"\b(?:the|his|her|their|my) (?:[a-z]+ )?([a-z]+)", words)
    is_role = role and not (lexicon.ROLES | lexicon.RELATIVES).isdisjoint(role[0].split())
    if person is None and not is_role and (questions := follow_ups.for_thing(wording.unpadded(words), context)):
        return _among(questions)
    person = person or (role[0] if role else person_in(words, context))
    if person is None and stems(words) & stems(" ".join(context.story)):
        return _reality("", context)
    if person is None:
        return Plan(reply="I find no such person or thing in the story. Check the spelling, or ask a whole question.")
    return _among(follow_ups.for_person(person, context)) or c.Beliefs(person=person, of_last=True)


def _reality(words: str, context: Context) -> Meaning:
    if _OF_HIM.match(wording.unpadded(words)) and not re.search(r"(?i)real|actual|tru|fact", words):
        return None
    if _names_a_matter(words, context, "really real actually actual true truth fact happened go went"):
        return None
    if context.question is None:
        return c.Beliefs()
    matter = follow_ups.matter_asked(words, context)
    if not (question := matter and follow_ups.what_is_so(matter)):
        return c.Truth()
    believer = follow_ups.subject_of(context.question, context)
    if matter and "|" in matter and believer and _IS_IT.match(wording.unpadded(words)):
        # "Is it, though?" wants a yes or a no as well.
        return Plan(calls=[c.Ask(question=question), c.Ask(question=follow_ups.whether_knows(believer, matter))])
    return c.Ask(question=question)


def _moment(words: str, context: Context) -> Meaning:
    if context.question is None:
        return _NO_QUESTION
    if re.match(r"(?i)where|who|did|does|what (?!about)", wording.unpadded(words)):
        return None
    if moment := _BEFORE.search(words):
        return c.Ask(question=context.question, before=wording.unpadded(moment["event"]))
    when = _MOMENT.search(words.strip(" ?.!"))
    if when and re.search(r"(?i)start|begin|first|origin|initial", when[0]):
        past = re.sub(r"\bis\b", "was", re.sub(r"\b(?:does|will)\b", "did", context.question))
        return c.Ask(question=re.sub(r"(?: really| now)?\?$", " at the start?", past))
    return c.Ask(question=f"{context.question.rstrip('?')} {when[0]}?" if when else context.question)


def _who(verb: str, state: State) -> Callable[[str, Context], Meaning]:
    def meaning(words: str, context: Context) -> Meaning:
        if _names_a_matter(words, context) or person_in(words, context):
            return None
        if context.matter:
            return c.Ask(question=f"Who {verb} {context.matter.replace('|', ' ')}?")
        return c.Beliefs(state=state, of_last=bool(context.question))

    return meaning


def _mistaken(words: str, context: Context) -> Meaning:
    if person_in(words, context):
        return None
    is_of_the_right = (
        re.search(r"(?i)(?<!n't )(?<!not )\b(?:right|correct|truth)\b(?! now)", words) and "wrong" not in words
    )
    return c.Beliefs(
        state="knows" if is_of_the_right else "mistaken", of_last=bool(is_of_the_right and context.question)
    )


def _discovery(words: str, context: Context) -> Meaning:
    if not (person := person_in(words, context)) or re.match(r"(?i)who\b", wording.unpadded(words)):
        return None
    matter = re.search(r"(?i)\b(?:about|that|where) (?!it\b|that\b|this\b)\w.*", words.strip(" ?.!"))
    return c.Discovery(person=person, matter=matter and matter[0])


def _why(words: str, context: Context) -> Meaning:
    person = person_in(words, context)
    if not person and re.match(r"(?i)\W*why (?:was|were|did) the \w+ \w+ed\b", words):
        # It asks for a cause within the story, and not for the grounds of the last answer.
        return _passage(words, context)
    asked = context.question or ""
    if person and person not in (
        named_in(asked, context) if len(believers(asked)) < 2 else named_in(asked, context)[:1]
    ):
        if context.question is None:
            return c.Beliefs(person=person)
        return _among(follow_ups.for_person(person, context)[:1], c.Explain) or c.Explain()
    return c.Explain()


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
    # Whoever now sees or is told something is whom "would she know?" asks about.
    said = supposed(what)
    learner = said and said.verb and (said.hearer if said.verb == "tell" else said.person)
    after = context.but(people=list(dict.fromkeys([*named_in(learner or "", context), *context.people])))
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
    return re.sub(r"(?i)\b(had|did|was|does)nt\b", r"\1n't", re.sub(r"(?i)\b(s?he|they|i|we)'d\b", r"\1 had", words))


def _edit(words: str, context: Context) -> Meaning:
    said = re.fullmatch(r"(?i)(?:correction|edit|update|sorry|actually|oops|wait)\W+(?P<what>.+)", words)
    if said and named_in(words, context) and not edit_in(words, context):
        return c.Correct(what=said["what"])
    add = Option(label="Add it to the story", calls=[c.Tell(text=words)])
    return edit_in(words, context) or Plan(reply=f"I cannot tell which words to change. {EDIT}", options=[add])


def _correct(words: str, context: Context) -> Meaning:
    """A complaint that says nothing of anyone asks for the reasons."""
    what = _spelt_out(_BLAME.sub("", wording.unpadded(words)))
    # What comes before the first clause about someone is an apology or a complaint.
    starts = [found.end() for found in re.finditer(r"^|[,;:] (?:but )?|\bthat ", what)]
    people = {found.start() for found, who in mentions(what, context) if who != "I"}
    what = what[next((at for at in starts if at in people or re.match(r"(?i)(?:s?he|they) ", what[at:])), 0) :]
    if edit := edit_in(words, context):
        return edit
    if words.endswith("?") or not (named_in(what, context) or re.search(r"(?i)\b(?:s?he|they|i)\b", what)):
        return c.Justify()
    return c.Correct(what=wording.with_names(what, context))


def _delete(words: str, context: Context) -> Meaning:
    calls = deletions_in(words, context)
    return Plan(calls=calls) if calls else Plan(reply=f"I cannot tell what to take out. {EDIT}")


def _liar(words: str, context: Context) -> Meaning:
    is_open = re.search(r"(?i)\b(?:who|any|some|no)(?:'?s|one|body)?\b", words) and not re.match(r"(?i)no\b", words)
    return c.Lies(person=None if is_open else person_in(words, context))


def _first(words: str, context: Context) -> Meaning:
    if not context.asked:
        return _NO_QUESTION
    first = Context(story=context.story, people=context.people, aliases=context.aliases).asking(context.asked[0])
    return _swap(words, first) if named_in(words, context) else c.Ask(question=context.asked[0])


def _again(words: str, context: Context) -> Meaning:
    if named_in(words, context):
        return _swap(words, context)
    if re.match(r"(?i)(?:do|does|would|will) (?:i|s?he|they) (?:still )?(?:know|think)", wording.unpadded(words)):
        return None
    # "Then where?" goes back to the last question of where.
    asking = re.search(r"(?i)\b(?:where|who|when)\b", words)
    alike = (each for each in reversed(context.asked) if asking and each.casefold().startswith(asking[0].casefold()))
    return c.Ask(question=next(alike, context.question)) if context.question else c.Beliefs()


def _passage(words: str, context: Context) -> Meaning:
    kept = [word for word in wording.unpadded(words).split() if stems(word) - stems(_OF_THE_REQUEST)]
    return c.Passage(words=" ".join(kept) if stems(" ".join(kept)) & stems(" ".join(context.story)) else None)


def _analysis(words: str, context: Context) -> Meaning:
    name = next((name for name, pattern in _ANALYSES.items() if re.search(rf"(?i)\b(?:{pattern})", words)), "bench")
    data = _SETS.search(words) if name == "bench" else None
    return c.Analyse.model_validate({"name": name, "data": data and re.sub(r"\W", "", data[0].casefold())})


def _export(words: str, context: Context) -> Meaning:
    return c.Export(what="conversation" if re.search(r"(?i)convers|chat|transcript|session", words) else "table")


def _sure(words: str, context: Context) -> Meaning:
    if (
        context.matter
        and re.search(r"(?i)\b(?:s?he|is \w+) (?:is )?(?:right|correct)\?", words)
        and (person := person_in(words, context))
    ):
        return c.Ask(question=follow_ups.whether_knows(person, context.matter))
    return None if asks_yes_or_no(words) and named_in(words, context) else c.Justify()


def _help(words: str, context: Context) -> Meaning:
    return c.Explain() if context.question and wording.unpadded(words).casefold() == "how" else c.Show(what="help")


def _other(words: str, context: Context) -> Meaning:
    return None if named_in(words, context) else Plan(reply=f"That is beyond me. {ABILITIES}")


def _always(meaning: Meaning) -> Callable[[str, Context], Meaning]:
    return lambda words, context: meaning and meaning.model_copy()


def _going_on(words: str, context: Context) -> Meaning:
    is_thanks = re.search(r"(?i)\b(?:thank|thx|ty\b|cheers)", words)
    reply = "You are welcome. " if is_thanks else "I see. " if context.question else ""
    return Plan(reply=reply + (ASK if context.story else START))


_MEANINGS: dict[str, Callable[[str, Context], Meaning]] = {
    "belief": _belief,
    "ignorance": _ignorance,
    "swap": _swap,
    "reality": _reality,
    "moment": _moment,
    "knowers": _who("knows", "knows"),
    "outsiders": _who("does not know", "unaware"),
    "mistaken": _mistaken,
    "discovery": _discovery,
    "why": _why,
    "suppose": _suppose,
    "edit": _edit,
    "delete": _delete,
    "correct": _correct,
    "again": _again,
    "first": _first,
    "liar": _liar,
    "passage": _passage,
    "analysis": _analysis,
    "export": _export,
    "library": lambda words, context: c.Library(task=words),
    "new": lambda words, context: c.Clear() if context.story else Plan(reply=START),
    "original": _always(c.Back()),
    "undo": _always(c.Undo()),
    "sure": _sure,
    "table": _always(c.Beliefs()),
    "text": _always(c.Show(what="story")),
    "people": _always(c.Show(what="people")),
    "trace": _always(c.Show(what="trace")),
    "kripke": _always(c.Show(what="kripke")),
    "help": _help,
    "preamble": _always(Plan(reply="Go ahead.")),
    "other": _other,
    **dict.fromkeys(("chat", "yes", "no"), _going_on),
}
"""Any other intent is a question."""
