"""Replays: the rules, every draw and every move. They need no random generator to come out the same."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ._play import story
from ._play.agents import Agent, AgentLike, as_agent, dismissing, members_of, name_of
from ._play.episodes import choice_of, tell_end
from ._state.history import ActionOrOutcome
from ._util.files import parse_json, read_text, write_atomically
from ._util.inputs import as_int, as_path, shown, tidy
from .errors import AgentError, PositionError, SorryError
from .game import Game
from .games.registry import read_rules
from .games.rules import Rules, as_rules
from .moves import Move

MAX_EVENTS = 100_000
MAX_NAME_LETTERS = 40
_FORMAT, _VERSION = "sorry-replay", 1


class Step(NamedTuple):
    """One event of a replay.

    Attributes:
        before: The game before it.
        event: An action, or the name of what chance did.
        after: The game after it.
    """

    before: Game
    event: ActionOrOutcome
    after: Game


def as_name(name: object) -> str:
    """A player's name on one line, without the codes that would steer a terminal. A long one keeps its end."""
    if not isinstance(name, str):
        raise SorryError(f"a player's name is text, not {shown(name)}")
    name = re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", name)
    name = " ".join("".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in name).split())
    return name if len(name) <= MAX_NAME_LETTERS else f"...{name[3 - MAX_NAME_LETTERS :]}"


def seat_players(rules: Rules, names: Sequence[str]) -> list[str]:
    """A name for each seat, with "" where none is given."""
    if isinstance(names, str) and names:
        raise SorryError(f"names must be a list with one for each seat, not {shown(names)}")
    return [*(names or ()), *[""] * rules.players][: rules.players]


def labels(rules: Rules, names: Sequence[str] = ()) -> list[str]:
    """What to call each seat: "Ann (red)", or its colour alone."""
    named = zip(seat_players(rules, names), rules.seat_names, strict=True)
    return [f"{name} ({color})" if name else color for name, color in named]


