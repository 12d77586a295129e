"""What people perceive and whom they believe. Benchmarks disagree, so this is an input."""

from enum import StrEnum


class Convention(StrEnum):
    EVERYDAY = "everyday"
    TOMI = "tomi"
    HITOM = "hitom"
    EXPLORETOM = "exploretom"

    @property
    def entering_reveals_all(self) -> bool:
        return self in (Convention.TOMI, Convention.HITOM)

    @property
    def has_talk(self) -> bool:
        return self is not Convention.TOMI

    @property
    def trusts_by_exit_order(self) -> bool:
        return self is Convention.HITOM

    @property
    def rooms_share_container_names(self) -> bool:
        """Whether "the red box" means a different box in each room."""
        return self is Convention.HITOM

    @property
    def summary(self) -> str:
        """The rules in a few words, for prompts."""
        return _SUMMARIES[self]


_SUMMARIES = {
    Convention.EVERYDAY: (
        "People see what happens in the room they are in, unless asleep or distracted. "
        "They cannot see into containers. They believe what they are told unless they know better."
    ),
    Convention.TOMI: (
        "People see what happens in the room they are in. Entering a room shows where everything in it is."
    ),
    Convention.HITOM: (
        "People see what happens in the room they are in. Entering a room shows where everything in it is. "
        "A listener believes a speaker only if the speaker left the room later than they did."
    ),
    Convention.EXPLORETOM: (
        "People see and hear what happens in the room they are in, unless distracted, and cannot see into containers. "
        "Private talk reaches only its listener. Everyone believes what they hear, and knows only the topics "
        "that they spoke or heard about. Nobody notices a secret watcher or a lapse of attention."
    ),
}
