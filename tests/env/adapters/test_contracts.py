"""Our vector envs against each library's own, which is given our single envs; and the libraries' finer points."""

import copy
import gc
import json
import multiprocessing
import pickle
import warnings
import weakref
from concurrent.futures import ProcessPoolExecutor

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecVideoRecorder

import sorry_agents
import sorry_env
from sorry_env import Classic, Game, IllegalActionError, RulesError, SorryError
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN
from support.games import Seeded

ID = "sorry/classic-v0"
QUICK = Classic(players=2, pawns=1, hand_size=3, fast_start=True)
LONG = Classic(players=2, hand_size=5, fast_start=True)


def make(rules=QUICK, **options):
    return gymnasium.make(ID, rules=rules, **{"opponents": Seeded(), **options})


class Last:
    def act(self, observations, masks, seeds=None):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


# Stable-Baselines3


def sb3_pair(rules=LONG, size=3, **options):
    """Ours and DummyVecEnv, about to begin the same games."""
    ours = SorryVecEnv(rules, size, Seeded(), **options)
    theirs = DummyVecEnv([lambda: make(rules, **options).unwrapped] * size)
    theirs._seeds = ours.seed(1)
    return ours, theirs


def alike(envs, call):
    ours, theirs = map(call, envs)
    np.testing.assert_equal(ours, theirs)
    return ours


def sb3_step(env):
    return env.step(np.argmax(env.env_method("action_masks"), axis=1))[:3]


@pytest.mark.parametrize(("name", "value"), [("shaping", 0), ("shaping", 2.0), ("gamma", 0.5)])
def test_set_attr_takes_effect(name, value):
    envs, (unchanged, _) = sb3_pair(shaping=1.0), sb3_pair(shaping=1.0)
    for env in (*envs, unchanged):
        env.reset()
    alike(envs, lambda env: env.set_attr(name, value))
    assert alike(envs, lambda env: env.get_attr(name, [0, 2])) == [value, value]
    rewards = [alike(envs, sb3_step)[1] for _ in range(5)]
    assert not np.array_equal(rewards, [sb3_step(unchanged)[1] for _ in range(5)])
    assert np.any(rewards) == bool(value)


def test_set_attr_changes_opponents_positions_and_what_an_illegal_action_does():
    envs, position = sb3_pair(), Game(LONG, 3)
    for name, value in {"opponents": Last(), "on_illegal": "raise", "start_positions": [position]}.items():
        alike(envs, lambda env, name=name, value=value: env.set_attr(name, value))
    assert np.array_equal(alike(envs, lambda env: env.reset())[0], position.observation())
    assert isinstance(envs[0].get_attr("opponents")[0][0], Last)
    for _ in range(5):
        alike(envs, sb3_step)
    with pytest.raises(IllegalActionError):
        envs[0].step(np.full(3, -1))


def test_what_cannot_take_effect_is_refused():
    env = SorryVecEnv(QUICK, 3, Seeded(), seed=1, shaping=1)
    env.reset()
    for call, reason in [
        (lambda: env.set_attr("shaping", 0, indices=[0]), "only for all 3 games"),
        (lambda: env.env_method("set_opponents", ["random"], indices=0), "only for all 3 games"),
        (lambda: env.set_attr("shaping", "much"), "must be a number"),
        (lambda: env.set_attr("rules", LONG), "cannot be changed"),
        (lambda: env.get_attr("shaping", [3]), "an index"),
    ]:
        with pytest.raises(SorryError, match=reason):
            call()
    assert env.get_attr("shaping") == [1, 1, 1]
    assert not env.has_attr("shapping")
    with pytest.warns(UserWarning, match="changes no game"):
        env.set_attr("shapping", 0, indices=1)
    assert env.get_attr("shapping", 1) == [0]


def test_env_method_resets_only_the_games_that_it_names():
    envs = sb3_pair()
    alike(envs, lambda env: (env.reset(), env.reset_infos))
    alike(envs, sb3_step)
    alike(envs, lambda env: env.env_method("reset", indices=[2, 0], seed=9, options={"first": 1}))
    alike(envs, sb3_step)
    before = [game.seed for game in envs[0].get_attr("game")]
    envs[0].env_method("reset", indices=[0])
    assert [game.seed == seed for game, seed in zip(envs[0].get_attr("game"), before, strict=True)] == [0, 1, 1]


