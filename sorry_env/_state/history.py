"""All that has happened in a Game, as a chain that its copies share."""

from typing import Any, TypeAlias


class Origin:
    """Where a chain begins: the game's record when it was made, set up or loaded."""

    def __init__(self, state: bytes) -> None:
        self.state = state
        self.followers: dict[int, Any] = {}  # by id: what each agent with memory has seen of the chain


ActionOrOutcome = int | str  # a seat's action, or the name of what chance did
# All chance that was due has run, from the game's own streams. Whoever wants the outcomes draws them again.
SETTLED = None
Past: TypeAlias = "Origin | tuple[Past, ActionOrOutcome | None]"  # a chain's beginning, or a chain and what came next


def origin_of(past: Past) -> Origin:
    while isinstance(past, tuple):
        past = past[0]
    return past


def events_since(earlier: Past, past: Past) -> list[ActionOrOutcome | None] | None:
    """What led from `earlier` to `past`, or None if it did not lead there."""
    events = []
    while past is not earlier:
        if not isinstance(past, tuple):
            return None
        past, event = past
        events.append(event)
    return events[::-1]
