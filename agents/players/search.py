"""Agents that look ahead. They rebuild the game from the observation, so they cannot peek at hidden cards."""

import numpy as np
from numpy.typing import ArrayLike

from sorry_env import Agent, AgentError, Rules
from sorry_env.internal import (
    NO_ROW,
    Episodes,
    SeatedGames,
    answer_count,
    as_int,
    check_row,
    derived,
    dismiss,
    has_hidden_cards,
    has_memory,
    members_of,
    name_of,
)
from sorry_env.lowlevel import Array, action_buffer

from ..compiled import search
from ..compiled.choices import Choices, first_unsound
from ..nets import ValueAgent
from ..runtime.signals import interruptibly
from .base import BaseAgent, episodes_keyword, rows_of

MAX_NODES = 10**9
_NODES_AT_ONCE = 200_000  # in one compiled call, which Ctrl-C must wait for


class _Budgeted(BaseAgent):
    def __init__(self, inner: Agent, rules: Rules, seed: int | None, nodes: int) -> None:
        self.nodes = as_int(nodes, "a search's nodes", 1, MAX_NODES)
        self.digest = getattr(inner, "digest", None)
        super().__init__(rules, f"search:{self.nodes}:{name_of(inner)}", seed)


class Expectimax(_Budgeted):
    """Searches the net's best few moves, with about `nodes` afterstates judged for each choice."""

    def __init__(self, value: ValueAgent, rules: Rules, seed: int | None = 0, nodes: int = 2000) -> None:
        super().__init__(value, rules, seed, nodes)
        self._net = value.net

    def _choose(self, choices: Choices, out: Array) -> int:
        """A few rows at a time, and a single long search in a thread, so that Ctrl-C is soon heard."""
        tree, hidden = search.tree_for(self._net, self.rules), has_hidden_cards(self.rules)
        size, is_long = max(_NODES_AT_ONCE // self.nodes, 1), self.nodes > _NODES_AT_ONCE
        for first in range(0, len(out), size):
            rows = slice(first, first + size)
            arguments = rows_of(choices, rows), hidden, self.nodes, tree, out[rows]
            row = interruptibly(search.choose_by_search, *arguments) if is_long else search.choose_by_search(*arguments)
            if row != NO_ROW:
                return first + row
        return NO_ROW


def roll_out(
    player: Agent, rules: Rules, observations: Array, rows: Array, actions: Array, seeds: Array
) -> tuple[Array, Array]:
    """For each row, action and seed: the game as `player` ends it in all seats, and the side that took the action."""
    table, sides = SeatedGames(rules, len(rows)), np.empty(len(rows), np.int64)
    search.deal_rollouts(table.arrays, observations, rows, actions, seeds, sides)
    table.take_over()
    table.let_play([player], [0])
    return table.games, sides


class Rollouts(_Budgeted):
    """Tries every legal action on sampled deals, with `player` in all seats until the game ends.

    Deals are added, a few at a time, until `nodes` moves have been played for the choice.
    """

    _DEALS_AT_ONCE = 4
    _ROWS_AT_ONCE = 64

    def __init__(self, player: Agent, rules: Rules, seed: int | None = 0, nodes: int = 100_000) -> None:
        if members_of(player):  # A game that is rebuilt from an observation does not tell whose seat is whose.
            raise AgentError(f"no search can play as {name_of(player)}; let its members search, as in team:search:a+b")
        super().__init__(player, rules, seed, nodes)
        self._player, self.has_memory = player, has_memory(player)

    def win_chances(self, observations: ArrayLike, masks: ArrayLike, seeds: ArrayLike | None = None) -> Array:
        """Estimate the mover's chance of winning after each action.

        Args:
            observations: Shape (rows, observation_size).
            masks: Shape (rows, action_count), nonzero for each legal action.
            seeds: Shape (rows,), for the deals. By default they follow from the agent's own seed.

        Returns:
            The share of rollouts won, in shape (rows, action_count). Illegal actions and answers to the dice have NaN.

        Raises:
            SorryError: An array has the wrong shape, or a row is not that of a seat that is to act.
        """
        return self._estimate(self._checked(observations, masks, seeds))[0]

    def forget(self, episode_id: int) -> None:
        getattr(self._player, "forget", super().forget)(episode_id)

    def _dismiss(self) -> None:
        dismiss([self._player])

    def _choose(self, choices: Choices, out: Array) -> int:
        out[:] = self._choose_remembering(choices, None)
        return NO_ROW

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> Array:
        """The player's own choice follows the real game. In each rollout its memory starts afresh."""
        out = np.array(
            self._player.act(choices.observations, choices.masks, choices.seeds, **episodes_keyword(episodes))
        )
        rows = np.flatnonzero(np.count_nonzero(self._moves(choices.masks), axis=1) > 1)
        chances, errors = self._estimate(rows_of(choices, rows), out[rows])
        # Rollouts are noisy, so the player's own choice stands unless another is ahead by more than the noise.
        out[rows] = np.where(
            np.nanmax(chances - errors, axis=1) > chances[np.arange(len(rows)), out[rows]],
            np.nanargmax(chances - errors, axis=1),
            out[rows],
        )
        return out

    def _moves(self, masks: Array) -> Array:
        """Without the answers to the dice: trying those would be a way to look them up."""
        return masks[:, : masks.shape[1] - answer_count(self.rules)]

    def _estimate(self, choices: Choices, usual: Array | None = None) -> tuple[Array, Array]:
        """The chances, and the standard errors of their differences from the `usual` actions'."""
        check_row(self.rules, first_unsound(choices, action_buffer(self.rules)))
        observations, masks, seeds = choices.observations, choices.masks, choices.seeds
        usual = masks.argmax(axis=1) if usual is None else usual
        wins, squares = np.zeros((2, *masks.shape))
        deals, nodes = np.zeros((2, len(masks)), np.int64)
        tried = np.zeros(masks.shape, np.bool_)
        tried[:, : self._moves(masks).shape[1]] = self._moves(masks)
        for begin in range(0, len(masks), self._ROWS_AT_ONCE):
            rows = begin + np.flatnonzero(tried[begin : begin + self._ROWS_AT_ONCE].any(axis=1))
            while len(rows):
                won, moves = self._roll(observations[rows], tried[rows], seeds[rows], int(deals[rows[0]]))
                wins[rows] += won.sum(axis=0)
                squares[rows] += (won != won[:, np.arange(len(rows)), usual[rows], None]).sum(axis=0)
                deals[rows] += self._DEALS_AT_ONCE
                nodes[rows] += moves
                rows = rows[nodes[rows] < self.nodes]
        count = np.maximum(deals, 1)[:, None]
        return np.where(tried, wins / count, np.nan), np.sqrt(squares) / count

    def _roll(self, observations: Array, tried: Array, seeds: Array, dealt: int) -> tuple[Array, Array]:
        """Who won, by deal, row and action; and each row's moves. A row's actions share their deals."""
        deal, row, action = np.nonzero(np.broadcast_to(tried, (self._DEALS_AT_ONCE, *tried.shape)))
        deal_seeds = np.stack([derived(seeds, dealt + each) for each in range(self._DEALS_AT_ONCE)])
        games, sides = roll_out(
            self._player, self.rules, observations, row.copy(), action.copy(), deal_seeds[deal, row]
        )
        won = np.zeros((self._DEALS_AT_ONCE, *tried.shape), np.bool_)
        won[deal, row, action] = games["decider"] == sides
        return won, np.bincount(row, games["moves"], len(tried)).astype(np.int64)
