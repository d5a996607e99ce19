"""A saved game: JSON with the rules and every field of the kernel's record."""

import json
from typing import Annotated, Any

import msgspec
import numpy as np

from .._util.files import parse_json
from .._util.inputs import shown
from ..engine.records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array
from ..errors import PositionError
from ..games.registry import read_rules
from ..games.rules import Rules
from .buffers import undealt_state

_FORMAT, _VERSION = "sorry-game", 1
_COMMON_FIELDS = (
    "seed", "deck_stream", "dice_stream", "turns", "moves", "asked", "right", "status", "decider", "player",
)  # fmt: skip
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**30)]
_Number = Annotated[int, msgspec.Meta(ge=0, le=12)]
_FactRow = tuple[_Count, _Number, _Number, _Count, _Count]  # seat, the two numbers, asked, missed


def write(rules: Rules, games: Array, facts: list[Any]) -> str:
    state = {name: games[name][0].tolist() for name in games.dtype.names or ()}
    # Other JSON tools would round 64-bit numbers.
    state |= {name: str(value) for name, value in state.items() if games.dtype[name] == np.uint64}
    return json.dumps(
        {"format": _FORMAT, "version": _VERSION, "rules": rules.to_dict(), "state": state, "facts": facts}
    )


def read(text: str | bytes) -> tuple[Rules, Array, list[_FactRow]]:
    """A field that the file lacks has its default. The caller must still have the kernel check the state."""
    content = parse_json(text, "the saved game", _FORMAT, _VERSION, PositionError)
    rules = read_rules(content.get("rules"))
    try:
        state = msgspec.convert(content.get("state"), dict[str, Any])
        facts = msgspec.convert(content.get("facts"), list[_FactRow])
    except msgspec.ValidationError as error:
        raise PositionError(f"the saved game's state or facts are damaged: {error}") from None
    games = undealt_state(rules)
    fields = games.dtype.names or ()
    for name in (*_COMMON_FIELDS, *rules._spec.essential_fields):
        if name not in state:
            raise PositionError(f"the saved game is damaged: {name} is missing")
    for name in state.keys() - fields:
        raise PositionError(f"the saved game has the field {shown(name)}, which this sorry-env does not know")
    for name, value in state.items():
        _fill(games[name], name, value)
    game = games[0]
    undecided = game["status"] in (RUNNING, TRUNCATED)
    if not (
        RUNNING <= game["status"] <= FORFEITED
        and (game["decider"] == NOBODY if undecided else 0 <= game["decider"] < rules.sides)
        and 0 <= game["turns"] <= rules.max_turns - (game["status"] == RUNNING)
        and 0 <= game["moves"] < 2**30
        and all(seat < rules.players and asked >= max(missed, 1) for seat, _, _, asked, missed in facts)
    ):
        raise PositionError("the saved game is impossible: its status or counters do not fit the rules")
    return rules, games, facts


def _fill(field: Array, name: str, value: Any) -> None:
    try:
        given = np.array(np.uint64(value) if field.dtype == np.uint64 and isinstance(value, str) else value)
        if given.dtype.kind in "iub" and given.shape == field.shape[1:]:
            field[0] = given
            if (field[0] == given).all():
                return
    except (ValueError, OverflowError):
        pass
    raise PositionError(f"the saved game is damaged: {name} cannot be {shown(value)}")