@pytest.mark.parametrize("options", [{"game": Game(LONG, 3)}, [{"first": 0}, {}, {"game": Game(LONG, 3), "seat": 1}]])
def test_set_options_serves_the_next_reset_alone(options):
    envs, (plain, _) = sb3_pair(), sb3_pair()
    alike(envs, lambda env: env.set_options(options))
    usual = plain.reset()
    assert not np.array_equal(alike(envs, lambda env: env.reset()), usual)
    envs[0].seed(1)
    assert np.array_equal(envs[0].reset(), usual)


def test_sb3_gets_pictures_and_records_a_video(tmp_path):
    envs = sb3_pair(size=2, render_mode="rgb_array")
    alike(envs, lambda env: (env.reset(), env.get_images(), env.render()))
    pytest.importorskip("moviepy")
    recorder = VecVideoRecorder(envs[0], str(tmp_path), lambda step: step == 0, video_length=1)
    recorder.reset()
    sb3_step(recorder)
    recorder.close()
    assert [path.stat().st_size > 1000 for path in tmp_path.glob("*.mp4")] == [True]


def begun(**options):
    env = SorryVecEnv(Classic(players=3, pawns=3, max_turns=777), 2, Seeded(), **options)
    env.reset()
    return env


def test_two_envs_that_share_the_default_seed_warn():
    for options in ({}, {"seed": 0}):
        training = begun(**options)
        with pytest.warns(UserWarning, match="play the same games"):
            begun().close()
        training.close()
    with warnings.catch_warnings(action="error"):
        begun()  # Nobody keeps it.
        kept = [begun(), begun(seed=1), begun(seed=1), begun(seed=None)]
    assert np.array_equal(kept[1].reset(), kept[2].reset())


def test_the_env_of_a_discarded_model_is_no_twin():
    gc.disable()  # or a collection that happens to fall due would hide the case
    try:
        model = MaskablePPO("MlpPolicy", begun(), n_steps=4, batch_size=8, n_epochs=1).learn(8)
        discarded = weakref.ref(model.env)
        del model
        assert discarded() is not None
        with warnings.catch_warnings(action="error"):
            begun().close()
        assert discarded() is None
    finally:
        gc.enable()


def warnings_of_a_worker():
    with warnings.catch_warnings(record=True, action="always") as caught:
        begun()
    return [str(warning.message) for warning in caught]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_default_seed_warns_in_a_worker_process():
    begun(seed=1)  # compiles
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        (message,) = pool.submit(warnings_of_a_worker).result()
    assert "each worker process plays the same games" in message


# Gymnasium


def vector_pair(mode=AutoresetMode.NEXT_STEP, rules=QUICK, **options):
    options = {"rules": rules, "opponents": Seeded(), **options}
    return (
        gymnasium.make_vec(ID, 3, autoreset_mode=mode, **options),
        gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **options),
    )


def vector_step(env):
    return env.step(np.argmax(env.call("action_masks"), axis=1))


def test_resets_that_follow_a_list_of_seeds_are_those_of_sync_vector_env():
    envs = vector_pair()
    first = alike(envs, lambda env: env.reset(seed=[0, 1, 2]))
    assert not np.array_equal(alike(envs, lambda env: env.reset())[0], first[0])
    alike(envs, lambda env: env.reset(seed=[None, 5, None], options={"first": 1}))
    alike(envs, lambda env: env.reset())


def test_after_a_partial_reset_infos_say_which_games_they_are_of():
    envs, chosen = vector_pair(), np.array([False, True, False])
    alike(envs, lambda env: env.reset(seed=[0, 1, 2]))
    (observations, ours), (expected, theirs) = (env.reset(options={"reset_mask": chosen}) for env in envs)
    assert np.array_equal(observations, expected)
    assert ours.keys() == theirs.keys()
    for name in ("action_mask", "seat", "illegal_actions", "is_success"):
        assert np.array_equal(ours[name][1], theirs[name][1])
        assert np.array_equal(ours[f"_{name}"], theirs[f"_{name}"])
    arrays = [chosen, *ours.values()]
    assert sum(np.shares_memory(one, other) for one in arrays for other in arrays) == len(arrays)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
