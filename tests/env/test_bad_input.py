"""Bad input gets an error that names the cause, and changes nothing."""

import dataclasses
import json
import random

import numpy as np
import pytest
import torch

import sorry_env
from sorry_env import (
    AgentError,
    Batch,
    CardRevenge,
    Classic,
    Game,
    IllegalActionError,
    PositionError,
    Replay,
    RulesError,
    SorryError,
    TimesTable,
    accuracy,
    afterstates,
    drawing,
    make_rules,
)
from sorry_env.adapters.gym import SorryGymEnv, SorryVectorEnv
from sorry_env.sb3 import SorryVecEnv

from support.games import Seeded, every_layout, finish, play

NAN = float("nan")

# Actions


@every_layout
def test_every_action_outside_the_mask_is_refused(rules):
    game = Game(rules)
    for action in np.flatnonzero(game.action_mask() == 0):
        with pytest.raises(IllegalActionError):
            game.step(action)


def test_a_refusal_lists_the_legal_moves_in_words():
    game = Game.from_position(Classic(), {"red": [20]}, "red", {"red": ["10"]})
    with pytest.raises(IllegalActionError, match=r"red may play .*10: red 20 to 30.*10: red 20 to 19"):
        game.step(0)


def test_a_batch_names_the_game_at_fault_and_wants_one_action_each():
    batch = Batch(Classic(), 3)
    actions = batch.masks.argmax(axis=1)
    with pytest.raises(IllegalActionError, match="in game 1"):
        batch.step([actions[0], -1, actions[2]])
    with pytest.raises(IllegalActionError, match="shape"):
        batch.step(actions[:2])
    batch.step(torch.tensor(actions))
    assert batch.game(0).turns == 1


def test_actions_and_chance_wait_for_each_other():
    game = Game.from_position(Classic(max_turns=2), {}, "red", {"red": ["3"]})
    with pytest.raises(IllegalActionError, match="no chance is due"):
        game.apply_chance("3")
    (action,) = game.legal_actions()
    game.step(action, resolve_chance=False)
    with pytest.raises(IllegalActionError, match="chance comes first"):
        game.step(action)
    for outcome in ("6", "right", 3, None):
        with pytest.raises(IllegalActionError, match="the outcomes are '1', '2'"):
            game.apply_chance(outcome)
    with pytest.raises(IllegalActionError, match="the game is over"):
        play(game, "3", "3: pass").step(action)


# Positions

TWO = Classic(players=2)
REVENGE = CardRevenge(players=2)


@pytest.mark.parametrize(
    ("rules", "position", "cause"),
    [
        (TWO, {"pawns": {"red": [5], "yellow": [5]}}, "share square 5"),
        (TWO, {"pawns": {"red": ["s2", "s2"]}}, "share a square"),
        (TWO, {"pawns": {"red": [60]}}, "cannot be on 60"),
        (TWO, {"pawns": {"red": [-1]}}, "cannot be on -1"),
        (TWO, {"pawns": {"red": ["s6"]}}, "cannot be on 's6'"),
        (TWO, {"pawns": {"red": [5, 6, 7, 8, 10]}}, "5 pawns"),
        (TWO, {"pawns": {"red": ["home"] * 4}}, "already won"),
        (TWO, {"pawns": {"blue": [5]}}, "blue does not play"),
        (TWO, {"pawns": {"rde": [5]}}, "did you mean 'red'"),
        (TWO, {"pawns": {"red": 5}}, "must be a list"),
        (TWO, {"pawns": [5]}, "must map colours"),
        (TWO, {"turn": "green"}, "green does not play"),
        (TWO, {"turn": "red", "hands": {"red": ["6"]}}, "unknown card '6'"),
        (TWO, {"turn": "red", "hands": {"red": ["1", "2"]}}, "given 2 cards"),
        (TWO, {"turn": "red", "hands": {"yellow": ["1"]}}, "can hold 0"),
        (TWO, {"discards": ["2"] * 5}, "more '2' cards"),
        (TWO, {"top": "red 5"}, "has no 'top'"),
        (TWO, {"pawns": {"red": ["s5"]}, "waiting": {"red": ["s5"]}}, "waiting"),
        (Classic(replace=True), {"discards": ["2"]}, "no discards"),
        (Classic(teams=True), {"pawns": {"blue": ["home"] * 4, "green": ["home"] * 4}}, "already won"),
        (TimesTable(), {"waiting": {"red": ["s5"]}}, "waiting"),
        (TimesTable(), {"pawns": {"red": [5]}, "waiting": {"red": [5]}}, "only on s1-s5"),
        (REVENGE, {"pawns": {"red": [5]}}, "start or home"),
        (REVENGE, {"pawns": {"red": ["home"] * 4}}, "must not have won"),
        (REVENGE, {"hands": {"red": ["red 13"]}}, "unknown card"),
        (REVENGE, {"hands": {"red": ["red slide"]}, "top": "red slide"}, "more 'red slide' cards"),
    ],
)
def test_impossible_positions(rules, position, cause):
    with pytest.raises(PositionError, match=cause):
        Game.from_position(rules, **position)


