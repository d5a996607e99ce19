"""Speed beside peers, from one run: CPU time on one core, four players, random legal actions.

python benchmarks/speed.py            (needs the extra "bench")
"""

import random
import statistics
import time

import numba
import numpy as np
import pettingzoo
import pyspiel

import sorry_env
from sorry_env import Batch, CardRevenge, Classic, TimesTable

SECONDS = 0.6
ROUNDS = 5
BATCH = 4096


def aec_steps(env):
    """Each step fetches the observation and mask, picks an action and plays it."""
    env.reset(seed=0)
    while True:
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else random.choice(observation["action_mask"].nonzero()[0]))
            yield not over
        env.reset()


def maedn_steps():
    game = pyspiel.load_game("maedn(players=4)")
    while True:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(random.randrange(6))
                continue
            state.observation_tensor()
            state.legal_actions_mask()
            state.apply_action(random.choice(state.legal_actions()))
            yield 1


@numba.njit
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


def batch_steps(rules):
    batch, actions = Batch(rules, BATCH), np.empty(BATCH, np.int64)
    while True:
        pick_actions(batch.masks, actions)
        batch.step(actions)
        yield BATCH


def rate(steps, seconds=SECONDS):
    count, began = 0, time.process_time()
    while (spent := time.process_time() - began) < seconds:
        count += sum(next(steps) for _ in range(50))
    return count / spent


def main():
    runs = {
        "connect four, AEC": aec_steps(pettingzoo.make("aec", "classic/connect_four-v3")),
        "maedn": maedn_steps(),
        "Classic, AEC": aec_steps(sorry_env.env(Classic())),
        "Classic, Batch": batch_steps(Classic()),
        "five-card hand, Batch": batch_steps(Classic(hand_size=5)),
        "Times Table, Batch": batch_steps(TimesTable()),
        "Card Revenge, Batch": batch_steps(CardRevenge()),
    }
    peers = {
        "Classic, AEC": "connect four, AEC",
        "Classic, Batch": "maedn",
        "five-card hand, Batch": "maedn",
        "Times Table, Batch": "five-card hand, Batch",
        "Card Revenge, Batch": "five-card hand, Batch",
    }
    for steps in runs.values():
        for _ in range(400):  # compiles, and gets past the openings, which are cheaper
            next(steps)
    # Rounds take turns, so that a slow spell of the machine falls on all alike.
    rounds = [{name: rate(steps) for name, steps in runs.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(each[name] for each in rounds) for name in runs}
    print(f"{'':<24}{'steps/s':>12}  {'peer':<24}{'steps/s':>12}{'ratio':>8}")
    for name, peer in peers.items():
        print(f"{name:<24}{rates[name]:>12,.0f}  {peer:<24}{rates[peer]:>12,.0f}{rates[name] / rates[peer]:>8.2f}")


if __name__ == "__main__":
    main()
