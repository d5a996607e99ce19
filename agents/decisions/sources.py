"""Where games come from: a match between agents, or replays and the page's saved tables."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from sorry_env import Game, PositionError, Replay, Rules, SorryError
from sorry_env.internal import as_int, as_path, as_seed, listed, printable, read_text, shown, story
from sorry_env.lowlevel import Array, new_states, state_of

from ..arena.entrants import Entrants, admit
from ..arena.match import MAX_GAMES, begun, play_out
from ..arena.outcomes import Outcomes
from ..arena.output.replays_and_logs import LogWriter
from ..arena.plan import Plan, Seating
from ..arena.result import Result
from ..arena.schedule import Schedule
from ..store import saved_table
from .table import PlayedGames, played_again

SavedGames = Sequence[str | os.PathLike[str] | Replay]
ROWS_AT_ONCE = 20_000
_CHUNK_GAMES = 256
_UNNAMED = "unnamed"


def match_of(
    agents: Entrants, rules: Rules, games: int, seed: int | None, deterministic: bool, counts: bool = False
) -> Schedule:
    """The games of `arena.run`, with all their actions kept."""
    if (
        isinstance(agents, list | tuple)
        and agents
        and all(agent is agents[0] or agent == agents[0] for agent in agents)
    ):
        agents = agents[:1]  # Copies would change seats on the same deals, and so play each game again.
    entrants, games = admit(agents, rules, deterministic), as_int(games, "games", 1, MAX_GAMES)
    size = Plan(rules, len(entrants), games, 0).block_games
    plan = Plan(
        rules, len(entrants), games, int(as_seed(seed)), min_chunks=4, max_chunk_blocks=_CHUNK_GAMES // size,
        counts=counts,
    )  # fmt: skip
    return Schedule(plan, entrants, recorded=plan.blocks * size)


def play(
    match: Schedule, take: Callable[[PlayedGames], None], executor: Executor | None,
    on_progress: Callable[[Result], None] | None,
) -> Result:  # fmt: skip
    """Hand the match's games to `take`, a few at a time."""
    names = [printable(entrant.name) for entrant in match.entrants]

    def write(seating: Seating, outcomes: Outcomes, games: int) -> None:
        for rows in _pieces([len(actions) for actions in outcomes.actions], seating.seeds):
            take(played_again(match.plan.rules, seating.of(rows), [outcomes.actions[row] for row in rows], names))

    with begun(match) as result:
        play_out(match, result, executor, [write], LogWriter(None, result), on_progress)
    return result


def _pieces(lengths: list[int], seeds: Array) -> list[Array]:
    """Games with about ROWS_AT_ONCE choices, however long they are. Those of one deal stay together."""
    deals = np.flatnonzero(seeds[1:] != seeds[:-1]) + 1
    pieces_before = np.cumsum(lengths)[deals - 1] // ROWS_AT_ONCE
    return np.split(np.arange(len(lengths)), deals[np.diff(pieces_before, prepend=0) > 0])


class _SavedGame(NamedTuple):
    source: str
    start: Game
    events: Sequence[story.ActionOrOutcome]
    names: Sequence[str]


def read_saved(saved: SavedGames) -> Iterator[PlayedGames]:
    """One game at a time. All must have the same rules."""
    if isinstance(saved, str | os.PathLike | Replay):
        saved = [saved]
    if not isinstance(saved, Sequence) or not saved:
        raise SorryError(f"saved must be a list of files, folders or Replays, not {shown(saved)}")
    first = None
    for number, game in enumerate(game for entry in saved for game in _games_in(entry)):
        first = first or game
        if game.start.rules != first.start.rules:
            raise SorryError(
                f"{game.source} is a game of {game.start.rules}, but {first.source} is one of {first.start.rules}; "
                "a file holds games under one set of rules, so record them apart"
            )
        yield _choices_in(game, number)


def _games_in(entry: str | os.PathLike[str] | Replay) -> Iterator[_SavedGame]:
    if isinstance(entry, Replay):
        yield _SavedGame(repr(entry), entry.game(0), entry.events, entry.names)
        return
    path = as_path(entry)
    files = [file for file in listed(path) if file.suffix.lower() == ".json"] if path.is_dir() else [path]
    if not files:
        raise SorryError(f"the folder {path} holds no replay and no saved table")
    yield from map(_game_in, files)


def _game_in(path: Path) -> _SavedGame:
    text, content = read_text(path, PositionError), None
    with contextlib.suppress(msgspec.DecodeError, RecursionError, UnicodeError):  # The replay's reader says why.
        content = msgspec.json.decode(text)
    if not (isinstance(content, Mapping) and content.get("format") == saved_table.FORMAT):
        replay = Replay.from_json(text, str(path))
        return _SavedGame(str(path), replay.game(0), replay.events, replay.names)
    try:
        table = saved_table.SavedTable.from_json(text)
        return _SavedGame(str(path), table.first_position(), table.events, table.names)
    except SorryError as error:
        raise PositionError(f"{path}: {error}") from None


def _choices_in(saved: _SavedGame, number: int) -> PlayedGames:
    game, records, actions = saved.start, bytearray(), list[Any]()
    for count, event in enumerate(saved.events, 1):
        if len(game.legal_actions()) > 1:
            records += state_of(game).tobytes()
            actions.append(event)
        try:
            story.happen(game, event)
        except SorryError as error:
            raise PositionError(f"{saved.source} is damaged at event {count:,}: {str(error)[:300]}") from None
    states, numbers = np.frombuffer(records, new_states(game.rules, 0).dtype), np.array([number])
    agents = np.array([[name or _UNNAMED for name in saved.names]], object)
    lengths = np.array([len(actions)])
    return PlayedGames(
        game.rules, numbers, numbers, agents, state_of(game), lengths, states, np.array(actions, np.int64)
    )