# Rules


@pytest.mark.parametrize(
    ("game", "fields", "named"),
    [
        (Classic, {"players": 1}, "players"),
        (Classic, {"players": 5}, "players"),
        (Classic, {"players": 2.5}, "players"),
        (Classic, {"teams": True, "players": 3}, "teams"),
        (Classic, {"teams": True, "players": 2, "colors": ["red", "blue"]}, "colors"),
        (Classic, {"teams": "yes"}, "teams"),
        (Classic, {"colors": ["red", "blue"]}, "colors"),
        (Classic, {"players": 2, "colors": ["red", "red"]}, "colors"),
        (Classic, {"players": 2, "colors": ["red", "pink"]}, "colour 'pink'"),
        (Classic, {"scoring": "points", "pawns": 3}, "pawns"),
        (Classic, {"scoring": "point"}, "scoring.*did you mean 'points'"),
        (Classic, {"pawns": 0}, "pawns"),
        (Classic, {"pawns": 5}, "pawns"),
        (Classic, {"hand_size": -1}, "hand_size"),
        (Classic, {"hand_size": 12}, "hand_size can be 11"),
        (Classic, {"hand_size": 15, "players": 3}, "hand_size can be 14"),
        (Classic, {"hand_size": 12, "players": 2, "teams": True}, "hand_size can be 11"),
        (Classic, {"max_turns": 0}, "max_turns"),
        (Classic, {"version": 1}, "version"),
        (TimesTable, {"accuracy": 1.1}, "accuracy"),
        (TimesTable, {"accuracy": -0.1}, "accuracy"),
        (TimesTable, {"accuracy": NAN}, "accuracy"),
        (TimesTable, {"accuracy": "high"}, "accuracy"),
        (TimesTable, {"accuracy": [0.5, 0.5]}, "accuracy"),
        (TimesTable, {"accuracy": np.ones((4, 5, 5))}, "accuracy"),
        (TimesTable, {"accuracy": np.ones((4, 12, 13))}, "accuracy"),
        (TimesTable, {"accuracy": np.full((4, 12, 12), 2.0)}, "accuracy"),
        (TimesTable, {"dice_sides": 8}, "dice_sides"),
        (TimesTable, {"zero_as_ten": True}, "zero_as_ten"),
        (TimesTable, {"operation": "divide"}, "operation"),
        (TimesTable, {"miss": "back"}, "miss"),
        (TimesTable, {"answers": "child"}, "answers"),
        (TimesTable, {"seconds": 0}, "seconds"),
        (CardRevenge, {"number_cards": 0}, "number_cards"),
        (CardRevenge, {"number_cards": [1] * 5 + [0] * 7}, "number_cards.*too few to deal"),
        (CardRevenge, {"number_cards": [1, 2]}, "number_cards"),
        (CardRevenge, {"slides": [1, 1]}, "slides"),
        (CardRevenge, {"safety_zones": -1}, "safety_zones"),
        (CardRevenge, {"sorry_cards": 1000}, "sorry_cards"),
        (CardRevenge, {"orders": {"draw 1": -1, "draw 2": 2}}, "orders"),
        (CardRevenge, {"orders": {"draw 1": NAN}}, "orders"),
        (CardRevenge, {"orders": {"draw 1": float("inf")}}, "orders"),
        (CardRevenge, {"orders": {"draw 1": 0}}, "orders"),
        (CardRevenge, {"orders": {}}, "orders"),
        (CardRevenge, {"orders": {"draw 10": 1}}, "orders"),
    ],
)
def test_bad_rules_name_the_field(game, fields, named):
    with pytest.raises(RulesError, match=named):
        game(**fields)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"game": "clasic"}, "did you mean 'classic'"),
        ({"hand_sise": 5}, "did you mean 'hand_size'"),
        ({"game": "times_table", "teams": True}, "no setting 'teams'"),
    ],
)
def test_unknown_names_in_rules(fields, cause):
    with pytest.raises(RulesError, match=cause):
        make_rules(**fields)


