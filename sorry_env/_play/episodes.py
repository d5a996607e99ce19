"""Asking agents about games, and telling those with memory which episode and seat each row belongs to."""

from __future__ import annotations

import functools
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._state.buffers import upgraded
from .._state.history import events_since, origin_of
from .._util.inputs import as_actions, as_array
from ..engine.records import FORFEITED, NOBODY, Array
from ..errors import AgentError
from ..game import Game
from ..games.rules import Rules
from ..moves import Move
from .agents import Agent, failure
from .mix import RulesMix
from .view import Chronicle, View, view_of

_GIVEN = -2  # in place of a first seat

Listener = Callable[[View, tuple[float, ...]], object]  # It gets a seat's last view, and each seat's return.


class Episode:
    """One game, as the agents with memory in it know it."""

    listeners: Mapping[int, Listener] = {}  # by seat: who wants to hear how the game ends

    def __init__(self, rules: Rules) -> None:
        self.id = secrets.randbits(63)  # Unlike a count, it stays unique when envs are pickled.
        self.asked: dict[int, Any] = {}  # by seat: the agent that has chosen there
        self._chronicle = Chronicle(rules)

    def game(self) -> Game:
        raise NotImplementedError

    def choice(self, seed: int) -> tuple[View, list[Move]]:
        game = self.game()
        return view_of(game, seed, self._chronicle), game.legal_moves()

    def last_view(self, final: Game, seat: int) -> View:
        return view_of(final, 0, self._chronicle, seat)

    def endings(self, final: Game) -> Iterator[tuple[Any, Callable[[], object]]]:
        """For each listener, once: the agent in its seat, and the call that tells it."""
        listeners, self.listeners = self.listeners, {}
        for seat, listener in sorted(listeners.items()):
            yield self.asked[seat], functools.partial(listener, self.last_view(final, seat), final.returns)

    def unseat(self, agent: object) -> None:
        """It has lost its memory, so its next choice is its first."""
        self.asked = {seat: each for seat, each in self.asked.items() if each is not agent}
        self.listeners = {seat: each for seat, each in self.listeners.items() if seat in self.asked}

    def end(self) -> None:
        for agent in {id(agent): agent for agent in self.asked.values()}.values():
            if hasattr(agent, "forget"):
                agent.forget(self.id)


