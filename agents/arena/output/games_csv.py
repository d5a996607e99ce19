"""The CSV of games: writing a row for each, and playing a row again."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeVar

import numpy as np

from sorry_env import Agent, AgentError, Game, Rules, SorryError
from sorry_env.internal import (
    AgentLike,
    Episodes,
    choice_of,
    counted,
    dismissing,
    printable,
    read_rules,
    shown,
    tidy,
)
from sorry_env.lowlevel import Array, state_of

from ...loading import load
from ...players.base import Wrapper
from ...players.isolated import blind_seeds
from ...players.program import Program
from ...players.team import Team
from ...spec import members_in, parse
from ..entrants import Entrant, admit
from ..outcomes import FORFEITS, Outcomes
from ..plan import Seating
from ..result import Result
from ..table import random_move

VERSION = 1
_Value = TypeVar("_Value")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def _as_text(name: str) -> str:
    """A spreadsheet would run a name such as =SUM(A1), but takes one after an apostrophe as text."""
    return f"'{name}" if name.lstrip(" \n").startswith(_FORMULA_STARTS) else name


def _short_digest(entrant: Entrant) -> str:
    """Of its weights, if it has any."""
    return f"0x{digest[:12]}" if (digest := entrant.details.get("digest")) else ""


class GamesWriter:
    """After the usual columns come those that this match needs: for nets, isolation, counts and so on."""

    def __init__(self, file: IO[str], result: Result, entrants: list[Entrant]) -> None:
        self._writer, self._result = csv.writer(file), result
        self._rules, self._names = json.dumps(result.rules.to_dict()), [_as_text(name) for name in result.names]
        by_agent: dict[str, list[object]] = {
            "digest": [_short_digest(entrant) for entrant in entrants],
            "sampled": [int(entrant.details.get("deterministic") is False) for entrant in entrants],
            "isolated": [int(entrant.blind) for entrant in entrants],
            "played": [_as_text(entrant.played or "") for entrant in entrants],
        }
        self._by_agent = {kind: values for kind, values in by_agent.items() if any(values)}
        self._forfeits = "isolated" in self._by_agent or result._max_failures is not None
        sides = range(result.rules.sides)
        usual = [f"{kind}_{side}" for kind in ("agent", "score", "luck") for side in sides]
        more = [f"{kind}_{side}" for kind in [*self._by_agent, *["forfeit"] * self._forfeits] for side in sides]
        more += ["moves"] * self._forfeits
        more += [f"random_moves_{side}" for side in sides] * result._plan.random_moves
        more += [f"{kind}_{side}" for kind in (counted(result.rules) if result._plan.counts else ()) for side in sides]
        more += ["start", "position"] * bool(result._plan.start_positions)
        self._writer.writerow(["version", "game", "seed", "first", "winner", "turns", *usual, "rules", *more])

    def write(self, seating: Seating, outcomes: Outcomes, games: int) -> None:
        """The `games` that the result has just counted."""
        for row in range(games):
            winner, owners, forfeits = outcomes.winners[row], seating.owners[row], outcomes.forfeits[row]
            more = [values[agent] for values in self._by_agent.values() for agent in owners]
            if self._forfeits:
                more += [*(FORFEITS[kind] for kind in forfeits), outcomes.moves[row] if forfeits.any() else ""]
            if outcomes.choices is not None:
                more += outcomes.choices[row, :, 1:].sum(axis=1).tolist()
            if outcomes.counts is not None:
                more += ["" if forfeits.any() else count for count in outcomes.counts[row].T.flat]
            if seating.starts is not None:
                position = seating.position(row, self._result.rules)
                more += [seating.starts[row], position.to_json() if position else ""]
            self._writer.writerow(
                # A spreadsheet would round the seed if it looked like a number.
                [VERSION, seating.numbers[row], f"0x{seating.seeds[row]:016x}", seating.firsts[row],
                 winner if winner >= 0 else "", outcomes.turns[row],
                 *(self._names[agent] for agent in owners), *outcomes.scores[row],
                 *(outcomes.luck[row].round(4) if self._result.referee else [""] * len(owners)),
                 self._rules, *more]
            )  # fmt: skip


# Playing a row again, and making sure that it is the same game


def play_again(
    row: Mapping[str, Any], agents: Mapping[str, AgentLike] | None = None, *, deterministic: bool = True
) -> list[Game]:
    """Play the game in a row of the arena's CSV again, and check that it ends as the row says.

    Args:
        row: Its columns by name, as `csv.DictReader` gives them, or `DataFrame.to_dict("records")`.
        agents: Your own agents, by their names in the row. You must pass them, because code that a file names is never
            run. They run in this process. Built-in agents and checkpoints are loaded by their names. For a team, give
            it or its members.
        deterministic: Matters only if the row does not say whether its nets sampled. True tries their best actions
            first and then sampling. False tries sampling first.

    Returns:
        The first position and the one after each action, up to the end or the forfeit.

    Raises:
        AgentError: An agent cannot be loaded, is code that `agents` lacks, or fails.
        SorryError: The row is damaged, a net has other weights now, or these agents do not play the row's game.
    """
    cells = _Cells(row)
    if (version := cells.read("version", _whole)) != VERSION:
        raise SorryError(f"the row has format version {shown(version)}; this sorry-env reads {VERSION}")
    rules = read_rules(cells.read("rules", json.loads))
    ends = []
    for usual in (deterministic, not deterministic):
        game = _beginning(cells, rules)
        players = [_player(cells, side, game, agents or {}, usual) for side in range(rules.sides)]
        positions, last = [game.copy()], cells.read("moves", _whole) if cells.has("moves") else None
        with dismissing(players, (agents or {}).values()):
            while not game.over and _moves(game) != last:
                game.step(_choice(cells, players, game))
                positions.append(game.copy())
        ends.append(_end_of(game))
        if ends[-1] == (stored := _stored_end(cells, rules)):
            return positions
        if not any(hasattr(player, "deterministic") for player in players):
            break
    raise SorryError(
        f"these agents do not play the row's game: it has {stored}, and theirs {ends[0]}. "
        "An agent has changed since, or does not take its randomness from its seeds"
    )


class _Cells:
    def __init__(self, row: Mapping[str, Any]) -> None:
        if not isinstance(row, Mapping):
            raise SorryError(f"a row of the arena's CSV maps its columns to their text, unlike {shown(row)}")
        # A spreadsheet may leave a byte-order mark before the first heading.
        self._cells = {tidy(column).lstrip("\ufeff").strip('"'): cell for column, cell in row.items()}
        if not any(map(self.has, self._cells)):
            raise SorryError("the row is empty; spreadsheets can leave empty rows, so skip them")
        for heading in map(str, row):
            for mark in (mark for mark in ";\t|" if heading.count(mark) > 3):
                raise SorryError(f"the file has {mark!r} between its columns; read it with delimiter={mark!r}")

    def has(self, column: str) -> bool:
        """A data frame has NaN in an empty cell."""
        return tidy(self._cells.get(column)) not in ("", "none", "nan", "<na>")

    def read(self, column: str, parse: Callable[[str], _Value]) -> _Value:
        cell = self._cells.get(column)
        if cell is None:
            known = shown(list(self._cells))
            raise SorryError(f"this is not a row of the arena's CSV: it has no {column!r} among {known}")
        try:
            return parse(str(cell))
        except (ValueError, RecursionError):
            raise SorryError(f"the row is damaged: its {column} cannot be {shown(cell)}") from None


def _whole(text: str) -> int:
    """A data frame makes floats of a column with gaps."""
    return int(text.strip().removesuffix(".0"))


def _beginning(cells: _Cells, rules: Rules) -> Game:
    if not cells.has("position"):
        return Game(rules, cells.read("seed", lambda text: int(text, 0)), cells.read("first", _whole))
    game = cells.read("position", Game.from_json)
    if game.rules != rules:
        raise SorryError(f"the row is damaged: its position is a game of {game.rules}, not of {rules}")
    game.resolve_chance()
    return game


def _choice(cells: _Cells, players: list[Agent], game: Game) -> int:
    side = game.rules.side_of_seat[game.player]
    try:
        return choice_of(players[side], game)
    except AgentError:
        if cells.has(f"random_moves_{side}") and cells.read(f"random_moves_{side}", _whole):
            return random_move(game.legal_actions(), game.move_seed)
        raise


def _moves(game: Game) -> int:
    return int(state_of(game)["moves"][0])


def _end_of(game: Game) -> str:
    winner = game.rules.side_of_seat[game.winners[0]] if game.winners else None
    return _end(winner, game.turns, list(game.scores[: game.rules.sides]) if game.over else None)


def _stored_end(cells: _Cells, rules: Rules) -> str:
    scores = None if cells.has("moves") else [cells.read(f"score_{side}", _whole) for side in range(rules.sides)]
    return _end(cells.read("winner", _whole) if cells.has("winner") else None, cells.read("turns", _whole), scores)


def _end(winner: int | None, turns: int, scores: list[int] | None) -> str:
    return f"winner {winner} after {turns} turns" + (f" with scores {scores}" if scores else "")


def _player(cells: _Cells, side: int, game: Game, given: Mapping[str, AgentLike], deterministic: bool) -> Agent:
    name = cells.read(f"agent_{side}", str).removeprefix("'")
    if cells.has(f"sampled_{side}"):
        deterministic = not cells.read(f"sampled_{side}", _whole)
    elif any(cells.has(f"digest_{each}") for each in range(game.rules.sides)):
        deterministic = True  # A file with digests also says who sampled.
    if cells.has("moves") and not cells.read("moves", _whole):
        return load("random", game.rules)  # Nobody chose in this game, and some may be unable to.
    played = cells.read(f"played_{side}", str).removeprefix("'") if cells.has(f"played_{side}") else name
    thing = _found(name, played, {str(key): value for key, value in given.items()}, game.rules, deterministic)
    (entrant,) = admit({name: thing}, game.rules, deterministic, isolate=False)
    if cells.has(f"digest_{side}") and _short_digest(entrant) != cells.read(f"digest_{side}", tidy):
        raise SorryError(
            f"{printable(name)} has other weights than when the row was played; give that checkpoint in `agents`"
        )
    agent: Any = entrant.agent
    if cells.has(f"isolated_{side}") and cells.read(f"isolated_{side}", _whole):
        return _WithBlindSeeds(agent, cells.read("game", _whole), game)
    return agent


def _found(name: str, played: str, given: Mapping[str, AgentLike], rules: Rules, deterministic: bool) -> AgentLike:
    """What is `given` under the row's name, or else the agent that `played`. A team's members are found one by one."""
    if (thing := given.get(name, given.get(played))) is not None:
        return thing
    if members := list(map(str, parse(played).members)):
        pairs = zip(members_in(name, given.__contains__) or members, members, strict=True)
        return Team(*(_found(*pair, given, rules, deterministic) for pair in pairs))
    return load(_without_number(played), rules, deterministic=deterministic, trust=False)


class _WithBlindSeeds(Wrapper):
    """Gives an agent the seeds that it had in a process of its own."""

    def __init__(self, agent: Agent, number: int, game: Game) -> None:
        super().__init__(agent, game.rules)
        self._number, self._game = number, game
        if isinstance(agent, Program):
            self.inner = agent.connection()

    def act(self, observations: Array, masks: Array, seeds: object = None, **episodes: Episodes) -> Array:  # type: ignore[override]
        blind = blind_seeds(np.array([self._number % 2**32]), np.array([_moves(self._game)]))
        return self.inner.act(observations, masks, blind, **episodes)


def _without_number(name: str) -> str:
    stem, _, number = name.rpartition(" #")
    return stem if stem and number.isdigit() else name
