"""The envs in pickles and in other processes. It runs on both the oldest Gymnasium that we accept and the newest."""

import contextlib
import functools
import pickle
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import sorry_env
from sorry_env import CardRevenge, Classic, TimesTable
from sorry_env.sb3 import SorryVecEnv

from support.games import random_action

# Short games, so that some end and restart.
GAMES = [Classic(players=2, pawns=1), TimesTable(players=2, pawns=1), CardRevenge(players=2)]
STEPS = 60

every_game = pytest.mark.parametrize("rules", GAMES, ids=lambda rules: rules.name)
both_methods = pytest.mark.parametrize("method", ["fork", "spawn"])


def maker(rules):
    # The prefix has a new process import the package, which registers the id.
    return functools.partial(gymnasium.make, f"sorry_env:sorry/{rules.name}-v0", rules=rules, on_illegal="raise")


def play_vector(env, infos):
    steps = []
    for _ in range(STEPS):
        *step, infos = env.step(infos["action_mask"].argmax(axis=1))
        steps.append(step)
    assert any(terminated.any() for _, _, terminated, _ in steps)
    return steps


def play_sb3(env):
    steps = [env.step(np.argmax(env.env_method("action_masks"), axis=1))[:3] for _ in range(STEPS)]
    assert any(dones.any() for _, _, dones in steps)
    return steps


def restored(env):
    return pickle.loads(pickle.dumps(env))


@both_methods
@every_game
def test_async_vector_env_plays_as_one_process_does(rules, method):
    here = SyncVectorEnv([maker(rules)] * 2)
    with contextlib.closing(AsyncVectorEnv([maker(rules)] * 2, context=method)) as there:
        np.testing.assert_equal(*(play_vector(env, env.reset(seed=0)[1]) for env in (here, there)))


# A spawned SB3 worker takes seconds to import torch, so one game stands for all.
@pytest.mark.parametrize(("rules", "method"), [*((rules, "fork") for rules in GAMES), (GAMES[0], "spawn")], ids=str)
def test_subproc_vec_env_plays_as_one_process_does(rules, method):
    here = DummyVecEnv([maker(rules)] * 2)
    with contextlib.closing(SubprocVecEnv([maker(rules)] * 2, method)) as there:
        for env in (here, there):
            env.seed(0)
            env.reset()
        np.testing.assert_equal(play_sb3(here), play_sb3(there))


@every_game
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_pickled_vector_env_plays_on_alike(rules, mode):
    env = gymnasium.make_vec(f"sorry/{rules.name}-v0", 3, rules=rules, autoreset_mode=mode)
    infos = env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=1))[-1]
    twin = restored(env)
    np.testing.assert_equal(play_vector(env, infos), play_vector(twin, infos))


@every_game
def test_a_pickled_single_env_plays_on_alike(rules):
    env = maker(rules)()
    action = env.reset(seed=0)[1]["action_mask"].argmax()
    np.testing.assert_equal(*([each.step(action), each.reset()] for each in (env, restored(env))))


@every_game
def test_a_pickled_sb3_env_plays_on_alike(rules):
    env = SorryVecEnv(rules, 3)
    env.reset()
    twin = restored(env)
    np.testing.assert_equal(play_sb3(env), play_sb3(twin))


@every_game
def test_pickled_pettingzoo_envs_play_on_alike(rules):
    aec, parallel = sorry_env.env(rules), sorry_env.parallel_env(rules)
    aec.reset(seed=0)
    parallel.reset(seed=0)
    rng = random.Random(0)
    for _ in range(10):
        action = random_action(aec.game, rng)
        twins = restored(aec), restored(parallel)
        for each in (aec, twins[0]):
            each.step(action)
        for each in (parallel, twins[1]):
            each.step({each.active_agent: action})
        assert len({each.game.to_json() for each in (aec, parallel, *twins)}) == 1
