"""TorchRL, on our view for it and through its own PettingZoo wrapper."""

import pickle
import warnings

import pytest
import torch
from torchrl.collectors import Collector
from torchrl.envs import ActionMask, GymEnv, PettingZooWrapper, SerialEnv, TransformedEnv, check_env_specs
from torchrl.modules import QValueActor
from torchrl.objectives import DQNLoss

import sorry_env
from sorry_env import Classic, Game, SorryError
from sorry_env.sb3 import SorryVecEnv
from sorry_env.torchrl import SorryTorchEnv

from support.games import every_layout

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


def test_the_example_ends_in_the_arena(win_rates, saved_agent_moves):
    assert list(win_rates("torchrl_ppo", steps=8192, games=100)) == ["random", "greedy"]
    assert saved_agent_moves("torchrl_ppo")


def strict(size=4, **options):
    return SorryTorchEnv(QUICK, size, **{"seed": 1, "on_illegal": "raise", **options})


@pytest.mark.filterwarnings("ignore:an illegal action was replaced")
@pytest.mark.parametrize("options", [{"players": 2}, {"rules": QUICK}, {"rules": QUICK, "frame_skip": 2}])
def test_gym_env_takes_our_id(options):
    env = GymEnv("sorry/classic-v0", categorical_action_encoding=True, **options)
    check_env_specs(env)
    assert env.rollout(3, break_when_any_done=False).shape == (3,)


def test_the_action_mask_transform_plays_through_the_ends_of_games():
    env = TransformedEnv(strict(), ActionMask())
    check_env_specs(env)
    assert env.rollout(1000)["next", "done"][:, -1].any()
    assert env.rollout(60, break_when_any_done=False)["next", "done"].sum() > 4


@pytest.mark.parametrize(
    "make",
    [
        strict,
        lambda: pickle.loads(pickle.dumps(strict())),
        lambda: TransformedEnv(strict(), ActionMask()),
    ],
    ids=["plain", "pickled", "masked"],
)
def test_a_collector_without_a_policy_plays_legal_moves(make):
    (batch,) = Collector(make(), None, frames_per_batch=240, total_frames=240)
    assert batch["action_mask"].gather(-1, batch["action"][..., None]).all()
    assert (batch["action"] != first_legal(None, batch["action_mask"])).any()
    assert batch["next", "done"].any()


def test_the_dqn_loss_is_finite_at_the_ends_of_games():
    env = strict()
    steps = env.rollout(60, break_when_any_done=False).reshape(-1)
    net = torch.nn.Linear(QUICK.layout.observation_size, QUICK.layout.action_count)
    actor = QValueActor(net, in_keys=["observation"], action_space="categorical", action_mask_key="action_mask")
    assert steps["next", "done"].any()
    assert DQNLoss(actor, action_space="categorical", delay_value=False)(steps)["loss"].isfinite()


def test_only_the_games_under_step_move():
    env, whole = strict(), strict()
    before, chosen = env.rand_action(env.reset()), torch.tensor([True, False, True, False])
    expected = whole.step(whole.reset().set("action", before["action"]))["next"]
    before["action"][~chosen] = -1
    after = env.step(before.set("_step", chosen))["next"]
    assert torch.equal(
        after["observation"], torch.where(chosen[:, None], expected["observation"], before["observation"])
    )
    assert not torch.equal(after["observation"], expected["observation"])


def test_a_rollout_to_the_end_of_every_game_keeps_each_games_last_step():
    steps = strict().rollout(1000, break_when_any_done=False, break_when_all_done=True)
    assert steps["next", "done"][:, -1].all()
    assert len(steps["next", "done"].sum(dim=1).unique()) > 1
    assert torch.equal(steps["next", "reward"].abs() == 1, steps["next", "done"])  # TorchRL repeats it as padding.


def test_a_serial_env_warns_of_the_default_seed_unless_it_is_seeded():
    def observations(seed):
        env = SerialEnv(3, lambda: SorryTorchEnv(QUICK, 8))
        if seed is not None:
            env.set_seed(seed)
        seen = env.reset()["observation"]
        env.close()
        return seen

    with pytest.warns(UserWarning, match="play the same games"):
        assert torch.equal(*observations(None)[:2])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*play the same games")
        assert not torch.equal(*observations(0)[:2])


def test_it_takes_start_positions_and_new_settings():
    one, other = (Game.from_position(QUICK, {"red": [place]}, "red", {"red": ["10"]}) for place in (20, 25))
    env = strict(2, start_positions=[one])
    assert env.reset()["observation"].tolist() == [one.observation().tolist()] * 2
    seen = env.reset(options={"game": [None, other]})
    assert seen["observation"].tolist() == [one.observation().tolist(), other.observation().tolist()]
    env.shaping = 1
    assert env.rand_step(seen)["next", "reward"].all()
    with pytest.warns(UserWarning, match="unknown option"):
        env.reset(options={"gmae": one})
