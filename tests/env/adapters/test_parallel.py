"""The PettingZoo Parallel env."""

import copy
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sorry_env
from sorry_env import Classic, Game, IllegalActionError, SorryError

from support.games import every_layout, random_action


def play_on(env, steps=10**6):
    rng, results = random.Random(0), []
    while env.agents and len(results) < steps:
        results.append(env.step({env.active_agent: random_action(env.game, rng)}))
    return results


@every_layout
def test_pettingzoos_own_tests_pass_without_warnings(rules):
    with warnings.catch_warnings(action="error"):
        parallel_api_test(sorry_env.parallel_env(rules), num_cycles=100)
        parallel_seed_test(lambda: sorry_env.parallel_env(rules, on_illegal="random"), num_cycles=10)


@pytest.mark.parametrize("game", ["classic", "times_table", "card_revenge"])
def test_registered_ids_take_rule_fields(game):
    env = pettingzoo.make("parallel", f"sorry/{game}-v0", players=3)
    assert env.rules == sorry_env.make_rules(game, players=3)


@every_layout
def test_it_plays_the_same_game_and_says_who_is_to_act_from_reset_on(rules):
    env, game, rng = sorry_env.parallel_env(rules), Game(rules, seed=3), random.Random(0)
    observations, infos = env.reset(seed=3)
    while not game.over:
        assert env.active_agent == f"player_{game.player}"
        for seat, agent in enumerate(env.agents):
            assert infos[agent] == {"illegal_actions": 0, "active_seat": game.player, "is_active": seat == game.player}
            assert np.array_equal(observations[agent]["observation"], game.observation(seat))
            legal = game.legal_actions() if seat == game.player else [0]
            assert observations[agent]["action_mask"].nonzero()[0].tolist() == legal
        action = random_action(game, rng)
        game.step(action)
        actions = dict.fromkeys(env.agents, "ignored") | {env.active_agent: action}
        observations, rewards, terminated, truncated, infos = env.step(actions)
        assert tuple(rewards.values()) == game.returns
        assert (set(terminated.values()), set(truncated.values())) == ({game.over}, {False})
    assert (env.agents, env.active_agent, infos["player_0"]["active_seat"]) == ([], None, -1)


def test_truncation_reaches_every_seat():
    env = sorry_env.parallel_env(Classic(max_turns=5))
    env.reset(seed=0)
    _, _, terminated, truncated, _ = play_on(env)[-1]
    assert (list(terminated.values()), list(truncated.values())) == ([False] * 4, [True] * 4)


def test_nothing_survives_a_reset():
    used, fresh = (sorry_env.parallel_env(Classic(pawns=1), on_illegal="forfeit") for _ in range(2))
    used.reset(seed=0)
    assert min(used.step({used.active_agent: -1})[1].values()) == -1
    np.testing.assert_equal(used.reset(seed=1), fresh.reset(seed=1))
    np.testing.assert_equal(play_on(used, 5), play_on(fresh, 5))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_position_and_the_random_streams(duplicate):
    env = sorry_env.parallel_env(Classic(hand_size=3))
    env.reset(seed=0)
    play_on(env, 20)
    twin = duplicate(env)
    np.testing.assert_equal(play_on(twin, 20), play_on(env, 20))


def test_bad_steps_are_refused_and_change_nothing():
    env = sorry_env.parallel_env(players=2)
    with pytest.raises(SorryError, match="call reset"):
        env.step({"player_0": 0})
    env.reset(seed=0, options={"first": 1})
    before = env.game.to_json()
    for actions in ({"player_0": 0}, 0, None):
        with pytest.raises(IllegalActionError, match="an action for player_1"):
            env.step(actions)
    with pytest.raises(IllegalActionError, match="may play"):
        env.step({"player_1": -1})
    assert env.game.to_json() == before


def test_a_render_mode_that_is_set_later_counts():
    env = sorry_env.parallel_env(Classic(players=2))
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert env.render() == str(env.game)
