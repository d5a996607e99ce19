"""Small nets, games and agents for the tests of sorry_agents."""

import csv
from pathlib import Path

import numpy as np

import sorry_agents
from sorry_agents import load
from sorry_agents.store.checkpoints import Checkpoint, digest
from sorry_agents.training.recipe import Recipe
from sorry_env import Batch, CardRevenge, Classic, Game, TimesTable

LAYOUTS = {
    "classic": Classic(hand_size=5),
    "teams": Classic(teams=True),
    "times_table": TimesTable(players=3),
    "times_table_answers": TimesTable(players=2, answers="agent", max_turns=200),
    "card_revenge": CardRevenge(),
}
ONE_PAWN = Classic(players=2, pawns=1, replace=True)

TINY = {
    "steps": 1024,
    "checkpoints": 2,
    "rules.players": 2,
    "rules.pawns": 2,
    "net.hidden": [8, 8],
    "ppo.games": 16,
    "ppo.horizon": 16,
    "ppo.minibatch": 128,
    "td.moves": 256,
    "td.minibatch": 128,
    "evaluation.games": 16,
    "evaluation.final_games": 32,
}


def tiny_recipe(**changes):
    return Recipe().changed(TINY | {name.replace("__", "."): value for name, value in changes.items()})


def choices(rules, size=64, moves=60):
    """Observations, masks and seeds from the middle of games."""
    batch, player = Batch(rules, size, seed=3, skip_forced=True), load("greedy", rules)
    for _ in range(moves):
        batch.step(player.act(batch.observations, batch.masks, batch.move_seeds))
    return batch.observations.copy(), batch.masks.copy(), batch.move_seeds


def choice_in_words(agent, rules, **position):
    game = Game.from_position(rules, **position)
    return game.describe(load(agent, rules).move(game))


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def log_of(folder):
    return list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))


class FirstLegal:
    def __init__(self, rules=None):
        pass

    def act(self, observations, masks, seeds=None):
        return np.argmax(masks, axis=1)


def tiny_train(out=None, callback=None, **changes):
    """By the public function. Of the algorithms' settings it gives only those that count."""
    ignored = {"td": "ppo.", "lookahead": ("ppo.", "td.")}.get(changes.get("algorithm"), "td.")
    settings = {name: value for name, value in TINY.items() if not name.startswith(ignored)}
    options = {name: changes.pop(name) for name in ("seeds", "executor") if name in changes}
    settings |= {name.replace("__", "."): value for name, value in changes.items()}
    return sorry_agents.train({}, out, settings, callback, **options)


def until(steps):
    return lambda row: row["steps"] < steps


def weights_of(run):
    return digest(Checkpoint.read(Path(run) / "best.safetensors").tensors)


def write_tiny_recipe(path, **changes):
    Path(path).write_text(tiny_recipe(td__moves=8192, td__minibatch=2048, **changes).to_toml())
    return str(path)
