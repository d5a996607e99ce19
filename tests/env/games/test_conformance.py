"""What holds in every game, under every rule set."""

import copy
import dataclasses
import json
import pickle
import random
from collections import Counter

import numpy as np
import pytest

from sorry_env import Batch, CardRevenge, Classic, Game, TimesTable, afterstates
from sorry_env.adapters.common import observation_box

from support.games import COLORS, every_layout, every_rule_set, moves, random_action, random_outcome, sample

CLOSER_LOOKS = 40  # in each game, for the slow checks
COPIES = {
    "copy": Game.copy,
    "copy.copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda game: pickle.loads(pickle.dumps(game)),
    "JSON": lambda game: Game.from_json(game.to_json()),
}


def advance(game, rng):
    """One action or one outcome of chance."""
    step = random_outcome(game, rng) if game.chance_outcomes() else random_action(game, rng)
    repeat(game, step)
    return step


def repeat(game, step):
    if isinstance(step, str):
        game.apply_chance(step)
    else:
        game.step(step, resolve_chance=False)


def all_states(rules, seed):
    """Copies of one random game, from before the deal to the end, those that await chance included."""
    game, rng = Game(rules, seed, resolve_chance=False), random.Random(seed)
    states = [game.copy()]
    while not game.over:
        advance(game, rng)
        states.append(game.copy())
    return states


def views(game):
    return np.stack([game.observation(seat) for seat in range(game.rules.players)])


def all_cards(game):
    state = game._state[0]
    counts = state["hands"].sum(axis=0) + state["pile"] + state["discards"]
    lying = state["top" if isinstance(game.rules, CardRevenge) else "card"]
    return (counts + (np.arange(len(counts)) == lying)).tolist()


def check_basics(game, opening):
    game._check("the game")
    if not getattr(game.rules, "replace", False):
        assert all_cards(game) == all_cards(opening)
    legal, odds = game.legal_actions(), [chance for _, chance in game.chance_outcomes()]
    assert game.over + bool(legal) + bool(odds) == 1
    assert not odds or abs(sum(odds) - 1) < 1e-6
    assert game.action_mask().nonzero()[0].tolist() == legal


def check_closely(game):
    rules, legal = game.rules, game.legal_actions()
    assert {len(places) for places in game.pawns.values()} == {getattr(rules, "pawns", 4)}
    squares = Counter(at for places in game.pawns.values() for at in places if isinstance(at, int))
    assert set(squares.values()) <= {1}
    assert len(moves(game)) == len(legal)
    assert sum(game.returns) == pytest.approx(0)
    assert any(game.returns) == (game.over and not game.truncated)
    for seat, seen in enumerate(views(game)):
        assert game.action_mask(seat).any() == (bool(legal) and seat == game.player)
        for rebuilt in (Game.from_observation(rules, seen, 1, seat=seat), Game.from_observation(rules, seen, 2)):
            assert any((view == seen).all() for view in views(rebuilt))
            if seat == game.player and legal:
                assert rebuilt.legal_actions() == legal
    if legal:
        expected = []
        for action in legal:
            after = game.copy()
            if not game.question:
                after.step(action, resolve_chance=False)
            expected.append(after.observation(game.player))
        rows = afterstates(rules, [game.observation()], [game.action_mask()])
        np.testing.assert_array_equal(rows, expected)


@every_rule_set
def test_random_play_keeps_every_invariant(rules):
    states, box = all_states(rules, 1), observation_box(rules)
    for game in states:
        check_basics(game, states[0])
    seen = np.concatenate([views(game) for game in states])
    assert seen.dtype == box.dtype
    assert ((box.low <= seen) & (seen <= box.high)).all()
    for game in [states[0], *random.Random(0).sample(states, CLOSER_LOOKS), *states[-3:]]:
        check_closely(game)


