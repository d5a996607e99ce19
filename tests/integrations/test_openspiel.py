"""Classic as an OpenSpiel game."""

import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment

import sorry_env.openspiel  # noqa: F401 (registers the game)
from sorry_env import Classic, Game, IllegalActionError, RulesError, SorryError

from env.support import CLASSIC_VARIANTS

CARDS = ["1", "2", "3", "4", "5", "7", "8", "10", "11", "12", "sorry"]


def load(**fields):
    return pyspiel.load_game("python_sorry", fields | {"colors": "+".join(fields.get("colors", ()))})


def after(game, history):
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


@pytest.mark.parametrize("fields", CLASSIC_VARIANTS.values(), ids=CLASSIC_VARIANTS)
def test_the_random_simulation_test_passes(fields):
    game = load(**{"max_turns": 60, **fields})
    assert game.rules == Classic(**{"max_turns": 60, **fields})
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize("fields", [{}, {"players": 2, "hand_size": 5, "scoring": "points"}], ids=["default", "adult"])
def test_the_random_simulation_test_passes_on_whole_games(fields):
    pyspiel.random_sim_test(load(**fields), num_sims=1, serialize=False, verbose=False)


def test_it_keeps_to_our_rules_and_odds():
    rules, rng = Classic(players=3, pawns=2, hand_size=2), random.Random(0)
    state, ours = after(load(players=3, pawns=2, hand_size=2), []), Game(rules, first=0, resolve_chance=False)
    assert [odds for _, odds in state.chance_outcomes()] == pytest.approx([5 / 45] + [4 / 45] * 10)
    while not ours.over:
        action = rng.choice(state.legal_actions())
        if state.is_chance_node():
            assert [(CARDS[card], odds) for card, odds in state.chance_outcomes()] == ours.chance_outcomes()
            ours.apply_chance(CARDS[action])
        else:
            assert (state.current_player(), state.legal_actions()) == (ours.player, ours.legal_actions())
            assert np.array_equal(state.observation_tensor(), ours.observation())
            ours.step(action, resolve_chance=False)
        state.apply_action(action)
    assert state.is_terminal()
    assert sorted(state.returns()) == [-0.5, -0.5, 1]
    assert tuple(state.returns()) == ours.returns


def test_a_hidden_card_shows_only_to_its_holder():
    game = load(players=2, hand_size=1)
    assert game.get_type().information == pyspiel.GameType.Information.IMPERFECT_INFORMATION
    one, other = after(game, [0, 3]), after(game, [0, 4])
    for view in ("information_state_string", "observation_string", "observation_tensor"):
        assert getattr(one, view)(0) == getattr(other, view)(0)
        assert getattr(one, view)(1) != getattr(other, view)(1)


def test_clones_and_pickles_are_independent():
    state = after(load(players=2), [0])
    before = str(state)
    for twin in (state.clone(), pickle.loads(pickle.dumps(state))):
        assert (str(twin), twin.history()) == (before, [0])
        twin.apply_action(twin.legal_actions()[0])
        assert str(twin) != before == str(state)


def test_a_state_goes_on_from_a_copy_of_our_position():
    ours = Game.from_position(Classic(players=2, pawns=1), {"yellow": ["s5"]}, turn="yellow", hands={"yellow": ["1"]})
    state = load(players=2, pawns=1).state_from(ours)
    state.apply_action(*state.legal_actions())
    assert (state.returns(), ours.over) == ([-1, 1], False)
    with pytest.raises(RulesError, match="the position is of"):
        load().state_from(ours)


def test_bad_rules_and_actions_are_refused():
    with pytest.raises(RulesError, match="teams need 2 or 4"):
        load(players=3, teams=True)
    with pytest.raises(SorryError, match="chance outcome"):
        after(load(), [11])
    with pytest.raises(IllegalActionError, match="may play"):
        after(load(), [0, 1000])


def test_openspiels_rl_environment_plays_a_game():
    env = rl_environment.Environment(load(players=2, pawns=1))
    step = env.reset()
    while not step.last():
        step = env.step(step.observations["legal_actions"][step.current_player()][:1])
    assert sorted(step.rewards) == [-1, 1]


def test_the_mcts_bot_plays_a_game_and_enters_the_arena(example, capsys):
    example("openspiel_mcts")["main"](simulations=2, games=2)
    printed = capsys.readouterr().out
    assert "won by" in printed
    assert "against greedy" in printed
