"""Start positions, and the other options of a reset."""

import pickle
import random
import warnings

import gymnasium
import numpy as np
import pytest

import sorry_env
from sorry_env import Batch, CardRevenge, Classic, Game, PositionError, SorryError, TimesTable

from support.games import Seeded, every_layout, finish, random_action

HANDS = Classic(players=2, hand_size=3)


def midgame(rules, seed=0, moves=12):
    """A position whose seat to act has a choice."""
    game, rng = Game(rules, seed), random.Random(seed)
    while moves > 0 or len(game.legal_actions()) < 2:
        game.step(random_action(game, rng))
        moves -= 1
        assert not game.over
    return game


def single(rules, **options):
    return gymnasium.make(f"sorry/{rules.name}-v0", rules=rules, opponents=Seeded(), **options).unwrapped


def vector(rules, size, **options):
    return gymnasium.make_vec(f"sorry/{rules.name}-v0", size, rules=rules, opponents=Seeded(), **options)


def in_aec(rules, seed, options):
    env = sorry_env.env(rules)
    env.reset(seed, options)
    return env.game


def in_parallel(rules, seed, options):
    env = sorry_env.parallel_env(rules)
    env.reset(seed, options)
    return env.game


def in_gym(rules, seed, options):
    env = single(rules)
    env.reset(seed=seed, options=options)
    return env.game


def in_vector(rules, seed, options):
    env = vector(rules, 2)
    env.reset(seed=[7, seed], options=options)
    return env.get_attr("game")[1]


def in_batch(rules, seed, options):
    batch = Batch(rules, 2)
    batch.reset([7, seed], first=options.get("first"), games=options.get("game"))
    assert np.array_equal(batch.observations[1], batch.game(1).observation())
    assert np.array_equal(batch.masks[1], batch.game(1).action_mask())
    return batch.game(1)


VIEWS = [in_aec, in_parallel, in_gym, in_vector]
every_view = pytest.mark.parametrize("begin", [*VIEWS, in_batch])


@every_view
@every_layout
def test_a_reset_takes_the_position_as_it_stands_and_the_draws_from_its_seed(begin, rules):
    position = midgame(rules)
    saved = position.to_json()
    games = [begin(rules, seed, {"game": position}) for seed in (1, 1, 2, position.seed)]
    for game in games:
        assert (str(game), game.hands, game.turns) == (str(position), position.hands, position.turns)
    assert position.to_json() == saved
    one, again, other, own, original = (finish(game, random.Random(0)) for game in [*games, position.copy()])
    assert one == again != other
    assert own == original != one


def test_resets_without_a_seed_do_not_repeat_a_positions_draws():
    position, aec, batch = midgame(HANDS), sorry_env.env(HANDS), Batch(HANDS, 1)
    aec.reset(seed=5)
    seeds = []
    for _ in range(3):
        aec.reset(options={"game": position})
        batch.reset(games=position)
        seeds += [aec.game.seed, batch.game(0).seed]
    assert len({position.seed, *seeds}) == 7


@every_view
def test_chance_that_is_due_is_settled(begin):
    games = [begin(HANDS, seed, {"game": Game(HANDS, 0, first=1, resolve_chance=False)}) for seed in (1, 2)]
    assert all(game.legal_actions() for game in games)
    assert games[0].hands != games[1].hands


@pytest.mark.parametrize("begin", [in_aec, in_batch])
def test_a_reset_never_shows_a_game_that_chance_has_ended(begin):
    def last_question(accuracy):
        rules = TimesTable(players=2, pawns=1, accuracy=accuracy)
        game = Game.from_position(rules, {"red": ["s5"]}, "red", {"red": ["1"]})
        game.step(next(move for move in game.legal_moves() if move.kind == "move"), resolve_chance=False)
        return game

    position = last_question(0.8)
    assert not any(begin(position.rules, seed, {"game": position}).over for seed in range(1, 6))
    with pytest.raises(PositionError, match="ends by chance"):
        begin(last_question(1.0).rules, 1, {"game": last_question(1.0)})


@every_view
def test_a_position_that_cannot_begin_an_episode_is_refused(begin):
    over = Game(HANDS)
    finish(over, random.Random(0))
    for position, reason in [(over, "is over"), (Game(Classic()), "rules here are"), ("red", "must be a sorry_env")]:
        with pytest.raises(PositionError, match=reason):
            begin(HANDS, 0, {"game": position})
    with pytest.raises(PositionError, match="max_turns is 5"):
        begin(Classic(players=2, hand_size=3, max_turns=5), 0, {"game": midgame(HANDS)})
    with pytest.raises(SorryError, match="not both"):
        begin(HANDS, 0, {"game": Game(HANDS), "first": 0})
    longer = Classic(players=2, hand_size=3, max_turns=500)
    assert begin(longer, 0, {"game": midgame(HANDS)}).rules == longer


@pytest.mark.parametrize("begin", VIEWS)
def test_a_teams_second_colour_is_refused_as_the_first_to_play(begin):
    with pytest.raises(SorryError, match="begins with its first colour, red"):
        begin(Classic(players=2, teams=True), 0, {"first": "yellow"})