@every_rule_set
def test_copies_go_on_identically(rules):
    rng = random.Random(2)
    game = Game(rules, 2)
    for _ in range(20):
        game.step(random_action(game, rng))
    game.step(random_action(game, rng), resolve_chance=False)
    saved = game.to_json()
    twins = [make(game) for make in COPIES.values()]

    game.resolve_chance()
    actions = []
    while not game.over and len(actions) < 100:
        actions.append(random_action(game, rng))
        game.step(actions[-1])
    for twin in twins:
        assert twin.to_json() == saved
        twin.resolve_chance()
        for action in actions:
            twin.step(action)
        assert json.loads(twin.to_json()) == json.loads(game.to_json())


@every_rule_set
def test_a_batch_plays_as_single_games_do(rules):
    rules = dataclasses.replace(rules, max_turns=50)
    check_batch(Batch(rules, 2, seed=3), endings=2)


@every_layout
@pytest.mark.parametrize("skip_forced", [False, True])
def test_a_batch_wins_and_restarts_as_single_games_do(rules, skip_forced):
    check_batch(Batch(rules, 3, seed=4, skip_forced=skip_forced), endings=3)


def check_batch(batch, endings):
    def skip_forced(game):
        while batch.skip_forced and len(legal := game.legal_actions()) == 1:
            game.step(legal[0])
        return game

    rng = random.Random(0)
    games = [skip_forced(Game(batch.rules, seed)) for seed in batch.seeds]
    while endings > 0:
        assert batch.players.tolist() == [game.player for game in games]
        assert batch.move_seeds.tolist() == [game.move_seed for game in games]
        assert np.array_equal(batch.observations, [game.observation() for game in games])
        assert np.array_equal(batch.masks, [game.action_mask() for game in games])
        actions = [random_action(game, rng) for game in games]
        rewards, terminated, truncated = batch.step(actions)
        for row, game in enumerate(games):
            game.step(actions[row])
            skip_forced(game)
            assert (terminated[row], truncated[row]) == (bool(game.winners), game.truncated)
            assert rewards[row].tolist() == np.float32(game.returns).tolist()
            if game.over:
                endings -= 1
                games[row] = skip_forced(Game(batch.rules, batch.seeds[row]))
                assert games[row].seed != game.seed


def turned(rules):
    """The rules after the smallest turn of the board that leaves it alike, and where each seat goes."""
    seats = range(rules.players)
    if isinstance(rules, CardRevenge) or getattr(rules, "teams", False):
        return rules, [(seat + 1) % rules.players for seat in seats]
    quarters = 2 if isinstance(rules, TimesTable) else 1
    colors = [COLORS[(COLORS.index(color) + quarters) % 4] for color in rules.seat_names]
    rules = dataclasses.replace(rules, colors=colors)
    if isinstance(getattr(rules, "accuracy", None), tuple):
        accuracy = [rules.accuracy[colors.index(color)] for color in rules.seat_names]
        rules = dataclasses.replace(rules, accuracy=accuracy)
    return rules, [rules.seat_names.index(color) for color in colors]


@every_rule_set
def test_turning_the_board_changes_nothing(rules):
    other_rules, seats = turned(rules)
    game, rng = Game(rules, first=0, resolve_chance=False), random.Random(5)
    twin = Game(other_rules, first=seats[0], resolve_chance=False)
    while not game.over and game.turns < 150:
        assert twin.legal_actions() == game.legal_actions()
        assert twin.chance_outcomes() == game.chance_outcomes()
        repeat(twin, advance(game, rng))
        assert twin.player == seats[game.player]
        assert np.array_equal(views(twin)[seats], views(game))
    assert [twin.returns[seat] for seat in seats] == list(game.returns)


def own_cards(game, seat):
    return [game.hands[color] for color in game.rules.seat_names[seat].split("+")]


