"""The games as pure JAX functions, with pgx's conventions. They work under `jit`, `vmap` and `scan`.

It needs the extra `jax`. Begin with `make`. The games step on the host, in the same compiled code as every other env:
`vmap` makes one call for a whole batch, so use thousands of games.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._play.starts import as_start, begun_records
from .._util.inputs import needs_extra, shown
from ..adapters.common import rules_from
from ..errors import IllegalActionError, PositionError, SorryError
from ..game import Game
from ..games.rules import Rules
from ._host import Host, Outputs, on_host

with needs_extra("jax"):
    import jax
    import jax.numpy as jnp

__all__ = ["Env", "State", "make"]


@dataclasses.dataclass(frozen=True)
class State:
    """One game, as a pytree. Under `vmap` it is many, and each shape has a leading axis. Only an `Env` can make one.

    Attributes:
        observation: What `current_player` observes: float32, shape (observation_size,).
        legal_action_mask: bool, shape (action_count,). All are true once the episode has ended.
        current_player: The seat to act: int32.
        rewards: What the last step brought each seat: float32, shape (players,).
        terminated: Whether the episode was won or forfeited.
        truncated: Whether it reached the rules' `max_turns`.
    """

    observation: jax.Array
    legal_action_mask: jax.Array
    current_player: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    _step_count: jax.Array
    _record: jax.Array  # the kernel's, as bytes
    _rules: Rules = dataclasses.field(metadata={"static": True})

    @property
    def env_id(self) -> str:
        """The env's `id`."""
        return f"sorry/{self._rules.name}"

    def replace(self, **fields: Any) -> Self:
        """A copy with some fields changed.

        Args:
            **fields: Their new values.
        """
        return dataclasses.replace(self, **fields)


jax.tree_util.register_dataclass(State)


