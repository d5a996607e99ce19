"""Where games come from: a match between agents, or replays and the page's saved tables."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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

SavedGames = Iterable[str | os.PathLike[str] | Replay]
ROWS_AT_ONCE = 20_000
_CHUNK_GAMES = 256


def match_of(
    agents: Entrants | str | os.PathLike[str], rules: Rules, games: int, seed: int | None, deterministic: bool,
    counts: bool = False,
) -> Schedule:  # fmt: skip
    """The games of `arena.run`, with all their actions kept."""
    if isinstance(agents, str | os.PathLike):
        agents = [agents]
    if isinstance(agents, list | tuple) and all(agent is agents[0] or agent == agents[0] for agent in agents):
        agents = agents[:1]  # Copies would change seats on the same deals, and so play each game again.
    entrants, games = admit(agents, rules, deterministic), as_int(games, "games", 1, MAX_GAMES)
    if len({printable(entrant.name) for entrant in entrants}) < len(entrants):
        raise SorryError("two agents' names differ only in characters that cannot be printed")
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


def read_saved(saved: SavedGames, rules: Rules | None) -> Iterator[PlayedGames]:
    """One game at a time: those under the rules, or else all, which must then have the same."""
    if isinstance(saved, str | os.PathLike | Replay):
        saved = [saved]
    if not isinstance(saved, Iterable) or not (entries := list(saved)):
        raise SorryError(f"saved must be a list of files, folders or Replays, not {shown(saved)}")
    sources = _replays_and_files(entries)
    found = Counter(_read(source).start.rules for source in sources)
    if rules not in found and (rules or len(found) > 1):
        held = ", ".join(f"{count:,} of {each}" for each, count in found.most_common())
        fault = f"none of the games is one of {rules}" if rules else "a file holds games under one set of rules"
        raise SorryError(f"{fault}. There are {held}. Choose by giving the rules, with flags such as --game")
    chosen = (game for game in map(_read, sources) if rules in (None, game.start.rules))
    return itertools.starmap(_choices_in, enumerate(chosen))


def _replays_and_files(entries: list[str | os.PathLike[str] | Replay]) -> list[Replay | Path]:
    """A file that is named twice counts once."""
    found: dict[object, Replay | Path] = {}
    for entry in entries:
        if isinstance(entry, Replay):
            found[id(entry)] = entry
            continue
        path = as_path(entry)
        files = [file for file in listed(path) if file.suffix.lower() == ".json"] if path.is_dir() else [path]
        if not files:
            raise SorryError(f"the folder {path} holds no replay and no saved table")
        found |= {file.resolve(): file for file in files}
    return list(found.values())


def _read(source: Replay | Path) -> _SavedGame:
    if isinstance(source, Path):
        return _game_in(source)
    return _SavedGame(repr(source), source.game(0), source.events, source.names)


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


def _choices_in(number: int, saved: _SavedGame) -> PlayedGames:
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
    agents = np.array([[name or color for name, color in zip(saved.names, game.rules.seat_names, strict=True)]], object)
    lengths = np.array([len(actions)])
    return PlayedGames(
        game.rules, numbers, numbers, agents, state_of(game), lengths, states, np.array(actions, np.int64)
    )
