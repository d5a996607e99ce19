"""The JAX env: against Batch, by pgx's conventions, and with states that users build."""

import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pgx._src import api_test
from pgx.experimental import act_randomly, auto_reset

import sorry_env.jax
from sorry_env import Batch, CardRevenge, Classic, Game, IllegalActionError, PositionError, SorryError
from sorry_env.jax import _host

from support.games import every_layout, sample

QUICK = Classic(players=2, pawns=1, hand_size=3, fast_start=True)
SEEDS = [0, 1, 2**31 + 5, 2**64 - 1]
KEY = jax.random.key(0)


def keys_of(seeds):
    return jax.random.wrap_key_data(np.array([divmod(seed, 2**32) for seed in seeds], np.uint32))


def assert_same(one, other):
    np.testing.assert_equal(*([np.asarray(leaf) for leaf in jax.tree.leaves(each)] for each in (one, other)))


def play_beside_batch(rules, steps, skip_forced=False, restart=True):
    """Returns how many games ended."""
    env, rng = sorry_env.jax.make(rules, skip_forced=skip_forced, auto_reset=restart), np.random.default_rng(0)
    batch = Batch(rules, len(SEEDS), autoreset=restart, skip_forced=skip_forced)
    batch.reset(SEEDS)
    states, step, endings = jax.vmap(env.init)(keys_of(SEEDS)), jax.jit(jax.vmap(env.step)), 0
    for _ in range(steps):
        assert np.array_equal(states.observation, batch.observations)
        assert np.array_equal(states.legal_action_mask, batch.masks | batch.over[:, None])
        assert np.array_equal(states.current_player, batch.players)
        actions = sample(batch.masks, rng)
        rewards, terminated, truncated = batch.step(actions)
        states = step(states, actions)
        assert np.array_equal(states.rewards, rewards)
        assert np.array_equal(states.terminated | states.truncated, terminated | truncated | batch.over)
        assert np.array_equal(states.truncated & (terminated | truncated), truncated)
        endings += (terminated | truncated).sum()
    return endings


@every_layout
@pytest.mark.parametrize(("skip_forced", "restart"), [(False, False), (True, True)])
def test_games_equal_batchs_move_for_move(rules, skip_forced, restart):
    assert play_beside_batch(rules, 600, skip_forced, restart)


@pytest.mark.parametrize("restart", [False, True])
def test_truncated_games_equal_batchs(restart):
    assert play_beside_batch(Classic(max_turns=7), 20, restart=restart) >= len(SEEDS)


def test_the_way_that_accelerators_take_gives_the_same_games(monkeypatch):
    monkeypatch.setattr(_host, "buffer_callback", None)
    rules = Classic(players=2, pawns=1, max_turns=999)  # for which nothing is compiled yet
    env = sorry_env.jax.make(rules, auto_reset=True)
    assert "pure_callback" in str(jax.make_jaxpr(env.init)(KEY))
    assert "buffer_callback" not in str(jax.make_jaxpr(env.init)(KEY))
    assert play_beside_batch(rules, 150)
    assert np.array_equal(env.observe(env.init(KEY), 1), Game(rules, 0).observation(1))


@pytest.mark.parametrize("key", [jax.random.key(7), jax.random.PRNGKey(7)], ids=["typed", "raw"])
def test_a_key_is_a_seed(key):
    env = sorry_env.jax.make("card_revenge", players=3)
    state, game = env.init(key), Game(CardRevenge(players=3), 7)
    assert env.to_game(state).to_json() == game.to_json()
    assert_same(env.from_game(game), state)
    for seat in range(3):
        assert np.array_equal(env.observe(state, seat), game.observation(seat))


def test_a_steps_key_alone_decides_the_next_cards():
    rules = Classic(players=2)
    env = sorry_env.jax.make(rules)
    games = [Game.from_position(rules, {"red": [5]}, "red", {"red": ["3"]}, seed) for seed in range(2)]
    (action,), keys = games[0].legal_actions(), jax.random.split(KEY, 4400)
    after = jax.vmap(jax.vmap(env.step, (None, None, 0)), (0, None, None))(env.from_game(games), action, keys)
    assert np.array_equal(*after.observation)
    cards = after.observation[0][:, rules.layout.part("hand")].sum(axis=0)
    assert cards.tolist() == pytest.approx([500, 400, 300, *[400] * 8], abs=75)


def test_pgxs_checks_hold_through_a_game():
    env = sorry_env.jax.make(QUICK)
    assert (env.num_players, env.num_actions, env.id) == (2, QUICK.layout.action_count, "sorry/classic")
    state, steps = env.init(KEY), 0
    api_test._validate_init_reward(state)
    while not state.terminated:
        key = jax.random.fold_in(KEY, steps := steps + 1)
        state = env.step(state, act_randomly(key, state.legal_action_mask[None])[0], key)
        api_test._validate_current_player(state)
        api_test._validate_legal_actions(state)
        assert (state._step_count, state.observation.shape, state.env_id) == (steps, env.observation_shape, env.id)
    dtypes = [leaf.dtype for leaf in (state.current_player, state.terminated, state.rewards, state.legal_action_mask)]
    assert dtypes == [jnp.int32, jnp.bool_, jnp.float32, jnp.bool_]
    assert sorted(state.rewards.tolist()) == [-1, 1]
    assert_same(env.step(state, 0, KEY), state.replace(rewards=jnp.zeros(2)))