@pytest.mark.parametrize("begin", VIEWS)
def test_an_unknown_option_warns(begin):
    with pytest.warns(UserWarning, match="unknown option 'frist'; did you mean 'first'"):
        begin(HANDS, 0, {"frist": 0})
    with warnings.catch_warnings(action="error"):
        begin(HANDS, 0, {"first": 0})


@pytest.mark.parametrize("first", [0, "yellow"])
def test_the_learners_views_take_who_begins_and_where_the_learner_sits(first):
    rules = Classic(players=2, hand_size=11, fast_start=True)  # Every turn has a choice.
    env = vector(rules, 20)
    seats = env.reset(seed=0, options={"first": first})[1]["seat"]
    assert set(seats) == {0, 1}
    assert [game.turns == 0 for game in env.get_attr("game")] == (seats == bool(first)).tolist()
    env = single(rules)
    for seed in range(5):
        assert env.reset(seed=seed, options={"first": first, "seat": first})[1]["seat"] == bool(first)
        assert env.game.turns == 0


def test_a_list_gives_each_game_its_own_position_and_leaves_the_others_alone():
    positions, batch, env = [midgame(HANDS, 1), None, midgame(HANDS, 2)], Batch(HANDS, 3), vector(HANDS, 3)
    untouched = batch.game(2).to_json()
    batch.reset([4, 5, 6], where=[True, True, False], games=positions)
    assert batch.game(0).hands == positions[0].hands
    assert [batch.game(row).to_json() for row in (1, 2)] == [Game(HANDS, 5).to_json(), untouched]
    observations, _ = env.reset(seed=[4, 5, 6], options={"game": positions})
    expected = [positions[0].observation(), single(HANDS).reset(seed=5)[0], positions[2].observation()]
    assert np.array_equal(observations, expected)
    with pytest.raises(PositionError, match="each of the 3 games, not 2"):
        batch.reset(games=positions[:2])


@every_layout
def test_a_curriculum_shows_its_positions_and_deals_the_hidden_cards_anew(rules):
    positions = [midgame(rules, seed) for seed in (0, 1)]
    env = vector(rules, 30, start_positions=positions)
    observations, _ = env.reset(seed=0)
    shown = [position.observation().tobytes() for position in positions]
    picks, games = [shown.index(seen.tobytes()) for seen in observations], env.get_attr("game")
    assert set(picks) == {0, 1}
    assert [game.turns for game in games] == [positions[pick].turns for pick in picks]
    assert len({game.seed for game in games}) == 30
    assert (len({str(game.hands) for game in games}) > 20) == (getattr(rules, "hand_size", 1) > 0)


def near_home(rng):
    if rng.random() < 0.25:
        return None
    return Game.from_position(HANDS, {"red": ["home"] * 3 + [int(rng.integers(40, 60))]}, "red", {"red": ["1", "2"]})


def test_a_function_makes_each_games_position_from_its_seed_alone():
    small, large = (vector(HANDS, size, start_positions=near_home, autoreset_mode="same_step") for size in (2, 40))
    assert np.array_equal(small.reset(seed=0)[0], large.reset(seed=0)[0][:2])
    small = pickle.loads(pickle.dumps(small))
    assert 20 < sum(game.pawns["red"].count("home") == 3 for game in large.get_attr("game")) < 40
    endings = 0
    for _ in range(100):
        few, many = (env.step(env.action_masks().argmax(axis=1)) for env in (small, large))
        assert np.array_equal(few[0], many[0][:2])
        endings += many[2].sum()
    assert endings > 40  # so some followed an autoreset


def test_start_positions_can_change_and_give_way_to_a_resets_options():
    rules = CardRevenge(players=2)
    one, other = midgame(rules, 1), midgame(rules, 2)
    env = single(rules, start_positions=[one])
    assert np.array_equal(env.reset(seed=3, options={"game": other})[0], other.observation())
    env.start_positions = [other]
    assert np.array_equal(env.reset()[0], other.observation())
    for none in (None, [None]):
        env.start_positions = none
        assert np.array_equal(env.reset(seed=3)[0], single(rules).reset(seed=3)[0])


@pytest.mark.parametrize("positions", [[], 3, ["{}"], [3], lambda rng: "a game"])
def test_bad_start_positions_are_refused(positions):
    with pytest.raises(PositionError, match=r"start_positions|saved game"):
        single(HANDS, start_positions=positions).reset()


def test_a_position_that_leaves_the_learner_no_choice_is_refused():
    rules = Classic(players=2, pawns=1)
    won = Game.from_position(rules, {"red": ["s5"]}, "red", {"red": ["1"]})
    with pytest.raises(SorryError, match=r"no choice .* from its start position"):
        single(rules).reset(options={"game": won})


@pytest.mark.parametrize("turn", ["red", "yellow", "green"])
def test_a_new_deal_leaves_a_teams_colours_where_they_are(turn):
    rules = Classic(players=2, teams=True, hand_size=2)
    position = Game.from_position(rules, {"red": [5], "yellow": [20], "green": [25]}, turn, {turn: ["3", "5"]})
    env = single(rules, start_positions=[position])
    env.reset(seed=1)
    assert (env.game.pawns, env.game.turn, env.game.hands[turn]) == (position.pawns, turn, position.hands[turn])
    assert env.game.hands != position.hands
