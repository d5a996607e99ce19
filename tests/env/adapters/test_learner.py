"""The views of one learner: the Gymnasium env, its vector env and the Stable-Baselines3 VecEnv."""

import copy
import pickle
import random
import subprocess
import sys
import warnings
from collections import Counter, defaultdict

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common import env_checker

import sorry_env
from sorry_env import AgentError, Batch, CardRevenge, Classic, Game, IllegalActionError, SorryError, TimesTable
from sorry_env.adapters.gym import SorryVectorEnv
from sorry_env.sb3 import SorryVecEnv

from support.games import LAYOUTS, Seeded, answer_action, every_layout, moves, random_action, right_answer, sample

QUICK = Classic(players=2, pawns=1, hand_size=3, fast_start=True)
REPLACED = "an illegal action was replaced"


def make(rules, **options):
    return gymnasium.make(f"sorry/{rules.name}-v0", rules=rules, **{"opponents": Seeded(), **options}).unwrapped


def make_vec(rules, size=4, **options):
    return gymnasium.make_vec(f"sorry/{rules.name}-v0", size, rules=rules, opponents=Seeded(), **options)


def episode(env, seed):
    """Everything that `step` returned, in a game of random moves."""
    env.reset(seed=seed)
    return play_on(env)


def play_on(env):
    rng, steps = random.Random(0), []
    while not env.game.over:
        steps.append(env.step(random_action(env.game, rng)))
    return steps


def rewards_of(steps):
    return [step[1] for step in steps]


# The checkers


@every_layout
@pytest.mark.parametrize("checker", [check_env, env_checker.check_env], ids=["gymnasium", "sb3"])
def test_check_env_passes(rules, checker):
    env = make(rules)
    env.action_space.seed(0)
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", REPLACED)
        checker(env)


@pytest.mark.parametrize("game", [Classic, TimesTable, CardRevenge])
def test_registered_ids_take_rule_fields(game):
    env = gymnasium.make(f"sorry/{game.name}-v0", players=3, opponents=Seeded())
    assert env.unwrapped.rules == game(players=3)
    assert env.reset(seed=0)[0] in env.observation_space
    many = gymnasium.make_vec(f"sorry/{game.name}-v0", 3, players=3, opponents=Seeded())
    assert (type(many), many.rules) == (SorryVectorEnv, game(players=3))
    assert many.reset(seed=0)[0] in many.observation_space