@pytest.mark.parametrize("limit", [None, 1, 4])
def test_steps_to_the_first_ending_are_those_of_sync_vector_env(mode, limit):
    envs = vector_pair(mode, shaping=1.0, max_episode_steps=limit)
    for seed in range(0, 15, 3):
        alike(envs, lambda env, seed=seed: env.reset(seed=[seed, seed + 1, seed + 2]))
        ended, steps = False, 0
        while not ended:
            _, _, terminated, truncated, _ = alike(envs, vector_step)
            ended, steps = (terminated | truncated).any(), steps + 1
        assert truncated.all() == (steps == limit)


def test_a_game_that_is_cut_short_begins_anew():
    env, _ = vector_pair(AutoresetMode.SAME_STEP, LONG, max_episode_steps=2)
    env.reset(seed=0)
    assert [vector_step(env)[3].all() for _ in range(4)] == [False, True, False, True]


@pytest.mark.parametrize("name", ["greedy", "random", "expert"])
def test_a_masked_policy_and_our_agents_play_through_the_ends_of_games(name):
    rules = Classic(players=2, pawns=1)
    env, agent, endings = gymnasium.make_vec(ID, 8, rules=rules, on_illegal="raise"), sorry_agents.load(name, rules), 0
    observations, infos = env.reset(seed=0)
    for _ in range(40):
        allowed = torch.from_numpy(infos["action_mask"]).bool()
        torch.distributions.Categorical(logits=torch.zeros(allowed.shape).masked_fill(~allowed, -torch.inf))
        observations, _, terminated, _, infos = env.step(agent.act(observations, infos["action_mask"]))
        endings += terminated.sum()
    assert endings > 8


def test_both_gymnasium_views_change_their_settings():
    envs = vector_pair(rules=LONG)
    alike(envs, lambda env: env.call("set_opponents", [Last(), Seeded()], [1, 0]))
    alike(envs, lambda env: env.set_attr("shaping", 2.0))
    assert alike(envs, lambda env: env.get_attr("shaping")) == (2, 2, 2)
    envs += (vector_pair(rules=LONG, opponents=Last(), shaping=2.0)[0],)
    results = [[env.reset(seed=[0, 1, 2]), *(vector_step(env) for _ in range(4))] for env in envs]
    np.testing.assert_equal(results[:2], results[1:])
    with pytest.raises(SorryError, match="only for all"):
        envs[0].set_attr("shaping", [0, 1, 2])


def test_action_spaces_sample_from_our_masks():
    single, (many, _), sb3 = make(on_illegal="raise"), vector_pair(on_illegal="raise"), SorryVecEnv(QUICK, 1, seed=1)
    for env in (single, many):
        env.reset(seed=0)
        env.step(env.action_space.sample(env.unwrapped.action_masks()))
    sb3.reset()
    assert sb3.action_masks()[0, sb3.action_space.sample(sb3.action_masks()[0])]
    assert single.action_space == gymnasium.spaces.Discrete(QUICK.layout.action_count)
    assert many.action_space == gymnasium.vector.utils.batch_space(single.action_space, 3)


@pytest.mark.filterwarnings("ignore:.*was trained on")
@pytest.mark.parametrize("build", [gymnasium.make, gymnasium.make_vec])
def test_the_spec_survives_json(build):
    checkpoint = GOLDEN / "value-classic.safetensors"
    options = {"opponents": [checkpoint, "random"], "shaping": np.float32(2), "start_positions": [Game(LONG), None]}
    env = build(ID, rules=LONG, **options)
    again = build(EnvSpec.from_json(env.spec.to_json()))
    assert json.loads(again.spec.to_json())["kwargs"] == json.loads(env.spec.to_json())["kwargs"]
    assert (again.unwrapped.rules, again.unwrapped.shaping) == (LONG, 2)
    for seed in range(4):
        np.testing.assert_equal(again.reset(seed=seed), env.reset(seed=seed))


@pytest.mark.parametrize("options", [{}, {"rules": QUICK}])
def test_an_unknown_argument_is_a_type_error_too(options):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        gymnasium.make(ID, frameskip=1, **options)
    assert isinstance(caught.value, RulesError)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda: SorryVecEnv(QUICK, n_envs=3), "num_envs"),
        (lambda: SorryVecEnv(QUICK, shapping=1), "shaping"),
        (lambda: Classic(player=2), "players"),
        (lambda: Classic.adult(team=True), "teams"),
        (lambda: sorry_env.CardRevenge(player=2), "players"),
        (lambda: gymnasium.make(ID, opponent="random"), "opponents"),
        (lambda: gymnasium.make_vec(ID, rules=QUICK, n_envs=3), "num_envs"),
        (lambda: sorry_env.parallel_env(QUICK, skip_force=True), "skip_forced"),
    ],
)
def test_a_misspelt_keyword_gets_the_right_one(call, meant):
    with pytest.raises(
        TypeError, match=rf"^got an unexpected keyword argument '\w+'; did you mean '{meant}'"
    ) as caught:
        call()
    assert isinstance(caught.value, SorryError)


