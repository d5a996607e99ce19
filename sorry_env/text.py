"""Games in words, for language models: the prompt, the reading of a reply, and a Gymnasium env that has both."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from ._play.agents import from_agents
from ._play.view import View
from .adapters.gym import SorryGymEnv
from .adapters.learner_env import documents_settings
from .errors import IllegalActionError, SorryError
from .game import Game
from .games.move_text import MAX_REPLY_LETTERS, is_question, numbered, parse_move
from .games.rules import MixedRules, as_rules_list
from .moves import Move

__all__ = ["TextEnv", "parse_move", "prompt"]

_NO_ACTION = -1


def prompt(view: View, moves: Sequence[Move]) -> str:
    """What `text_env` shows: the view, the numbered moves, and how to answer. A Bot can show its model the same.

    Args:
        view: The seat's view, as `Bot.choose` or `Game.view` gives it.
        moves: Its legal moves.
    """
    if is_question(moves):
        return f'{view}\n\nEnd your reply with "Answer:" and the number.'
    how = 'End your reply with "Answer:" and the number of your move.'
    return "\n".join([str(view), "", "Your moves:", *numbered(moves), "", how])


@documents_settings
class TextEnv(SorryGymEnv):
    """One learner against fixed opponents, with text for observations and actions. It is also `sorry_env.text_env`.

    An observation is the `prompt` for the learner's choice, and an action is a reply, which `Game.parse_move` reads. A
    reply that names no single legal move counts as an illegal action. The observations do not repeat the rules, so give
    your model `rules.describe()` once. All else is as in the env that `gymnasium.make("sorry/classic-v0")` gives.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`; or a list of rules with the same `layout`, from which each
            episode samples one. By default the rules are made from `game` and `fields`.
        coach: Grades each move in `info["loss"]`. Give a `Coach`, or an agent to make one from, such as "expert".
        render_mode: None, "ansi", "human" or "rgb_array".
        game: The game's name. By default it is that of `rules`, or "classic".
        **fields: Fields of the rules, such as `players=2`; the settings below; and `opponents`, which is "greedy" by
            default.

    Raises:
        RulesError: A field is unknown or not valid, or is given together with `rules`.
        AgentError: An opponent or the coach cannot be loaded.
        SorryError: A setting is not valid.

    Example:
        >>> env = sorry_env.text_env(players=2, coach="expert")
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step("I like the first. Answer: 1")
        >>> info["illegal_actions"], info["loss"] >= 0
        (0, True)
    """

    def __init__(
        self, rules: MixedRules | None = None, *, coach: Any = None, render_mode: str | None = None,
        game: str | None = None, **fields: Any,
    ) -> None:  # fmt: skip
        super().__init__(rules, render_mode=render_mode, game=game, **fields)
        self.observation_space: Any = spaces.Text(MAX_REPLY_LETTERS, charset=string.printable)
        self.action_space: Any = spaces.Text(MAX_REPLY_LETTERS, min_length=0, charset=string.printable)
        self._games.serve_text()
        self._coaches = {
            each: coach if hasattr(coach, "hint") else from_agents("coach")(each, coach)
            for each in (as_rules_list(self.rules) if coach else ())
        }
        for each, judge in self._coaches.items():
            if judge.rules != each:
                raise SorryError(f"the coach was made for {judge.rules}, not for {each}; give an agent's name instead")

    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin an episode, and play on to the learner's first choice.

        Args:
            seed: The game's seed, from 0 to 2**64 - 1. The seeds of later episodes are derived from it.
            options: "game" is a `Game` whose position the episode starts from; it is copied. "first" is the seat or
                colour that moves first in a new game. "seat" is the learner's seat.

        Returns:
            The prompt and the info.

        Raises:
            PositionError: The "game" is over, or has other rules.
            SorryError: The seed or a seat is not valid, or both "game" and "first" are given.
        """
        info = super().reset(seed=seed, options=options)[1]
        self._episode = self._games.table.episode(0)
        return self._shown(info), info

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        """Play the move that a reply names, and play on to the learner's next choice or the end.

        Args:
            action: The reply. It may have reasoning before a marked answer, such as "Answer: 2".

        Returns:
            The observation, reward, terminated, truncated and info. The observation is the next prompt, or the final
            view when the episode ends. If the reply named a legal move, `info["move"]` is that move's text. With a
            coach, `info["loss"]` is the winning chance after the best move minus the chance after this one. An answer
            to a Times Table question has no "loss". If the reply could not be read, the info has "error" in place of
            those two keys, and "illegal_actions" goes up by one.

        Raises:
            IllegalActionError: The reply is not text; or it names no single legal move, and `on_illegal` is "raise".
                Nothing changes.
            AgentError: An opponent failed.
            SorryError: No episode is running, or a step failed or was interrupted since the last reset.
        """
        self._check_running()
        game = self.game
        try:
            move = game.parse_move(action)
        except IllegalActionError as error:
            if self.on_illegal == "raise" or not isinstance(action, str):
                raise
            chosen, notes = _NO_ACTION, {"error": str(error)}
        else:
            chosen, notes = move.action, {"move": str(move)} | self._grade(game, move)
        _, reward, terminated, truncated, info = super().step(chosen)
        return self._shown(info), reward, terminated, truncated, info | notes

    def _grade(self, game: Game, move: Move) -> dict[str, Any]:
        if not self._coaches or game.question:
            return {}
        chances = {hint.action: hint.chance for hint in self._coaches[game.rules].hint(game)}
        return {"loss": max(chances.values()) - chances[move.action]}

    def _shown(self, info: dict[str, Any]) -> str:
        game = self.game
        if game.over:
            return str(self._episode.last_view(game, info["acting_seat"]))
        return prompt(*self._episode.choice(game.move_seed))