def test_importing_loads_no_torch_and_compiles_nothing():
    script = (
        "import sys, sorry_env;"
        "from sorry_env.engine import single;"
        "print(sorted({'torch', 'stable_baselines3', 'sorry_agents'} & set(sys.modules)), single.act.signatures)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == "[] []\n"


# One game


@every_layout
def test_the_learner_meets_only_its_own_real_choices(rules):
    env, rng = make(rules), random.Random(0)
    observation, info = env.reset(seed=0)
    side = rules.side_of_seat[info["seat"]]
    while not (game := env.game).over:
        assert rules.side_of_seat[game.player] == side
        assert np.array_equal(observation, game.observation())
        assert info["action_mask"].nonzero()[0].tolist() == game.legal_actions()
        assert np.array_equal(env.action_masks(), info["action_mask"])
        assert len(game.legal_actions()) > 1
        observation, *_, info = env.step(random_action(game, rng))
    assert np.array_equal(observation, game.observation(info["seat"]))


@pytest.mark.parametrize("name", ["classic", "teams", "times_table", "card_revenge"])
def test_wins_and_losses_reach_the_learners_last_decision_and_no_other(name):
    env, results = make(LAYOUTS[name]), set()
    for seed in range(20):
        *earlier, (_, reward, terminated, _, info) = episode(env, seed)
        assert not any(rewards_of(earlier))
        assert (reward, terminated) == (pytest.approx(env.game.returns[info["seat"]]), True)
        assert info["is_success"] == (reward > 0)
        results.add(info["is_success"])
        if len(results) == 2:
            break
    assert results == {True, False}


@every_layout
def test_nothing_survives_a_reset(rules):
    env = make(rules)
    env.reset(seed=1)
    with pytest.warns(UserWarning, match=REPLACED):
        env.step(-1)
    np.testing.assert_equal(env.reset(seed=0), make(rules).reset(seed=0))
    np.testing.assert_equal(play_on(env), episode(make(rules), 0))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_position_and_the_random_streams(duplicate):
    env = make(LAYOUTS["card_revenge"])
    env.reset(seed=0)
    env.step(env.game.legal_actions()[0])
    twin = duplicate(env)
    np.testing.assert_equal(play_on(twin), play_on(env))
    np.testing.assert_equal(twin.reset(), env.reset())


def test_by_default_an_illegal_action_is_replaced_and_counted_with_one_warning():
    env = make(Classic(hand_size=5))
    env.reset(seed=0)
    with pytest.warns(UserWarning, match=REPLACED) as caught:
        counts = [env.step(-1)[4]["illegal_actions"] for _ in range(3)]
    assert (counts, len(caught)) == ([1, 2, 3], 1)


def test_on_illegal_raise_changes_nothing():
    env = make(QUICK, on_illegal="raise")
    env.reset(seed=0)
    with pytest.raises(IllegalActionError, match="may play"):
        env.step(int(env.action_masks().argmin()))
    np.testing.assert_equal(play_on(env), episode(make(QUICK), 0))


def test_on_illegal_forfeit_loses_the_game():
    env = make(Classic(), on_illegal="forfeit")
    env.reset(seed=0)
    _, reward, terminated, truncated, info = env.step(-1)
    assert (reward, terminated, truncated, info["is_success"]) == (-1, True, False, False)


def test_stepping_without_a_running_game_says_to_reset():
    env = make(QUICK)
    with pytest.raises(SorryError, match="reset"):
        env.step(0)
    episode(env, 0)
    with pytest.raises(SorryError, match="reset"):
        env.step(0)


@every_layout
@pytest.mark.parametrize("gamma", [1.0, 0.9])
def test_shaping_is_a_potential(rules, gamma):
    """Over a whole game it adds up to the same, whatever is played."""

    def bonus(env, moves_seed):
        env.reset(seed=0)
        rng, rewards = random.Random(moves_seed), []
        while not env.game.over:
            _, reward, _, _, info = env.step(random_action(env.game, rng))
            rewards.append(reward)
        assert any(rewards[:-1])
        rewards[-1] -= env.game.returns[info["seat"]]
        return sum(reward * gamma**step for step, reward in enumerate(rewards))

    env = make(rules, shaping=0.5, gamma=gamma)
    assert bonus(env, 1) == pytest.approx(bonus(env, 2), abs=1e-5)


def test_shaping_pays_for_progress():
    rules = Classic(players=2, hand_size=11, fast_start=True, free_pass=True)

    class Discarding:
        def act(self, observations, masks, seeds=None):
            legal = moves(Game.from_observation(rules, observations[0]))
            return [next(action for text, action in legal.items() if text.endswith("discard"))]

    env = make(rules, opponents=Discarding(), shaping=2)
    env.reset(seed=0)
    action = next(action for text, action in moves(env.game).items() if text.startswith(("3: red", "3: yellow")))
    assert env.step(action)[1] == pytest.approx(2 * 3 / (4 * 65))


def test_miss_penalty_charges_the_learners_misses_only():
    rules = TimesTable(players=2, answers="agent")
    env, rng, paid = make(rules, miss_penalty=0.25), random.Random(0), defaultdict(set)
    env.reset(seed=0)
    for _ in range(60):
        game = env.game
        action = random_action(game, rng)
        right = action == answer_action(rules, right_answer(game)) if game.question else None
        paid[right].add(env.step(action)[1])
    assert paid == {True: {0}, False: {-0.25}, None: {0}}


# Seats and opponents


@pytest.mark.parametrize(("rules", "seats"), [(Classic(), 4), (CardRevenge(players=3), 3), (Classic(teams=True), 2)])
def test_the_learner_takes_every_seat(rules, seats):
    counts = Counter(make_vec(rules, 300).reset(seed=0)[1]["seat"].tolist())
    assert sorted(counts) == list(range(seats))
    assert min(counts.values()) > 0.7 * 300 / seats


class Recording(Seeded):
    def __init__(self):
        self.asked = []

    def act(self, observations, masks, seeds=None):
        self.asked.append((observations.copy(), masks.copy()))
        return super().act(observations, masks, seeds)


def test_an_opponent_stays_for_the_whole_game():
    pool = [Recording(), Recording()]
    env, met = make(QUICK, opponents=pool), set()
    for seed in range(12):
        for opponent in pool:
            opponent.asked.clear()
        episode(env, seed)
        met.add(tuple(bool(opponent.asked) for opponent in pool))
    assert met == {(True, False), (False, True)}


def test_new_opponents_wait_for_the_next_game():
    old, new = Recording(), Recording()
    env = SorryVecEnv(QUICK, 1, old)
    env.reset()
    env.set_opponents([new])
    dones = [False]
    while not dones[0]:
        assert not new.asked
        dones = env.step(env.action_masks().argmax(axis=1))[2]
    old.asked.clear()
    for _ in range(10):
        env.step(env.action_masks().argmax(axis=1))
    assert (bool(old.asked), bool(new.asked)) == (False, True)


@every_layout
def test_opponents_get_the_mask_of_the_seat_that_they_observe_for(rules):
    opponent = Recording()
    env, rng = SorryVecEnv(rules, 8, opponent), np.random.default_rng(0)
    env.reset()
    for _ in range(5):
        env.step(sample(env.action_masks(), rng))
    assert max(len(masks) for _, masks in opponent.asked) > 1
    for observations, masks in opponent.asked:
        for observation, mask in zip(observations, masks, strict=True):
            assert np.array_equal(Game.from_observation(rules, observation).action_mask(), mask)


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda observations, masks, seeds=None: masks.argmin(axis=1), "is illegal"),
        (lambda observations, masks, seeds=None: masks.argmax(axis=1) + 0.5, "whole numbers"),
        (lambda observations, masks, seeds=None: [], "shape"),
        (lambda observations, masks, seeds=None: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_an_opponent_that_fails_is_named(act, reason):
    opponent = type("Clumsy", (), {"act": staticmethod(act)})()
    with pytest.raises(AgentError, match=f"Clumsy failed: .*{reason}"):
        episode(make(QUICK, opponents=opponent), 0)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_step_that_was_cut_short_does_not_leave_the_learner_in_the_opponents_seat(error, monkeypatch):
    def fail(*arguments):
        raise error

    env = make(QUICK)
    env.reset(seed=0)
    with monkeypatch.context() as patch, pytest.raises((AgentError, KeyboardInterrupt)):
        patch.setattr(env.opponents[0], "act", fail)
        play_on(env)
    with pytest.raises(SorryError, match=r"an opponent is still to act.*call reset\(\)"):
        env.step(env.action_masks().argmax())
    assert episode(env, 1)[-1][2]


def test_games_whose_autoreset_was_interrupted_do_not_stay_dead(monkeypatch):
    def interrupt(rows):
        raise KeyboardInterrupt

    env = SorryVecEnv(QUICK, 1, Seeded(), seed=1)
    env.reset()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(env._games, "reset", interrupt)
        while True:
            env.step(env.action_masks().argmax(axis=1))
    _, _, dones, infos = env.step(env.action_masks().argmax(axis=1))
    assert dones[0] and abs(infos[0]["episode"]["r"]) == 1
    assert not env.get_attr("game")[0].over


@pytest.mark.parametrize("dealt", [False, True])
def test_no_step_follows_a_deal_that_was_interrupted(dealt, monkeypatch):
    def interrupted(*arguments):
        if dealt:
            start(*arguments)
        raise KeyboardInterrupt

    env = SorryVecEnv(Classic(), 8, max_episode_steps=1)
    env.reset()
    start = env._games.table.start
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(env._games.table, "start", interrupted)
        env.step(env.action_masks().argmax(axis=1))
    with pytest.raises(SorryError, match=r"call reset\(\)"):
        env.step(env.action_masks().argmax(axis=1))
    env.reset()
    assert env.step(env.action_masks().argmax(axis=1))[2].all()


def test_the_share_of_illegal_actions_leaves_out_those_that_were_ignored():
    env = make_vec(Classic(), 8, on_illegal="forfeit")
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="100% of the first 200 actions"):
        for _ in range(50):
            env.step(env.action_masks().argmin(axis=1))


