"""Puts the items to a judge, and stores a row for each hypothesis: as given and, where it differs, as repaired."""

from collections.abc import Sequence

from doxa.analysis.good_enough.judges import Judge
from doxa.analysis.good_enough.pairs import Pair
from doxa.analysis.good_enough.scoring import Answers
from doxa.analysis.runs import ActiveRun, Row
from doxa.simulator.support.progress import Monitor


def judged(judge: Judge, pairs: Sequence[Pair], run: ActiveRun, monitor: Monitor) -> tuple[Answers, Answers]:
    """The answers on the hypotheses as given, and as repaired."""
    versions = {f"given/{pair.id}": (pair, pair.hypothesis) for pair in pairs}
    versions |= {f"repaired/{pair.id}": (pair, pair.repaired) for pair in pairs if pair.repaired}

    def rows(batch: Sequence[tuple[Pair, str]]) -> list[Row]:
        verdicts = judge([(pair.premise, hypothesis) for pair, hypothesis in batch])
        facts = (
            {"premise": p.premise, "hypothesis": h, "label": p.label, "human": p.human, "sentence": p.sentence}
            for p, h in batch
        )
        return [fact | verdict for fact, verdict in zip(facts, verdicts, strict=True)]

    # Neighbours then need little padding, and share their premise where they can.
    ordered = dict(sorted(versions.items(), key=lambda entry: (len(entry[1][0].premise), entry[1][0].premise)))
    said = {row["id"]: row["entailed"] for row in run.in_batches("Judging", ordered, rows, judge.batch, monitor)}
    given = [said[f"given/{pair.id}"] for pair in pairs]
    return given, [said.get(f"repaired/{pair.id}", answer) for pair, answer in zip(pairs, given, strict=True)]
