"""The rules of Sorry! Card Revenge, each from a set position. docs/card-revenge.md states them."""

from collections import Counter

import numpy as np
import pytest

from sorry_env import CardRevenge, Game

from support.games import COLORS, moves, play, settle

NUMBER_CARDS = [f"{color} {number}" for color in COLORS for number in range(1, 13)]
DECK = Counter(NUMBER_CARDS * 2 + [f"{color} slide" for color in COLORS] + ["safety zone"] * 4 + ["sorry"] * 5)
STUCK = "green 9"  # No play on "red 5"
OTHERS = {"blue": "blue 9, blue 7", "yellow": "yellow 9, yellow 7", "green": "green 8, green 7"}


def cards(text):
    return text.split(", ") if text else []


def position(red, top="red 5", players=4, home=None, reversed=False, empty_pile=None, **others):
    """Red is to play. With `empty_pile`, the deck has just the cards named, and these are the discards."""
    colors = CardRevenge(players=players).seat_names
    hands = {color: cards({**OTHERS, "red": red, **others}[color]) for color in colors}
    fields = {}
    if empty_pile is not None:
        deck = Counter([top, *cards(empty_pile), *(card for hand in hands.values() for card in hand)])
        fields = {"number_cards": [deck[card] for card in NUMBER_CARDS], "slides": 0}
        fields |= {"safety_zones": 0, "sorry_cards": 0}
    pawns = {color: ["home"] * count for color, count in (home or {}).items()}
    rules = CardRevenge(players=players, **fields)
    return Game.from_position(rules, pawns, "red", hands, top=top, reversed=reversed, discards=cards(empty_pile))


def offered(game):
    """The legal moves, with plays by the card's name alone."""
    game.resolve_chance()
    return {text.removeprefix("play ") if text != "play nothing" else text for text in moves(game)}


def sizes(game):
    return [len(hand) for hand in game.hands.values()]


def known(game, observer, holder):
    """The cards that `observer` observes to be in the hand of `holder`."""
    names, seats = list(DECK), game.rules.seat_names
    by_seat = game.observation(observer)[game.rules.layout.part("known")].reshape(3, -1).astype(int)
    counts = by_seat[(seats.index(holder) - seats.index(observer)) % len(seats) - 1]
    return set(np.repeat(names, counts).tolist())


# The deal and the goal


def test_the_default_deck():
    assert DECK.total() == 109
    odds = dict(Game(CardRevenge(), resolve_chance=False).chance_outcomes())
    assert odds == pytest.approx({card: count / 109 for card, count in DECK.items()})


def test_the_deck_is_a_field():
    rules = CardRevenge(number_cards=[3] + [1] * 11, slides=[0, 2, 0, 0], safety_zones=0, sorry_cards=2)
    deck = Counter(NUMBER_CARDS + [f"{color} 1" for color in COLORS] * 2 + ["blue slide", "sorry"] * 2)
    odds = dict(Game(rules, resolve_chance=False).chance_outcomes())
    assert odds == pytest.approx({card: count / 60 for card, count in deck.items()})


@pytest.mark.parametrize("players", [2, 3, 4])
def test_everyone_gets_five_cards_and_the_pawn_picks_who_begins(players):
    games = [Game(CardRevenge(players=players), seed) for seed in range(30)]
    assert {game.player for game in games} == set(range(players))
    assert all(sizes(game) == [5] * players for game in games)


def test_a_wild_card_is_never_turned_up_and_stays_in_the_pile():
    game = Game(CardRevenge(players=2), first="red", resolve_chance=False)
    play(game, *["blue 8", "blue 9", "green 8", "green 9", "yellow 8"] * 2)
    assert set(dict(game.chance_outcomes())) <= set(NUMBER_CARDS)
    odds = dict(play(game, "red 5", "tap", "draw 1").chance_outcomes())
    assert (odds["sorry"], odds["safety zone"], odds["red slide"]) == pytest.approx((5 / 98, 4 / 98, 1 / 98))


def test_an_empty_hand_goes_home_and_draws_five_while_the_others_keep_theirs():
    game = settle(position("red 8"), "play red 8")
    assert (game.pawns["red"], game.scores) == (("home", "start", "start", "start"), (1, 0, 0, 0))
    assert (sizes(game), game.turn) == ([5, 2, 2, 2], "blue")


