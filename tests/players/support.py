"""Small nets, games and agents for the tests of sorry_agents."""

import numpy as np

from sorry_agents import load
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


class FirstLegal:
    def __init__(self, rules=None):
        pass

    def act(self, observations, masks, seeds=None):
        return np.argmax(masks, axis=1)
