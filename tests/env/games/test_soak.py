"""Random play under random rules, with the invariants checked after every action and every outcome of chance.

SOAK_STEPS sets the number of actions, as `make soak` does.
"""

import contextlib
import itertools
import os
import random
from collections import Counter

import numba
import numpy as np
import pytest

from sorry_env import Batch, CardRevenge, Classic, RulesError, lowlevel, make_rules
from sorry_env._jit import jit
from sorry_env.engine import kernel
from sorry_env.engine.records import RUNNING, TRUNCATED, WON
from sorry_env.games.board.kernel.state import DECK
from sorry_env.games.registry import GAMES
from sorry_env.games.revenge.kernel.state import ORDER_NAMES

from support.games import ACCURACY_TABLE, COLORS, RULE_SETS

STEPS = int(os.environ.get("SOAK_STEPS", 500_000))
ROUNDS = 1000  # actions in each row of a batch: enough for most games to end
SIZE = min(STEPS // 30_000 + 1, 200)

PROBLEMS = ("", "an impossible state", "no legal action", "a wrong mask", "wrong odds", "endless chance")
SOUND, STATE, STUCK, MASK, ODDS, ENDLESS = range(len(PROBLEMS))


@jit
def follow_chance(game, rules, odds):
    for _ in range(1_000_000):
        if kernel.fault(game, rules):
            return STATE
        if game.status != RUNNING or not kernel.awaits_chance(game, rules):
            return SOUND
        for outcome in range(len(odds)):
            odds[outcome] = 0
        kernel.chance_odds(game, rules, odds)
        total = 0.0
        for outcome in range(len(odds)):
            total += abs(odds[outcome])
        outcome = kernel.random_outcome(game, rules)
        if not (abs(total - 1) < 1e-6 and odds[outcome] > 0):
            return ODDS
        kernel.apply_outcome(game, rules, outcome)
    return ENDLESS


@jit
def advance(games, rules, masks, draws, legal, odds, actions):
    """Play a random action in each game, in the kernel's smallest steps. Returns the first problem and its row."""
    for row in range(len(games)):
        game = games[row]
        if game.moves == 0 and kernel.fault(game, rules[0]):  # Later states were checked when they were reached.
            return STATE, row
        count = kernel.list_actions(game, rules[0], legal)
        if count == 0:
            return STUCK, row
        listed = allowed = 0
        for index in range(count):
            listed += masks[row, legal[index]] == 1
        for action in range(masks.shape[1]):
            allowed += masks[row, action] != 0
        if not listed == allowed == count:
            return MASK, row
        right = kernel.right_action(game, rules[0])
        # Most answers are right, or no pawn would get far.
        actions[row] = right if right >= 0 and draws[row, 0] < 0.75 else legal[int(draws[row, 1] * count)]
        kernel.act(game, rules[0], actions[row])
        problem = follow_chance(game, rules[0], odds)
        if problem:
            return problem, row
    return SOUND, 0


def as_bytes(games):
    return games.view(np.uint8).reshape(len(games), -1)


def check_cards(games, rules):
    """Counted apart from the kernel's own check."""
    revenge = isinstance(rules, CardRevenge)
    deck, counts = rules._deck() if revenge else DECK, games["pile"] + games["discards"]
    if not getattr(rules, "replace", False):
        counts += games["hands"].sum(axis=1, dtype=np.int8)
        counts += games["top" if revenge else "card"][:, None] == np.arange(len(deck))
    assert (counts == deck).all(), "cards were lost or made"


def soak(batch, rounds, seed=0):
    """Step the batch beside a copy that is checked closely. Counts the games that ended, by their status."""
    rules, rng, ends = batch.rules, np.random.default_rng(seed), Counter()
    legal, odds = lowlevel.action_buffer(rules), lowlevel.odds_buffer(rules)
    actions, high = np.empty(batch.size, np.int64), rules.layout.high
    for number in range(rounds):
        twins = as_bytes(batch._games).copy().view(batch._games.dtype)[:, 0]
        problem, row = advance(twins, rules._record, batch.masks, rng.random((batch.size, 2)), legal, odds, actions)
        assert not problem, f"{PROBLEMS[problem]}, in the step from {batch.game(row).to_json()}"
        rewards, terminated, truncated = batch.step(actions)
        status = twins["status"]
        assert (as_bytes(batch._games) == as_bytes(twins))[status == RUNNING].all(), "the batch played another game"
        assert (status == terminated * WON + truncated * TRUNCATED).all(), "an end was misreported"
        assert (batch.players == batch._games["player"]).all(), "the wrong seat is shown"
        if rewards.any() or terminated.any():
            assert (abs(rewards.sum(axis=1)) < 1e-5).all(), "rewards do not sum to zero"
            assert (rewards.any(axis=1) == terminated).all(), "rewards do not come with wins"
        for seen in (batch.observations, batch.observe(number % rules.players)):
            assert seen.min() >= 0 and (seen <= high).all(), "an observation is outside its space"
        check_cards(batch._games, rules)
        ends.update(status[status != RUNNING].tolist())
    return ends


def random_rules(game, rng):
    flag, players = (False, True), rng.randint(2, 4)
    board = {"pawns": (1, 2, 3, 4, 4), "colors": (None, rng.sample(COLORS, players))}
    board |= {"sorry_starts": flag, "displaced_slides": flag}
    options = {
        "classic": board | {
            "hand_size": (0, 0, 0, 1, 2, 5, 11, 14, 22), "scoring": ("win", "points"),
            **dict.fromkeys(("teams", "fast_start", "easy_start", "free_pass", "replace"), flag),
        },
        "times_table": board | {
            "miss": ("stay", "undo"), "dice_sides": (6, 9, 10, 12), "zero_as_ten": flag, "one_as_eleven": flag,
            "operation": ("multiply", "add", "subtract"), "answers": ("chance", "agent"),
            "accuracy": (0.5, 0.85, 1, rng.choices((0, 0.3, 1, ACCURACY_TABLE), k=players)),
        },
        "card_revenge": {
            "any_play_after_tap": flag,
            "number_cards": (1, 2, 10, rng.choices((0, 1, 2), k=12), rng.choices((0, 1), k=48)),
            "slides": (0, 1, 10, rng.choices(range(4), k=4)), "safety_zones": (0, 4, 10), "sorry_cards": (0, 5, 10),
            "orders": (CardRevenge().orders, dict.fromkeys(rng.sample(ORDER_NAMES, rng.randint(1, 8)), 1)),
        },
    }[game] | {"max_turns": (1, 30, 300, *[10_000] * 7)}  # fmt: skip
    with contextlib.suppress(RulesError):
        return make_rules(game, players=players, **{name: rng.choice(values) for name, values in options.items()})
    return random_rules(game, rng)


@pytest.mark.parametrize("game", GAMES)
def test_random_play_keeps_the_invariants(game):
    assert numba.config.BOUNDSCHECK
    rng, ends, count = random.Random(0), Counter(), -(-STEPS // (len(GAMES) * SIZE * ROUNDS))
    listed = [rules for rules in RULE_SETS.values() if rules.name == game][: count // 2]
    drawn = (random_rules(game, rng) for _ in range(count - len(listed)))
    for seed, rules in enumerate(itertools.chain(listed, drawn)):
        ends += soak(Batch(rules, SIZE, seed), ROUNDS, seed)
    print(f"{game}: {count * SIZE * ROUNDS:,} steps, {count} rule sets, {ends[WON]:,} wins, {ends[TRUNCATED]:,} cut")
    assert ends[WON]


def add(array, index, amount=1):
    array[index] += amount


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda batch, rewards: add(batch._games["discards"], (1, 0)), "another game"),
        (lambda batch, rewards: add(batch._masks, (1, batch.masks[1].argmin())), "a wrong mask"),
        (lambda batch, rewards: add(batch._observations, (1, 0), np.nan), "outside its space"),
        (lambda batch, rewards: add(batch._observations, (1, 0), 2), "outside its space"),
        (lambda batch, rewards: add(batch._players, 1), "the wrong seat"),
        (lambda batch, rewards: add(rewards, (1, 0)), "sum to zero"),
        (lambda batch, rewards: add(rewards, 1, np.array([1, -1])), "come with wins"),
    ],
)
def test_a_fault_in_a_step_is_found(spoil, message):
    class Faulty(Batch):
        def step(self, actions):
            rewards, terminated, truncated = super().step(actions)
            spoil(self, rewards)
            return rewards, terminated, truncated

    with pytest.raises(AssertionError, match=message):
        soak(Faulty(Classic(players=2), 2), 2)


@pytest.mark.parametrize("rules", [Classic(), CardRevenge()], ids=repr)
def test_a_card_too_many_is_found_by_both_counts(rules):
    batch = Batch(rules, 2)
    batch._games["discards"][1, 0] += 1
    with pytest.raises(AssertionError, match="an impossible state"):
        soak(batch, 1)
    with pytest.raises(AssertionError, match="cards were lost or made"):
        check_cards(batch._games, rules)