# Seeds


def test_no_global_generator_is_touched():
    def states():
        return random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()

    before = states()
    for seed in (0, None):
        Game(QUICK, seed)
        Batch(QUICK, 2, seed).reset()
        sorry_env.env(QUICK).reset(seed=seed)
        episode(make(QUICK), seed)
        make_vec(QUICK).reset(seed=seed)
        SorryVecEnv(QUICK, 2, Seeded(), seed).reset()
    assert states() == before


def batch_deals(rules, seed):
    batch = Batch(rules, 30, seed)
    first = batch.observations.copy()
    batch.reset()
    return [*first, *batch.observations]


def aec_deals(rules, seed):
    env = sorry_env.env(rules)
    return [env.reset(seed=None if game else seed) or env.state() for game in range(60)]


def gym_deals(rules, seed):
    env = make(rules)
    return [env.reset(seed=None if game else seed)[0] for game in range(60)]


def vector_deals(rules, seed):
    env = make_vec(rules, 30)
    return [*env.reset(seed=seed)[0], *env.reset()[0]]


def sb3_deals(rules, seed):
    env = SorryVecEnv(rules, 30, Seeded(), seed)
    return [*env.reset(), *env.reset()]


@pytest.mark.parametrize("deals", [batch_deals, aec_deals, gym_deals, vector_deals, sb3_deals])
def test_a_seed_repeats_its_deals_and_shares_none_with_the_next_seed(deals):
    zero, again, one = ([deal.tobytes() for deal in deals(CardRevenge(), seed)] for seed in (0, 0, 1))
    assert zero == again
    assert len({*zero, *one}) == 120


