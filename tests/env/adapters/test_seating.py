"""Partners and mixed rules in the learner's envs."""

import pickle
from collections import Counter

import gymnasium
import numpy as np
import pytest

from sorry_agents import Bot, Team, load
from sorry_env import AgentError, CardRevenge, Classic, Game, PositionError, RulesError
from sorry_env.sb3 import SorryVecEnv

from support.games import Seeded, assert_same, last_legal, seen_in_steps

TEAMS = Classic(teams=True, pawns=1, hand_size=2)
MIXED = [Classic(players=2, pawns=1), Classic(players=3, pawns=1, hand_size=2), Classic(pawns=1)]


def make(rules, **options):
    return gymnasium.make("sorry/classic-v0", rules=rules, **options).unwrapped


def ended_infos(env, games):
    env.reset()
    infos = []
    while len(infos) < games:
        infos += [info for info in env.step(last_legal(env.action_masks()))[-1] if "episode" in info]
    return infos


def test_the_acting_seat_is_the_one_that_observes():
    env, seats = make(TEAMS), set()
    observation, info = env.reset(seed=0)
    while not env.game.over:
        assert info["acting_seat"] == env.game.player
        assert np.array_equal(observation, env.game.observation(info["acting_seat"]))
        seats.add((info["seat"], info["acting_seat"]))
        observation, *_, info = env.step(info["action_mask"].argmax())
    assert seats == {(info["seat"], info["seat"]), (info["seat"], info["seat"] + 2)}


@pytest.mark.parametrize("partner", ["greedy", "expert", Seeded()], ids=["greedy", "expert", "in Python"])
def test_an_episode_is_the_game_of_these_agents_in_these_seats(partner):
    env, seats = make(TEAMS, partners=partner, opponents="random"), set()
    own, other, opponent = (load(name, TEAMS) for name in ("greedy", partner, "random"))
    for seed in range(12):
        info = env.reset(seed=seed)[1]
        seat, game = info["seat"], Game(TEAMS, env.game.seed)
        while not env.game.over:
            assert info["acting_seat"] == seat == env.game.player
            _, reward, _, _, info = env.step(own.move(env.game))
        while not game.over:
            game.step({seat: own, seat ^ 2: other}.get(game.player, opponent).move(game))
        assert (game.to_json(), game.returns[seat]) == (env.game.to_json(), reward)
        seats.add(seat)
    assert seats == {0, 1, 2, 3}


def test_a_partner_sees_its_own_cards_and_has_its_own_memory():
    made = []

    class Watcher(Bot):
        def choose(self, view, moves):
            if not hasattr(self, "seat"):
                self.seat = view.seat
                made.append(self.seat)
            assert view.seat == self.seat
            assert len(view.hand) == 2 and {move.card for move in moves} <= set(view.hand)
            return moves[0]

    env = make(TEAMS, partners=Watcher)
    for seed in range(3):
        made.clear()
        info = env.reset(seed=seed)[1]
        while not env.game.over:
            info = env.step(info["action_mask"].argmax())[-1]
        assert made == [info["seat"] ^ 2]


def test_partners_are_drawn_by_their_weights_and_none_is_the_learner():
    env = SorryVecEnv(TEAMS, 256)
    env.set_partners(["greedy", "random", None], [3, 0, 1])
    met = Counter(info["partner"] for info in ended_infos(env, 1500))
    assert met.keys() == {0, -1}
    assert met[0] / met.total() == pytest.approx(0.75, abs=0.08)


def test_running_games_keep_their_partner():
    first, second = (SorryVecEnv(Classic(teams=True), 8, partners="greedy") for _ in range(2))
    first.reset(), second.reset()
    second.partners = "random"
    for _ in range(5):
        assert_same(*(env.step(last_legal(env.action_masks()))[:1] for env in (first, second)))
    assert [agent.name for agent in second.partners] == ["random"]


@pytest.mark.parametrize(
    ("rules", "partners", "message"),
    [
        (Classic(), "greedy", r"Classic\(\) has no seat for a partner"),
        (Classic(teams=True, players=2), "greedy", "no seat for a partner"),
        ([Classic(teams=True), Classic(teams=True, players=2)], "greedy", "no seat for a partner"),
        (TEAMS, [], "partners is empty"),
        (TEAMS, Team("greedy", "random"), "a partner has one seat"),
    ],
)
def test_partners_are_refused_where_they_cannot_sit(rules, partners, message):
    with pytest.raises(AgentError, match=message):
        SorryVecEnv(rules, 2, partners=partners)