@dataclass(frozen=True, eq=False)
class Episodes:
    """Which episode and seat each row belongs to. An agent whose `has_memory` is true gets it as `episodes=`.

    Attributes:
        ids: int64, shape (rows,). An id stays the same throughout an episode, and is never reused. It reveals nothing
            about the cards.
        seats: int64, shape (rows,). The seat that is to choose.
        new: bool, shape (rows,). Whether this is the seat's first choice in the episode. If so, reset the agent's
            memory for that seat.

    Raises:
        SorryError: The arrays differ in length, or do not hold whole numbers.
    """

    ids: Array
    seats: Array
    new: Array
    _sources: Sequence[Episode] | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        size = len(as_array(self.ids, "the episodes' ids", np.int64, (None,)))
        for name, kind in (("ids", np.int64), ("seats", np.int64), ("new", np.bool_)):
            object.__setattr__(self, name, as_array(getattr(self, name), f"the episodes' {name}", kind, (size,)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ids, self.seats, self.new)  # The games themselves stay behind.


def choices_in(episodes: Episodes, seeds: Array) -> list[tuple[View, list[Move]]] | None:
    """Each row's view and legal moves; None if the caller of `act` had only observations."""
    if episodes._sources is None:
        return None
    return [source.choice(seed) for source, seed in zip(episodes._sources, seeds.tolist(), strict=True)]


def listen(episodes: Episodes, row: int, listener: Listener) -> None:
    """Have the listener told if the row's game is played to its end. That needs a game behind the observation."""
    if episodes._sources:
        source = episodes._sources[row]
        source.listeners = {**source.listeners, int(episodes.seats[row]): listener}


def episodes_at(episodes: Episodes, rows: Array) -> Episodes:
    sources = episodes._sources and [episodes._sources[row] for row in rows.tolist()]
    return Episodes(episodes.ids[rows], episodes.seats[rows], episodes.new[rows], _sources=sources)


def has_memory(agent: object) -> bool:
    return getattr(agent, "has_memory", False) is True


def _episodes_for(agent: object, sources: Sequence[Episode], seats: Array) -> Episodes:
    pairs = list(zip(sources, seats.tolist(), strict=True))
    new = np.array([seat not in source.asked for source, seat in pairs])
    for source, seat in pairs:
        source.asked[seat] = agent
    return Episodes(np.array([source.id for source in sources]), seats, new, _sources=sources)


# At a table of many games


class _SeatedEpisode(Episode):
    """The kernel keeps no past, so it is played again here, if anyone asks."""

    def __init__(self, rules: Rules, beginning: tuple[int, int] | Array) -> None:
        super().__init__(rules)
        self._rules, self._beginning = rules, beginning  # a seed and the first seat, or a record
        self.actions: list[int] = []  # those that were not forced
        self._game: Game | None = None
        self._played = 0

    def game(self) -> Game:
        if self._game is None:
            self._game, self._played = self._first_choice(), 0
        game = self._game
        for action in self.actions[self._played :]:
            if not game._try_step(action):  # The table put a random one in its place.
                game._step_at_random()
            game._skip_forced()
        self._played = len(self.actions)
        return game

    def last_view(self, final: Game, seat: int) -> View:
        if final._state["status"][0] == FORFEITED and self._played < len(self.actions):
            self.actions.pop()  # It was illegal, and nothing took its place.
        final._past = self.game()._known_past()
        return super().last_view(final, seat)

    def _first_choice(self) -> Game:
        if isinstance(self._beginning, tuple):
            seed, first = self._beginning
            game = Game(self._rules, seed, None if first == NOBODY else first)
        else:
            game = Game._from_record(self._rules, upgraded(self._beginning, self._rules))
            game.resolve_chance()
        game._skip_forced()
        return game

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_game": None, "_chronicle": Chronicle(self._rules)}  # A pickled Game loses its past.


class EpisodeLog:
    """The episodes of a table's rows. It notes actions only from when an agent with memory sits down."""

    def __init__(self, mix: RulesMix) -> None:
        self.active, self.mix, size = False, mix, len(mix.index)
        self._seeds, self._firsts = np.zeros(size, np.uint64), np.zeros(size, np.int64)
        self._given: Array | None = None  # the records from which rows began, where their `_firsts` is _GIVEN
        self._episodes: dict[int, _SeatedEpisode] = {}

    def begin(self, rows: Array, seeds: Array, firsts: Array) -> None:
        self.end(rows)
        self._seeds[rows], self._firsts[rows] = seeds, firsts

    def begin_from(self, rows: Array, states: Array) -> None:
        self.end(rows)
        size, rules = len(self._firsts), self.mix.listed[0]
        self._given = np.zeros(size, states.dtype) if self._given is None else upgraded(self._given, rules)
        self._given[rows], self._firsts[rows] = states, _GIVEN

    def note(self, rows: Array, actions: Array) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self.episode(row).actions.append(action)

    def end(self, rows: Array) -> None:
        for row in self.followed(rows):
            self._episodes.pop(row).end()

    def followed(self, rows: Array) -> list[int]:
        """Those of the rows that have an episode."""
        return sorted(self._episodes.keys() & rows.tolist()) if self._episodes else []

    def episodes_for(self, agent: object, rows: Array, seats: Array) -> Episodes:
        return _episodes_for(agent, [self.episode(row) for row in rows.tolist()], seats)

    def episode(self, row: int) -> _SeatedEpisode:
        if row not in self._episodes:
            first = int(self._firsts[row])
            given = self._given[[row]] if self._given is not None and first == _GIVEN else None
            beginning = (int(self._seeds[row]), first) if given is None else given
            self._episodes[row] = _SeatedEpisode(self.mix.of(row), beginning)
        return self._episodes[row]


# In a single Game


class _FollowedEpisode(Episode):
    """How far one agent has followed a Game and its copies. It ends when they are all gone."""

    def __init__(self, game: Game) -> None:
        super().__init__(game.rules)
        self.last_asked = game.copy()
        self.action: int | None = None

    def game(self) -> Game:
        return self.last_asked

    def __del__(self) -> None:
        self.end()


def ask_about(agent: Any, game: Game) -> int:
    """The agent's action for the seat to act. It may be illegal."""
    seen = game.observation()[None], game.action_mask()[None], np.array([game.move_seed], np.uint64)
    if not has_memory(agent):
        return int(as_actions(agent.act(*seen), 1)[0])
    if len(legal := game.legal_actions()) == 1:  # A memory never holds forced moves, here or in training.
        return legal[0]
    past = game._known_past()
    followers = origin_of(past).followers
    episode = followers.get(id(agent))
    news = events_since(episode.last_asked._known_past(), past) if episode else None
    if episode is None or news is None:  # Its memory is of another line of play, if it has any.
        episode = followers[id(agent)] = _FollowedEpisode(game)
    if news or episode.action is None:
        episode.last_asked, episode.action = game.copy(), None
        episodes = _episodes_for(agent, [episode], np.array([game.player]))
        episode.action = int(as_actions(agent.act(*seen, episodes=episodes), 1)[0])
    return episode.action


def tell_end(game: Game) -> None:
    """Tell the agents that have followed a game how it ended, if it has."""
    for episode in list(origin_of(game._known_past()).followers.values()) if game.over else ():
        for agent, tell in episode.endings(game):
            try:
                tell()
            except (Exception, SystemExit) as error:
                raise AgentError(failure(agent, error)) from error


def choice_of(agent: Agent, game: Game) -> int:
    """The agent's action. As in the arena, it is not asked about a forced move."""
    legal = game.legal_actions()
    if len(legal) == 1:
        return legal[0]
    try:
        action = ask_about(agent, game)
        if action not in legal:
            raise game._refusal(action)
    except (Exception, SystemExit) as error:
        raise AgentError(failure(agent, error)) from error
    return action
