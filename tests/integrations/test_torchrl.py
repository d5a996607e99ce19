"""TorchRL, on our view for it and through its own PettingZoo wrapper."""

import pickle

import pytest
import torch
from torchrl.envs import PettingZooWrapper, check_env_specs

import sorry_env
from sorry_env import Classic, SorryError
from sorry_env.sb3 import SorryVecEnv
from sorry_env.torchrl import SorryTorchEnv

from env.support import every_layout

QUICK = Classic(players=2, pawns=1)


def first_legal(observation, action_mask):
    return action_mask.byte().argmax(dim=-1)


@every_layout
def test_the_specs_hold(rules):
    env = SorryTorchEnv(rules, 3, on_illegal="raise")
    check_env_specs(env)
    assert env.rollout(5, break_when_any_done=False).shape == (3, 5)


@pytest.mark.parametrize("rules", [QUICK, Classic(players=2, max_turns=40)], ids=["won", "truncated"])
def test_it_plays_the_same_games_as_the_sb3_view(rules):
    rollout = SorryTorchEnv(rules, 4, seed=5, shaping=1.0).rollout(40, first_legal, break_when_any_done=False)
    other = SorryVecEnv(rules, 4, seed=5, shaping=1.0)
    observations = other.reset()
    for step in rollout.unbind(1):
        assert step["observation"].tolist() == observations.tolist()
        observations, rewards, dones, infos = other.step(step["action"].numpy())
        truncated = [info.get("TimeLimit.truncated", False) for info in infos]
        outcome = [step["next", name][:, 0].tolist() for name in ("reward", "done", "truncated")]
        assert outcome == [rewards.tolist(), dones.tolist(), truncated]
    assert rollout["next", "terminated" if rules == QUICK else "truncated"].any()


def test_seeds_and_pickles_repeat_the_games():
    env = SorryTorchEnv(QUICK, 4, seed=0)
    env.set_seed(7)
    envs = env, pickle.loads(pickle.dumps(env)), SorryTorchEnv(QUICK, 4, seed=7), SorryTorchEnv(QUICK, 4, seed=8)
    first, *others = (each.rollout(5, first_legal, break_when_any_done=False)["observation"] for each in envs)
    assert [torch.equal(first, other) for other in others] == [True, True, False]
    with pytest.raises(SorryError, match="set_seed"):
        env.reset(seed=1)


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("make", [sorry_env.env, sorry_env.parallel_env], ids=["aec", "parallel"])
def test_its_pettingzoo_wrapper_plays_a_legal_game_and_pays_both_seats(make):
    torch.manual_seed(0)
    env = PettingZooWrapper(make(QUICK, skip_forced=True), use_mask=True, categorical_actions=True, seed=0)
    last = env.rollout(1000)[-1]["next"]
    assert sorted(torch.cat([last[group, "reward"].flatten() for group in env.group_map]).tolist()) == [-1, 1]


def test_the_example_ends_in_the_arena(win_rates):
    assert list(win_rates("torchrl_ppo", steps=8192, games=100)) == ["random", "greedy"]