@pytest.mark.parametrize("card", ["red 8", "red 2", "red 11", "sorry", "red slide"])
def test_the_fourth_pawn_wins_at_once(card):
    game = play(position(card, home={"red": 3}), f"play {card}")
    assert (game.over, game.winners, game.chance_outcomes()) == (True, (0,), [])
    assert game.returns == pytest.approx([1, -1 / 3, -1 / 3, -1 / 3])


def test_taps_and_extra_turns_count_towards_max_turns():
    hands = {"red": ["red 2", "red 8", STUCK], "yellow": ["blue 7"]}
    game = Game.from_position(CardRevenge(players=2, max_turns=3), {}, "red", hands, top="red 5")
    play(game, "play red 2", "take another turn", "play red 8", "tap", "draw 1", "blue 1")
    assert not game.over
    assert (play(game, "play nothing").truncated, game.returns) == (True, (0, 0))


# Plays

OPENINGS = {
    "a colour, and no tap by choice": ("red 5", "red 1, red 9, blue 9", "red 1, red 9"),
    "one higher in any colour": ("red 5", "blue 6, green 6, blue 7, blue 4", "blue 6, green 6"),
    "a 1 follows a 12": ("red 12", "blue 1, blue 11", "blue 1"),
    "equal numbers do not match": ("red 5", "blue 5", "tap"),
    "wild cards go on anything": ("red 5", "sorry, safety zone, blue 9", "sorry, safety zone"),
    "a Slide goes on anything": ("red 5", "blue slide, blue 9", "blue slide"),
    "a Slide needs a number of its colour": ("red 5", "red slide, blue 9", "tap"),
    "unless it is the last card": ("red 5", "blue slide", "blue slide"),
    "any number on Safety Zone": ("safety zone", "blue 3, green 9", "blue 3, green 9"),
    "any number on Sorry!": ("sorry", "blue 3, green 9", "blue 3, green 9"),
    "any number on an unanswerable Slide": ("blue slide", "blue 3, green 9", "blue 3, green 9"),
}


@pytest.mark.parametrize(("top", "hand", "expected"), OPENINGS.values(), ids=OPENINGS)
def test_how_a_play_may_begin(top, hand, expected):
    assert offered(position(hand, top)) == set(cards(expected))


def test_a_colour_play_is_one_card():
    game = play(position("red 8, red 9"), "play red 8")
    assert (game.turn, game.top_card, game.hands["red"]) == ("blue", "red 8", ("red 9",))


@pytest.mark.parametrize("top", ["red 11", "blue 11", "sorry", "safety zone", "red slide"])
def test_a_run_ascends_by_one_and_may_stop_anywhere(top):
    game = play(position("blue 12, green 1, red 1, yellow 2, green 3, sorry", top), "play blue 12")
    assert offered(game) == {"green 1", "red 1", "stop"}
    assert offered(play(game, "play green 1")) == {"yellow 2", "stop"}
    assert play(game, "stop").turn == "blue"


def test_a_slide_takes_one_or_more_of_its_colour_in_any_order():
    game = play(position("blue slide, blue 3, blue 8, blue 12, red 9"), "play blue slide")
    assert offered(game) == {"blue 3", "blue 8", "blue 12"}
    assert offered(play(game, "play blue 8")) == {"blue 3", "blue 12", "stop"}
    play(game, "play blue 3", "stop")
    assert (game.turn, game.top_card) == ("blue", "blue 3")


@pytest.mark.parametrize("reversed", [False, True])
def test_a_last_card_slide_binds_the_player_to_the_left(reversed):
    game = position("green slide", reversed=reversed, blue="green 3, green 6, red 1, sorry")
    assert offered(play(game, "play green slide")) == {"green 3", "green 6"}
    assert (game.turn, game.scores[0]) == ("blue", 1)
    assert offered(play(game, "play green 6")) == {"green 3", "stop"}
    assert play(game, "stop").turn == ("red" if reversed else "yellow")


def test_a_player_without_the_slides_colour_plays_as_usual():
    game = play(position("green slide", blue="red 1, sorry"), "play green slide")
    assert offered(game) == {"red 1", "sorry"}


def test_a_last_card_slide_binds_one_player_only():
    game = position("green slide", blue="red slide, blue slide", yellow="green 3, red 1")
    play(game, "play green slide", "tap", "draw 1", "yellow 1", "play nothing")
    assert (game.turn, offered(game)) == ("yellow", {"green 3", "red 1"})


