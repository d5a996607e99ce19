"""The table's columns, and how they follow from games that were played."""

from typing import Any, NamedTuple

import numpy as np

from sorry_env import Rules
from sorry_env.internal import SeatedGames, seated, tell_moves, to_texts
from sorry_env.lowlevel import NOBODY, WON, Array, new_states

from ..arena.plan import Seating
from ..arena.table import ArenaGames

# docs/data.md says what each holds. In a Table, text is an array of objects.
COLUMNS: dict[str, type] = {
    "game": np.int64, "step": np.int32, "seat": np.int8, "agent": str, "position": str,
    "observation": np.float32, "action_mask": np.bool_, "action": np.int64, "move": str, "kind": str, "card": str,
    "return": np.float64, "winner": np.int8, "turn": np.int32, "game_turns": np.int32, "choices_left": np.int32,
    "lead": np.float64, "deal": np.int64,
}  # fmt: skip
Table = dict[str, Array]


class PlayedGames(NamedTuple):
    rules: Rules
    # By game
    numbers: Array
    deals: Array  # Games that began with the same cards and dice have the same number here.
    agents: Array  # the name in each seat
    ends: Array  # the last record
    lengths: Array  # how many choices it had
    # By choice, one game after the other
    states: Array
    actions: Array


def played_again(rules: Rules, seating: Seating, chosen: list[Any], names: list[str]) -> PlayedGames:
    """Games of the arena, from their unforced actions. `names` are the agents'."""
    table, lengths = ArenaGames(rules, seating, recording=False), np.array([len(each) for each in chosen])
    firsts, actions = lengths.cumsum() - lengths, np.concatenate(chosen).astype(np.int64)
    states = new_states(rules, len(actions))
    whole = np.dtype((np.void, states.itemsize))  # A record is otherwise copied field by field.
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        states.view(whole)[firsts[rows] + step] = table.games.view(whole)[rows]
        table.play(rows, actions[firsts[rows] + step])
    shares_deal = np.concatenate([[False], seating.seeds[1:] == seating.seeds[:-1]])
    deals = np.maximum.accumulate(np.where(shares_deal, 0, seating.numbers))
    agents = np.array(names, object)[table.owners]
    return PlayedGames(rules, seating.numbers, deals, agents, table.games, lengths, states, actions)


def table_of(played: PlayedGames, words: bool = True) -> Table:
    """Without `words`, it lacks the columns that tell the position and the move."""
    rules, states, actions, lengths = played.rules, played.states, played.actions, played.lengths
    rows, games = np.arange(len(states)), np.arange(len(lengths)).repeat(lengths)
    seats, leads = states["player"].astype(np.int64), np.empty(len(rows))
    choices, ends = _seated(rules, states), played.ends
    seated.take_over(choices.arrays, rows)  # for the masks
    seated.write_leads(choices.arrays, rows, seats, leads)
    table = {
        "game": played.numbers[games],
        "step": rows - (lengths.cumsum() - lengths)[games],
        "seat": seats,
        "agent": played.agents[games, seats],
        "observation": choices.shown(rows)[0],
        "action_mask": choices.masks.view(np.bool_),
        "action": actions,
        "return": _seated(rules, ends).results(np.arange(len(ends)))[0][games, seats],
        "winner": np.where(ends["status"] == WON, ends["decider"], NOBODY)[games],
        "turn": states["turns"] + 1,
        "game_turns": ends["turns"][games],
        "choices_left": _later_equals(games * rules.players + seats),
        "lead": leads,
        "deal": played.deals[games],
    }
    if words:
        kinds, cards, moves = tell_moves(rules, states, actions)
        table |= {"position": np.array(to_texts(rules, states), object), "move": moves, "kind": kinds, "card": cards}
    return table


def _seated(rules: Rules, states: Array) -> SeatedGames:
    table = SeatedGames(rules, len(states))
    table.games.view(np.uint8)[:] = states.view(np.uint8)
    return table


def _later_equals(keys: Array) -> Array:
    """For each key, how often it comes again."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    counts[order] = np.searchsorted(keys[order], keys[order], side="right") - np.arange(len(keys)) - 1
    return counts
