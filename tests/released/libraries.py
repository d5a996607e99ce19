"""Pickles of the optional libraries' envs. Each one's name begins with its library's module."""

import pickle

import numpy as np

from released.behaviour import digest
from released.objects import TWO, last_legal


def _play_state(state):
    for _ in range(30):
        state.apply_action(state.legal_actions()[-1])
    return str(state)


def _play_torch(env):
    import torch

    def choose(tensordict):  # TorchRL goes by this name.
        return tensordict.set("action", torch.as_tensor(last_legal(tensordict["action_mask"])))

    return digest(env.rollout(10, choose, break_when_any_done=False)["observation"])


def _play_jax(pair):
    env, state = pair
    for _ in range(10):
        state = env.step(state, last_legal(state.legal_action_mask))
    return [env.to_game(state).to_text(), digest(np.asarray(state.observation))]


def behaviour_of(name, thing):
    if name.startswith("pyspiel-game"):
        return [thing.rules.to_dict(), _play_state(thing.new_initial_state())]
    return {"pyspiel-state": _play_state, "torchrl-env": _play_torch, "jax-env_and_state": _play_jax}[name](thing)


def _new_objects():
    import jax

    import sorry_env.jax
    from sorry_env.openspiel import CardRevengeGame, SorryGame, TimesTableGame
    from sorry_env.torchrl import SorryTorchEnv

    for name, kind in {"classic": SorryGame, "times_table": TimesTableGame, "card_revenge": CardRevengeGame}.items():
        yield f"pyspiel-game-{name}", kind({"players": 2})
    state = SorryGame({"players": 2}).new_initial_state()
    _play_state(state)
    yield "pyspiel-state", state
    yield "torchrl-env", SorryTorchEnv(TWO, 2, seed=1)
    env = sorry_env.jax.make(TWO, skip_forced=True)
    yield "jax-env_and_state", (env, env.init(jax.random.key(1)))


def store(folder):
    expected = {}
    for name, thing in _new_objects():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
        expected[name] = behaviour_of(name, thing)
    return expected
