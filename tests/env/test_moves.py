"""Moves as objects, and the three rule fields that the printed rules ask for."""

import copy
import dataclasses
import json
import pickle
import random
from collections import Counter
from unittest import mock

import msgspec
import pytest

import sorry_env
from sorry_agents import Bot
from sorry_env import CardRevenge, Classic, Game, IllegalActionError, Leg, Replay, TimesTable

from support.games import RULE_SETS, every_rule_set, moves, out, play, random_action, right_answer

BOARD_RULES = {name: rules for name, rules in RULE_SETS.items() if not isinstance(rules, CardRevenge)}


def standing(game):
    return Counter((color, place) for color, places in game.pawns.items() for place in places)


def applied(move, board):
    board = board.copy()
    changes = [(leg.color, leg.start, leg.end) for leg in move.legs]
    for color, start, end in [*changes, *((color, place, "start") for color, place in move.bumped)]:
        assert board[color, start] > 0, f"{move!r} moves a pawn that is not there"
        board[color, start] -= 1
        board[color, end] += 1
    return board


def board_after(game, move):
    """Start's question comes before the move; all others come after it."""
    game = game.copy()
    game.step(move, resolve_chance=False)
    if isinstance(game.rules, TimesTable) and move.kind in ("start", "sorry") and not game.over:
        game.apply_chance("dice 1 1")
        play(game, f"answer {right_answer(game)}" if game.legal_actions() else "right")
    return standing(game)


@pytest.mark.parametrize("rules", BOARD_RULES.values(), ids=BOARD_RULES)
def test_legs_and_bumps_give_the_next_board(rules):
    rng, game, kinds = random.Random(0), Game(rules, seed=0), set()
    for _ in range(250):
        game = Game(rules, rng.randrange(2**32)) if game.over else game
        legal = [] if game.question else game.legal_moves()
        for move in rng.sample(legal, min(len(legal), 6)):
            assert applied(move, standing(game)) == board_after(game, move)
            kinds.add(move.kind)
        game.step(random_action(game, rng))
    assert {"start", "move"} <= kinds


@every_rule_set
def test_moves_are_the_legal_actions_and_step_as_they_do(rules):
    rng, game = random.Random(1), Game(rules, seed=1)
    for _ in range(30):
        if game.over:
            break
        legal, twin = game.legal_moves(), game.copy()
        assert [move.action for move in legal] == game.legal_actions()
        move = rng.choice(legal)
        assert str(move) == game.describe(move.action)
        assert pickle.loads(pickle.dumps(move)) == move
        game.step(move)
        twin.step(move.action)
        assert game.to_json() == twin.to_json()
    assert Game(rules, resolve_chance=False).legal_moves() == []


def only_move(rules, pawns, card, kind):
    game = Game.from_position(rules, pawns, "red", {"red": [card]})
    (move,) = [move for move in game.legal_moves() if move.kind == kind]
    return game, move


def test_a_move_tells_its_card_way_and_victims():
    _, move = only_move(Classic(players=2), {"red": [13], "yellow": [18]}, "3", "move")
    assert (move.card, move.legs) == ("3", (Leg("red", 13, 19, (13, 14, 15, 16)),))
    assert move.bumped == (("yellow", 18),)
    with pytest.raises(dataclasses.FrozenInstanceError):
        move.card = "4"


def test_a_pawn_that_moves_and_is_swept_is_hit_where_its_leg_ends():
    _, move = only_move(Classic(players=2), {"red": [18], "yellow": [16]}, "11", "switch")
    assert [(leg.color, leg.start, leg.end) for leg in move.legs] == [("red", 18, 19), ("yellow", 16, 18)]
    assert move.bumped == (("yellow", 18),)
    assert str(move) == "11: red 18 to 16, sliding to 19, switching with yellow 16, bumping yellow 16"


def test_a_move_of_another_position_is_refused_though_its_number_is_legal():
    _, stale = only_move(Classic(players=2), {"red": [20]}, "3", "move")
    game, fresh = only_move(Classic(players=2), {"red": [40]}, "3", "move")
    assert stale.action == fresh.action
    with pytest.raises(IllegalActionError, match=r"red 20 to 23.* is illegal"):
        game.step(stale)
    assert out(game) == {"red": [40]}


def test_the_env_takes_moves():
    env = sorry_env.env(Classic())
    env.reset(seed=0)
    env.step(env.game.legal_moves()[0])
    assert env.game.turns == 1


def test_card_revenge_moves_name_cards_and_players():
    hands = {"red": ["sorry", "blue 9"]}
    game = Game.from_position(CardRevenge(players=3), turn="red", hands=hands, top="red 5")
    assert [(move.kind, move.card, move.legs) for move in game.legal_moves()] == [("play", "sorry", ())]
    play(game, "play sorry")
    assert [(move.kind, move.target) for move in game.legal_moves()] == [("make tap", "blue"), ("make tap", "yellow")]
    play(game, "make blue tap", "give 1", "give to red")
    assert {(move.kind, move.target) for move in game.legal_moves()} == {("give", "red")}