@every_rule_set
def test_hidden_cards_change_nothing_that_a_seat_observes(rules):
    """Two games differ only in cards that the others draw. They look alike until such a card comes to light."""
    rng, compared = random.Random(6), 0
    for attempt in range(12):
        seat = attempt % rules.players
        game = Game(rules, attempt, resolve_chance=False)
        for _ in range(attempt * 10):
            if not game.over:
                advance(game, rng)
        twin = game.copy()
        while not game.over:
            before = game.hands, own_cards(game, seat)
            step = advance(game, rng)
            possible = [name for name, _ in twin.chance_outcomes()] or twin.legal_actions()
            drawn_by_another = (
                isinstance(step, str)
                and sum(map(len, game.hands.values())) == sum(map(len, before[0].values())) + 1
                and own_cards(game, seat) == before[1]
                and step in possible
                and not game.question
                and step not in ("right", "wrong")
            )
            if drawn_by_another and rng.random() < 0.2:
                step = rng.choice(possible)
            if step not in possible:
                break
            repeat(twin, step)
            if own_cards(twin, seat) != own_cards(game, seat):  # by a swap
                break
            assert twin.player == game.player
            assert np.array_equal(twin.observation(seat), game.observation(seat))
            assert np.array_equal(twin.action_mask(seat), game.action_mask(seat))
            compared += twin.hands != game.hands
    assert compared >= 5


@every_layout
def test_from_observation_samples_what_is_hidden(rules):
    if rules.layout.name == "teams":
        rules = dataclasses.replace(rules, hand_size=5)
    game = Game(rules, first=0)
    samples = [Game.from_observation(rules, game.observation(), seed, seat=0) for seed in range(5)]
    assert {each.hands["red"] for each in samples} == {game.hands["red"]}
    assert len({each.hands["yellow"] for each in samples}) == 5


@every_layout
def test_afterstates_come_in_the_order_of_the_masks(rules):
    batch, rng = Batch(rules, 8), np.random.default_rng(0)
    for _ in range(30):
        batch.step(sample(batch.masks, rng))
    rows = afterstates(rules, batch.observations, batch.masks)
    single = [
        afterstates(rules, batch.observations[[row]], [np.arange(batch.masks.shape[1]) == action])[0]
        for row, action in zip(*batch.masks.nonzero(), strict=True)
    ]
    np.testing.assert_array_equal(rows, single)


@every_layout
def test_a_batch_without_autoreset_keeps_final_views_until_it_is_reset(rules):
    batch, rng = Batch(dataclasses.replace(rules, max_turns=3), 4, autoreset=False), np.random.default_rng(0)
    while not batch.over.all():
        batch.step(sample(batch.masks, rng))
    ended = [batch.game(row) for row in range(4)]
    assert not any(result.any() for result in batch.step([0] * 4))
    assert not batch.masks.any()
    assert np.array_equal(batch.observe(1), [game.observation(1) for game in ended])

    batch.reset(seeds=[7] * 4, first=1, where=[True, False, False, True])
    assert batch.over.tolist() == [False, True, True, False]
    assert batch.game(3).to_json() == Game(batch.rules, 7, first=1).to_json()
    assert batch.game(1).to_json() == ended[1].to_json()


@pytest.mark.parametrize("name", ["observations", "masks", "players"])
def test_a_batchs_arrays_are_read_only(name):
    with pytest.raises(ValueError, match="read-only"):
        getattr(Batch(CardRevenge(), 2), name)[0] = 0


@every_layout
def test_playouts_finish_copies_of_the_game(rules):
    game = Game(rules, seed=3)
    before = game.to_json()
    done = game.playouts(50, seed=1)
    assert game.to_json() == before
    assert np.allclose(done.returns.sum(axis=1), 0)
    assert (done.returns.max(axis=1) == 1).all()
    assert len(set(done.moves)) > 10
    assert np.array_equal(game.playouts(5, seed=1).moves, done.moves[:5])
    assert not np.array_equal(game.playouts(50, seed=2).moves, done.moves)


def test_playouts_pick_evenly_among_the_legal_actions():
    rules = Classic(players=2, pawns=1, max_turns=1)
    game = Game.from_position(rules, {"red": [58]}, "red", {"red": ["10"]})
    assert len(game.legal_actions()) == 2  # Home, or back one
    assert game.playouts(4000).returns[:, 0].mean() == pytest.approx(0.5, abs=0.03)
