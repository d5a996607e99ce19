"""The Gymnasium env: one learner against fixed opponents."""

from typing import Any, SupportsIndex

import gymnasium
import numpy as np

from .._util.inputs import as_action, as_seed
from ..engine.records import Array
from ..errors import SorryError
from ..game import Game
from ..games.rules import Rules
from .common import Actions, Renderer, checked_render_mode, observation_box
from .gym_vector import SorryVectorEnv as SorryVectorEnv  # Pickles and stored specs name it here.
from .options import RESET_OPTIONS, checked_options, reset_requests
from .view import METADATA, LearnerView, StorableSpec, documents_settings, generator_of, learner_games


@documents_settings
class SorryGymEnv(LearnerView, gymnasium.Env[Array, Any]):
    """One learner against fixed opponents: what `gymnasium.make("sorry/classic-v0")` gives.

    An observation is float32 of shape (observation_size,), and an action is a whole number. The legal ones are in
    `info["action_mask"]` and `action_masks()`. A step runs from one of the learner's choices to its next: the
    opponents' moves and its own forced ones are played in between.

    The learner's seat is drawn anew for each episode, and in teams it plays both seats of its side. Its reward comes at
    the end. An episode is terminated when a side wins or forfeits, and truncated at the rules' `max_turns`.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`. By default, those that `game` and `fields` describe.
        render_mode: None, "ansi", "human" or "rgb_array".
        game: The game's name, which the registered ids supply. By default it is that of `rules`, or "classic".
        **fields: Fields of the rules, such as `players=2`; the settings below; and `opponents`. That is anything that
            `sorry_agents.load` takes, or a list from which each other side draws one for the episode. It is "greedy" by
            default. All settings but the last two are attributes of the unwrapped env too, and may be changed at any
            time.

    Raises:
        RulesError: A field is unknown or not valid, or is given beside `rules`.
        AgentError: An opponent cannot be loaded.
        SorryError: A setting is not valid.
    """

    metadata = METADATA
    spec = StorableSpec()
    _seeded = True  # as in a pickle of the first release

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        render_mode: str | None = None,
        game: str | None = None,
        **fields: Any,
    ) -> None:
        self._games = learner_games(rules, 1, game, fields)
        self.rules = self._games.rules
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        self.observation_space = observation_box(self.rules)
        self.action_space = Actions(self.rules.layout.action_count)
        self._last: tuple[bytes, int] | None = None
        self._seeded = False

    @property
    def game(self) -> Game:
        """A copy of the `Game` that is being played.

        Raises:
            SorryError: The env has not been reset.
        """
        return self._games.game(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin an episode, and play on to the learner's first choice. A game that ends before that is skipped.

        Args:
            seed: The game's, from 0 to 2**64 - 1. Later episodes follow from it; until there is one, every reset asks
                the system.
            options: "game" is a `Game` to begin from a copy of, and "first" the seat or colour that begins a new one.
                "seat" is the learner's; by default it is drawn, or in a given game it is the one to act. Any other key
                warns.

        Returns:
            The observation and the info. That has "action_mask" (int8), "seat", "illegal_actions" and "is_success",
            which is true once the learner has won.

        Raises:
            PositionError: The "game" is over, or has other rules.
            SorryError: The seed or a seat is not valid, or both "game" and "first" are given.
        """
        rows = np.arange(1)
        requests = reset_requests(checked_options(options, RESET_OPTIONS), self.rules, 1, rows)
        super().reset(seed=None if seed is None else int(as_seed(seed)))
        self._seeded |= seed is not None
        drawn = generator_of(self).integers(2**64, dtype=np.uint64) if seed is None else seed
        self._games.reset(rows, np.array([drawn], np.uint64), requests)
        self._last = None
        return self._show()

    def step(self, action: SupportsIndex) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play an action, and play on to the learner's next choice or the end.

        Args:
            action: A whole number.

        Returns:
            The observation, reward, terminated, truncated and info.

        Raises:
            IllegalActionError: It is no whole number, or it is illegal and `on_illegal` is "raise". Nothing changes.
            AgentError: An opponent failed.
            SorryError: No episode is running, or a step failed or was interrupted since the last reset.
        """
        if self._games.ended[0]:
            raise SorryError("no game is running; call reset()")
        if self.render_mode:
            game = self.game
            self._last = game._last if game._try_step(action, resolve_chance=False) else None
        rewards, terminated, truncated = self._games.step([as_action(action)])
        observation, info = self._show()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def action_masks(self) -> Array:
        """Which actions are legal, in a new bool array of shape (action_count,). At the end, just action 0."""
        return self._games.masks()[0].view(np.bool_)

    def render(self) -> Any:
        """Show the whole position, hidden cards included.

        Returns:
            Text for "ansi", and uint8 of shape (560, 848, 3) for "rgb_array"; otherwise None. "human" draws in a
            window, or prints where there is no screen.
        """
        game = self.game
        game._last = self._last  # The opponents' moves are made in the kernel, which keeps none.
        return self._renderer.render(game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _show(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._games.observe()[0], self._games.info_of(np.arange(1))[0]
