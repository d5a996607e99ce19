"""How likely each side is to win after a move: by a value net or the exact solution, or else by rollouts."""

from __future__ import annotations

import contextlib
import dataclasses
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sorry_env import AgentError, Game, IllegalActionError, Rules, SorryError, make_rules
from sorry_env.internal import AgentLike, answer_count, as_rules, dismiss, dismissing, shown, spread_seed, story
from sorry_env.lowlevel import Array, rules_record, state_of

from ..compiled import net
from ..loading import load
from ..nets import ValueAgent
from ..players.base import BaseAgent, unwrapped
from ..players.search import Expectimax, Rollouts, roll_out
from ..solver import Perfect
from ..store.shipped import expert_path

_HINT_ROLLOUTS, _MIN_DEALS = 2000, 50
_ROLLOUT_TURNS = 2000  # Under some rules nobody ever wins.


class Hint(NamedTuple):
    """One legal move, as a coach rates it.

    Attributes:
        action: For `game.step`.
        words: The move as `game.describe` tells it.
        chance: The mover's chance of winning after the move, from 0 to 1.
        margin: Half of that chance's 95% confidence interval, if it comes from rollouts; otherwise 0.
    """

    action: int
    words: str
    chance: float
    margin: float


class Coach:
    """Rates moves using only what the player to move may know, so a hint reveals no hidden card.

    Args:
        rules: The game.
        name: Anything that `sorry_agents.load` takes, except a search. A value net such as "master" judges the position
            after each move, and "perfect" knows its exact value. Any other agent plays the game out from there, in all
            seats (rollouts). By default "expert", or "greedy" in a game that has no expert.

    Attributes:
        rules: The game.
        player: The agent that was loaded.
        by_rollouts: Whether it judges by rollouts.
        method: How it judges, in words, such as "the value net expert" or "rollouts by greedy".

    Raises:
        AgentError: The agent cannot be loaded for these rules, or is a search.
    """

    _loaded: tuple[BaseAgent, ...] = ()
    _exact = False

    def __init__(self, rules: Rules, name: AgentLike | None = None) -> None:
        self.rules = as_rules(rules)
        # Value nets cannot answer the dice, but know the same game with chance answering.
        self._judged = make_rules(**rules.to_dict() | {"answers": "chance"}) if answer_count(rules) else rules
        if name is None:
            name = "expert" if _has_expert(self._judged) else "greedy"
        agent = self._load(name)
        judge = unwrapped(agent)
        if isinstance(judge, Expectimax | Rollouts):
            raise AgentError("a coach is a value net or a quick player, not a search")
        self._net = judge.net if isinstance(judge, ValueAgent) else None
        self.player: BaseAgent = agent
        if agent is not name:  # A program runs only while it judges, for nobody closes a coach.
            self._loaded = (agent,)
            dismiss(self._loaded)
        self._exact = isinstance(judge, Perfect)
        self.by_rollouts = self._net is None and not self._exact
        if self._exact:
            self.method = "the exact solution"
        else:
            self.method = f"rollouts by {agent.name}" if self.by_rollouts else f"the value net {agent.name}"

    def _load(self, name: AgentLike) -> BaseAgent:
        if self._judged != self.rules:
            with contextlib.suppress(AgentError), warnings.catch_warnings(action="ignore"):
                if isinstance(agent := load(name, self._judged), ValueAgent):
                    return agent
        return load(name, self.rules)

    def hint(self, game: Game) -> list[Hint]:
        """Rate every legal move of the seat to act. Rollouts play about 2,000 games in all, and 50 a move at least.

        Args:
            game: A game under the coach's rules, which is left as it is.

        Returns:
            A hint for each legal move, best first.

        Raises:
            IllegalActionError: No seat is to move: the game is over, or waits for chance or for an answer.
            SorryError: It is no game, or has other rules.
        """
        if not isinstance(game, Game):
            raise SorryError(f"a hint needs a Game, such as Game.from_text gives, not {shown(game)}")
        if game.rules != self.rules:
            raise SorryError(f"the coach was made for {self.rules}, but the game is {game.rules}")
        if game.question or not (legal := game.legal_actions()):
            raise IllegalActionError("there is no move to give a hint for")
        deals = max(_HINT_ROLLOUTS // len(legal), _MIN_DEALS)
        with dismissing(self._loaded):
            own = self._evaluate(game, legal, deals)[:, :, self.rules.side_of_seat[game.player]]
        chances, margins = own.mean(axis=0).tolist(), (1.96 * own.std(axis=0) / np.sqrt(len(own))).tolist()
        hints = map(Hint, legal, map(game.describe, legal), chances, margins)
        return sorted(hints, key=lambda hint: -hint.chance)

    def _evaluate(self, game: Game, events: Sequence[story.ActionOrOutcome], deals: int) -> Array:
        """Chances by sample, event and side. A net gives one sample, and only a net can weigh chance's events."""
        if self._exact:
            own = self.player.action_values([game.observation()], [game.action_mask()])[:, np.array(events)]
            return np.roll(np.stack([own, 1 - own], axis=2), game.player, axis=2)
        if self._net is None:
            return self._roll_out(game, np.array(events, np.int64), deals)
        work, chances = net.workspace_for(self._net, self.rules), np.empty((1, len(events), self.rules.sides))
        rules = rules_record(self._judged)[0]
        for index, event in enumerate(events):
            net.judge(state_of(story.after(game, event))[0], rules, game.player, self._net, work)
            chances[0, index] = work.chances[: self.rules.sides]
        return chances

    def _roll_out(self, game: Game, actions: Array, deals: int) -> Array:
        """All actions meet the same deals."""
        games, sides = roll_out(
            self.player, dataclasses.replace(self.rules, max_turns=_ROLLOUT_TURNS), game.observation()[None],
            np.zeros(deals * len(actions), np.int64), np.tile(actions, deals),
            np.repeat(spread_seed(game.turns, deals), len(actions)),
        )  # fmt: skip
        # A rebuilt game may have the mover on another side, since an observation does not tell who made it.
        turn = self.rules.side_of_seat[game.player] - sides[0]
        winners = games["decider"].reshape(deals, len(actions), 1)
        return np.roll(winners == np.arange(self.rules.sides), turn, axis=2).astype(float)


def _has_expert(rules: Rules) -> bool:
    try:
        return expert_path(rules).exists()
    except AgentError:
        return False
