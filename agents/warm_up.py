"""Small uses of each part of the package, whose one effect is that its code is compiled.

`sorry compile`, the page and the head start of `sorry train` all choose among these. Processes meet in the cache, whose
locks let each function be compiled once.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

import sorry_env
from sorry_env import Batch, CardRevenge, Classic, Game, Replay, Rules, TimesTable, make_rules
from sorry_env.internal import MAX_SEATS, SeatedGames, compiled_folder, spec_of, spread_seed, story
from sorry_env.lowlevel import NOBODY

from . import compiled
from .compiled import self_play, sparse
from .compiled.net import feature_shape
from .errors import Fault
from .loading import load
from .models.features import features_of
from .nets import PolicyAgent, TacticalAgent, ValueAgent
from .runtime.child import Process
from .runtime.pool import usable_cores
from .store.checkpoints import Checkpoint
from .store.shipped import best_name
from .training.algorithms.value.self_play import SelfPlay
from .training.recipe import Recipe

GAMES: dict[str, Rules] = {"classic": Classic(), "card_revenge": CardRevenge(), "times_table": TimesTable()}

# Between them, these positions call every kernel function that the page's server does in its own process.
_BOARD_POSITIONS = (
    f"{TimesTable.name} players=2; red 5 21 cards 1 3 4 7 10 11 sorry; yellow 26",
    f"{TimesTable.name} players=2 answers=agent; turn red; yellow 26; playing sorry; onto 26; asked start",
)
_CARD_POSITIONS = (
    f"{CardRevenge.name} players=2; red cards r1; top r2; phase sorry",
    f"{CardRevenge.name} players=2; red cards r1; top r2; phase take; victims yellow",
    f"{CardRevenge.name} players=2; red cards r1; top r2; phase turn",
)


def use_positions(has_board: bool) -> None:
    """Read, tell and step set positions, of the games on the board or of the card game."""
    for text in _BOARD_POSITIONS if has_board else _CARD_POSITIONS:
        game = Game.from_text(text, resolve_chance=False)
        for _ in range(3):
            if outcomes := game.chance_outcomes():
                story.tell(game, outcomes[0][0], story.after(game, outcomes[0][0]), game.rules.seat_names, hearer=0)
            game.resolve_chance()
            _ = game.scores, game.move_seed, game.observation(), game.action_mask(), game.to_text()
            if game.question:
                story.answer_event(game, 10**6)
                story.solution(game)
            game.step(game.legal_moves()[-1], resolve_chance=False)


def _env(rules: Rules) -> None:
    use_positions(spec_of(rules).has_board)
    env = sorry_env.env(rules)
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    game = Game(rules)
    game.legal_moves()
    game.playouts(1)
    for batch in Batch(rules, 2), Batch(rules, 2, skip_forced=True):
        batch.step(batch.masks.argmax(axis=1))
        batch.reset(games=game)
    for opponents in "greedy", "expert", ["greedy", "random"]:  # A lone opponent is compiled into the step.
        games = gymnasium.make_vec(f"sorry/{rules.name}-v0", 2, opponents=opponents)
        games.step(games.reset(seed=0)[1]["action_mask"].argmax(axis=1))


def _agents(rules: Rules) -> None:
    from . import arena, coach  # A head start has no time for these.

    replay = Replay.record(rules, ["greedy"] * rules.players, seed=0)
    arena.run(["search:16:greedy", "random"], rules, games=4)
    for net in dict.fromkeys(["expert", best_name(rules)]):
        arena.run([net, "greedy"], rules, games=4, luck=net)
        arena.run([f"search:16:{net}", "random"], rules, games=4)
        judge = coach.Coach(rules, net)
        judge.hint(Game(rules))
        coach.review(replay, judge)
        coach.profile([net, "greedy"], rules, games=4, coach=judge)


def _training(rules: Rules) -> None:
    from .training.api import train  # Only this part needs torch.

    evaluation = {"games": 4, "final_games": 4}
    ppo = {"ppo": {"games": 8, "horizon": 8, "minibatch": 64, "shaping": 1.0, "foresight": 1.0}}
    td = {"moves": 256, "minibatch": 64}
    for recipe in ppo, {"algorithm": "td", "td": td}, {"algorithm": "reply", "td": td}:
        with tempfile.TemporaryDirectory() as folder:
            whole = {"version": 1, "steps": 64, "rules": rules.to_dict(), "evaluation": evaluation, **recipe}
            train(whole, Path(folder, "run"))


def _policy_net(rules: Rules) -> None:
    """A run begins with the games and their opponents, so its head start begins with the net."""
    layout = rules.layout
    agent = PolicyAgent("blank", rules, 0, _blank_net(rules, outputs=2), True)
    features_of(rules, np.empty((0, layout.observation_size)), np.empty((0, layout.action_count), np.int8))
    _learn_and_play(agent)


def _value_net(rules: Rules) -> None:
    agent = ValueAgent("blank", rules, 0, _blank_net(rules, MAX_SEATS), True)
    SelfPlay(rules, 1, 1).play(agent.net, self_play.SelfPlaySettings(np.uint64(0), 0.0, 1.0, False))
    _learn_and_play(agent)


def _learn_and_play(agent: PolicyAgent | ValueAgent) -> None:
    rules, table, rows = agent.rules, SeatedGames(agent.rules, 1), np.arange(1)
    nothing, no_rows = np.empty((0, 1), np.float32), (np.empty(0, sparse.FEATURE), np.empty((0, 2), np.int64))
    sparse.embed_rows(nothing, *no_rows, nothing)
    sparse.add_gradient(nothing, nothing, *no_rows, nothing)
    no_strides, sums = np.empty((0, 1, 1), np.float32), np.empty(1, np.float32)
    sparse.add_strides(no_strides, 0.0, sums, nothing)
    sparse.write_stride_gradient(nothing, 0.0, sums, no_strides)
    table.results(rows[:0])
    for player in agent, load("greedy", rules):  # as the run's matches ask them
        table.start(rows, spread_seed(0, 1), np.full(1, NOBODY))
        table.play_on(player, 0)


def _blank_net(rules: Rules, outputs: int) -> Checkpoint:
    shapes = {
        "embedding": (feature_shape(rules)[0], 1), "hidden.weight": (1, 1), "hidden.bias": (1,),
        "output.weight": (outputs, 1), "output.bias": (outputs,),
    }  # fmt: skip
    return Checkpoint(rules, {}, {name: np.zeros(shape, np.float32) for name, shape in shapes.items()})


_NET_PARTS = {"policy": _policy_net, "value": _value_net}  # what "training" needs, as far as it goes without torch
_PART_OF_NET = {
    PolicyAgent.architecture: "policy",
    ValueAgent.architecture: "value",
    TacticalAgent.architecture: "value",
}
PARTS = {"training": _training, "agents": _agents, "env": _env}  # the slowest first


def run(job: tuple[str, str]) -> None:
    part, game = job
    (PARTS | _NET_PARTS)[part](GAMES.get(game) or make_rules(game))


@contextlib.contextmanager
def head_start(recipe: Recipe) -> Iterator[None]:
    """Within this, while torch loads, a second process compiles for the recipe's net, unless one has done so before.

    If it fails, the run compiles the rest itself.
    """
    part = _PART_OF_NET.get(recipe.method.architecture(recipe))
    with contextlib.ExitStack() as stack:
        if part and usable_cores() > 1 and _is_due(part, recipe.rules):
            # Not a pool's worker, which would run the caller's script again, and cannot be started by another.
            with contextlib.suppress(Fault):
                stack.callback(Process([sys.executable, "-P", "-m", __name__, part, recipe.rules.name]).kill)
        yield


def _done_file(part: str, rules: Rules) -> Path:
    folder = compiled_folder(Path(compiled.__file__).parent)
    return folder / f"head-start-{spec_of(rules).kernel.__name__}-{part}"


def _is_due(part: str, rules: Rules) -> bool:
    done = _done_file(part, rules)
    with contextlib.suppress(OSError):
        done.parent.mkdir(parents=True, exist_ok=True)
    return not os.path.exists(done) and os.access(done.parent, os.W_OK)


if __name__ == "__main__":
    part, game = sys.argv[1:]
    run((part, game))
    _done_file(part, make_rules(game)).touch()
