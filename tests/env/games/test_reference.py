"""The compiled games agree with the slow second versions in tests/reference."""

import random
import re
from collections import Counter

import pytest
from scipy import stats

from sorry_env import CardRevenge, Classic, Game, TimesTable, make_rules

from reference import card_revenge, classic, times_table
from reference.table import Chance
from support.games import CLASSIC_VARIANTS, VARIANTS, board, moves, out, play, random_action

REFERENCES = {
    "classic": classic.Classic,
    "times_table": times_table.TimesTable,
    "card_revenge": card_revenge.CardRevenge,
}
GAMES = {"classic": 1, "times_table": 1, "card_revenge": 4}
SAMPLES = 500


def spelt(text):
    """A move's text with the bumped pawns in alphabetical order, as the reference lists them."""
    return re.sub(r"(?<=bumping )[^,]+", lambda found: " and ".join(sorted(found[0].split(" and "))), text)


def sorted_hands(hands):
    return {color: sorted(cards) for color, cards in hands.items()}


def crowded_board(colors, pawns, rng):
    """Most pawns are near one colour's entry and slides, where they get in each other's way."""
    centre = classic.ENTRY[rng.choice(colors)]
    squares = list({(centre + rng.randrange(-12, 20)) % 60 for _ in range(60)})
    rng.shuffle(squares)
    result = {}
    for color in colors:
        elsewhere = [*classic.ZONE[:5], *["start"] * pawns, *["home"] * (pawns - 1)]
        rng.shuffle(elsewhere)
        result[color] = [(squares if rng.random() < 0.65 else elsewhere).pop() for _ in range(pawns)]
    return result


@pytest.mark.parametrize("variant", CLASSIC_VARIANTS)
def test_crowded_positions(variant):
    fields, rng = CLASSIC_VARIANTS[variant], random.Random(variant)
    rules = Classic(**fields)
    for _ in range(50):
        slow = classic.Classic(None, **fields)
        mover = rng.choice(slow.colors)
        slow.board = crowded_board(slow.colors, rules.pawns, rng)
        slow.hands[mover] = rng.sample(list(Counter(classic.DECK).elements()), rules.hand_size or 1)
        opened = [color for color in slow.colors if rules.easy_start and rng.random() < 0.5]
        slow.unopened -= set(opened)
        game = Game.from_position(rules, slow.board, mover, {mover: slow.hands[mover]}, opened=opened)

        boards = {}
        for text, action in moves(game).items():
            after = game.copy()
            after.step(action, resolve_chance=False)
            boards[spelt(text)] = out(after)
        expected = {text: board(move.board or slow.board) for text, move in slow.options(mover).items()}
        assert boards == expected, game


def step_together(game, slow, event, rng):
    """Compare what may happen next, make one of those things happen in `game`, and return its name."""
    assert not game.over
    assert out(game) == board(slow.board)
    question = game.question and (game.question.sticker, game.question.numbers)
    assert question == getattr(slow, "question", None)
    assert game.top_card == getattr(slow, "top", None)
    rolling = isinstance(event, Chance) and "dice 1 1" in event.odds
    if not (question or rolling):  # The rules do not say where the card lies while its questions are open.
        assert sorted_hands(game.hands) == sorted_hands(slow.hands)

    if isinstance(event, Chance):
        odds = dict(game.chance_outcomes())
        assert odds.keys() == event.odds.keys()
        assert max(abs(odds[name] - event.odds[name]) for name in odds) < 1e-6
        assert game.legal_actions() == []
        (name,) = rng.choices(list(odds), odds.values())
        game.apply_chance(name)
        return name

    assert game.chance_outcomes() == []
    assert (game.turn, game.player, game.turns) == (event.color, slow.seat_of(event.color), slow.turns)
    if question and slow.asked[event.color]:  # The answers on offer are always the same, and slow to list.
        assert len(game.legal_actions()) == len(event.options)
    else:
        assert sorted(map(spelt, moves(game))) == sorted(event.options)
    action = random_action(game, rng)
    text = spelt(game.describe(action))
    game.step(action, resolve_chance=False)
    return text


