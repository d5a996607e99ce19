"""The tactical net, learning from search, and the masters."""

import json
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from sorry_agents import arena, load, solver, train
from sorry_agents.compiled import board_tactics, net, revenge_features
from sorry_agents.compiled.self_play import ALTERNATIVE, PLAYED, SelfPlaySettings
from sorry_agents.compiled.sparse import FEATURE, MAX_ACTIVE
from sorry_agents.models.features import afterstates_of
from sorry_agents.models.nets import TacticalNet, load_net
from sorry_agents.nets import agent_from
from sorry_agents.runtime.pool import usable_cores
from sorry_agents.store import shipped
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.training.algorithms.value.self_play import SelfPlay
from sorry_agents.training.recipe_files import read_recipe
from sorry_env import CardRevenge, Classic, Game, SorryError, TimesTable
from sorry_env.internal import bits, has_hidden_cards, spread_seed
from sorry_env.lowlevel import action_buffer

from support import GOLDEN
from support.agents import ONE_PAWN, choices, tiny_train, until, weights_of
from support.secrets import with_other_secrets

TWO, HANDS = Classic(players=2), Classic(players=2, hand_size=5)
MASTERS = {"classic_2": TWO, "classic_4": Classic(), "hand_2": HANDS, "card_revenge": CardRevenge()}
LOOKAHEAD = {"algorithm": "lookahead", "net__policy": "tactical", "lookahead__moves": 256, "lookahead__minibatch": 128}


def features_of(game, seat):
    out, legal = np.zeros(MAX_ACTIVE, FEATURE), action_buffer(game.rules)
    return out[: net.value_features(*game.copy()._records, seat, True, legal, out)[0]]


def strengths(game, seat, module, name):
    """Of one field's features, by their place in it."""
    field, features = next(each for each in module._FIELDS.fields if each.name == name), features_of(game, seat)
    return np.bincount(features["number"], features["strength"], module._FIELDS.size)[
        field.start : field.start + field.size
    ]


def after(game, action):
    result = game.copy()
    result.step(action, resolve_chance=False)
    return result


def afterstates(rules, moves=150):
    """Of random play, with the seat that moved."""
    game, player = Game(rules, seed=2), load("random", rules)
    for _ in range(moves):
        yield after(game, player.move(game)), game.player
        game.step(player.move(game))
        if game.over:
            return


def test_a_set_of_cards_is_counted_whatever_its_size():
    sets = [2**size - 1 for size in range(64)] + np.random.default_rng(0).integers(2**63, size=200).tolist()
    assert [bits.size(members) for members in sets] == [members.bit_count() for members in sets]


def test_a_shot_is_the_chance_of_a_card_that_hits():
    shots = 0
    for game, seat in afterstates(Classic(pawns=1), 300):  # One pawn cannot block its own.
        if game.over:
            break
        expected = 0.0
        for card, odds in game.chance_outcomes():
            drawn = game.copy()
            drawn.apply_chance(card)
            moves = [move for move in drawn.legal_moves() if move.kind in ("move", "start")]
            expected += odds * len({victim for move in moves for victim in move.bumped})
        assert strengths(game, seat, board_tactics, "shot now").sum() / 2 == pytest.approx(expected, abs=1e-6)
        shots += expected > 0
    assert shots > 10


def test_a_hidden_hand_holds_the_card_that_hits_by_the_odds_of_a_deal():
    hands = {"red": ["3", "3", "5", "8", "12"]}
    game = Game.from_position(HANDS, {"red": [45], "yellow": [36]}, "red", hands)
    moved = next(after(game, move.action) for move in game.legal_moves() if move.card == "3")
    # A 12 lands on square 48 and a 10 slides over it. They are 7 of the 40 cards that red has not seen.
    expected = 1 - math.comb(33, 5) / math.comb(40, 5)
    assert strengths(moved, 0, board_tactics, "shot now").sum() / 2 == pytest.approx(expected)


