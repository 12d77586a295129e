"""What a reader must know before trusting a run's scores."""

from collections import Counter
from typing import Any

from doxa.agent.generators.extractor import Fault
from doxa.analysis.bench.rows import ALONE, exchange_of
from doxa.analysis.runs import Row
from doxa.simulator.text.answers import meaning, plain_words

_MANY = 0.1
_CAUSES = {
    Fault.CUT: "were cut off, by a limit or a filter. Raise --reply-tokens, or --thinking-tokens if it thinks",
    Fault.THOUGHT: "ended before the model had finished thinking. Raise --thinking-tokens",
    Fault.EMPTY: "were empty. Check the model's chat template",
    Fault.REFUSED: "were refusals. Read some, and try --generator direct with other instructions in --prompt",
    Fault.UNSTATED: "stated no answer. Show the format with --shots",
    Fault.NO_OPTION: "named no one option. Show the format with --shots, or use --scoring likelihood",
}
_KINDS = {
    "unparsed": "{} answers from traces could not be read, and count as wrong. The model probably writes no belief in "
    "square brackets, or runs out of tokens while it thinks. Try --thinking-tokens, or --generator guided.",
    "wordy": "{} of the model's answers count as wrong, but hold the gold answer among other words. "
    "Read some, and give options or aliases if they are right.",
    "failed": "{} questions failed, and count as wrong. The first: {reason}",
}


class Cautions:
    """A part of the summary."""

    def __init__(self) -> None:
        self.n, self.reason = 0, ""
        self.faults: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        self.n += 1
        alone = row.get("baselines", {}).get(ALONE, row)
        if exchange := exchange_of(row):
            self.faults.update(filter(None, [exchange.fault]))
            self.counts.update(wordy=alone["correct"] is False and _holds_gold(alone["answer"], row))
        if failed := next((each for each in (row, alone) if each["answer"] is None), None):
            self.reason = self.reason or failed["reason"]
        self.counts.update(failed=bool(failed), unparsed=not row.get("answer_parsed", True) and not row.get("exchange"))

    def result(self) -> dict[str, Any]:
        warnings = []
        if self.faults and self.faults.total() >= _MANY * self.n:
            ((fault, count),) = self.faults.most_common(1)
            unread = f"{self.faults.total():,} of {self.n:,} replies of the model alone could not be read"
            warnings.append(f"{unread}, and count as wrong. {count:,} {_CAUSES[Fault(fault)]}.")
        for kind, words in _KINDS.items():
            if self.counts[kind] >= max(1, _MANY * self.n):
                warnings.append(words.format(f"{self.counts[kind]:,} of {self.n:,}", reason=self.reason))
        return {"warnings": warnings, "unparsed_replies": dict(self.faults)}


def _holds_gold(answer: str, row: Row) -> bool:
    words = f" {plain_words(answer)} "
    return not row["choices"] and all(f" {name} " in words for name in meaning(row["gold"]).names)