@dataclasses.dataclass(frozen=True)
class Env:
    """What `make` gives. Its methods take one game; use `jax.vmap` for many."""

    _host: Host

    @property
    def rules(self) -> Rules:
        """The game's rules."""
        return self._host.rules

    @property
    def id(self) -> str:
        """The game's name, such as "sorry/classic"."""
        return f"sorry/{self.rules.name}"

    @property
    def version(self) -> str:
        """The version of the encoding, such as "v0"."""
        return f"v{self.rules.version}"

    @property
    def num_players(self) -> int:
        """How many seats there are."""
        return self.rules.players

    @property
    def num_actions(self) -> int:
        """How many actions there are."""
        return self.rules.layout.action_count

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """The shape of one observation."""
        return (self.rules.layout.observation_size,)

    def init(self, key: jax.Array) -> State:
        """Begin an episode.

        Args:
            key: One random key. `jax.random.key(n)` gives the game that has the seed n in the other envs, if n is
                below 2**32 or JAX's 64-bit mode is on. For any n, use
                `jax.random.wrap_key_data(jnp.array(divmod(n, 2**32), jnp.uint32))`.

        Raises:
            SorryError: `key` is not a random key, or is a batch of keys outside `vmap`.
        """
        return self._init(_words_of(key))

    def step(self, state: State, action: jax.typing.ArrayLike, key: jax.Array | None = None) -> State:
        """Play an action. An illegal one forfeits. An episode that has ended stays as it is, with rewards of zero.

        Args:
            state: The state of one game, made by this env.
            action: A whole number.
            key: Decides the cards and dice that follow, so give a new one at each step. Without it they come from the
                game's own random streams, as in `Batch`; a search would then see the future.

        Returns:
            The next state.

        Raises:
            PositionError: The state has other rules, or is a batch outside `vmap`. A damaged state gives JAX's runtime
                error instead.
            IllegalActionError: The action is not one whole number.
        """
        self._check(state)
        action = _whole_number(action, "an action", IllegalActionError)
        return self._step(state, action, None if key is None else _words_of(key))

    def observe(self, state: State, player_id: jax.typing.ArrayLike | None = None) -> jax.Array:
        """What a seat may know: float32, shape (observation_size,).

        Args:
            state: The state of one game, made by this env.
            player_id: By default the seat to act. One that does not exist gives JAX's runtime error.

        Raises:
            PositionError: The state has other rules, or is a batch outside `vmap`.
        """
        self._check(state)
        seat = state.current_player if player_id is None else player_id
        return self._observe(state._record, _whole_number(seat, "player_id", SorryError))

    def from_game(self, game: Game | Sequence[Game]) -> State:
        """The state of a running game, hidden cards and random streams included. Call it outside `jit`.

        Args:
            game: A `sorry_env.Game`. A list of them gives a batch of states.

        Raises:
            PositionError: A game is over, or has other rules.
        """
        listed = game if isinstance(game, list | tuple) else [game]
        games = [as_start(each, self.rules) for each in listed]
        records, _ = begun_records(games, self.rules, np.array([each.seed for each in games], np.uint64))
        outputs = self._host.blank(len(games)) if listed is game else self._host.blank()
        self._host.resume(outputs, records)
        return self._state(jax.tree.map(jnp.asarray, outputs), jnp.zeros(outputs.player.shape, jnp.int32))

    def to_game(self, state: State) -> Game:
        """A `sorry_env.Game` to print, draw or play on. Call it outside `jit`.

        Args:
            state: The state of one game.

        Raises:
            PositionError: The state has other rules, is damaged, or is a batch.
        """
        self._check(state)
        return Game._from_record(self.rules, self._host.games_in(np.asarray(state._record)))

    @functools.partial(jax.jit, static_argnums=0)
    def _init(self, key: jax.Array) -> State:
        return self._state(on_host(self._host.init, self._host.blank(), key), jnp.int32(0))

    @functools.partial(jax.jit, static_argnums=0)
    def _step(self, state: State, action: jax.Array, key: jax.Array | None) -> State:
        # With `auto_reset`, the flags are those of the game before.
        frozen = jnp.asarray((state.terminated | state.truncated) & (not self._host.auto_reset), jnp.bool_)
        outputs = on_host(self._host.step, self._host.blank(), state._record, frozen, action, key)
        after = self._state(outputs, state._step_count + ~frozen)
        if self._host.auto_reset:
            return after.replace(_step_count=jnp.where(after.terminated | after.truncated, 0, after._step_count))
        return after.replace(
            terminated=after.terminated | state.terminated, truncated=after.truncated | state.truncated
        )

    @functools.partial(jax.jit, static_argnums=0)
    def _observe(self, record: jax.Array, seat: jax.Array) -> jax.Array:
        return on_host(self._host.observe, self._host.blank().observation, record, seat)

    def _state(self, outputs: Outputs, steps: jax.Array) -> State:
        record, *public = outputs
        return State(*public, _step_count=steps, _record=record, _rules=self.rules)  # type: ignore[misc]

    def _check(self, state: State) -> None:
        if not isinstance(state, State):
            raise PositionError(f"expected a sorry_env.jax.State, not {shown(state)}")
        if state._rules != self.rules:
            raise PositionError(f"the state is of {state._rules}, but the env plays {self.rules}")
        record, size = state._record, self.rules._spec.kernel.STATE.itemsize
        if (record.shape, record.dtype) != ((size,), np.uint8) or jnp.ndim(state.terminated | state.truncated):
            raise PositionError("expected the state of one game; for a batch, use jax.vmap")


def make(rules: Rules | str = "classic", *, skip_forced: bool = False, auto_reset: bool = False, **fields: Any) -> Env:
    """The `Env` of a game.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`, or a game's name.
        skip_forced: Whether a seat that has only one legal action plays it automatically.
        auto_reset: Whether the step that ends an episode returns the first state of the next. That state keeps the
            ended episode's `rewards`, `terminated` and `truncated`. pgx's `auto_reset` wrapper does the same, at twice
            the cost.
        **fields: Fields of the rules, such as `players=2`, if `rules` is a game's name.

    Raises:
        RulesError: The name or a field is unknown, or a value is not valid.
    """
    rules = rules_from(None, rules, fields, make) if isinstance(rules, str) else rules_from(rules, None, fields, make)
    return Env(Host(rules, bool(skip_forced), bool(auto_reset)))


def _words_of(key: jax.Array) -> jax.Array:
    try:
        words = jax.random.key_data(key)
    except TypeError:
        raise SorryError(f"key must come from jax.random.key, not be {shown(key)}") from None
    if words.ndim != 1:
        raise SorryError("expected one key; for a batch, use jax.vmap")
    return words


def _whole_number(value: Any, name: str, error: type[SorryError]) -> jax.Array:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        value = max(-1, min(int(value), 2**31 - 1))  # JAX would wrap a large one around, perhaps to a legal one.
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iu" and not value.ndim:
        return _whole_number(value.item(), name, error)
    try:
        number = jnp.asarray(value)
    except (TypeError, ValueError):
        raise error(f"{name} is one whole number, not {shown(value)}") from None
    if number.ndim or not jnp.issubdtype(number.dtype, jnp.integer):
        raise error(f"{name} is one whole number, not {number.dtype} of shape {number.shape}")
    return number
