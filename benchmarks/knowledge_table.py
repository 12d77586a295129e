"""Prints how often the table of who knows what is right, on held-out passages. Their facts are model-labelled."""

from collections import Counter
from itertools import islice

from tqdm import tqdm

from doxa.agent.facts import read_facts
from doxa.agent.settings import Settings
from doxa.simulator import Monitor
from doxa.simulator.belief.table import Row
from doxa.simulator.passages import corpus
from doxa.simulator.passages.passage import parse_passage
from doxa.simulator.statements import Asked, Attitude, reading_of
from doxa.simulator.story import Entity

PASSAGES = 40


def main() -> None:
    counts = Counter[str]()
    written = [source for source in corpus.sources("held-out") if not corpus.tale_of(source)]
    for passage in tqdm(map(parse_passage, islice(written[::2], PASSAGES)), total=PASSAGES, mininterval=30):
        table, last = read_facts(passage.steps, Settings(), Monitor(), False).table(), len(passage.steps) - 1
        people = [Entity(letter, "person") for letter in passage.cast]
        letters = {name.casefold(): letter for letter, names in passage.cast.items() for name in names}
        for fact in (each for each in passage.facts if each.statements):
            gold = Row.of(reading_of(passage.steps, people, fact.statements, Asked(Attitude.VALUE), None))
            row = max(table.main_rows(last), key=lambda each: len({*each.steps} & {*gold.steps}), default=None)
            is_found = row is not None and not {*row.steps}.isdisjoint(gold.steps)
            counts.update(facts=1, found=is_found)
            for person in (who for who in table.people if is_found and who.casefold() in letters):
                wanted = gold.cell(letters[person.casefold()], last).state
                counts.update(cells=1, right=row.cell(person, last).state == wanted, knowing=wanted == "knows")
    print("{found} of {facts} facts have a row, and {right} of their {cells} cells are right.".format(**counts))
    print('"Everyone knows" gets {knowing}.'.format(**counts))


if __name__ == "__main__":
    main()
