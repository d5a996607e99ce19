"""OpenSpiel's MCTS bot plays a short game against a random bot, and then a few in our arena."""

import numpy as np

import sorry_env
from sorry_agents import arena

try:
    import pyspiel
    from open_spiel.python.algorithms import evaluate_bots, mcts
    from open_spiel.python.bots import uniform_random
except ModuleNotFoundError:
    raise SystemExit('This example needs OpenSpiel: run pip install ".[openspiel]" in the sorry-env folder') from None

import sorry_env.openspiel  # registers the game

GAME = pyspiel.load_game("python_sorry", {"players": 2, "pawns": 2})


def make_bot(simulations, rng):
    return mcts.MCTSBot(GAME, 2.0, simulations, mcts.RandomRolloutEvaluator(1, rng), solve=False, random_state=rng)


class BotAgent:
    def __init__(self, simulations):
        self.simulations = simulations

    def act(self, observations, masks, seeds):
        return [self.choose(observation, seed) for observation, seed in zip(observations, seeds.tolist(), strict=True)]

    def choose(self, observation, seed):
        state = GAME.state_from(sorry_env.Game.from_observation(GAME.rules, observation, seed))
        return make_bot(self.simulations, np.random.RandomState(seed % 2**32)).step(state)


def main(simulations=10, games=4):
    rng, state = np.random.RandomState(0), GAME.new_initial_state()
    bots = [make_bot(simulations, rng), uniform_random.UniformRandomBot(1, rng)]
    returns = evaluate_bots.evaluate_bots(state, bots, rng)
    print(f"{state}\nMCTS gets {returns[0]:+.0f}")

    own = arena.run([BotAgent(simulations), "greedy"], GAME.rules, games).agents[0]
    print(f"against greedy: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