def test_a_state_that_is_marked_as_truncated_stays():
    env = sorry_env.jax.make(QUICK)
    state = env.init(KEY).replace(truncated=jnp.bool_(True))
    assert_same(env.step(state, state.legal_action_mask.argmax()), state)


@pytest.mark.parametrize("wrapper", [True, False], ids=["pgx", "ours"])
def test_games_begin_anew_under_jit_vmap_and_scan(wrapper):
    env = sorry_env.jax.make(QUICK, auto_reset=not wrapper)
    step = jax.vmap(auto_reset(env.step, env.init) if wrapper else env.step)

    def once(states, key):
        states = step(states, act_randomly(key, states.legal_action_mask), jax.random.split(key, 8))
        return states, states

    first = jax.vmap(env.init)(jax.random.split(KEY, 8))
    _, seen = jax.jit(lambda: jax.lax.scan(once, first, jax.random.split(KEY, 200)))()
    assert (seen.terminated.sum(axis=0) > 1).all()
    assert np.array_equal(seen.terminated, seen._step_count == 0)
    assert np.array_equal(abs(seen.rewards).sum(axis=2), 2 * seen.terminated)
    assert not seen.legal_action_mask.all(axis=2).any()


def test_an_illegal_action_forfeits_whatever_the_states_mask_says():
    env = sorry_env.jax.make(Classic(players=3))
    state = env.init(KEY)
    legal, illegal = int(state.legal_action_mask.argmax()), int(state.legal_action_mask.argmin())
    state = state.replace(legal_action_mask=jnp.ones_like(state.legal_action_mask))
    for action in (illegal, legal - env.num_actions, env.num_actions, 2**32 + legal, np.int64(2**32 + legal)):
        after = env.step(state, action, KEY)
        assert after.terminated
        assert after.rewards.tolist() == [-1 if seat == state.current_player else 0.5 for seat in range(3)]


def test_bad_arguments_are_refused():
    env = sorry_env.jax.make(QUICK)
    state, many = env.init(KEY), jax.vmap(env.init)(jax.random.split(KEY, 2))
    for call, error, reason in [
        (lambda: env.step(state, 1.0), IllegalActionError, "whole number"),
        (lambda: env.step(state, True), IllegalActionError, "whole number"),
        (lambda: env.step(state, [1, 2]), IllegalActionError, "whole number"),
        (lambda: env.step(many, 0), PositionError, "vmap"),
        (lambda: env.step(state.replace(_record=state._record[1:]), 0), PositionError, "one game"),
        (lambda: env.step(sorry_env.jax.make().init(KEY), 0), PositionError, "the env plays"),
        (lambda: env.init(0), SorryError, "jax.random.key"),
        (lambda: env.init(jax.random.split(KEY)), SorryError, "vmap"),
        (lambda: env.observe(state, 2).block_until_ready(), Exception, "seat from 0 to 1"),
        (lambda: env.from_game(Game(Classic())), PositionError, "rules here"),
        (lambda: sorry_env.jax.make("clasic"), SorryError, "classic"),
    ]:
        with pytest.raises(error, match=reason):
            call()


@every_layout
def test_a_damaged_state_is_refused_or_is_a_game(rules):
    env, rng = sorry_env.jax.make(rules), np.random.default_rng(0)
    state, step, refused = env.init(KEY), jax.jit(env.step), 0
    action = state.legal_action_mask.argmax()
    for _ in range(200):
        record = np.array(state._record)
        record[rng.integers(len(record))] = rng.choice([1, 2, 3, 127, 128, 255])
        damaged = state.replace(_record=record)
        try:
            env.to_game(damaged)
        except PositionError:
            refused += 1
            for call in (lambda state: step(state, action), env.observe):
                with pytest.raises(Exception, match="is no game of"):
                    jax.block_until_ready(call(damaged))
        else:
            Game.from_json(env.to_game(step(damaged, action)).to_json())
    assert 50 < refused < 200


def test_the_benchmarks_sampler_is_uniform(monkeypatch):
    folder = Path(__file__).parents[2] / "benchmarks"
    monkeypatch.syspath_prepend(folder)
    masks, legal = np.zeros((6000, 18), np.bool_), [0, 1, 3, 4, 11, 17]
    masks[:, legal] = True
    actions = runpy.run_path(str(folder / "jax_speed.py"))["by_counting"](KEY, jnp.asarray(masks))
    assert np.bincount(actions).tolist() == pytest.approx(1000 * masks[0], rel=0.1)


def test_the_ppo_example_learns_and_ends_in_the_arena(win_rates, saved_agent_moves):
    assert win_rates("jax_ppo", steps=200_000, games=1000)["random"] > 0.65
    assert saved_agent_moves("jax_ppo")


def test_the_search_example_ends_in_the_arena(win_rates):
    assert list(win_rates("jax_mctx", simulations=2, games=4)) == ["random", "greedy"]


def test_a_large_seed_needs_its_own_key():
    env, seed = sorry_env.jax.make(QUICK), 2**40 + 5
    own_key = jax.random.wrap_key_data(jnp.array(divmod(seed, 2**32), jnp.uint32))
    assert [env.to_game(env.init(key)).seed for key in (own_key, jax.random.key(seed))] == [seed, 5]
