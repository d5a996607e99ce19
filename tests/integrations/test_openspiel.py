"""The games in OpenSpiel."""

import copy
import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import ismcts, mcts

import sorry_env.openspiel  # noqa: F401 (registers the game)
from sorry_env import CardRevenge, Classic, Game, IllegalActionError, RulesError, SorryError, TimesTable

from support.games import CLASSIC_VARIANTS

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


TIMES, REVENGE = "python_sorry_times_table", "python_sorry_card_revenge"
OTHERS = [
    (TIMES, {}, TimesTable()),
    (
        TIMES,
        {"players": 2, "accuracy_list": "0.5;1", "miss": "undo"},
        TimesTable(players=2, accuracy=(0.5, 1), miss="undo"),
    ),
    (TIMES, {"players": 2, "answers": "agent", "dice_sides": 6}, TimesTable(players=2, answers="agent", dice_sides=6)),
    (REVENGE, {}, CardRevenge()),
    (
        REVENGE,
        {"players": 3, "orders": "give_2:1;take_each:2", "slides_list": "3;0;1;2"},
        CardRevenge(players=3, orders={"give 2": 1, "take each": 2}, slides=(3, 0, 1, 2)),
    ),
]
WITH_HANDS = [
    "python_sorry(players=2,pawns=1,hand_size=3)",
    "python_sorry(players=2,teams=True,pawns=1,hand_size=2)",
    f"{TIMES}(players=2,pawns=1)",
    f"{REVENGE}(players=3)",
]


def random_states(game, steps):
    state, rng = game.new_initial_state(), random.Random(0)
    while not state.is_terminal() and (steps := steps - 1):
        yield state
        state = state.child(rng.choice(state.legal_actions()))


@pytest.mark.parametrize(("name", "parameters", "rules"), OTHERS)
def test_the_random_simulation_test_passes_on_the_other_games(name, parameters, rules):
    assert pyspiel.load_game(name, parameters).rules == rules
    game = pyspiel.load_game(name, parameters | {"max_turns": 25})
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize("name", [f"{TIMES}(players=2,pawns=1)", f"{REVENGE}(players=2)"])
def test_the_random_simulation_test_passes_on_their_whole_games(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=1, serialize=False, verbose=False)


def test_lists_that_cannot_be_read_are_refused():
    with pytest.raises(RulesError, match="joined by"):
        pyspiel.load_game(TIMES, {"accuracy_list": "high"})
    with pytest.raises(RulesError, match="not both"):
        pyspiel.load_game(TIMES, {"players": 2, "accuracy": 0.5, "accuracy_list": "1;1"})


@pytest.mark.parametrize("name", WITH_HANDS)
def test_a_pickled_game_has_its_rules_and_plays(name):
    game = pyspiel.load_game(name)
    as_released = type(game).__new__(type(game))
    as_released.__setstate__(game.__getstate__())
    for twin in (pickle.loads(pickle.dumps(game)), copy.deepcopy(game), as_released):
        assert twin.rules == game.rules
        assert str(after(twin, [0])) == str(after(game, [0]))


def test_states_that_differ_only_in_the_deck_print_differently():
    game = load(players=2)
    one, other = (after(game, [card]) for card in (2, 4))  # A 3 or a 5 can only be passed.
    for state in (one, other):
        state.apply_action(*state.legal_actions())
    assert str(one.position) == str(other.position)
    assert "3 x3, 4 x4, 5 x4" in str(one)
    assert "3 x4, 4 x4, 5 x3" in str(other)


def test_the_information_state_tensor_is_refused():
    game = load(players=2, hand_size=1)
    for call in (after(game, [0, 1]).information_state_tensor, game.information_state_tensor_shape):
        with pytest.raises(SorryError, match="no information-state tensor"):
            call()
    assert not game.get_type().provides_information_state_tensor


@pytest.mark.parametrize("name", WITH_HANDS)
def test_a_resampled_state_looks_the_same_to_its_seat_and_has_other_hands(name):
    game, sampler, redealt = pyspiel.load_game(name), pyspiel.UniformProbabilitySampler(0, 0.0, 1.0), []
    for state in random_states(game, 150):
        for seat in range(game.num_players()):
            twin = state.resample_from_infostate(seat, sampler)
            for view in ("information_state_string", "observation_tensor"):
                assert getattr(twin, view)(seat) == getattr(state, view)(seat)
            assert (twin.current_player(), twin.position.pawns) == (state.current_player(), state.position.pawns)
            if seat == state.current_player():
                assert twin.legal_actions() == state.legal_actions()
                redealt.append(twin.position.hands != state.position.hands)
    assert np.mean(redealt) > 0.7


@pytest.mark.parametrize("name", WITH_HANDS[2:])
def test_an_information_state_tells_all_that_its_seat_sees_and_no_more(name):
    """Of the states that can follow one state, a seat's strings set apart just those that its observations do."""
    game, secrets = pyspiel.load_game(name), 0
    for state in random_states(game, 400):
        if state.is_chance_node() or "give " in state.action_to_string(state.legal_actions()[0]):
            children = [state.child(action) for action in state.legal_actions()[:3]]
            for seat in range(game.num_players()):
                strings = {child.information_state_string(seat) for child in children}
                assert len(strings) >= len({tuple(child.observation_tensor(seat)) for child in children})
                own = game.rules.seat_names[seat]
                if all(child.position.hands != state.position.hands for child in children) and len(children) > 1:
                    involved = children[0].position.hands[own] != state.position.hands[own]
                    assert len(strings) == (len(children) if involved else 1)
                    secrets += not involved
    assert secrets > 10


def test_a_swap_shows_a_seat_its_new_hand():
    rules, strings = CardRevenge(players=2), set()
    for card in ("blue 3", "blue 5"):
        hands = {"red": ["red 11", "green 1"], "yellow": [card]}
        state = pyspiel.load_game(f"{REVENGE}(players=2)").state_from(
            Game.from_position(rules, None, "red", hands, top="red 7")
        )
        for kind in ("play", "swap"):
            state.apply_action(next(move.action for move in state.position.legal_moves() if move.kind == kind))
        assert card not in state.information_state_string(0)
        state.apply_action(*state.legal_actions())
        assert card in state.information_state_string(0)
        strings.add(state.information_state_string(0))
    assert len(strings) == 2


@pytest.mark.parametrize("name", WITH_HANDS)
def test_the_information_set_mcts_bot_plays_with_hands(name):
    game, rng = pyspiel.load_game(name.replace(")", ",max_turns=20)")), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 12, random_state=rng)
    state, searches = game.new_initial_state(), 0
    while not state.is_terminal():
        if state.current_player() == 0 and len(state.legal_actions()) > 1:
            state.apply_action(bot.step(state))
            searches += 1
        else:
            state.apply_action(rng.choice(state.legal_actions()))
    assert searches
