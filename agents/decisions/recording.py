"""`sorry_agents.record`."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor

from sorry_env import Game, Replay, Rules, SorryError
from sorry_env.internal import AgentLike, as_path, as_rules, check_writable

from ..arena.result import Result
from ..spec import holds_decisions
from . import sources
from .table import table_of


def record(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike] | str | None = None,
    rules: Rules | None = None,
    games: int = 1000,
    seed: int | None = 0,
    *,
    out: str | os.PathLike[str],
    saved: Iterable[str | os.PathLike[str] | Replay] | None = None,
    deterministic: bool = True,
    executor: Executor | None = None,
    on_progress: Callable[[Result], None] | None = None,
) -> int:
    """Write a Parquet file with a row for each choice in many games. It needs the extra "data".

    Give `agents` and `rules`, or `saved`. Forced moves get no row. The column "position" shows the hidden cards.

    Args:
        agents: Who plays, as `arena.run` takes them. One agent plays against itself.
        rules: The game. With `saved`, only the games under these rules are recorded. Without `rules`, all saved games
            must have the same rules.
        games: How many the agents play. They play an arena match, so the number is rounded up as in `arena.run`.
        seed: Decides all deals. None asks the system for one.
        out: The file, whose name ends in .parquet. After Ctrl-C it has the games that were finished.
        saved: Games that were played before. Each entry is a `Replay`, the file of a replay or
            of a table from `sorry play`, or a folder of such files.
        deterministic: Whether nets play their best action, or sample.
        executor: Where to play, such as one from `arena.executor_for`; by default in this process.
        on_progress: Called with the match's result so far, after each piece of work.

    Returns:
        How many rows the file has.

    Raises:
        AgentError: An agent cannot be loaded, or fails.
        SorryError: An argument is not valid, a saved game is damaged, or the file cannot be written.
        ModuleNotFoundError: pyarrow is not installed.
    """
    path = as_path(out, "out")
    if (agents is None) == (saved is None) or (saved is None and rules is None):
        raise SorryError("give either agents and rules, or saved games")
    if not holds_decisions(os.fspath(path.absolute())):
        raise SorryError(f"out must be a file whose name ends in .parquet, unlike {path}")
    check_writable(path)
    from .parquet import writing

    if saved is not None:
        first = next(later := sources.read_saved(saved, rules and as_rules(rules)))
        with writing(path, first.rules, seed=None) as file:
            for played in itertools.chain([first], later):
                file.write(table_of(played))
        return file.rows
    assert agents is not None and rules is not None
    Game(rules).to_text()  # A game of the user's own may have no text, and should say so before any is played.
    match = sources.match_of(agents, rules, games, seed, deterministic)
    with writing(path, rules, match.plan.seed) as file:
        sources.play(match, lambda played: file.write(table_of(played)), executor, on_progress)
    return file.rows