@pytest.mark.parametrize(
    ("hand", "plays"),
    [
        (["red 3", "blue 4", "green 5"], 1),
        (["red 12", "blue 1", "blue 12", "sorry"], 3),
        (["red slide", "red 3", "red 8", "blue 6"], 2),
    ],
)
def test_a_hand_needs_one_play_for_each_run_slide_and_wild_card(hand, plays):
    game = Game.from_position(CardRevenge(players=2), {}, "yellow", {"red": hand}, top="green 9")
    assert strengths(game, 0, revenge_features, "plays").nonzero()[0].tolist() == [plays]


@pytest.mark.parametrize("rules", [Classic(hand_size=5), Classic(teams=True, hand_size=3), CardRevenge()], ids=str)
def test_the_features_hold_no_hidden_card(rules):
    game, player, swaps = Game(rules, seed=4), load("greedy", rules), 0
    for _ in range(150):
        twin = with_other_secrets(game, 1)
        for action in game.legal_actions()[:4]:
            swaps += "swap" in game.describe(action)
            mine, others = (features_of(after(each, action), game.player).tolist() for each in (game, twin))
            assert mine == others
        game.step(player.move(game))
        game = Game(rules, game.seed + 1) if game.over else game
    assert swaps or not isinstance(rules, CardRevenge)


@pytest.mark.parametrize(
    "rules", [Classic(players=3), Classic(teams=True, players=2, hand_size=11), CardRevenge(players=3)], ids=str
)
def test_the_compiled_net_equals_the_one_that_is_trained(rules):
    torch.manual_seed(0)
    module = TacticalNet(rules, (16, 8), 4)
    module.output.weight.data *= 30
    agent = agent_from(Checkpoint(rules, {"name": "tactical-value"}, module.tensors()), "net", rules)
    observations, masks, _ = choices(rules, moves=25)
    inputs, listed = afterstates_of(rules, observations, masks, tactical=True)
    outputs = module(*inputs)
    best = np.zeros(len(masks))
    np.maximum.at(best, listed[:, 0], outputs.gather(1, torch.tensor(listed[:, 2:])).softmax(1)[:, 0].detach().numpy())
    assert np.ptp(best) > 0.01
    assert agent.values(observations, masks) == pytest.approx(best, abs=1e-5)
    used = np.unique(inputs.features["number"][: inputs.spans.max()])
    assert np.isin(used, module.learning).all()
    plain = module.by_layers(inputs, module.embedding())
    blocked, plain = (torch.autograd.grad(each.sin().sum(), list(module.parameters())) for each in (outputs, plain))
    torch.testing.assert_close(blocked, plain, rtol=1e-3, atol=1e-3)
    load_net(twin := TacticalNet(rules, (16, 8), 4), agent.checkpoint().tensors)
    torch.testing.assert_close(twin(*inputs), outputs)


def chance_ahead(agent, game, action):
    """The plain version of looking ahead."""

    def best_for_seat(position):
        value = agent.values(position.observation()[None], position.action_mask()[None])[0]
        return value if position.player == game.player else 1 - value

    moved, total, others_moved = after(game, action), 0, False
    if has_hidden_cards(game.rules):
        moved.resolve_chance()
        while not moved.over and not (others_moved and moved.player == game.player):
            others_moved |= moved.player != game.player
            moved.step(agent.move(moved))
        return moved.returns[game.player] > 0 if moved.over else best_for_seat(moved)
    for card, odds in moved.chance_outcomes():
        drawn = moved.copy()
        drawn.apply_chance(card)
        total += odds * best_for_seat(drawn)
    return total


@pytest.mark.parametrize("rules", [TWO, HANDS, CardRevenge()], ids=str)
def test_a_margin_is_what_looking_ahead_finds_between_the_move_and_its_alternative(rules):
    agent, hidden = load("master", rules), has_hidden_cards(rules)
    settings = SelfPlaySettings(np.uint64(3), 0.7, 0.0, not hidden, 1.0, not hidden)
    moves, game = SelfPlay(rules, 2, 1).play(agent.net, settings), Game(rules, int(spread_seed(3, 1)[0]))
    for step in moves.steps:
        listed = {action: features_of(after(game, action), game.player).tolist() for action in game.legal_actions()}
        played, alternative = (
            next((action for action in listed if listed[action] == moves.features[slice(*span)].tolist()), None)
            for span in step["spans"][[PLAYED, ALTERNATIVE]]
        )
        if step["compared"]:
            margin = chance_ahead(agent, game, played) - chance_ahead(agent, game, alternative)
            assert step["margin"] == pytest.approx(margin, abs=1e-5)
        game.step(played)
    assert game.over
    assert moves.steps["compared"].sum() > 10


