"""What runs on the host, in NumPy and compiled loops, and the way there from compiled JAX code.

Arrays come with any leading axes that `vmap` has added, and `out` is filled in. A state is the user's to build, so each
is checked before it is used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._jit import jit
from .._state.buffers import action_buffer, new_states
from .._util.inputs import needs_extra
from ..engine import flow, kernel, many
from ..engine.records import FORFEITED, NO_ROW, NOBODY, RUNNING, TRUNCATED, Array, BaseRules, BaseState
from ..engine.streams import NEXT_GAME, derive, seed_streams
from ..errors import PositionError, SorryError
from ..games.rules import Rules

with needs_extra("jax"):
    import jax

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError:  # It is experimental, and only a matter of speed.
    buffer_callback = None


def on_host(function: Callable[..., None], blank: Any, *arguments: Any) -> Any:
    """Have `function(out, *arguments)` fill in arrays like those of `blank`, for a whole `vmap` batch at once.

    The first argument must have one axis of its own.
    """
    shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype), blank)

    def fill_buffers(_: Any, *buffers: Any) -> None:
        function(*jax.tree.map(np.asarray, buffers))

    def fill_new_arrays(*given: Any) -> Any:
        axes = given[0].shape[:-1]
        out = jax.tree.map(lambda array: np.empty((*axes, *array.shape), array.dtype), blank)
        function(out, *jax.tree.map(np.asarray, given))
        return out

    def by_copying(*given: Any) -> Any:
        return jax.pure_callback(fill_new_arrays, shapes, *given, vmap_method="broadcast_all")

    if buffer_callback is None:
        return by_copying(*arguments)
    # On the CPU the kernels can work in JAX's own memory.
    in_place = buffer_callback(fill_buffers, shapes, vmap_method="broadcast_all")
    return jax.lax.platform_dependent(*arguments, cpu=in_place, default=by_copying)


class Outputs(NamedTuple):
    record: Any
    observation: Any
    mask: Any
    player: Any
    rewards: Any
    terminated: Any
    truncated: Any


@dataclass(frozen=True)
class Host:
    rules: Rules
    skip_forced: bool
    auto_reset: bool

    def blank(self, *axes: int) -> Outputs:
        layout = self.rules.layout
        return Outputs(
            record=np.zeros((*axes, self.rules._spec.kernel.STATE.itemsize), np.uint8),
            observation=np.zeros((*axes, layout.observation_size), np.float32),
            mask=np.zeros((*axes, layout.action_count), np.bool_),
            player=np.zeros(axes, np.int32),
            rewards=np.zeros((*axes, self.rules.players), np.float32),
            terminated=np.zeros(axes, np.bool_),
            truncated=np.zeros(axes, np.bool_),
        )

    def init(self, out: Outputs, key: Array) -> None:
        out.record[...] = 0
        batch, _ = self._arrays(out)
        size = len(batch.games)
        many.reset(batch, np.arange(size), seeds_of(key), np.full(size, NOBODY), self.skip_forced)
        _finish(out, batch)

    def resume(self, out: Outputs, records: Array) -> None:
        """From sound games in which a seat is to act."""
        batch, _ = self._arrays(out)
        tidy = new_states(self.rules, len(records))
        for name in records.dtype.names or ():  # NumPy leaves any bytes between fields, and equal states would differ.
            tidy[name] = records[name]
        many.resume(batch, np.arange(len(tidy)), tidy, self.skip_forced)
        _finish(out, batch)

    def step(self, out: Outputs, record: Array, frozen: Array, action: Array, key: Array | None = None) -> None:
        out.record[...] = record
        batch, results = self._arrays(out)
        self._check(batch.games)
        seeds = np.empty(0, np.uint64) if key is None else seeds_of(key)
        inputs = StepInputs(action.astype(np.int64).ravel(), seeds, frozen.flatten())
        step_games(batch, inputs, self.auto_reset, self.skip_forced, results)
        _finish(out, batch)

    def observe(self, out: Array, record: Array, seat: Array) -> None:
        games, seats = self.games_in(record), seat.astype(np.int64).ravel()
        if not ((seats >= 0) & (seats < self.rules.players)).all():
            raise SorryError(f"player_id must be a seat from 0 to {self.rules.players - 1}")
        many.observe(games, self.rules._record, np.arange(len(games)), seats, _rows(out))

    def games_in(self, record: Array) -> Array:
        """A checked copy of the games whose bytes these are."""
        games = new_states(self.rules, len(_rows(record)))
        games.view(np.uint8)[:] = record.ravel()
        self._check(games)
        return games

    def _check(self, games: Array) -> None:
        if (row := first_unsound(games, self.rules._record)) != NO_ROW:
            raise PositionError(f"state {row} is no game of {self.rules}: only the env can make a state")

    def _arrays(self, out: Outputs) -> tuple[many.BatchArrays, many.StepResults]:
        """Views of `out`, as the kernels take them."""
        rules = self.rules
        games = out.record.reshape(-1).view(rules._spec.kernel.STATE)
        shown = _rows(out.observation), _rows(out.mask).view(np.int8), np.zeros(len(games), np.int64)
        results = many.StepResults(_rows(out.rewards), out.terminated.reshape(-1), out.truncated.reshape(-1))
        for array in results:
            array[...] = 0
        return many.BatchArrays(games, rules._record, action_buffer(rules), *shown), results


def _rows(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


def _finish(out: Outputs, batch: many.BatchArrays) -> None:
    batch.masks[batch.games["status"] != RUNNING] = 1  # as in pgx, so that a policy can still be sampled
    out.player[...] = batch.players.reshape(out.player.shape)


def seeds_of(key: Array) -> Array:
    """A key's first two words are the halves of a seed, so `jax.random.key(n)` is a small seed n."""
    words = _rows(key).astype(np.uint64)
    return words[:, 0] << np.uint64(32) | words[:, 1]