def test_safety_zone_ends_the_turn():
    game = play(position("safety zone, red 6"), "play safety zone")
    assert (game.turn, offered(game)) == ("blue", {"blue 7", "blue 9"})


@pytest.mark.parametrize(("reversed", "then"), [(False, "red"), (True, "yellow")])
def test_sorry_makes_another_tap_and_the_turn_goes_to_their_left(reversed, then):
    game = play(position("sorry, red 6", reversed=reversed), "play sorry")
    assert offered(game) == {"make blue tap", "make yellow tap", "make green tap"}
    play(game, "make yellow tap", "draw 1", "red 1")
    assert (sizes(game), game.turn) == ([1, 2, 3, 2], "green")  # Yellow may not play what it drew.
    assert play(game, "play green 8", "stop").turn == then


# Effects


@pytest.mark.parametrize(("answer", "turn"), [("take another turn", "red"), ("take no other turn", "blue")])
def test_after_a_2_another_turn_is_optional(answer, turn):
    assert play(position("red 2, red 8"), "play red 2", answer).turn == turn


def test_another_turn_needs_a_play():
    assert offered(play(position(f"red 2, {STUCK}"), "play red 2")) == {"take no other turn"}


@pytest.mark.parametrize("card", ["red 4", "red 10"])
@pytest.mark.parametrize(
    ("players", "reversed", "turn"), [(4, False, "green"), (4, True, "blue"), (3, False, "yellow"), (2, False, "red")]
)
def test_a_4_or_10_reverses_or_skips(card, players, reversed, turn):
    assert play(position(f"{card}, {STUCK}", players=players, reversed=reversed), f"play {card}").turn == turn


def test_the_reversal_lasts():
    game = position(f"red 4, {STUCK}", green="red 8, red 1")
    assert play(game, "play red 4", "play red 8").turn == "yellow"


def test_after_an_11_hands_may_be_swapped():
    game = play(position(f"red 11, {STUCK}"), "play red 11")
    assert offered(game) == {"keep the hand", *(f"swap hands with {color}" for color in OTHERS)}
    assert play(game.copy(), "keep the hand").hands == game.hands
    assert play(game, "swap hands with yellow").chance_outcomes() == [("hands swapped", 1)]
    settle(game)
    assert (game.hands["red"], game.hands["yellow"], game.turn) == (("yellow 7", "yellow 9"), (STUCK,), "blue")


def test_a_swap_for_an_empty_hand_does_not_score():
    game = settle(position(f"red 11, {STUCK}", blue=""), "play red 11", "swap hands with blue")
    assert (sizes(game), game.scores) == ([0, 1, 2, 2], (0,) * 4)


@pytest.mark.parametrize(
    "played", ["blue 10, red 11, red 12", "blue slide, blue 2, blue 11, blue 4, blue 8"], ids=["run", "Slide"]
)
def test_only_the_last_card_has_an_effect(played):
    game = play(position(f"{played}, {STUCK}", "red 9"), *(f"play {card}" for card in cards(played)), "stop")
    assert game.turn == "blue"


def test_the_last_card_after_a_slide_has_its_effect():
    game = position("blue slide, blue 4, blue 8, red 1")
    assert play(game, "play blue slide", "play blue 8", "play blue 4", "stop").turn == "green"


@pytest.mark.parametrize(
    ("card", "offer"), [("red 2", "take another turn"), ("red 11", "keep the hand"), ("sorry", "make blue tap")]
)
def test_going_home_draws_five_before_the_effect(card, offer):
    game = play(position(card), f"play {card}", "red 1", "blue 1", "blue 2", "blue 3", "blue 4")
    assert (sizes(game)[0], game.turn) == (5, "red")
    assert offer in moves(game)


# The Big Red Pawn


