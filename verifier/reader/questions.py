"""From the network's logits on a question to its form and its believers."""

import re
from itertools import groupby

from doxa.simulator.problem import Problem
from doxa.simulator.statements import Asked, Attitude, Sought, Tense
from doxa.simulator.story import Span
from doxa.simulator.text import lexicon
from doxa.simulator.text.questions import asks_yes_or_no
from doxa.verifier.reader.document import Document
from doxa.verifier.reader.network import Parse
from doxa.verifier.reader.wording import polarities

_SURELY_OTHER = 0.7
"""The language model, which gets such a question, does worse than a doubtful reading."""
_OPEN = re.compile(r"(?i)(?:who|where|what|which)\b")
_OF_A_DEED = re.compile(r"(?i)who (?:told|informed|lied|said|wrote|sent|called|texted|warned)\b")
"""The network takes the one who passes news on for those who have it."""


def find_form(problem: Problem, parse: Parse) -> tuple[Asked, bool, float]:
    """The likeliest form that suits the choices, whether the question is of no such form, and how sure all that is."""
    attitudes, sought, tenses = (logits.softmax(0).tolist() for logits in (parse.attitude, parse.sought, parse.tense))
    holding = Attitude.IS, Attitude.KNOWS, Attitude.WRONG
    forms = {(each, what): attitudes[each] * sought[what] for each in holding for what in Sought}
    forms[Attitude.VALUE, Sought.ANSWER] = attitudes[Attitude.VALUE]
    is_polar = bool(polarities(problem.choices, outright=True)) or (
        not problem.choices and asks_yes_or_no(problem.question)
    )

    def suits(attitude: Attitude, what: Sought) -> bool:
        if what is not Sought.ANSWER and _OF_A_DEED.match(problem.question):
            return False
        is_whether = attitude is not Attitude.VALUE and what is Sought.ANSWER
        if is_polar or not problem.choices:
            return is_whether == is_polar or (is_whether and not _OPEN.match(problem.question))
        return bool(polarities(problem.choices)) if is_whether else what is not Sought.WHEN

    attitude, what = max((form for form in forms if suits(*form)), key=forms.__getitem__)
    tense = max((each for each in Tense if each is not Tense.EVER or attitude is Attitude.IS), key=tenses.__getitem__)
    negation = float(parse.negated.sigmoid()) * (attitude is not Attitude.VALUE)
    certainty = forms[attitude, what] * tenses[tense] * max(negation, 1 - negation)
    return Asked(attitude, (), (), what, negation > 0.5, tense), attitudes[Attitude.OTHER] > _SURELY_OTHER, certainty


def find_believers(parse: Parse, question: Document) -> tuple[list[range], float]:
    """Outermost first, with the chance of the least sure word."""
    naming, depth = parse.believers[:, 0].sigmoid().tolist(), parse.believers[:, 1].tolist()
    runs = [list(run) for named, run in groupby(range(len(naming)), lambda at: naming[at] > 0.5) if named]
    spans = list(dict.fromkeys(question.locate(question.span(range(run[0], run[-1] + 1))) for run in runs))
    spans = [_with_owned(span, question) for span in spans]
    spans = [span for span in spans if not any(span != other and set(span) <= set(other) for other in spans)]
    spans = [span for span in dict.fromkeys(spans) if re.search(r"\w", question.quote(span))]
    near = {at for span in spans for at in range(span.start - 1, span.stop + 1)}
    sureness = [max(naming[at] for at in span) for span in spans]
    # "Ida and Ulf think" is no chain.
    sureness += [0.0 for span in spans if {"and", "or"} & {*question.words[max(0, span.start - 1) : span.stop + 1]}]
    sureness += [1 - chance for at, chance in enumerate(naming) if at not in near]
    return sorted(spans, key=lambda span: -sum(depth[at] for at in span) / len(span)), min(sureness, default=1.0)


def _with_owned(believer: range, question: Document) -> range:
    """In "Ida's sister thinks" the believer is the sister, but in "Ida's view" it is Ida."""
    step, start, end = question.span(believer)
    owned = re.match(r"'s (\w+)", question.steps[step][end:])
    is_kin = owned and owned[1] in lexicon.RELATIVES | lexicon.ROLES
    return question.locate(Span(step, start, (end or 0) + owned.end())) if owned and is_kin else believer