def test_learning_from_search_resumes_and_takes_init(tmp_path):
    calm = tiny_train(tmp_path / "calm", **LOOKAHEAD)
    tiny_train(tmp_path / "cut", until(400), **LOOKAHEAD, checkpoints=100)
    assert weights_of(train(resume=tmp_path / "cut")) == weights_of(calm)
    assert weights_of(tiny_train(tmp_path / "blind", **LOOKAHEAD, lookahead__compare=0)) != weights_of(calm)
    warm = tiny_train(tmp_path / "warm", **LOOKAHEAD, init=calm.folder)
    assert load(min(warm.folder.glob("checkpoints/*")), calm.result.rules).digest == weights_of(calm)


def test_a_tactical_net_imitates_the_expert(tmp_path):
    sizes = {"rules__pawns": 4, "net__hidden": [32, 16], "imitation__choices": 4000, "imitation__minibatch": 128}
    run = tiny_train(tmp_path, **LOOKAHEAD, **sizes, init="expert", steps=2, evaluation__games=1000)
    assert run.progress[0]["low"] > 0.55


@pytest.mark.slow
def test_learning_from_search_comes_near_perfect_play(tmp_path):
    settings = {"rules": ONE_PAWN, "steps": 500_000, "lookahead.moves": 8192, "lookahead.minibatch": 256}
    run = train("solvable_lookahead", tmp_path, settings | {"evaluation.final_games": 0, "threads": 1})
    assert solver.solve(ONE_PAWN).loss(run.folder).per_game < 0.001


def test_early_margins_with_hands_are_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="games no longer end"):
        tiny_train(tmp_path, **LOOKAHEAD, rules__hand_size=2, rules__max_turns=100, steps=2)


def test_threads_0_stands_for_all_cores():
    assert read_recipe("solvable_lookahead").threads == usable_cores() <= os.cpu_count()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithm": "ppo"}, "is a value net"),
        ({"rules": TimesTable(), "lookahead.warm_up": 1}, "no features for times_table"),
    ],
)
def test_what_the_tactical_net_cannot_do_is_refused(changes, message, tmp_path):
    with pytest.raises(SorryError, match=message):
        train("solvable_lookahead", tmp_path / "run", changes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", MASTERS)
def test_a_master_is_small_comes_from_its_recipe_and_keeps_its_values(name):
    recipe, path = read_recipe(f"master_{name}"), shipped.MASTERS_FOLDER / f"{name}.safetensors"
    checkpoint, master = Checkpoint.read(path), load("master", MASTERS[name])
    assert shipped.net_path("master", recipe.rules) == path
    assert path.stat().st_size < 2_000_000
    assert (checkpoint.rules, checkpoint.notes["algorithm"], master.name) == (MASTERS[name], "lookahead", "master")
    assert checkpoint.notes["steps"] == pytest.approx(recipe.steps, rel=0.01)
    golden = json.loads((GOLDEN / "master-values.json").read_text())[name]
    assert master.values(*choices(recipe.rules, size=len(golden))[:2]) == pytest.approx(golden, abs=1e-4)


@pytest.mark.slow
def test_master_beats_expert():
    assert arena.run(["master", "expert"], HANDS, 4000).agents[0].low > 0.51


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", [Classic(players=3), Classic(players=2, replace=True), TimesTable()], ids=str)
def test_under_other_rules_master_is_expert_and_says_so(rules):
    master = load("master", rules)
    assert (master.name, master.digest) == ("expert", load("expert", rules).digest)
    assert load("MASTER", Classic(players=2, scoring="points", max_turns=500)).name == "master"


def test_a_users_run_called_master_keeps_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("master").mkdir()
    assert load("master", TWO).net.tactical
    shutil.copy(shipped.expert_path(TWO), "master/best.safetensors")
    with pytest.warns(UserWarning, match="not the built-in agent"):
        assert load("master", TWO).digest == load("expert", TWO).digest
