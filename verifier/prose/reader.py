"""What the prose network makes of one problem."""

from dataclasses import dataclass

import torch
from torch import Tensor

from doxa.simulator.accounts import Account, News, Role, Sort, Standing, Uptake, restored
from doxa.simulator.estimates import Estimate
from doxa.simulator.text.answers import answer_key
from doxa.simulator.text.mentions import longer_names
from doxa.verifier.encoder import Encoder
from doxa.verifier.prose.beliefs import Chances
from doxa.verifier.prose.network import Logits, ProseNetwork, Spans
from doxa.verifier.prose.passage import Passage
from doxa.verifier.prose.questions import possible_sorts
from doxa.verifier.prose.spans import Cast, find_cast, find_values


@dataclass(frozen=True, slots=True)
class ProseReading:
    passage: Passage
    sorts: Tensor
    cast: Cast
    names: list[str | None]
    """Of each value. The last is None."""
    namers: list[int]
    """For each value, the one whose words it goes by: itself, unless it is only "put back"."""
    logits: Logits
    chances: Chances

    @property
    def sort(self) -> Sort:
        return Sort(int(self.sorts.argmax()))

    def sources(self, chain: list[int], at_start: bool = False) -> Tensor:
        """[step, value]"""
        chances = self.chances.sources(chain, at_start).cpu()
        return torch.zeros_like(chances).index_add(1, torch.tensor(self.namers), chances)

    def sameness(self) -> Tensor:
        """[value, value]. Having no belief is the same as nothing, not even itself."""
        spelt = torch.tensor([[name == other for other in self.names] for name in self.names])
        same = torch.maximum(self.logits.same.sigmoid().cpu(), spelt)
        same[-1] = same[:, -1] = 0
        return same

    def estimate(self) -> Estimate:
        """The likeliest choice of each mark."""
        chances, people = self.chances, self.cast.names
        roles, times = chances.roles.argmax(-1).T.tolist(), chances.times.argmax(-1).T.tolist()
        news = []
        for at, name in enumerate(self.names):
            marks = zip(people, roles[at], times[at], strict=True)
            uptakes = {person: Uptake(Role(role), step) for person, role, step in marks if role != Role.UNAWARE}
            standing = Standing(int(chances.standings[at].argmax())) if name else Standing.CLAIM
            if chances.exists[at] > 0.5 and (name or uptakes):
                news.append(News(name, standing, int(chances.steps[at]), uptakes))
        chain = tuple(people[at] for at in self.cast.chain)
        affirmed = (name for name, logit in zip(self.names, self.logits.asked, strict=True) if name and logit > 0)
        about = tuple(dict.fromkeys(affirmed)) if self.sort is Sort.WHETHER else ()
        account, other_names = Account(self.passage.step_count, tuple(news)), tuple(self.cast.other_names.items())
        return Estimate(account, tuple(people), chain, self.sort, about, other_names)


@torch.no_grad()
def read_prose(network: ProseNetwork, encoder: Encoder, passage: Passage) -> ProseReading:
    hidden = network.read_whole(encoder, passage)
    tags = network.tag(hidden, [passage])
    values, cast = find_values(tags.value[0], passage), find_cast(network, hidden[0], tags, passage)
    (logits,) = network(hidden, tags, [passage], [Spans(cast.queries, values)])
    chances = Chances.of(logits, tags.value[0], values, passage)
    names = _names([passage.words(span) for span in values], logits.same.sigmoid().tolist())
    namers = list(range(len(values) + 1))
    earlier: list[tuple[str | None, Standing]] = []
    for at, standing in enumerate(map(Standing, chances.standings[:-1].argmax(-1).tolist())):
        if standing is Standing.BACK and (name := restored(earlier)):
            names[at], namers[at] = name, names.index(name)
        if chances.exists[at] > 0.5:
            earlier.append((names[at], standing))
    possible = possible_sorts(passage.asked)
    sorts = (tags.sort[0].softmax(-1).cpu() + 1e-9) * torch.tensor([sort in possible for sort in Sort])
    return ProseReading(passage, sorts, cast, [*names, None], namers, logits, chances)


def _names(phrases: list[str], same: list[list[float]]) -> list[str]:
    """Each value under its fullest name: "the jar" is the "glass jar", if there is one such and they seem alike."""
    keys = list(map(answer_key, phrases))
    names = []
    for at, key in enumerate(keys):
        longer = {name for name in longer_names(key, keys) if same[at][keys.index(name)] > 0.5}
        names.append(phrases[keys.index(longer.pop() if len(longer) == 1 else key)])
    return names