@every_layout
def test_rules_are_frozen_hashable_and_survive_json(rules):
    assert {make_rules(**json.loads(json.dumps(rules.to_dict())))} == {rules}
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 2


def test_a_game_that_cannot_end_is_truncated():
    game = Game(TimesTable(accuracy=0, max_turns=200))
    finish(game, random.Random(0))
    assert (game.truncated, game.turns, game.returns) == (True, 200, (0,) * 4)


def test_players_who_only_wait_and_miss_are_truncated_too():
    waiting = {"red": ["s5"], "yellow": ["s5"]}
    game = Game.from_position(TimesTable(players=2, accuracy=0, max_turns=200), waiting, waiting=waiting)
    assert (game.truncated, game.turns) == (True, 200)


# Other arguments


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: Game("classic"), RulesError, "expected rules"),
        (lambda: Game(Classic), RulesError, "expected rules"),
        (lambda: Game(TWO, seed=-1), SorryError, "seed"),
        (lambda: Game(TWO, seed=2**64), SorryError, "seed"),
        (lambda: Game(TWO, seed=0.5), SorryError, "seed"),
        (lambda: Game(TWO, first=2), SorryError, "seat"),
        (lambda: Game(TWO, first="blue"), SorryError, "seat"),
        (lambda: Game(TWO).observation(2), SorryError, "seat"),
        (lambda: Game(TWO).action_mask(-1), SorryError, "seat"),
        (lambda: Batch(TWO, 0), SorryError, "size"),
        (lambda: Batch(TWO, 1_000_001), SorryError, "size .* to 1,000,000"),
        (lambda: SorryVectorEnv(TWO, 1_000_001), SorryError, "num_envs .* to 1,000,000"),
        (lambda: SorryVecEnv(TWO, 1_000_001), SorryError, "num_envs .* to 1,000,000"),
        (lambda: Game(TWO).playouts(1_000_001), SorryError, "count .* to 1,000,000"),
        (lambda: Batch(TWO, 2).observe([0, 2]), SorryError, "seats"),
        (lambda: Batch(TWO, 2).reset(first=-1), SorryError, "first"),
        (lambda: Batch(TWO, 2).reset(seeds=[1]), SorryError, "seeds"),
        (lambda: Batch(TWO, 2).reset(where=[True]), SorryError, "where"),
        (lambda: Batch(TWO, 2).game(2), SorryError, "index"),
        (lambda: sorry_env.env(TWO, on_illegal="ignore"), SorryError, "on_illegal"),
        (lambda: sorry_env.env(TWO, render_mode="movie"), SorryError, "render_mode"),
        (lambda: sorry_env.env(TWO, players=3), RulesError, "not both"),
        (lambda: sorry_env.env(TWO, game="card_revenge"), RulesError, "card_revenge"),
        (lambda: Replay.record(TWO, Seeded()), AgentError, "give a list of 1 to 2 agents"),
        (lambda: drawing.text(Game(TWO), "Ann"), SorryError, "names must be a list"),
        (lambda: drawing.picture(Game(TWO), "Ann"), SorryError, "names must be a list"),
        (lambda: drawing.save_gif(Game(TWO), "game.gif"), SorryError, "expected a sorry_env.Replay"),
        (lambda: accuracy.to_json(Game(TimesTable()).facts), SorryError, "one seat's"),
        (lambda: setattr(sorry_env.env(TWO), "max_cycles", 0), SorryError, "max_cycles"),
        (lambda: SorryGymEnv(TWO, opponents=[]), AgentError, "opponents"),
        (lambda: SorryGymEnv(TWO, opponents=3), AgentError, "act method"),
        (lambda: SorryGymEnv(TWO, opponents=Seeded(), shaping=NAN), SorryError, "shaping"),
    ],
)
def test_bad_arguments(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_seats_without_a_name_go_by_their_colours():
    game = Game(TWO, first="yellow")
    game.step(game.legal_actions()[0])
    assert drawing.text(game, ["Ann"]) == drawing.text(game, ["Ann", ""])
    assert drawing.picture(game, ["Ann"]) == drawing.picture(game, ["Ann", ""]) != drawing.picture(game)


def test_a_replay_of_moves_can_be_saved():
    game = Game(TWO, first=0, resolve_chance=False)
    game.apply_chance("1")
    (move,) = game.legal_moves()
    assert Replay.from_json(Replay(TWO, 0, ("1", move)).to_json()).events == ("1", move.action)


# Observations and saved games


@pytest.mark.parametrize("other", [Classic(players=3), Classic(hand_size=5), Classic(pawns=3), TimesTable()], ids=repr)
def test_an_observation_from_other_rules_is_refused(other):
    with pytest.raises(SorryError, match="observation"):
        Game.from_observation(Classic(), Game(other).observation())


@pytest.mark.parametrize(
    ("rules", "other"),
    [(Classic(), Classic(pawns=3)), (Classic(), Classic(scoring="points")), (TimesTable(), TimesTable(miss="undo"))],
    ids=repr,
)
def test_afterstates_refuse_an_observation_from_other_rules(rules, other):
    games = Game(rules), Game(other)
    with pytest.raises(PositionError, match="row 1"):
        afterstates(rules, [game.observation() for game in games], [game.action_mask() for game in games])


@every_layout
def test_afterstates_refuse_a_mask_that_does_not_fit(rules):
    game = Game(rules)
    with pytest.raises(PositionError, match="row 1"):
        afterstates(rules, [game.observation()] * 2, [game.action_mask(), 1 - game.action_mask()])
    with pytest.raises(PositionError, match="row 0"):
        afterstates(rules, [game.observation(1 - min(game.player, 1))], [game.action_mask()])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "not in the format"),
        (lambda text: b"\xff\x00\x80", "UTF-8"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
        (lambda text: text.replace('"pile"', '"heap"'), "pile"),
        (lambda text: text.replace('"places": [0', '"places": [300'), "places"),
        (lambda text: text.replace('"places": [0', '"places": [99'), "off the board"),
        (lambda text: text.replace('"discards": [0', '"discards": [1'), "cards do not add up"),
        (lambda text: text.replace('"facts": []', '"facts": [[0, 7, 8, 1, 2]]'), "counters"),
        (lambda text: text.replace('"facts": []', '"facts": [[0, 7, 8, 0, 0]]'), "counters"),
        (lambda text: text + " " * 8_000_000, "limit of 8 MB"),
    ],
)
def test_a_damaged_saved_game(damage, cause):
    with pytest.raises(PositionError, match=cause):
        Game.from_json(damage(Game(Classic()).to_json()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_game_may_come_as_bytes(encoding):
    text = Game(Classic(), 2**64 - 1).to_json()
    assert Game.from_json(text.encode(encoding)).to_json() == text
