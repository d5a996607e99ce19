"""The Gymnasium views: one learner against fixed opponents, in one game or in many."""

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
from .learner import LearnerGames

_OPTIONS = ("opponents", "on_illegal", "shaping", "gamma", "miss_penalty")


def _learner_games(rules: Rules | None, size: int, game: str | None, fields: dict[str, Any]) -> LearnerGames:
    options = {name: fields.pop(name) for name in _OPTIONS if name in fields}
    return LearnerGames(rules_from(rules, game, fields), size, **options)


def _infos(games: LearnerGames) -> dict[str, Array]:
    return {
        "action_mask": games.masks(),
        "seat": games.seats.copy(),
        "illegal_actions": games.illegal_actions.copy(),
        "is_success": games.won(),
    }


class SorryGymEnv(gymnasium.Env[Array, Any]):
    """Takes the rules or their fields, and `opponents`, `on_illegal`, `shaping`, `gamma` and `miss_penalty`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012 (Gymnasium's own declaration)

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
        self.action_space = gymnasium.spaces.Discrete(self.rules.layout.action_count)
        self._last: tuple[bytes, int] | None = None

    @property
    def game(self) -> Game:
        """A copy of the game being played."""
        return self._games.game(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(as_seed(seed)))
        drawn = self.np_random.integers(2**64, dtype=np.uint64) if seed is None else seed
        self._games.reset(np.arange(1), np.array([drawn], np.uint64))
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
        info = {name: values[0] if values.ndim > 1 else values.item() for name, values in _infos(self._games).items()}
        return self._games.observe()[0], info


class SorryVectorEnv(VectorEnv[Array, Array, Array]):
    """What `gymnasium.make_vec` gives: as `SorryGymEnv`, with all games stepped in one call."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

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
        self.single_action_space = gymnasium.spaces.Discrete(self.rules.layout.action_count)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """`seed` is one for all, or one for each game. The option "reset_mask" resets only some games."""
        if np.ndim(seed):
            seeds = as_seeds(seed, self.num_envs)
        else:
            super().reset(seed=None if seed is None else int(as_seed(seed)))
            seeds = spread_seed(int(self.np_random.integers(2**63)) if seed is None else seed, self.num_envs)
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        rows = as_array(chosen, "reset_mask", np.bool_, (self.num_envs,)).nonzero()[0]
        self._games.reset(rows, seeds[rows])
        return self._games.observe(), self._infos(np.ones(self.num_envs, np.bool_))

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
                "_final_obs": ended,
                "final_info": self._infos(ended),
                "_final_info": ended,
            }
        if ended.any():
            games.reset(ended.nonzero()[0])
        return games.observe(), rewards, terminated, truncated, self._infos(np.ones_like(ended)) | final

    def action_masks(self) -> Array:
        return self._games.masks().view(np.bool_)

    def render(self) -> tuple[Any, ...]:
        games = (self._games.game(row) for row in range(self.num_envs))
        return tuple(self._renderer.render(game, self.render_mode, self.metadata["render_fps"]) for game in games)

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def _infos(self, present: Array) -> dict[str, Any]:
        infos = _infos(self._games)
        return infos | {f"_{name}": present for name in infos}
