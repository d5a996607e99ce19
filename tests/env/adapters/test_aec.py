"""The PettingZoo env."""

import copy
import itertools
import pickle
import random
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import state_test as check_state

import sorry_env
from sorry_env import CardRevenge, Classic, Game, IllegalActionError, SorryError, TimesTable

from support.games import every_layout, random_action


def begun(rules, seed=0, **options):
    env = sorry_env.env(rules, **options)
    env.reset(seed=seed)
    return env


def snapshot(env):
    views = {agent: [part.tolist() for part in env.observe(agent).values()] for agent in env.possible_agents}
    parts = (env.agents, env.rewards, env._cumulative_rewards, env.terminations, env.truncations, env.infos)
    return copy.deepcopy((env.agent_selection, views, *parts))


def play_on(env, steps=10**6, seed=0):
    """Each agent's turns, as (agent, reward, terminated, truncated)."""
    rng, turns = random.Random(seed), []
    for agent in env.agent_iter(steps):
        _, reward, terminated, truncated, _ = env.last()
        turns.append((agent, reward, terminated, truncated))
        env.step(None if terminated or truncated else random_action(env.game, rng))
    return turns


def illegal_action(env):
    return int(env.observe(env.agent_selection)["action_mask"].argmin())


@every_layout
@pytest.mark.parametrize("skip_forced", [False, True])
def test_api_test_passes_without_warnings(rules, skip_forced):
    env = sorry_env.env(rules, skip_forced=skip_forced)
    for seat, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seat)
    with warnings.catch_warnings(action="error"):
        api_test(env, num_cycles=50)


@every_layout
def test_seed_test_passes(rules):
    seed_test(lambda: sorry_env.env(rules), num_cycles=30)


@every_layout
def test_state_test_passes(rules):
    def make():
        return sorry_env.env(rules, on_illegal="random")

    check_state(make(), pettingzoo.utils.turn_based_aec_to_parallel(make()), num_cycles=10)


@pytest.mark.parametrize("rules", [Classic(), TimesTable(), CardRevenge()], ids=repr)
def test_rendering(rules, capsys, monkeypatch):
    monkeypatch.setattr("sorry_env.drawing.window.open_window", lambda: None)
    render_test(lambda render_mode: sorry_env.env(rules, render_mode))
    assert "to play" in capsys.readouterr().out
    env = begun(rules, render_mode="ansi")
    assert env.render().endswith(f"{env.game.turn} to play")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("game", [Classic, TimesTable, CardRevenge])
def test_registered_ids_take_rule_fields(game):
    env = pettingzoo.make("aec", f"sorry/{game.name}-v0", players=3)
    assert env.unwrapped.rules == game(players=3)
    assert env.possible_agents == ["player_0", "player_1", "player_2"]


@every_layout
def test_every_seat_gets_its_reward_once_however_often_it_moved(rules):
    env = begun(rules)
    turns = play_on(env)
    choices, endings = turns[: -rules.players], sorted(turns[-rules.players :])
    assert any(one[0] == two[0] for one, two in itertools.pairwise(choices))
    assert {turn[1:] for turn in choices} == {(0, False, False)}
    assert endings == [(f"player_{seat}", reward, True, False) for seat, reward in enumerate(env.game.returns)]
    assert min(env.game.returns) < 0
    assert env.agents == []


def test_truncation_reaches_every_seat():
    turns = play_on(begun(Classic(max_turns=5)))
    assert [turn[1:] for turn in turns] == [(0, False, False)] * 5 + [(0, False, True)] * 4


@every_layout
@pytest.mark.parametrize("steps", [7, 10**6], ids=["mid-game", "at the end"])
def test_nothing_survives_a_reset(rules, steps):
    env = begun(rules, seed=1, on_illegal="random")
    env.step(illegal_action(env))
    play_on(env, steps)
    env.reset(seed=0, options={"unknown": 1})
    fresh = begun(rules)
    assert snapshot(env) == snapshot(fresh)
    assert play_on(env, 50) == play_on(fresh, 50)


def test_reset_can_name_who_begins():
    env = sorry_env.env(Classic())
    for first, agent in ((2, "player_2"), ("green", "player_3")):
        env.reset(seed=0, options={"first": first})
        assert env.agent_selection == agent


