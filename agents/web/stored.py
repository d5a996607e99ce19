"""A table as a file, and its game played again."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn, Self

import msgspec

from sorry_env import Game, PositionError, Replay, SorryError
from sorry_env.internal import MAX_EVENTS, Recording, Step, parse_json
from sorry_env.internal import story as story

_FORMAT, _VERSION = "sorry-table", 1


class StoredSeat(msgspec.Struct):
    name: str
    agent: str | None  # as `load` takes it; None for a person


class Summary(msgspec.Struct):
    """What the list of tables shows, so that it need not play each game again."""

    turns: int
    outcome: str | None


class StoredTable(msgspec.Struct):
    seats: list[StoredSeat]
    summary: Summary
    changes: Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
    start: dict[str, Any]  # a saved game, with its random streams
    events: Annotated[list[int | str], msgspec.Meta(max_length=MAX_EVENTS)]
    late: list[int]  # the events that are answers given too late

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return msgspec.convert(parse_json(text, "the table", _FORMAT, _VERSION, PositionError), cls)
        except msgspec.ValidationError as error:
            raise PositionError(f"the table is damaged: {error}") from None

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, "version": _VERSION, **msgspec.to_builtins(self)}) + "\n"

    def first_position(self) -> Game:
        game = Game.from_json(json.dumps(self.start))
        if len(self.seats) != game.rules.players:
            raise PositionError(f"the table is damaged: its game has {game.rules.players} seats, not {len(self.seats)}")
        return game

    def play_again(self, told: int) -> tuple[Recording, list[Step]]:
        """The game as it stood, with its random streams where they were, and the last `told` steps."""
        recording, steps = recording_from(self.first_position()), []
        for number, event in enumerate(self.events):
            game = recording.game
            try:
                if not (game.question and self.seats[game.player].agent is None):  # People answer for themselves.
                    recording.draw()
                if number < len(self.events) - told:
                    story.happen(game, event)
                    recording.events.append(event)
                else:
                    steps.append(recording.add(event))
            except SorryError as error:
                raise PositionError(f"the table is damaged at event {number + 1:,}: {str(error)[:300]}") from None
        return recording, steps


def recording_from(game: Game) -> Recording:
    recording = Recording(game.rules)
    recording.game, recording.first = game.copy(), game.player
    return recording


@dataclass(frozen=True, repr=False)
class Continuation(Replay):
    """A game that began at a set position. It can be reviewed, but a replay's file has no room for that position."""

    start: str = ""

    def game(self, events: int | None = None) -> Game:
        game = Game.from_json(self.start)
        for event in self.events[:events]:
            story.happen(game, event)
        return game

    def to_json(self) -> NoReturn:
        raise SorryError("a replay starts at the deal, but this game began at a set position")