def test_answers_are_moves():
    rules = TimesTable(players=2, answers="agent", dice_sides=6)
    game = play(Game.from_position(rules, turn="red", hands={"red": ["1"]}), "1: red start to 4", "dice 2 3")
    assert [(move.kind, move.answer) for move in game.legal_moves()] == [
        *(("answer", number) for number in range(37)),
        ("too late", None),
    ]


STUCK = {"red": ["sorry", "3", "3", "5", "5", "8", "8"]}


def test_as_printed_a_sorry_lets_a_pawn_out_and_must():
    assert set(moves(Game.from_position(TimesTable(players=2), turn="red", hands=STUCK))) == {
        f"{card}: discard" for card in STUCK["red"]
    }
    game = Game.from_position(TimesTable.printed(players=2), turn="red", hands=STUCK)
    assert list(moves(game)) == ["sorry: red start to 4"]
    play(game, "sorry: red start to 4", "dice 2 2")
    assert game.question.sticker == "start"
    assert Game.from_observation(game.rules, game.observation()).question == game.question
    assert out(play(Game.from_json(game.to_json()), "right")) == {"red": [4]}


def test_a_sorry_onto_the_circle_is_offered_once():
    game = Game.from_position(Classic(sorry_starts=True), {"blue": [4]}, "red", {"red": ["sorry"]})
    assert [(move.kind, str(move)) for move in game.legal_moves()] == [
        ("sorry", "sorry: red start to 4, bumping blue 4")
    ]


def test_printed_sets_two_fields_and_keeps_the_encoding():
    assert TimesTable.printed(players=3) == TimesTable(players=3, sorry_starts=True, displaced_slides=True)
    assert TimesTable.printed().layout is TimesTable().layout


@pytest.mark.parametrize(
    ("slides", "pawns", "after"),
    [
        (False, {"red": [9], "blue": [11], "yellow": [20]}, {"red": [20], "blue": [11], "yellow": [9]}),
        (True, {"red": [9], "blue": [11], "yellow": [20]}, {"red": [20], "yellow": [13]}),
        (True, {"red": [9], "yellow": [12]}, {"yellow": [13]}),  # over the pawn that displaced it
        (True, {"red": [31], "yellow": [20]}, {"red": [20], "yellow": [31]}),  # its own slide
        (True, {"red": [9], "yellow": [24]}, {"red": [28], "yellow": [13]}),  # both slide
    ],
)
def test_a_displaced_pawn_slides_only_under_the_field(slides, pawns, after):
    game = Game.from_position(Classic(displaced_slides=slides), pawns, "red", {"red": ["11"]})
    (move,) = [move for move in game.legal_moves() if move.kind == "switch" and move.legs[1].color == "yellow"]
    expected = applied(move, standing(game))
    game.step(move)
    assert out(game) == after
    assert standing(game) == expected


@pytest.mark.parametrize(
    ("any_play", "offered"), [(False, ["play nothing"]), (True, ["play blue slide", "play nothing"])]
)
def test_after_a_tap_a_held_slide_may_lead_only_under_the_field(any_play, offered):
    rules = CardRevenge(players=2, any_play_after_tap=any_play)
    game = Game.from_position(rules, turn="red", hands={"red": ["blue slide", "green 9"], "yellow": []}, top="red 5")
    assert list(moves(play(game, "tap", "draw 1", "blue 9"))) == offered


def test_moves_and_views_that_are_read_late_tell_of_the_position_that_they_were_made_in():
    rules, late, early = Classic(players=2, hand_size=3), [], []

    class Keeper(Bot):
        def choose(self, view, moves):
            late.append((view, moves))
            return moves[0]

    class Reader(Bot):
        def choose(self, view, moves):
            early.append(pickle.dumps((view, moves)))
            return moves[0]

    for bot in Keeper, Reader:
        Replay.record(rules, [bot])
    assert len(late) > 50
    for (view, unread), (read_view, read_moves) in zip(late, map(pickle.loads, early), strict=True):
        assert (str(view), view.observation.tolist()) == (str(read_view), read_view.observation.tolist())
        assert list(map(dataclasses.astuple, unread)) == list(map(dataclasses.astuple, read_moves))
        assert (unread, set(unread)) == (read_moves, set(read_moves))


def test_a_move_or_a_view_that_is_unread_is_serialised_whole():
    def fresh():
        return Game.from_text("classic players=2; red 13 cards 3; yellow 18").legal_moves()[0]

    class Dumper(Bot):
        def choose(self, view, moves):
            assert vars(view).keys() == {field.name for field in dataclasses.fields(view)}
            assert view.rng is view.rng
            return moves[0]

    whole = json.loads(json.dumps(dataclasses.asdict(fresh())))
    assert whole["bumped"] == [["yellow", 18]]
    assert json.loads(json.dumps(fresh(), default=vars)) == json.loads(msgspec.json.encode(fresh())) == whole
    assert fresh() == mock.ANY
    Replay.record(Classic(players=2, pawns=1, hand_size=2), [Dumper])


def test_a_deep_copy_is_a_plain_copy(monkeypatch):
    game = Game(Classic())
    monkeypatch.delattr(Game, "to_json")
    twin = copy.deepcopy(game)
    twin.step(twin.legal_actions()[0])
    assert (game.turns, twin.turns) == (0, 1)