def test_a_game_does_not_depend_on_the_size_of_its_batch():
    small, large = (SorryVecEnv(QUICK, size, Seeded(), seed=0) for size in (2, 9))
    assert np.array_equal(small.reset(), large.reset()[:2])
    for _ in range(60):
        few, many = (env.step(env.action_masks().argmax(axis=1)) for env in (small, large))
        np.testing.assert_equal(few[:3], [part[:2] for part in many[:3]])


# The vector env


def until_a_game_ends(mode):
    """A vector env, a single env that played along with its first game to the end, and both last steps."""
    many, single = make_vec(QUICK, 3, autoreset_mode=mode), make(QUICK)
    for seed in range(20):
        many.reset(seed=[seed, 100, 101])
        single.reset(seed=seed)
        ended = np.zeros(3, bool)
        while not ended.any():
            actions = many.action_masks().argmax(axis=1)
            step, alone = many.step(actions), single.step(actions[0])
            ended = step[2]
            assert (step[1][0], step[2][0]) == alone[1:3]
        if ended.tolist() == [True, False, False]:
            return many, step, alone
    raise AssertionError("the first game never ended first")


def test_next_step_autoreset():
    env, step, alone = until_a_game_ends(AutoresetMode.NEXT_STEP)
    assert np.array_equal(step[0][0], alone[0])
    _, rewards, terminated, _, info = env.step(env.action_masks().argmax(axis=1))
    assert (rewards[0], terminated[0], info["illegal_actions"][0]) == (0, False, 0)
    assert info["action_mask"][0].sum() > 1


def test_same_step_autoreset():
    _, (observations, _, _, _, info), alone = until_a_game_ends(AutoresetMode.SAME_STEP)
    assert info["_final_obs"].tolist() == [True, False, False]
    assert np.array_equal(info["final_obs"][0], alone[0])
    assert info["final_info"]["is_success"][0] == alone[4]["is_success"]
    assert np.array_equal(Game.from_observation(QUICK, observations[0]).action_mask(), info["action_mask"][0])
    assert info["action_mask"][0].any()