@pytest.mark.parametrize(
    ("orders", "weights"),
    [
        (None, {
            "draw 1": 20, "draw 2": 20, "draw 3": 12, "draw 4": 6, "draw 5": 3, "draw 7": 2, "draw 9": 1,
            "give 1": 10, "give 2": 4, "take 1": 10, "take each": 4, "play any": 8,
        }),
        ({"draw 6": 3, "give 1": 0, "play any": 1}, {"draw 6": 75, "play any": 25}),
    ],
    ids=["default", "chosen"],
)  # fmt: skip
def test_the_odds_of_the_orders(orders, weights):
    rules = CardRevenge(orders=orders) if orders else CardRevenge()
    game = play(Game.from_position(rules, {}, "red", {"red": [STUCK]}, top="red 5"), "tap")
    assert dict(game.chance_outcomes()) == pytest.approx({name: w / 100 for name, w in weights.items()})


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 7, 9])
def test_draw(count):
    assert sizes(settle(position(STUCK), "tap", f"draw {count}")) == [1 + count, 2, 2, 2]


def test_a_play_after_a_tap_begins_with_a_given_card_and_goes_on_with_any():
    game = play(position(f"blue 7, {STUCK}"), "tap", "draw 2", "green 6", "blue 1")
    assert offered(game) == {"green 6", "play nothing"}
    assert play(game.copy(), "play nothing").turn == "blue"
    assert offered(play(game, "play green 6")) == {"blue 7", "stop"}


def test_a_slide_that_was_held_before_the_tap_cannot_begin_the_play():
    game = play(position(f"blue slide, {STUCK}"), "tap", "draw 1", "blue 1")
    assert offered(game) == {"play nothing"}


@pytest.mark.parametrize("count", [1, 2])
def test_give_chosen_cards_to_one_chosen_player(count):
    game = play(position("blue 1, blue 2, blue 3"), "tap", f"give {count}")
    assert offered(game) == {f"give to {color}" for color in OTHERS}
    assert offered(play(game, "give to green")) == {"give blue 1", "give blue 2", "give blue 3"}
    play(game, *["give blue 3", "give blue 1"][:count])
    assert (sizes(game), game.turn) == ([3 - count, 2, 2, 2 + count], "blue")
    assert "blue 3" in game.hands["green"]


def test_giving_more_than_is_held_gives_all_and_goes_home():
    game = settle(position(STUCK), "tap", "give 2", "give to green", f"give {STUCK}")
    assert (sizes(game), game.scores) == ([5, 2, 2, 3], (1, 0, 0, 0))
    assert game.turn == "blue"  # The five new cards were not given by the order.


def test_take_a_random_card_from_a_chosen_player():
    game = play(position(STUCK, yellow="red 1, red 1, blue 1"), "tap", "take 1")
    assert offered(game) == {f"take from {color}" for color in OTHERS}
    odds = dict(play(game, "take from yellow").chance_outcomes())
    assert odds == pytest.approx({"red 1": 2 / 3, "blue 1": 1 / 3})
    assert offered(play(game, "red 1")) == {"red 1", "play nothing"}


def test_take_from_each():
    assert sizes(settle(position(STUCK), "tap", "take each")) == [4, 1, 1, 1]


def test_a_player_with_an_empty_hand_may_be_chosen_and_does_not_score():
    game = settle(position(STUCK, green=""), "tap", "take 1", "take from green")
    assert (sizes(game), game.scores, game.turn) == ([1, 2, 2, 0], (0,) * 4, "blue")


@pytest.mark.parametrize("card", ["blue 2", "blue 4", "green 11", "yellow slide"])
def test_a_card_played_by_order_is_alone_and_has_no_effect(card):
    game = play(position(f"{card}, blue 3, green 12"), "tap", "play any")
    assert offered(game) == {card, "blue 3", "green 12"}
    play(game, f"play {card}")
    assert (game.top_card, game.turn, game.turns) == (card, "blue", 1)


def test_a_sorry_played_by_order_hits_nobody():
    game = position("sorry, red 1", blue="sorry, blue 1")
    play(game, "play sorry", "make blue tap", "play any", "play sorry")
    assert (game.turn, offered(game)) == ("yellow", {"yellow 7", "yellow 9"})


def test_a_last_card_slide_played_by_order_binds_nobody():
    game = position("sorry, red 1", blue="green slide", yellow="green 3, red 3")
    play(game, "play sorry", "make blue tap", "play any", "play green slide")
    assert (offered(game), game.scores) == ({"green 3", "red 3"}, (0, 1, 0, 0))


