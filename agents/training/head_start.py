"""Compiling on a second core what a run will need, while the first loads torch. Nothing here loads it.

The two processes meet in the cache, whose locks let each function be compiled once. If the helper fails, the run
compiles the rest itself.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sorry_env import Rules, make_rules
from sorry_env.internal import MAX_SEATS, SeatedGames, cache_folder, source_hash, spec_of, spread_seed
from sorry_env.lowlevel import NOBODY

from .. import compiled
from ..compiled import self_play, sparse
from ..compiled.net import feature_shape
from ..loading import load
from ..models.features import listing_of
from ..nets import PolicyAgent, ValueAgent
from ..runtime.pool import usable_cores
from ..store.checkpoints import Checkpoint
from .algorithms.self_play import SelfPlay
from .recipe import Recipe


@contextlib.contextmanager
def head_start(recipe: Recipe) -> Iterator[None]:
    """Within this, a helper process compiles for the recipe, unless one has done so before."""
    ppo = recipe.algorithm == "ppo"
    done = _done_file(recipe.rules, ppo)
    if recipe.net.policy == "mlp" or usable_cores() == 1 or os.path.exists(done) or not _is_writable(done.parent):
        yield
        return
    # Not by multiprocessing, which would run the caller's script again, and refuses to in a pool's worker.
    command, quiet = [sys.executable, "-P", "-m", __name__, recipe.rules.name, recipe.algorithm], subprocess.DEVNULL
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            helper = stack.enter_context(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))
            stack.callback(helper.kill)
        yield


def _done_file(rules: Rules, ppo: bool) -> Path:
    folder = cache_folder() / "compiled" / source_hash(Path(compiled.__file__).parent)
    return folder / f"head-start-{spec_of(rules).kernel.__name__}-{'ppo' if ppo else 'value'}"


def _is_writable(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def compile_for(rules: Rules, ppo: bool) -> None:
    """The run begins with the games and their opponents, so this begins with the net."""
    layout, table, rows = rules.layout, SeatedGames(rules, 1), np.arange(1)
    if ppo:
        agent: PolicyAgent | ValueAgent = PolicyAgent("blank", rules, 0, _blank_net(rules, outputs=2), True)
        listing_of(rules, np.empty((0, layout.observation_size)), np.empty((0, layout.action_count), np.int8))
        table.play(rows[:0], rows[:0])
    else:
        agent = ValueAgent("blank", rules, 0, _blank_net(rules, MAX_SEATS), True)
        SelfPlay(rules, 1, 1).play(agent.net, self_play.Settings(np.uint64(0), 0.0, 1.0, False))
    nothing, no_rows = np.empty((0, 1), np.float32), (np.empty(0, sparse.FEATURE), np.empty((0, 2), np.int64))
    sparse.embed_rows(nothing, *no_rows, nothing)
    sparse.add_gradient(nothing, nothing, *no_rows, nothing)
    no_strides, sums = np.empty((0, 1, 1), np.float32), np.empty(1, np.float32)
    sparse.add_strides(no_strides, 0.0, sums, nothing)
    sparse.write_stride_gradient(nothing, 0.0, sums, no_strides)
    table.results(rows[:0])
    for player in agent, load("greedy", rules):  # as the run's matches ask them
        table.start(rows, spread_seed(0, 1), np.full(1, NOBODY))
        table.ask(player, rows)


def _blank_net(rules: Rules, outputs: int) -> Checkpoint:
    shapes = {
        "embedding": (feature_shape(rules)[0], 1), "hidden.weight": (1, 1), "hidden.bias": (1,),
        "output.weight": (outputs, 1), "output.bias": (outputs,),
    }  # fmt: skip
    return Checkpoint(rules, {}, {name: np.zeros(shape, np.float32) for name, shape in shapes.items()})


if __name__ == "__main__":
    game, algorithm = sys.argv[1:]
    compile_for(make_rules(game), algorithm == "ppo")
    _done_file(make_rules(game), algorithm == "ppo").touch()