def shares_warned_of(play):
    with warnings.catch_warnings(record=True, action="always") as warned:
        play()
    return [str(each.message) for each in warned if "MaskablePPO" in str(each.message)]


@pytest.mark.parametrize("on_illegal", ["random", "forfeit"])
@pytest.mark.parametrize(("illegal_rows", "shares"), [(4, []), (8, ["80% of the first 200 actions"])])
def test_a_learner_that_mostly_acts_illegally_is_told_the_share_once(illegal_rows, shares, on_illegal):
    def play():
        env = SorryVecEnv(QUICK, 10, seed=1, on_illegal=on_illegal)
        env.reset()
        for _ in range(50):
            env.step(np.where(np.arange(10) < illegal_rows, -1, env.action_masks().argmax(axis=1)))

    assert [message.partition(" were illegal")[0] for message in shares_warned_of(play)] == shares


def test_so_are_pettingzoos_agents():
    def play():
        env = sorry_env.env(Classic(), on_illegal="random")
        env.reset(seed=0)
        for _ in range(200):
            env.step(-1)

    assert [message[:4] for message in shares_warned_of(play)] == ["100%"]


@pytest.mark.parametrize(
    "build",
    [
        lambda: sorry_env.env(LONG),
        lambda: sorry_env.parallel_env(LONG),
        lambda: make(LONG),
        lambda: vector_pair(rules=LONG)[0],
        lambda: SorryVecEnv(LONG, 2, Seeded(), seed=None),
    ],
    ids=["aec", "parallel", "gym", "vector", "sb3"],
)
def test_copies_of_an_env_that_was_never_seeded_go_their_own_ways(build):
    def next_seed(env):
        env.reset()
        return (env.get_attr("game")[0] if hasattr(env, "get_attr") else env.unwrapped.game).seed

    env = build()
    env.reset()
    assert len({next_seed(each) for each in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env), env)}) == 3


def test_a_generator_of_the_users_own_seeds_the_games():
    envs = make().unwrapped, make().unwrapped
    for env in envs:
        env.np_random = np.random.default_rng(0)
    alike(envs, lambda env: env.reset())


# PettingZoo


def test_an_aec_cycle_has_a_step_for_each_seat():
    env = pettingzoo.make("aec", ID, players=3, max_cycles=4)
    env.reset(seed=0)
    endings = []
    for _ in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        endings.append((terminated, truncated))
        env.step(None if truncated else observation["action_mask"].argmax())
    assert endings == [(False, False)] * 12 + [(False, True)] * 3


def test_max_cycles_can_be_lifted_while_the_env_runs():
    env = pettingzoo.make("parallel", ID, rules=LONG, max_cycles=1).unwrapped
    observations, _ = env.reset(seed=0)
    env.max_cycles = -1
    env.step({agent: observation["action_mask"].argmax() for agent, observation in observations.items()})
    assert env.agents


def test_max_cycles_truncates_without_rewards():
    env = pettingzoo.make("parallel", ID, rules=LONG, max_cycles=3)
    for seed in range(2):
        env.reset(seed=seed)
        steps = [env.step({env.active_agent: env.game.legal_actions()[0]}) for _ in range(3)]
        assert [set(step[3].values()) for step in steps] == [{False}, {False}, {True}]
        assert (env.agents, {*steps[-1][1].values(), *steps[-1][2].values()}) == ([], {0})


def test_the_parallel_env_closes_its_window_and_passes_settings_on(monkeypatch):
    env, closed = sorry_env.parallel_env(QUICK), []
    monkeypatch.setattr(env._aec._renderer, "close", lambda: closed.append(True))
    env.close()
    assert closed
    env.on_illegal = "forfeit"
    env.reset(seed=0)
    assert all(env.step({env.active_agent: -1})[2].values())
