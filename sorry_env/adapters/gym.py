"""The Gymnasium views: one learner against fixed opponents, in one game or in many."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .._inputs import as_action, as_array, as_choice, as_seed, as_seeds
from .._seeds import spread_seed
from ..core.records import Array
from ..errors import SorryError
from ..game import Game
from ..rules import Rules
from .common import RENDER_MODES, Renderer, checked_render_mode, observation_box, rules_from
from .gym_spec import StorableSpec
from .learner import LearnerGames
from .options import LEARNERS_OPTIONS, checked_options, openings_from
from .spaces import Actions, ManyActions
from .view import RENDER_FPS, SETTINGS, LearnerView, VectorView

_METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
_USERS_GENERATOR = -1  # Gymnasium's `np_random_seed` once `np_random` has been assigned


def _learner_games(rules: Rules | None, size: int, game: str | None, fields: dict[str, Any]) -> LearnerGames:
    settings = {name: fields.pop(name) for name in (*SETTINGS, "threads") if name in fields}
    return LearnerGames(rules_from(rules, game, fields), size, **settings)


def _generator(env: "SorryGymEnv | SorryVectorEnv") -> np.random.Generator:
    """Until an env is seeded, every reset asks the system, so that copies of the env go their own ways."""
    seeded = env._seeded or env._np_random_seed == _USERS_GENERATOR
    return env.np_random if seeded else np.random.default_rng()


class SorryGymEnv(LearnerView, gymnasium.Env[Array, Any]):
    """One game of one learner against fixed opponents: what `gymnasium.make` gives.

    Args:
        rules: By default, those that `game` and `fields` describe.
        render_mode: "ansi", "human" or "rgb_array".
        game: The game's name. The registered ids supply it.
        **fields: Fields of the rules, and the settings `opponents`, `on_illegal`, `shaping`, `gamma`, `miss_penalty`
            and `start_positions`. Each setting is an attribute too, and may be changed at any time.
    """

    metadata = _METADATA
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
        self._games = _learner_games(rules, 1, game, fields)
        self.rules = self._games.rules
        self.render_mode, self._renderer = checked_render_mode(render_mode), Renderer()
        self.observation_space = observation_box(self.rules)
        self.action_space = Actions(self.rules.layout.action_count)
        self._last: tuple[bytes, int] | None = None
        self._seeded = False

    @property
    def game(self) -> Game:
        """A copy of the game being played."""
        return self._games.game(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin a game, and play on to the learner's first choice.

        Args:
            seed: The game's. Later games follow from it.
            options: "game" is a position to begin from, "first" the seat that begins, and "seat" the learner's.
        """
        rows = np.arange(1)
        openings = openings_from(checked_options(options, LEARNERS_OPTIONS), self.rules, 1, rows)
        super().reset(seed=None if seed is None else int(as_seed(seed)))
        self._seeded |= seed is not None
        drawn = _generator(self).integers(2**64, dtype=np.uint64) if seed is None else seed
        self._games.reset(rows, np.array([drawn], np.uint64), openings)
        self._last = None
        return self._show()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._games.ended[0]:
            raise SorryError("no game is running; call reset()")
        if self.render_mode:
            game = self.game
            self._last = game._last if game._try_step(action, resolve_chance=False) else None
        rewards, terminated, truncated = self._games.step([as_action(action)])
        observation, info = self._show()
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def action_masks(self) -> Array:
        """Which actions are legal, as truth values."""
        return self._games.masks()[0].view(np.bool_)

    def render(self) -> Any:
        game = self.game
        game._last = self._last  # The opponents' moves are made in the kernel, which keeps none.
        return self._renderer.render(game, self.render_mode, self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()

    def _show(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._games.observe()[0], self._games.info_of(np.arange(1))[0]


class SorryVectorEnv(VectorView, VectorEnv[Array, Array, Array]):
    """What `gymnasium.make_vec` gives: as `SorryGymEnv`, with all games stepped in one call.

    Args:
        rules: By default, those that `game` and `fields` describe.
        num_envs: How many games.
        render_mode: "ansi", "human" or "rgb_array".
        autoreset_mode: "next_step", "same_step" or "disabled".
        game: The game's name. The registered ids supply it.
        **fields: As `SorryGymEnv` takes them, `max_episode_steps` and `threads`.
    """

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    spec = StorableSpec()
    _seeded = True  # as in a pickle of the first release
    # By row, for games that were given a seed of their own: that seed, or the generator that it has begun.
    _own_streams: dict[int, int | np.random.Generator] | None = None

    def __init__(
        self, rules: Rules | None = None, num_envs: int = 1, *, render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP, game: str | None = None, **fields: Any,
    ) -> None:  # fmt: skip
        self._games = _learner_games(rules, num_envs, game, fields)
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
        """Begin new games.

        Args:
            seed: One for all, or one for each game.
            options: "reset_mask" is true for the games to reset. The others are those of `SorryGymEnv`, each as one
                value for all or as a list with an entry for every game.
        """
        given = checked_options(options, (*LEARNERS_OPTIONS, "reset_mask"))
        chosen = as_array(given.get("reset_mask", [True] * self.num_envs), "reset_mask", np.bool_, (self.num_envs,))
        rows = chosen.nonzero()[0]
        openings = openings_from(given, self.rules, self.num_envs, rows)
        self._games.reset(rows, self._seeds_for(rows, seed), openings)
        return self._observe(), self._infos(chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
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
        return tuple(self._render_row(row) for row in range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As `SyncVectorEnv.call`: for each game, a method's result or an attribute."""
        rows = list(range(self.num_envs))
        if name != "start_positions" and callable(self._row_attribute(name, 0)):
            return tuple(self._call_rows(name, rows, *args, **kwargs))
        return tuple(self._row_attribute(name, row) for row in rows)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """As `SyncVectorEnv.get_attr`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """As `SyncVectorEnv.set_attr`, which takes a list as a value for each game. A setting must be one for all."""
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
            drawn = spread_seed(int(_generator(self).integers(2**63)), self.num_envs)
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
