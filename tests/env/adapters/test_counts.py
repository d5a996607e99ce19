"""Counts and bonuses, against what the Moves of the same games say."""

import dataclasses
from collections import Counter

import gymnasium
import numpy as np
import pytest

from sorry_env import CardRevenge, Classic, Game, SorryError, TimesTable
from sorry_env.sb3 import SorryVecEnv

from support.games import Seeded, answer_action, every_rule_set, last_legal, right_answer

pytestmark = pytest.mark.slow  # Counting compiles each game anew.

BOARD = ["bumps", "bumped", "slides", "starts", "home", "passes"]
KINDS = {Classic: BOARD, TimesTable: [*BOARD, "questions", "misses"]}
KINDS[CardRevenge] = ["plays", "taps", "sorries", "swaps", "home"]
CARD_KINDS = {"play": "plays", "tap": "taps", "make tap": "sorries", "swap": "swaps"}


class MostlyRight(Seeded):
    def __init__(self, rules):
        self._rules = rules

    def act(self, observations, masks, seeds=None):
        actions = super().act(observations, masks, seeds)
        for row in np.flatnonzero(seeds % 4) if getattr(self._rules, "answers", "") == "agent" else ():
            if (game := Game.from_observation(self._rules, observations[row])).question:
                actions[row] = answer_action(self._rules, right_answer(game))
        return actions

    def move(self, game):
        return int(self.act(game.observation()[None], game.action_mask()[None], np.uint64([game.move_seed]))[0])


def seat_of(rules, color):
    return next(seat for seat, name in enumerate(rules.seat_names) if color in name)


def counts_of(move, seat, rules):
    if isinstance(rules, CardRevenge):
        return Counter([(CARD_KINDS[move.kind], seat)] if move.kind in CARD_KINDS else [])
    counts = Counter(("bumped", seat_of(rules, color)) for color, _ in move.bumped)
    counts["bumps", seat] = len(move.bumped)
    counts["slides", seat] = sum(leg.end != leg.path[-1] for leg in move.legs)
    counts["starts", seat] = sum(leg.start == "start" for leg in move.legs)
    counts["passes", seat] = int(move.kind in ("pass", "discard"))
    counts["home", seat] = sum(leg.end == "home" for leg in move.legs) * isinstance(rules, Classic)
    return counts


def counted_from_moves(rules, seed, agent):
    game, total, last = Game(rules, seed, resolve_chance=False), Counter(), Counter()
    while not game.over:
        seat, question = game.player, game.question
        missed = sum(fact.missed for fact in game.facts[seat].values())
        if outcome := game._draw():
            game.apply_chance(outcome)
        else:
            moves = {move.action: move for move in game.legal_moves()}
            move = moves[agent.move(game)] if len(moves) > 1 else next(iter(moves.values()))
            if not question:
                total += (last := counts_of(move, seat, rules))
            game.step(move, resolve_chance=False)
        if question:
            missed = sum(fact.missed for fact in game.facts[seat].values()) - missed
            total += Counter({("questions", seat): 1, ("misses", seat): missed})
            if missed and (question.sticker == "start" or (rules.miss == "undo" and question.sticker in "red blue")):
                total, last = total - last, Counter()
    if not isinstance(rules, Classic):  # No move says that a pawn stays Home.
        total += Counter({("home", seat_of(rules, color)): own.count("home") for color, own in game.pawns.items()})
    return total


@every_rule_set
def test_counts_equal_those_of_the_moves(rules):
    rules = dataclasses.replace(rules, max_turns=min(rules.max_turns, 300))
    agent, seen = MostlyRight(rules), Counter()
    env = gymnasium.make(f"sorry/{rules.name}-v0", rules=rules, opponents=agent, counts=True).unwrapped
    for seed in range(3):
        infos = [env.reset(seed=seed)[1]]
        while not env.game.over:
            infos.append(env.step(agent.move(env.game))[-1])
        assert list(infos[0]["counts"]) == KINDS[type(rules)]
        sums = {kind: sum(info["counts"][kind] for info in infos) for kind in KINDS[type(rules)]}
        found = Counter({(kind, seat): count for kind in sums for seat, count in enumerate(sums[kind].tolist())})
        assert +found == counted_from_moves(rules, env.game.seed, agent)
        seen += found
    assert seen.total() > 20


@pytest.mark.parametrize("threads", [1, 2])
def test_counting_changes_no_game_and_a_bonus_adds_the_learners_own_counts(threads):
    rules, bonuses = Classic(teams=True, pawns=2), {"bumps": 0.5, "Bumped": -0.25}
    plain, counting, paid = (
        gymnasium.make_vec("sorry/classic-v0", 128, rules=rules, threads=threads, **options)
        for options in ({}, {"counts": True}, {"bonuses": bonuses})
    )
    for env in plain, counting, paid:
        env.reset(seed=1)
    extras = []
    for _ in range(40):
        actions, restarting = last_legal(plain.action_masks()), plain._games.ended.copy()
        first, second, third = (env.step(actions) for env in (plain, counting, paid))
        assert np.array_equal(first[0], second[0]) and np.array_equal(first[0], third[0])
        assert np.array_equal(first[1], second[1]) and "counts" not in third[-1]
        counts, own = second[-1]["counts"], np.arange(4) % 2 == second[-1]["seat"][:, None]
        extras.append(((0.5 * counts["bumps"] - 0.25 * counts["bumped"]) * own).sum(axis=1) * ~restarting)
        assert np.allclose(third[1], first[1] + extras[-1])
    assert np.min(extras) < 0 < np.max(extras)


def test_with_a_partner_only_the_learners_own_seat_earns_a_bonus():
    env = SorryVecEnv(Classic(teams=True), 32, partners="greedy", counts=True, bonuses={"starts": 1})
    env.reset()
    others = 0
    for _ in range(10):
        _, rewards, _, infos = env.step(last_legal(env.action_masks()))
        assert rewards.tolist() == [info["counts"]["starts"][info["seat"]] for info in infos]
        others += sum(info["counts"]["starts"][info["seat"] ^ 2] for info in infos)
    assert others


def test_counting_can_begin_and_end_in_the_middle_of_games():
    env = SorryVecEnv(Classic(), 16)
    env.reset()
    env.set_attr("counts", True)
    assert sum(info["counts"]["passes"].sum() for info in env.step(last_legal(env.action_masks()))[-1]) > 0
    env.set_attr("counts", False)
    assert env.step(last_legal(env.action_masks()))[-1] == [{}] * 16


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        (Classic(), {"bonuses": {"bump": 1}}, "did you mean 'bumps'"),
        (CardRevenge(), {"bonuses": {"bumps": 1}}, "plays, taps"),
        (Classic(), {"bonuses": {"home": float("nan")}}, "the bonus for home must be a number"),
        (Classic(), {"bonuses": ["home"]}, "bonuses must be a dict"),
        (Classic(), {"counts": "no"}, "counts must be True or False"),
    ],
)
def test_bad_settings_are_refused(rules, options, message):
    with pytest.raises(SorryError, match=message):
        SorryVecEnv(rules, 2, **options)