def test_each_episode_is_that_of_an_env_with_its_rules_alone():
    mixed, alone, drawn = make(MIXED, opponents="expert"), [make(each, opponents="expert") for each in MIXED], set()
    for seed in range(12):
        observation, info = mixed.reset(seed=seed)
        index, done = info["rules"], False
        assert np.array_equal(observation, alone[index].reset(seed=mixed.game.seed)[0])
        while not done:
            action = info["action_mask"].argmax()
            observation, reward, done, _, info = mixed.step(action)
            assert_same((observation, reward, done), alone[index].step(action)[:3])
            assert (info["rules"], mixed.game.rules) == (index, MIXED[index])
        drawn.add(index)
    assert drawn == {0, 1, 2}


def test_rules_are_drawn_alike_and_an_ended_episode_tells_its_own():
    infos = ended_infos(SorryVecEnv(MIXED, 128), 3000)
    assert all(np.count_nonzero(info["opponents"] >= 0) == MIXED[info["rules"]].players - 1 for info in infos)
    assert min(Counter(info["rules"] for info in infos).values()) > 800


def test_a_start_position_brings_its_own_rules():
    env = make(MIXED, start_positions=[Game(MIXED[1])])
    assert {env.reset(seed=seed)[1]["rules"] for seed in range(6)} == {1}
    assert env.reset(options={"game": Game(MIXED[2])})[1]["rules"] == 2
    with pytest.raises(PositionError, match="but the rules here are"):
        env.reset(options={"game": Game(Classic())})


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"rules": MIXED, "opponents": ["expert", "greedy"]}, {"rules": TEAMS, "partners": ["expert", None]}],
    ids=["mixed", "partners"],
)
def test_threads_and_pickles_change_nothing(options):
    first, second = (SorryVecEnv(num_envs=160, threads=threads, counts=True, **options) for threads in (1, 2))
    assert_same(seen_in_steps(first, 10), seen_in_steps(second, 10))
    assert_same(seen_in_steps(first, 10), seen_in_steps(pickle.loads(pickle.dumps(second)), 10))


def test_opponents_pass_from_a_mixed_env_to_one_of_its_variants():
    env = make(Classic(pawns=1, max_turns=100))
    env.opponents = make(MIXED, opponents="expert").opponents
    assert [agent.rules for agent in env.opponents] == [MIXED[2]]
    with pytest.raises(AgentError, match="was loaded for"):
        make(Classic()).opponents = make(MIXED).opponents


def test_only_a_setting_fills_the_infos_of_games_that_go_on():
    for options, keys in ({}, set()), ({"partners": "greedy"}, {"seat", "acting_seat"}):
        env = SorryVecEnv(Classic(teams=True), 1, **options)
        env.reset()
        assert env.step(last_legal(env.action_masks()))[-1][0].keys() == keys


def test_lists_that_one_net_cannot_play_are_refused():
    with pytest.raises(RulesError, match=r'Classic\(\) has "classic" and CardRevenge\(\) has "card_revenge"'):
        SorryVecEnv([Classic(), CardRevenge()], 2)
    with pytest.raises(RulesError, match="1 to 100 entries, not 0"):
        SorryVecEnv([], 2)
    with pytest.raises(AgentError, match="was loaded for"):
        SorryVecEnv(MIXED, 2, load("greedy", MIXED[0]))


@pytest.mark.slow
def test_a_step_overwrites_nothing_that_an_earlier_one_returned():
    def arrays_in(thing):
        parts = thing.values() if isinstance(thing, dict) else thing if isinstance(thing, list | tuple) else ()
        return [thing] if isinstance(thing, np.ndarray) else [array for part in parts for array in arrays_in(part)]

    options = {"rules": MIXED, "counts": True}
    for env in (
        make(**options),
        gymnasium.make_vec("sorry/classic-v0", 4, **options),
        SorryVecEnv(num_envs=4, **options),
    ):
        returned, copies = [], []
        env.reset()
        for _ in range(60):
            result = env.step(env.action_masks().argmax(axis=-1))
            new = arrays_in([result, env.action_masks(), env.reset() if result[2] is True else ()])
            returned, copies = returned + new, copies + [array.copy() for array in new]
        assert_same(returned, copies)
