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
from .errors import IllegalActionError
from .game import Game
from .games.move_text import MAX_REPLY_LETTERS, is_question, numbered, parse_move
from .games.rules import MixedRules, as_rules_list
from .moves import Move

__all__ = ["TextEnv", "parse_move", "prompt"]

_NO_ACTION = -1


def prompt(view: View, moves: Sequence[Move]) -> str:
    """What `text_env` shows: the view, the numbered moves, and how to answer. A Bot can show its model the same.

    Args:
        view: The seat's, as `Bot.choose` or `Game.view` gives it.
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
        rules: `Classic`, `TimesTable` or `CardRevenge`; or a list of one layout, from which each episode draws its
            own. By default, those that `game` and `fields` describe.
        coach: Grades each choice, as `info["loss"]`. It is a `Coach`, or what makes one, such as "expert".
        render_mode: None, "ansi", "human" or "rgb_array".
        game: The game's name. By default it is that of `rules`, or "classic".
        **fields: Fields of the rules, such as `players=2`; the settings below; and `opponents`, which is "greedy" by
            default.

    Raises:
        RulesError: A field is unknown or not valid, or is given beside `rules`.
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

    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin an episode, and play on to the learner's first choice.

        Args:
            seed: The game's, from 0 to 2**64 - 1. Later episodes follow from it.
            options: "game" is a `Game` to begin from a copy of, "first" the seat or colour that begins a new one, and
                "seat" the learner's.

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
            The next prompt or the last view, the reward, terminated, truncated and the info. If the reply was read, the
            info has the "move" in its own words. With a coach it also has the "loss": the winning chance after the best
            move, minus that after this one. An answer to the dice has no loss. If the reply was not read, the info has
            the "error" instead of both, and "illegal_actions" has gone up by one.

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
