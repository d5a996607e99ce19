"""Random play of our games and of their peers, as runs for `timing`."""

import itertools
import random

import gymnasium
import numba
import numpy as np
import pyspiel
from apologies.engine import Character, Engine
from apologies.game import GameMode
from apologies.source import RandomInputSource

from sorry_env import Batch, Game
from sorry_env.internal import in_parts

BATCH = 4096
PLAYOUTS = 200
OPENING = 400  # Steps to get past the first moves, which are cheaper, and to let games drift apart.


def aec_steps(env):
    """Each step fetches the observation and mask, picks an action and plays it."""
    env.reset(seed=0)
    while True:
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else random.choice(observation["action_mask"].nonzero()[0]))
            steps += not over
        yield steps
        env.reset()


def maedn_steps():
    game = pyspiel.load_game("maedn(players=4)")
    while True:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(random.randrange(6))
                continue
            state.observation_tensor()
            state.legal_actions_mask()
            state.apply_action(random.choice(state.legal_actions()))
            steps += 1
        yield steps


def apologies_games():
    """By the fine-grained methods, which spare the copy of the game that `play_next` makes at every turn."""
    while True:
        engine = Engine(GameMode.STANDARD, [Character(name, RandomInputSource()) for name in "abcd"])
        engine.start_game()
        while not engine.completed:
            color, done = engine.next_turn()[0], False
            while not done:
                _, moves = engine.construct_legal_moves(engine.game.create_player_view(color))
                done = engine.execute_move(color, random.choice(moves))
        yield 1


@numba.njit(nogil=True)
def pick_actions(masks, out):
    """Reads eight actions at a time, so that picking does not cost more than the step that is measured."""
    legal = np.empty(masks.shape[1], np.int64)
    for row in range(len(masks)):
        mask, count = masks[row], 0
        whole = len(mask) // 8
        words = mask[: 8 * whole].view(np.uint64)
        for word in range(whole + 1):
            if word == whole or words[word]:
                for action in range(8 * word, min(8 * word + 8, len(mask))):
                    legal[count] = action
                    count += mask[action]
        out[row] = legal[int(np.random.random() * count)]


def picked(masks, threads):
    actions = np.empty(len(masks), np.int64)
    in_parts(lambda rows: pick_actions(masks[rows], actions[rows]), len(masks), threads)
    return actions


def batch_steps(rules, size=BATCH, seed=0, threads=1):
    batch = Batch(rules, size, seed, threads=threads)
    for step in itertools.count():
        batch.step(picked(batch.masks, threads))
        if step >= OPENING:
            yield size


def vector_steps(size, threads):
    """Against three `greedy`."""
    env = gymnasium.make_vec("sorry/classic-v0", size, threads=threads)
    info = env.reset(seed=0)[1]
    for step in itertools.count():
        info = env.step(picked(info["action_mask"], threads))[-1]
        if step >= OPENING // 8:
            yield size


def playouts(rules, count):
    """Whole games, from before the deal. `count` says what a call's `Playouts` are worth."""
    game = Game(rules, resolve_chance=False)
    for seed in itertools.count():
        yield count(game.playouts(PLAYOUTS, seed))


def playout_steps(rules):
    return playouts(rules, lambda done: done.moves.sum())


def playout_games(rules):
    return playouts(rules, lambda done: len(done.moves))