def test_disabled_autoreset():
    env, step, _ = until_a_game_ends(AutoresetMode.DISABLED)
    with pytest.raises(SorryError, match="reset_mask"):
        env.step(env.action_masks().argmax(axis=1))
    observations, info = env.reset(options={"reset_mask": step[2]})
    assert np.array_equal(observations[1:], step[0][1:])
    assert info["action_mask"].any(axis=1).all()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_gymnasiums_episode_statistics_agree(mode):
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec(QUICK, 1, autoreset_mode=mode))
    env.reset(seed=0)
    rewards, terminated = [], [False]
    while not terminated[0]:
        _, reward, terminated, _, info = env.step(env.unwrapped.action_masks().argmax(axis=1))
        rewards.append(reward[0])
    assert (info["episode"]["r"][0], info["episode"]["l"][0]) == (rewards[-1], len(rewards))


# The Stable-Baselines3 VecEnv


def test_sb3_finds_the_masks():
    env = SorryVecEnv(QUICK, 3, Seeded())
    observations = env.reset()
    assert is_masking_supported(env)
    expected = [Game.from_observation(QUICK, observation).action_mask() for observation in observations]
    assert np.array_equal(get_action_masks(env), expected)
    assert np.array_equal(env.env_method("action_masks", indices=[2]), expected[2:])


def test_every_step_returns_fresh_arrays():
    env, rng = SorryVecEnv(QUICK, 4, Seeded(), shaping=1), np.random.default_rng(0)
    returned = [[env.reset(), env.action_masks()]]
    copies = copy.deepcopy(returned)
    for _ in range(40):
        returned.append([*env.step(sample(env.action_masks(), rng)), env.action_masks()])
        copies.append(copy.deepcopy(returned[-1]))
    np.testing.assert_equal(returned, copies)


@pytest.mark.parametrize("max_turns", [10_000, 6], ids=["won", "truncated"])
def test_an_ended_game_is_reported_and_replaced_in_the_same_step(max_turns):
    rules = Classic(players=2, pawns=1, hand_size=3, fast_start=True, max_turns=max_turns)
    env, single = SorryVecEnv(rules, 1, Seeded(), shaping=0.5), make(rules, shaping=0.5)
    (seed,) = env.seed(3)
    assert np.array_equal(env.reset()[0], single.reset(seed=seed)[0])
    steps, dones = 0, [False]
    while not dones[0]:
        actions = env.action_masks().argmax(axis=1)
        observations, rewards, dones, (info,) = env.step(actions)
        last, reward, _, truncated, alone = single.step(actions[0])
        steps += 1
        assert rewards[0] == reward
    assert np.array_equal(info["terminal_observation"], last)
    assert info["TimeLimit.truncated"] == truncated == (max_turns == 6)
    assert info["is_success"] == alone["is_success"]
    assert (info["episode"]["r"], info["episode"]["l"]) == (single.game.returns[alone["seat"]], steps)
    assert Game.from_observation(rules, observations[0]).legal_actions() == env.action_masks()[0].nonzero()[0].tolist()
    assert env.action_masks().any()


def test_a_game_that_ends_before_the_learners_first_choice_gives_way_to_the_next():
    env = SorryVecEnv(Classic(hand_size=5, max_turns=2), 32, Seeded())  # Two of the four seats never move.
    env.reset()
    for _ in range(3):
        assert (env.action_masks().sum(axis=1) > 1).all()
        _, rewards, dones, _ = env.step(env.action_masks().argmax(axis=1))
        assert dones.any()
        assert not rewards.any()


def test_rules_that_never_give_the_learner_a_choice_are_refused_rather_than_hang():
    with pytest.raises(SorryError, match="no choice"):
        SorryVecEnv(Classic(max_turns=1), 1, Seeded()).reset()