@dataclass(frozen=True, repr=False)
class Replay:
    """A game from its beginning, as every action and every outcome of chance. It needs no seed to come out the same.

    Make one with `record` or `load`.

    Attributes:
        rules: The game's rules.
        first: The seat that begins.
        events: Actions as numbers, and outcomes of chance by name, the deal included. There are 100,000 at most, and
            they may stop before the game does.
        names: The players' names, one for each seat, or none. A name of more than 40 letters is shortened from the
            front.

    Raises:
        PositionError: An event is illegal where it stands, or the number of names is wrong.
        SorryError: Another argument is not valid.
    """

    rules: Rules
    first: int
    events: tuple[ActionOrOutcome, ...]
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        players = as_rules(self.rules).players
        if not isinstance(self.events, list | tuple) or len(self.events) > MAX_EVENTS:
            raise PositionError(f"events must be a list of {MAX_EVENTS:,} draws and moves at most")
        if not isinstance(self.names, list | tuple) or len(self.names) not in (0, players):
            raise PositionError(f"names must be a list of {players}, one for each seat, not {shown(self.names)}")
        object.__setattr__(self, "first", as_int(self.first, "first", 0, players - 1))
        object.__setattr__(self, "names", tuple(map(as_name, self.names or [""] * players)))
        object.__setattr__(self, "events", tuple(tidy(each) if isinstance(each, str) else each for each in self.events))
        self.game()
        actions = tuple(each.action if isinstance(each, Move) else each for each in self.events)
        object.__setattr__(self, "events", actions)

    @classmethod
    def record(
        cls, rules: Rules, agents: Sequence[AgentLike], seed: int | None = 0, first: int | str | None = None
    ) -> Replay:
        """Record one game between agents. The arena would play the same game with this seed and seating.

        Args:
            rules: The game's rules.
            agents: One for each seat, as `sorry_agents.load` takes them, such as `["expert", "greedy"]`. The last agent
                also takes any remaining seats. If the list has a `sorry_agents.Team`, each entry takes a whole side
                instead of a seat, as in the arena.
            seed: The game's seed. None picks a random seed.
            first: The seat or colour that begins. By default the seed picks.

        Raises:
            AgentError: There are no agents or too many, or one cannot be loaded, fails or plays an illegal action.
            SorryError: The game has more than 100,000 events.
        """
        rules = as_rules(rules)
        if isinstance(agents, str) or not isinstance(agents, Sized) or not 1 <= len(agents) <= rules.players:
            raise AgentError(f"give a list of 1 to {rules.players} agents, one for each seat")
        loaded = [as_agent(agent, rules) for agent in agents]
        seats = _seated(loaded, rules)
        recording = Recording(rules, seed, first)
        with dismissing(loaded, agents):
            while not recording.game.over:
                if len(recording.events) >= MAX_EVENTS:
                    raise SorryError(f"the game is too long for a replay of {MAX_EVENTS:,} events; lower max_turns")
                recording.add(recording.draw() or choice_of(seats[recording.game.player], recording.game))
            tell_end(recording.game)
        return recording.replay([name_of(agent) for agent in seats])

    @classmethod
    def from_json(cls, text: str | bytes, what: str = "the replay") -> Self:
        """The replay that `to_json` wrote.

        Args:
            text: The JSON, of 8 MB at most.
            what: The name that error messages use for the text.

        Raises:
            PositionError: The text is damaged or of a newer format, or an event is illegal.
        """
        content: Any = parse_json(text, what, _FORMAT, _VERSION, PositionError)
        try:
            rules = read_rules(content.get("rules"))
            return cls(rules, content.get("first"), content.get("events"), content.get("names", ()))
        except SorryError as error:
            raise PositionError(f"{what} is damaged: {error}") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The replay in a file that `save` wrote.

        Args:
            path: The file.

        Raises:
            PositionError: The file cannot be read, or `from_json` refuses it.
        """
        return cls.from_json(read_text(as_path(path), PositionError), os.fspath(path))

    def to_json(self) -> str:
        """The replay as one line of JSON, for `from_json`."""
        head = {"format": _FORMAT, "version": _VERSION, "rules": self.rules.to_dict()}
        body = {"names": self.names, "first": self.first, "events": self.events}
        return json.dumps(head | body, separators=(",", ":"), default=int) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_json` to a file. An older file is replaced in one step.

        Args:
            path: The file. Its folder must exist.

        Raises:
            OSError: It cannot be written.
        """
        write_atomically(as_path(path), self.to_json())

    def game(self, events: int | None = None) -> Game:
        """A new `Game` as it stood at some point. Chance may be due in it.

        Args:
            events: How many events have happened. By default, all.

        Raises:
            SorryError: The replay has fewer events than that.
        """
        count = len(self.events) if events is None else as_int(events, "events", 0, len(self.events))
        game = Game(self.rules, 0, self.first, resolve_chance=False)
        for number, event in enumerate(self.events[:count], 1):
            try:
                story.happen(game, event)
            except SorryError as error:
                raise PositionError(f"at event {number:,}, {str(error)[:300]}") from None
        return game

    def steps(self) -> Iterator[Step]:
        """Go through the game.

        Yields:
            For each event, a named tuple of the game `before`, the `event` and the game `after`.
        """
        game = self.game(0)
        for event in self.events:
            before, game = game, story.after(game, event)
            yield Step(before, event, game)

    def __repr__(self) -> str:
        return f"<Replay of {self.rules} with {len(self.events):,} events>"


def _seated(agents: list[Agent], rules: Rules) -> list[Agent]:
    if not any(map(members_of, agents)):
        return agents + agents[-1:] * (rules.players - len(agents))
    if len(agents) > rules.sides:
        raise AgentError(f"a team takes a whole side, so give {rules.sides} agents at most: one for each side")
    sides = [members_of(agent) or (agent, agent) for agent in agents + agents[-1:]]
    return [sides[side][seat // rules.sides] for seat, side in enumerate(rules.side_of_seat)]


class Recording:
    """A game that is being played, one event at a time."""

    def __init__(self, rules: Rules, seed: int | None = 0, first: int | str | None = None) -> None:
        self.game = Game(rules, seed, first, resolve_chance=False)
        self.first = self.game.player
        self.events: list[ActionOrOutcome] = []

    def draw(self) -> str | None:
        """What the game's own streams say that chance does now, if it is due. Add it before drawing again."""
        return self.game._draw()

    def add(self, event: ActionOrOutcome) -> Step:
        before, self.game = self.game, story.after(self.game, event)
        self.events.append(event)
        return Step(before, event, self.game)

    def replay(self, names: Sequence[str] = ()) -> Replay:
        return Replay(self.game.rules, self.first, tuple(self.events), tuple(names))