@pytest.mark.parametrize("reversed", [False, True])
def test_hands_emptied_by_an_order_go_home_clockwise_from_the_tapper(reversed):
    def taken(**home):
        game = position(STUCK, home=home, reversed=reversed, blue="blue 9", yellow="yellow 9", green="green 8")
        return settle(game, "tap", "take each")

    assert (sizes(taken()), taken().scores) == ([4, 5, 5, 5], (0, 1, 1, 1))
    game = taken(yellow=3, green=3)
    assert (game.winners, game.scores) == ((2,), (0, 1, 4, 3))


def test_going_home_counts_from_the_tapper_and_not_from_the_first_seat():
    game = position("sorry, red 1", home={"red": 3, "green": 3}, green="green 8")
    assert settle(game, "play sorry", "make yellow tap", "take each").winners == (3,)


# An empty pile

TEN_CARDS = ", ".join(f"yellow {number}" for number in range(1, 11))


def test_an_empty_pile_is_refilled_from_under_the_top_card():
    game = position(STUCK, players=2, empty_pile="blue 1, blue 2", yellow=TEN_CARDS)
    assert dict(play(game, "tap", "draw 5").chance_outcomes()) == {"blue 1": 0.5, "blue 2": 0.5}
    assert (sizes(settle(game)), game.top_card) == ([3, 10], "red 5")


def test_a_hand_that_goes_home_draws_what_there_is():
    game = settle(position("red 8", players=2, empty_pile="", yellow=TEN_CARDS), "play red 8")
    assert (game.hands["red"], game.scores) == (("red 5",), (1, 0))


def test_a_hand_that_could_not_be_refilled_scores_again_only_after_holding_a_card():
    game = position(STUCK, players=2, empty_pile="", yellow=TEN_CARDS.replace("yellow 6", "blue 1"))
    settle(game, "tap", "give 1", "give to yellow", f"give {STUCK}")
    for order in ("draw 1", "give 1", "play any"):
        play(game, "tap", "draw 1", "tap", order)
        assert (game.hands["red"], game.scores, game.turn) == ((), (1, 0), "yellow")
    play(game, "tap", "give 1", "give to red", "give blue 1", "tap", "play any", "play blue 1")
    assert game.scores == (2, 0)


# What seats know


@pytest.mark.parametrize(
    ("steps", "observer", "holder", "card"),
    [
        (["give 1", "give to blue", "give blue 1"], "red", "blue", "blue 1"),
        (["take 1", "take from blue", "blue 7"], "blue", "red", "blue 7"),
    ],
    ids=["given", "taken"],
)
def test_a_card_that_changes_hands_is_known_to_the_two_alone(steps, observer, holder, card):
    game = play(position(f"blue 1, {STUCK}"), "tap", *steps)
    assert known(game, observer, holder) == {card}
    assert known(game, "green", holder) == set()


def test_a_swap_shows_each_the_hand_that_it_gave():
    game = settle(position(f"red 11, {STUCK}"), "play red 11", "swap hands with yellow")
    assert (known(game, "red", "yellow"), known(game, "yellow", "red")) == ({STUCK}, {"yellow 7", "yellow 9"})
    assert known(game, "blue", "red") == known(game, "blue", "yellow") == set()


@pytest.mark.parametrize(
    ("blue", "steps", "holder", "expected"),
    [
        pytest.param("red 8", ["play red 8"], "blue", {"blue 1"}, id="another card is played"),
        pytest.param("blue 9", ["tap", "play any", "play blue 1"], "blue", set(), id="it is played"),
        pytest.param("blue 9", ["tap", "give 1", "give to green", "give blue 9"], "blue", set(), id="it may have gone"),
        pytest.param("red 11", ["play red 11", "swap hands with green"], "green", {"blue 1"}, id="it is swapped"),
    ],
)  # fmt: skip
def test_a_card_is_known_only_while_it_is_sure_to_be_there(blue, steps, holder, expected):
    game = settle(position(f"blue 1, {STUCK}", blue=blue), "tap", "give 1", "give to blue", "give blue 1", *steps)
    assert known(game, "red", holder) == expected


@pytest.mark.parametrize(
    ("steps", "only"),
    [(["play blue 6"], "stop"), (["play red 2"], "take no other turn")],
    ids=["a run", "a 2"],
)
def test_a_player_is_asked_even_without_a_choice_so_that_nothing_leaks(steps, only):
    game = play(position(f"{steps[0].removeprefix('play ')}, {STUCK}"), *steps)
    assert (game.turn, offered(game)) == ("red", {only})