class StepInputs(NamedTuple):
    """What a step is given for each game."""

    actions: Array
    seeds: Array  # empty to go on with each game's own streams
    frozen: Array  # whether the state says that the game has ended


@jit
def is_sound(game: BaseState, rules: BaseRules) -> bool:
    counters = RUNNING <= game.status <= FORFEITED and 0 <= game.turns <= rules.max_turns and 0 <= game.moves < 2**30
    decided = game.decider == NOBODY if game.status in (RUNNING, TRUNCATED) else 0 <= game.decider < rules.sides
    return counters and decided and 0 <= game.player < rules.seats and kernel.fault(game, rules) == 0


@jit
def first_unsound(games: Array, rules: Array) -> int:
    for row in range(len(games)):
        if not is_sound(games[row], rules[0]):
            return row
    return NO_ROW


@jit
def step_games(
    batch: many.BatchArrays, inputs: StepInputs, auto_reset: bool, skip_forced: bool, results: many.StepResults
) -> None:
    """As `many.step`, but the games come without masks, and an illegal action forfeits."""
    games, rules, legal, observations, masks, players = batch
    rewards, terminated, truncated = results
    for row in range(len(games)):
        game = games[row]
        playing = game.status == RUNNING and not inputs.frozen[row]
        count = flow.list_legal(game, rules[0], legal)
        if playing:
            if len(inputs.seeds):
                seed_streams(game, inputs.seeds[row])
            if flow.is_listed(legal, count, inputs.actions[row]):
                kernel.act(game, rules[0], inputs.actions[row])
            else:
                flow.forfeit(game, rules[0])
            count = flow.run_on(game, rules[0], skip_forced, legal)
        if game.status != RUNNING:
            truncated[row] = game.status == TRUNCATED
            terminated[row] = not truncated[row]
            for seat in range(rewards.shape[1] if playing else 0):
                rewards[row, seat] = flow.reward(game, rules[0], seat)
            if auto_reset:
                count = many.begin(game, rules[0], derive(game.seed, NEXT_GAME), NOBODY, skip_forced, legal)
        many.show(game, rules[0], legal, count, observations[row], masks[row])
        players[row] = game.player