def play_in_lockstep(game, slow, rng):
    script, history = slow.play(), [None]
    while True:
        try:
            event = script.send(history[-1])
        except StopIteration:
            break
        try:
            history.append(step_together(game, slow, event, rng))
        except AssertionError as error:
            error.add_note(f"after {history[-12:]}:\n{game}")
            raise

    assert game.over
    assert out(game) == board(slow.board)
    assert game.truncated == (not slow.winners)
    assert set(game.winners) == {slow.seat_of(color) for color in slow.winners}
    assert list(game.scores) == slow.scores()
    assert game.returns == pytest.approx(slow.returns())
    for color, record in getattr(slow, "asked", {}).items():
        asked = Counter(numbers for numbers, _ in record)
        missed = Counter(numbers for numbers, right in record if not right)
        assert game.facts[slow.seat_of(color)] == {pair: (asked[pair], missed[pair]) for pair in asked}


@pytest.mark.parametrize("variant", VARIANTS)
def test_whole_games_in_lockstep(variant):
    (name, fields), rng = VARIANTS[variant], random.Random(variant)
    rules = make_rules(name, **fields)
    for _ in range(GAMES[name]):
        first = rng.randrange(rules.players)
        slow = REFERENCES[name](rules.seat_names[first].split("+")[0], **fields)
        play_in_lockstep(Game(rules, first=first, resolve_chance=False), slow, rng)


@pytest.mark.parametrize("miss", ["stay", "undo"])
def test_splits_near_home_in_lockstep(miss):
    """Whole games seldom have two questions in one move, or two pawns that wait."""
    fields, rng = {"players": 2, "miss": miss, "accuracy": 0.5, "dice_sides": 6, "max_turns": 6}, random.Random(0)
    rules = TimesTable(**fields)
    hands = {"red": ["7"] * 4 + ["2"] * 3, "yellow": ["3"] * 3 + ["11"] * 2 + ["sorry"] * 2}
    for _ in range(100):
        slow = times_table.TimesTable("red", **fields)
        slow.board["red"] = rng.sample([53, 55, 58, 0, 1, *classic.ZONE, "home"], 4)
        slow.board["yellow"][:2] = rng.sample([56, 57, 59, 2], 2)
        slow.hands = {color: list(cards) for color, cards in hands.items()}
        slow.pile -= Counter(hands["red"] + hands["yellow"])
        play_in_lockstep(Game.from_position(rules, slow.board, "red", hands), slow, rng)


def next_outcome(game):
    """The first of the outcomes that `resolve_chance` draws."""
    return game._draw()


def worn_pile(seed):
    discards = ["1"] * 4 + ["2"] * 4 + ["3"] * 2
    return play(Game.from_position(Classic(), {}, "red", {"red": ["5"]}, seed, discards=discards), "5: pass")


def roll(seed):
    rules = TimesTable(players=2, dice_sides=6, accuracy=0.7)
    return play(Game.from_position(rules, {}, "red", {"red": ["1"]}, seed), "1: red start to 4")


def tap(seed):
    hands = {"red": ["blue 9"], "yellow": ["green 1", "green 1", "sorry"]}
    return play(Game.from_position(CardRevenge(players=2), {}, "red", hands, seed, top="red 5"), "tap")


@pytest.mark.parametrize(
    "position",
    [
        pytest.param(worn_pile, id="a card"),
        pytest.param(roll, id="the dice"),
        pytest.param(lambda seed: play(roll(seed), "dice 3 4"), id="an answer"),
        pytest.param(tap, id="an order"),
        pytest.param(lambda seed: play(tap(seed), "draw 1"), id="a drawn card"),
        pytest.param(lambda seed: play(tap(seed), "take each"), id="a taken card"),
    ],
)
def test_the_game_samples_with_the_odds_that_it_states(position):
    odds = dict(position(0).chance_outcomes())
    counts = Counter(next_outcome(position(seed)) for seed in range(SAMPLES))
    assert counts.keys() <= odds.keys()
    expected = [SAMPLES * chance / sum(odds.values()) for chance in odds.values()]
    assert stats.chisquare([counts[name] for name in odds], expected).pvalue > 1e-3
