"""A game from the page, as the file in which it is kept."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import platformdirs

from sorry_env import Game, PositionError, Rules
from sorry_env.internal import MAX_EVENTS, as_name, as_path, parse_json, read_rules

FORMAT, _VERSION = "sorry-table", 1


def usual_folder() -> Path:
    return as_path(os.environ.get("SORRY_DATA_DIR") or platformdirs.user_data_path("sorry-env")) / "tables"


class SavedSeat(msgspec.Struct):
    name: str
    agent: str | None  # as `load` takes it; None for a person


class Summary(msgspec.Struct):
    """What the list of tables shows, so that it need not play each game again."""

    turns: int
    outcome: str | None


class SavedTable(msgspec.Struct):
    seats: list[SavedSeat]
    summary: Summary
    changes: Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
    start: dict[str, Any]  # a saved game, with its random streams
    events: Annotated[list[int | str], msgspec.Meta(max_length=MAX_EVENTS)]
    late: list[int]  # the events that are answers given too late

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return msgspec.convert(parse_json(text, "the table", FORMAT, _VERSION, PositionError), cls)
        except msgspec.ValidationError as error:
            raise PositionError(f"the table is damaged: {error}") from None

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": _VERSION, **msgspec.to_builtins(self)}) + "\n"

    @property
    def rules(self) -> Rules:
        return read_rules(self.start.get("rules"))

    @property
    def names(self) -> list[str]:
        return [as_name(seat.name) for seat in self.seats]

    @property
    def people(self) -> list[int]:
        return [number for number, seat in enumerate(self.seats) if seat.agent is None]

    def first_position(self) -> Game:
        game = Game.from_json(json.dumps(self.start))
        if len(self.seats) != game.rules.players:
            raise PositionError(f"the table is damaged: its game has {game.rules.players} seats, not {len(self.seats)}")
        return game
