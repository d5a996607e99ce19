"""The Gymnasium vector env: one learner against fixed opponents, in many games at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from .._state.buffers import spread_seed
from .._util.inputs import as_array, as_choice, as_seed, as_seeds
from ..engine.records import Array
from ..errors import SorryError
from ..games.rules import Rules
from .common import Actions, ManyActions, Renderer, checked_render_mode, observation_box
from .options import RESET_OPTIONS, checked_options, reset_requests
from .view import METADATA, StorableSpec, VectorView, documents_settings, generator_of, learner_games


@documents_settings
class SorryVectorEnv(VectorView, VectorEnv[Array, Array, Array]):
    """Many games of one learner against fixed opponents: what `gymnasium.make_vec("sorry/classic-v0")` gives.

    Each game is as in `SorryGymEnv`, and all are stepped in one compiled call. Observations are float32 of shape
    (num_envs, observation_size). The legal actions are in `infos["action_mask"]` and `action_masks()`.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`. By default, those that `game` and `fields` describe.
        num_envs: How many games, from 1 to 1,000,000.
        render_mode: None, "ansi", "human" or "rgb_array".
        autoreset_mode: When an episode that has ended gives way to the next: at the "next_step", which ignores its
            action; in the "same_step", with "final_obs" and "final_info" in the infos; or, if "disabled", at `reset`.
        game: The game's name, which the registered ids supply. By default it is that of `rules`, or "classic".
        **fields: Fields of the rules, such as `players=2`; the settings below; and `opponents`. That is anything that
            `sorry_agents.load` takes, or a list from which each other side draws one for the episode. It is "greedy" by
            default.

    Raises:
        RulesError: A field is unknown or not valid, or is given beside `rules`.
        AgentError: An opponent cannot be loaded.
        SorryError: Another argument is not valid.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    spec = StorableSpec()
    _seeded = True  # as in a pickle of the first release
    # By row, for games that were given a seed of their own: that seed, or the generator that it has begun.
    _own_streams: dict[int, int | np.random.Generator] | None = None

    def __init__(
        self, rules: Rules | None = None, num_envs: int = 1, *, render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, game: str | None = None, **fields: Any,
    ) -> None:  # fmt: skip
        self._games = learner_games(rules, num_envs, game, fields)
        self.rules, self.num_envs = self._games.rules, self._games.size
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        spelt = str(getattr(autoreset_mode, "value", autoreset_mode)).replace("_", "")
        mode = as_choice(spelt, "autoreset_mode", [mode.value.lower() for mode in AutoresetMode])
        self.metadata = {**self.metadata, "autoreset_mode": list(AutoresetMode)[mode]}
        self.single_observation_space = observation_box(self.rules)
        self.single_action_space = Actions(self.rules.layout.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = ManyActions(np.full(self.num_envs, self.rules.layout.action_count))
        self._seeded = False

    def reset(
        self, *, seed: int | Sequence[int | None] | Array | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begin new episodes.

        Args:
            seed: One from which all games' seeds follow, or a list with one (or None) for each game.
            options: "reset_mask", bool of shape (num_envs,), is true for the games to reset; by default all are. The
                others are "game", "first" and "seat", as `SorryGymEnv.reset` takes them, each as one value for all or
                as a list with an entry for every game.

        Returns:
            The observations, and infos with arrays under "action_mask", "seat", "illegal_actions" and "is_success".

        Raises:
            PositionError: A "game" is over, or has other rules.
            SorryError: A seed or an option is not valid, or the first reset leaves games out.
        """
        given = checked_options(options, (*RESET_OPTIONS, "reset_mask"))
        chosen = as_array(given.get("reset_mask", [True] * self.num_envs), "reset_mask", np.bool_, (self.num_envs,))
        rows = chosen.nonzero()[0]
        requests = reset_requests(given, self.rules, self.num_envs, rows)
        self._games.reset(rows, self._seeds_for(rows, seed), requests)
        return self._observe(), self._infos(chosen)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action in each game, and play on to the learner's next choices.

        Args:
            actions: Whole numbers of shape (num_envs,), as a list, an array or a tensor.

        Returns:
            Observations, rewards (float32), terminated, truncated and infos, each with a row for every game.

        Raises:
            IllegalActionError: The shape or dtype is wrong, or an action is illegal and `on_illegal` is "raise". No
                game changes.
            AgentError: An opponent failed.
            SorryError: The env has not been reset, or not since a step failed or was interrupted; or with
                `autoreset_mode="disabled"` an episode is over.
        """
        games, mode = self._games, self.metadata["autoreset_mode"]
        ended = games.ended
        if mode == AutoresetMode.DISABLED and ended.any():
            raise SorryError(f"game {ended.argmax()} is not running; reset it with the option reset_mask")
        rewards, terminated, truncated = games.step(actions)
        final: dict[str, Any] = {}
        if mode == AutoresetMode.SAME_STEP and (ended := games.ended).any():
            observations = np.full(self.num_envs, None, object)
            for row, observation in zip(ended.nonzero()[0], games.observe(ended.nonzero()[0]), strict=True):
                observations[row] = observation
            final = {
                "final_obs": observations,
                "_final_obs": ended.copy(),
                "final_info": self._infos(ended),
                "_final_info": ended.copy(),
            }
        if ended.any():
            games.reset(ended.nonzero()[0])
        return self._observe(), rewards, terminated, truncated, self._infos(np.ones_like(ended)) | final

    def render(self) -> tuple[Any, ...]:
        """For each game, what `SorryGymEnv.render` gives."""
        return tuple(self._render_row(row) for row in range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, a method's result or an attribute, as `SyncVectorEnv.call` gives them.

        Args:
            name: The method or attribute. `action_masks` and `render` serve each game; any other method is called once.
            *args: The method's arguments.
            **kwargs: Its keywords.

        Raises:
            SorryError: It is `step` or `reset`.
        """
        rows = list(range(self.num_envs))
        if name != "start_positions" and callable(self._row_attribute(name, 0)):
            return tuple(self._call_rows(name, rows, *args, **kwargs))
        return tuple(self._row_attribute(name, row) for row in rows)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """For each game, an attribute, as `SyncVectorEnv.get_attr` gives it.

        Args:
            name: Such as "game" or "shaping".
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting for all games. Any other name is only kept, with a warning.

        Args:
            name: "opponents", "on_illegal", "shaping", "gamma", "miss_penalty" or "start_positions".
            values: One for all. As in `SyncVectorEnv.set_attr`, a list is a value for each game; to give a list of
                opponents, call `set_opponents`.

        Raises:
            SorryError: The value is not valid or differs between games, or the attribute cannot be changed.
        """
        rows = list(range(self.num_envs))
        if not isinstance(values, list | tuple):
            return self._set_row_attributes(name, values, rows)
        if len(values) != self.num_envs:
            raise SorryError(f"a list must have a value for each of the {self.num_envs} games, not {len(values)}")
        if all(value is values[0] or np.array_equal(value, values[0]) for value in values):
            return self._set_row_attributes(name, values[0], rows)
        for row, value in enumerate(values):
            self._set_row_attributes(name, value, [row])

    def close_extras(self, **_: Any) -> None:
        """Close the window, if there is one. `close` calls this."""
        self._renderer.close()

    def _seeds_for(self, rows: Array, seed: Any) -> Array:
        """A game that once had a seed of its own goes on as a single env with that seed would."""
        streams = self._own_streams = self._own_streams or {}
        if seed is not None and not np.ndim(seed):
            super().reset(seed=int(as_seed(seed)))
            self._seeded = True
            for row in streams.keys() & rows.tolist():
                del streams[row]
            return spread_seed(seed, self.num_envs)[rows]
        listed = [None] * self.num_envs if seed is None else list(seed)
        seeds = as_seeds([0 if each is None else each for each in listed], self.num_envs)
        if any(listed[row] is None for row in rows):
            drawn = spread_seed(int(generator_of(self).integers(2**63)), self.num_envs)
        for row in rows.tolist():
            if listed[row] is not None:
                streams[row] = int(seeds[row])
            elif row in streams:
                streams[row] = generator = np.random.default_rng(streams[row])
                seeds[row] = generator.integers(2**64, dtype=np.uint64)
            else:
                seeds[row] = drawn[row]
        return seeds[rows]

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self.render()
        return self._games.observe()

    def _infos(self, present: Array) -> dict[str, Any]:
        """Every row holds its game's values, present or not, so that the masks can be used as they are."""
        infos = self._games.infos()
        return infos | {f"_{name}": present.copy() for name in infos}
