"""One game at a time, or a few, beside the peers that people would use instead. CPU time on one core.

python benchmarks/single_games.py            (needs the extra "bench")
"""

import itertools
import random
import time

import chess
import gymnasium
import numpy as np
import pyspiel
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from timing import print_ratios, rates

import sorry_agents
from sorry_env import Classic, Game
from sorry_env.sb3 import SorryVecEnv

ID, RULES, ENVS = "sorry/classic-v0", Classic(), 8
AT_ONCE = 200  # calls between two looks at the clock
LEARNED_STEPS = 32_768


def sorry_steps(**options):
    """Each step takes the first action that the mask allows."""
    env = gymnasium.make(ID, **options)
    info = env.reset(seed=0)[1]
    while True:
        for _ in range(AT_ONCE):
            _, _, terminated, truncated, info = env.step(info["action_mask"].argmax())
            if terminated or truncated:
                info = env.reset()[1]
        yield AT_ONCE


def cartpole_steps():
    """It pushes the way that the pole turns, so its episodes are long and it pays for few resets."""
    env = gymnasium.make("CartPole-v1")
    observation = env.reset(seed=0)[0]
    while True:
        for _ in range(AT_ONCE):
            observation, _, terminated, truncated, _ = env.step(int(observation[3] > 0))
            if terminated or truncated:
                observation = env.reset()[0]
        yield AT_ONCE


def vector_steps(env, choose):
    observations = env.reset()
    while True:
        for _ in range(AT_ONCE):
            observations = env.step(choose(env, observations))[0]
        yield AT_ONCE


def game_steps(list_moves):
    for seed in itertools.count():
        game, steps = Game(RULES, seed), 0
        while moves := list_moves(game):
            game.step(random.choice(moves))
            steps += 1
        yield steps


def chess_steps():
    while True:
        board = chess.Board()
        while len(board.move_stack) < AT_ONCE and (moves := list(board.legal_moves)):
            board.push(random.choice(moves))
        yield len(board.move_stack)


def maedn_moves():
    """Its dice take time, but are not counted."""
    game = pyspiel.load_game("maedn(players=4)")
    while True:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(random.randrange(6))
            else:
                state.apply_action(random.choice(state.legal_actions()))
                steps += 1
        yield steps


def calls(function):
    while True:
        for _ in range(AT_ONCE):
            function()
        yield AT_ONCE


class Hunter(sorry_agents.Bot):
    choices = 0

    def choose(self, view, moves):
        Hunter.choices += 1
        return max(moves, key=lambda move: len(move.bumped))


def bot_choices():
    """In the arena, where the bot has every seat."""
    for seed in itertools.count():
        Hunter.choices = 0
        sorry_agents.arena.run([Hunter], RULES, games=32, seed=seed)
        yield Hunter.choices


def stock_training():
    """The wall time of MaskablePPO as it comes, and the share of it in the envs' steps and masks."""
    env, spent = make_vec_env(ID, ENVS, seed=0, env_kwargs={"render_mode": None}), 0.0

    def timed(method):
        def call(*arguments, **options):
            nonlocal spent
            began = time.perf_counter()
            result = method(*arguments, **options)
            spent += time.perf_counter() - began
            return result

        return call

    env.step_wait, env.env_method = timed(env.step_wait), timed(env.env_method)
    model, began = MaskablePPO("MlpPolicy", env, seed=0), time.perf_counter()
    model.learn(LEARNED_STEPS)
    seconds = time.perf_counter() - began
    return seconds, spent / seconds


def main():
    cartpoles = make_vec_env("CartPole-v1", ENVS, seed=0)
    peers = {
        "CartPole": cartpole_steps(),
        "8 CartPoles": vector_steps(cartpoles, lambda env, seen: (seen[:, 3] > 0).astype(np.int64)),
        "python-chess": chess_steps(),
        "maedn": maedn_moves(),
        "maedn's `clone`": calls(pyspiel.load_game("maedn(players=4)").new_initial_state().clone),
    }
    eight = vector_steps(SorryVecEnv(RULES, ENVS, seed=0), lambda env, seen: env.action_masks().argmax(axis=1))
    ours = {
        "steps of `gymnasium.make`'s env": (sorry_steps(), "CartPole"),
        "the same against `expert`": (sorry_steps(opponents="expert"), "CartPole"),
        "steps of `SorryVecEnv` with 8 games": (eight, "8 CartPoles"),
        "`legal_moves()` and `step`": (game_steps(Game.legal_moves), "python-chess"),
        "choices of a Bot that reads `move.bumped`": (bot_choices(), "python-chess"),
        "`legal_actions()` and `step`": (game_steps(Game.legal_actions), "maedn"),
        "`Game.copy()`": (calls(Game(RULES).copy), "maedn's `clone`"),
    }
    measured = rates(peers | {name: run for name, (run, _) in ours.items()})
    print_ratios("one game at a time", measured, {name: peer for name, (_, peer) in ours.items()})
    seconds, share = stock_training()
    print(f"MaskablePPO on {ENVS} single envs: {LEARNED_STEPS:,} steps in {seconds:.1f} s, {share:.0%} in the envs\n")


if __name__ == "__main__":
    main()
