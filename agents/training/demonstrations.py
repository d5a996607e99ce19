"""The choices that a learner imitates: a teacher's, in games that it plays now, or those in a file."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sorry_env import Agent, Rules
from sorry_env.internal import NO_ROW, AgentLike, as_agent, rules_words, spread_seed
from sorry_env.lowlevel import NOBODY, Array, action_buffer

from ..arena.plan import Seating
from ..arena.table import ArenaGames
from ..compiled.choices import first_unsound
from ..decisions.table import Table, played_again, table_of
from ..errors import OtherRulesWarning, RecipeError
from ..players.base import choices_from
from .limits import has_room, imitation_bytes
from .recipe import Recipe

_FIRST_GAMES, _MAX_GAMES = 4, 512  # played at once; the first tell how many choices a game has
_MAX_EMPTY_ROUNDS = 100
# In the order of the fields of Demonstrations
_COLUMNS = ("observation", "action_mask", "action", "seat", "lead", "return", "choices_left", "winner")


class Demonstrations(NamedTuple):
    """A row for each of the teacher's choices."""

    observations: Array
    masks: Array
    actions: Array
    seats: Array
    leads: Array  # of the seat's side before the choice, as shaping counts it
    returns: Array  # the seat's, at the end of the game
    choices_left: Array  # that the seat made after this one
    outcomes: Array  # by side: 1 for the winner, or equal shares of a game that was cut off

    @classmethod
    def of(cls, table: Table, rules: Rules) -> "Demonstrations":
        observations, masks, *others, winners = (table[name] for name in _COLUMNS)
        outcomes = np.where(winners[:, None] == NOBODY, 1 / rules.sides, winners[:, None] == np.arange(rules.sides))
        return cls._make([observations, masks.view(np.int8), *others, outcomes.astype(np.float32)])

    def rows(self, rows: Array) -> "Demonstrations":
        return Demonstrations(*(column[rows] for column in self))


class Recorded(NamedTuple):
    path: Path
    demonstrations: Demonstrations


def played_by(
    teacher: AgentLike, all_rules: Sequence[Rules], choices: int, random: np.random.Generator
) -> Demonstrations:
    """Whole games of the teacher against itself, until they hold this many choices, equally many under all rules."""
    each = math.ceil(choices / len(all_rules))
    return _joined([_played(as_agent(teacher, rules), rules, each, int(random.integers(2**63))) for rules in all_rules])


def read_recorded(path: Path, recipe: Recipe) -> Recorded:
    from ..decisions.parquet import TableReader

    file, layout = TableReader(path, _COLUMNS), recipe.rules.layout
    own, told = file.rules, f"{path} has games of {file.rules}, but the recipe is for {rules_words(recipe.all_rules)}"
    if own.layout is not layout:
        raise RecipeError(f"{told}, whose encoding is {layout.name} and not {own.layout.name}")
    alike = [rules for rules in recipe.all_rules if rules.side_of_seat == own.side_of_seat]
    if not alike:
        raise RecipeError(f"{told}; give it the file's rules, as in rules.players={own.players}")
    if not has_room(imitation_bytes(recipe, file.rows)):
        raise RecipeError(f"the {file.rows:,} rows of {path} need more memory than this process may have; keep fewer")
    rules, parts = own if own in alike else alike[0], list[Demonstrations]()
    for table in file.tables():
        part = Demonstrations.of(table, rules)
        row = first_unsound(choices_from(rules, part.observations, part.masks), action_buffer(rules))
        if row != NO_ROW:
            row += sum(len(each.actions) for each in parts)
            raise RecipeError(f"{told}, under which its row {row:,} is impossible")
        parts.append(part)
    if rules != own:
        warnings.warn(told, OtherRulesWarning, stacklevel=1)
    return Recorded(path.absolute(), _joined(parts))


def _joined(parts: Sequence[Demonstrations]) -> Demonstrations:
    sides = max(part.outcomes.shape[1] for part in parts)
    padded = (
        part._replace(outcomes=np.pad(part.outcomes, [(0, 0), (0, sides - part.outcomes.shape[1])])) for part in parts
    )
    return Demonstrations(*map(np.concatenate, zip(*padded, strict=True)))


def _played(teacher: Agent, rules: Rules, choices: int, seed: int) -> Demonstrations:
    parts: list[Demonstrations] = []
    games = found = 0
    while found < choices:
        if not found and games >= _FIRST_GAMES * _MAX_EMPTY_ROUNDS:
            raise RecipeError(f"there is nothing to imitate: {games} games of {rules} had no choice")
        size = min((choices - found) * games // found + 1, _MAX_GAMES) if found else _FIRST_GAMES
        parts.append(_play(teacher, rules, spread_seed(seed, size, games)))
        found += len(parts[-1].actions)
        games += size
    return _joined(parts)


def _play(teacher: Agent, rules: Rules, seeds: Array) -> Demonstrations:
    size = len(seeds)
    seating = Seating(seeds, np.full(size, NOBODY), np.zeros((size, rules.sides), np.int64), np.arange(size))
    games = ArenaGames(rules, seating, recording=True)
    games.let_play([teacher], [0])
    table = table_of(played_again(rules, seating, games.actions(), ["teacher"]), words=False)
    # In the order in which they were made, on which the weights that a seed gives depend.
    return Demonstrations.of(table, rules).rows(np.argsort(table["step"], kind="stable"))