def test_an_unseeded_reset_follows_from_the_last_seed():
    one, other = begun(Classic()), begun(Classic())
    one.reset()
    other.reset()
    assert one.game.seed == other.game.seed != 0


@every_layout
def test_only_the_seat_to_act_has_a_mask_and_it_is_never_empty(rules):
    env = begun(rules)
    while not env.game.over and env.game.turns < 40:
        for seat, agent in enumerate(env.agents):
            seen = env.observe(agent)
            legal = env.game.legal_actions() if agent == env.agent_selection else []
            assert seen["action_mask"].nonzero()[0].tolist() == legal
            assert np.array_equal(seen["observation"], env.game.observation(seat))
        assert env.last()[0]["action_mask"].any()
        play_on(env, 1, seed=env.game.move_seed)


@pytest.mark.parametrize("rules", [Classic(hand_size=5), TimesTable(), CardRevenge()], ids=repr)
def test_hidden_cards_change_no_observation_mask_or_info(rules):
    env, twin = begun(rules), begun(rules)
    seat = env.game.player
    twin._game = Game.from_observation(rules, env.last()[0], seed=1, seat=seat)
    assert twin.game.hands != env.game.hands
    np.testing.assert_equal(twin.last(), env.last())
    assert not np.array_equal(twin.state(), env.state())


@every_layout
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_position_and_the_random_streams(rules, duplicate):
    env = begun(rules)
    play_on(env, 15)
    twin = duplicate(env)
    assert play_on(twin, 60) == play_on(env, 60)
    assert snapshot(twin) == snapshot(env)


@every_layout
def test_an_illegal_action_raises_and_changes_nothing(rules):
    env = begun(rules)
    before = snapshot(env), env.game.to_json()
    with pytest.raises(IllegalActionError, match="may play"):
        env.step(illegal_action(env))
    assert (snapshot(env), env.game.to_json()) == before


@pytest.mark.parametrize(
    ("rules", "rewards"),
    [
        (Classic(players=3), [-1, 0.5, 0.5]),
        (Classic(teams=True), [-1, 1, -1, 1]),
        (Classic.adult(players=2), [-1, 1]),
        (CardRevenge(players=2), [-1, 1]),
    ],
)
def test_a_forfeit_loses_and_is_zero_sum(rules, rewards):
    env = sorry_env.env(rules, on_illegal="forfeit")
    env.reset(seed=0, options={"first": 0})
    env.step(illegal_action(env))
    assert sorted(play_on(env)) == [(f"player_{seat}", r, True, False) for seat, r in enumerate(rewards)]


@every_layout
def test_on_illegal_random_plays_a_legal_move_and_counts_it(rules):
    env = begun(rules, on_illegal="random")
    offender, possible = env.agent_selection, []
    for action in env.game.legal_actions():
        game = env.game.copy()
        game.step(action)
        possible.append(game.to_json())
    env.step(illegal_action(env))
    assert env.game.to_json() in possible
    assert env.infos == {agent: {"illegal_actions": int(agent == offender)} for agent in env.agents}


@every_layout
def test_skip_forced_asks_only_where_there_is_a_choice(rules):
    env, game, rng = begun(rules, skip_forced=True), Game(rules, 0), random.Random(0)
    while True:
        while len(legal := game.legal_actions()) == 1:
            game.step(legal[0])
        assert np.array_equal(env.last()[0]["action_mask"], game.action_mask())
        if game.over:
            break
        action = random_action(game, rng)
        game.step(action)
        env.step(action)
    assert tuple(env.rewards.values()) == game.returns


def test_a_game_without_any_choice_still_runs_after_reset():
    env = begun(Classic(max_turns=1), skip_forced=True)
    assert [turn[3] for turn in play_on(env)] == [False] + [True] * 4


def test_stepping_out_of_order_says_to_reset():
    env = sorry_env.env(Classic(max_turns=1))
    with pytest.raises(SorryError, match="reset"):
        env.step(0)
    env.reset(seed=0)
    play_on(env)
    with pytest.raises(SorryError, match="reset"):
        env.step(None)
