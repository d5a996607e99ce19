"""Libraries that copy our envs, or make them again: SuperSuit and Minari. Data sets stay in a temporary folder."""

import gymnasium
import minari
import numpy as np
import pytest
import supersuit

import sorry_env
from sorry_env import Classic

RULES = Classic(players=2, pawns=1, hand_size=5)


def test_supersuits_copies_of_an_unseeded_env_play_different_games():
    env = sorry_env.parallel_env(RULES)
    env.reset()
    copies = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 4, base_class="gymnasium")
    observations, _ = copies.reset()
    assert len({game.tobytes() for game in observations["observation"].reshape(4, -1)}) == 4


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_minari_recovers_the_env_of_a_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make("sorry/classic-v0", rules=RULES, opponents="random"))
    first, info = env.reset(seed=3)
    terminated = False
    while not terminated:
        _, _, terminated, _, info = env.step(info["action_mask"].argmax())
    env.create_dataset("sorry/test-v0")
    again = minari.load_dataset("sorry/test-v0", download=False).recover_environment()
    assert again.unwrapped.rules == RULES
    assert np.array_equal(again.reset(seed=3)[0], first)
