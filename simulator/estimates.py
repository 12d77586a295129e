"""A model's reading of a story that the simulator declines. It is a guess, and is always shown as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from doxa.simulator.accounts import Account, News, Role, Sort, Standing, Uptake
from doxa.simulator.text.answers import listed


@dataclass(frozen=True, slots=True)
class Estimate:
    account: Account
    people: tuple[str, ...]
    chain: tuple[str, ...]
    """The question's believers."""
    sort: Sort = Sort.VALUE
    about: tuple[str, ...] = ()
    """The values that make the answer yes, for a question of whether."""
    other_names: tuple[tuple[str, str], ...] = ()
    """Each further wording that the story has for someone, with that person."""

    def answers(self) -> list[str | None]:
        """To the question, after each step."""
        if self.sort is Sort.WHO_KNOWS:
            knows = {person: self._knows([person]) for person in self.people}
            return [listed([who for who in knows if knows[who][step]]) for step in range(self.account.steps)]
        if self.sort is Sort.KNOWS and self.chain:
            return ["yes" if knows else "no" for knows in self._knows(self.chain)]
        beliefs = self.account.beliefs(self.chain, self.sort is Sort.FIRST)
        return ["yes" if belief in self.about else "no" for belief in beliefs] if self.sort is Sort.WHETHER else beliefs

    def _knows(self, chain: Sequence[str]) -> list[bool]:
        pairs = zip(self.account.beliefs(chain), self.account.beliefs(chain[:-1]), strict=True)
        return [belief is not None and belief == truth for belief, truth in pairs]

    def to_json(self) -> dict[str, Any]:
        news = [
            {
                "value": item.value,
                "standing": item.standing.name.lower(),
                "step": item.step,
                "people": {who: {"role": role.name.lower(), "step": at} for who, (role, at) in item.uptakes.items()},
            }
            for item in self.account.news
        ]
        asked = {"chain": list(self.chain), "sort": self.sort.name.lower(), "about": list(self.about)}
        cast = {"people": list(self.people), "other_names": dict(self.other_names)}
        return {"steps": self.account.steps, **cast, **asked, "news": news}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Estimate":
        """Raises `ValueError` for anything but what `to_json` gives."""

        def news(item: dict[str, Any]) -> News:
            uptakes = {who: Uptake(Role[how["role"].upper()], int(how["step"])) for who, how in item["people"].items()}
            return News(item["value"], Standing[item["standing"].upper()], int(item["step"]), uptakes)

        try:
            account = Account(int(stored["steps"]), tuple(map(news, stored["news"])))
            asked = tuple(stored["chain"]), Sort[stored["sort"].upper()], tuple(stored["about"])
            return cls(account, tuple(stored["people"]), *asked, tuple(stored.get("other_names", {}).items()))
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"this is no estimate ({error!r})") from None
