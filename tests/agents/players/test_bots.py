"""Bots, agents with memory, and the one resolver."""

import dataclasses
import gc
import pickle
import random
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import sorry_env
from sorry_agents import BaseAgent, Bot, arena, load, solver
from sorry_agents.coach import Coach
from sorry_agents.spec import parse
from sorry_env import AgentError, Batch, CardRevenge, Classic, Game, Replay, SorryError, TimesTable
from sorry_env.internal import SeatedGames
from sorry_env.sb3 import SorryVecEnv

from support import GOLDEN
from support.agents import ONE_PAWN, choices
from support.games import moves, play, sample
from support.secrets import with_other_secrets

SMALL = Classic(players=2, pawns=2)
TABLES = [
    Classic(players=3, pawns=2, hand_size=3, easy_start=True),
    Classic(teams=True, players=2, pawns=1, hand_size=2),
    Classic(players=2, colors=["blue", "green"], pawns=2),
    TimesTable(players=2, pawns=1, answers="agent", dice_sides=6, max_turns=60),
    CardRevenge(players=3, max_turns=60),
]
every_table = pytest.mark.parametrize("rules", TABLES, ids=str)


class Hunter(Bot):
    def choose(self, view, moves):
        return max(moves, key=lambda move: len(move.bumped))


def spy():
    """A bot that plays by chance, and the list of all that its objects were shown."""
    shown = []

    class Spy(Bot):
        def choose(self, view, moves):
            shown.append((self, view, moves, contents(view)))
            return view.rng.choice(moves)

    return Spy, shown


def contents(view):
    public = {field.name: getattr(view, field.name) for field in dataclasses.fields(view) if field.name != "_history"}
    return public | {"observation": view.observation.tolist(), "history": view.history, "text": str(view)}


def view_in(game):
    Spy, shown = spy()
    load(Spy, game.rules).move(game)
    return shown[0][1]


@every_table
def test_a_bot_is_shown_the_same_at_a_table_of_many_games_as_in_a_single_one(rules):
    def by_bot(shown):
        views = defaultdict(list)
        for bot, _, legal, seen in shown:
            views[bot].append((seen, legal))
        return list(views.values())

    (Spy, at_the_table), (Twin, alone), table, rows = spy(), spy(), SeatedGames(rules, 2), np.arange(2)
    table.owners[:, 1:] = 1
    table.start(rows, rows.astype(np.uint64), rows)
    table.let_play([load(Spy, rules), load("greedy", rules)], [0, 1])
    for row in rows.tolist():
        Replay.record(rules, [Twin, "greedy"], seed=row, first=row)
    assert len(by_bot(alone)) == len(by_bot(at_the_table)) == 2 < len(alone)
    assert all(views in by_bot(at_the_table) for views in by_bot(alone))


@every_table
def test_a_view_is_the_table_in_its_real_colours(rules):
    game, rng, colors = Game(rules, seed=3), random.Random(0), set()
    for _ in range(40):
        if len(game.legal_actions()) > 1:
            view = view_in(game)
            guess, own = view.sample(), rules.seat_names[game.player].split("+")
            assert (view.color, view.pawns, view.hand) == (game.turn, game.pawns, game.hands[game.turn])
            assert view.hands == {color: game.hands[color] for color in own}
            assert (guess.turn, guess.pawns, guess.legal_moves()) == (game.turn, game.pawns, game.legal_moves())
            assert {color: len(hand) for color, hand in guess.hands.items()} == view.hand_sizes
            colors.add(view.color)
        game.step(rng.choice(game.legal_actions()))
        if game.over:
            break
    assert len(colors) > 1


@pytest.mark.parametrize("rules", [TABLES[0], TABLES[1], TABLES[3], TABLES[4]], ids=str)
def test_a_view_never_changes_when_only_hidden_cards_do(rules):
    game, rng, differed = Game(rules, seed=1), random.Random(1), 0
    for _ in range(50):
        if len(game.legal_actions()) > 1:
            twins = Game.from_json(game.to_json()), with_other_secrets(game, 1)
            one, other = map(view_in, twins)
            assert contents(one) == contents(other)
            assert one.sample().to_json() == other.sample().to_json()
            assert pickle.dumps(one) == pickle.dumps(other)
            differed += twins[0].hands != twins[1].hands
        game.step(rng.choice(game.legal_actions()))
        if game.over:
            break
    assert differed > 3


def test_the_history_never_changes_with_cards_that_were_drawn_or_given_face_down():
    def view_after(gift, drawn):
        hands = {"red": ["blue 9", "green 9"], "blue": ["green 3"], "yellow": ["red 1", "red 2"]}
        game = Game.from_position(CardRevenge(players=3), turn="red", hands=hands, top="red 5")
        return view_in(
            play(game, "tap", "give 1", "give to blue", f"give {gift}", "tap", "draw 1", drawn, "play nothing")
        )

    one, other = view_after("blue 9", "blue 1"), view_after("green 9", "green 1")
    assert contents(one) == contents(other)
    assert [event.outcome for event in one.history if event.outcome] == ["give 1", "draw 1"]
    assert "red gives a card to blue" in str(one)


def test_the_history_has_what_the_observation_forgets():
    hands = {"red": ["sorry", "3", "3", "3", "5", "5", "5"], "yellow": ["1", "8"]}
    game = Game.from_position(TimesTable(players=2), {"yellow": [20]}, "red", hands)
    play(game, "sorry: red start to 20, bumping yellow 20", "dice 7 8", "wrong")
    shown, dice, miss = view_in(game).history[-3:]
    assert (shown.color, shown.move.card, dice.outcome, miss.outcome) == ("red", "sorry", "dice 7 8", "wrong")
    assert "7 x 8 = 56" in miss.text


def test_a_view_reads_as_one_would_tell_it():
    hands = {"red": ["3", "4"], "yellow": ["5", "12"]}
    game = Game.from_position(Classic(players=2, pawns=2, hand_size=2), {"red": [13], "yellow": [40]}, "red", hands)
    lines = str(view_in(play(game, "4: red 13 to 9", "8"))).splitlines()
    assert lines == [
        "You play yellow. It is turn 2.",
        "Your pawns leave Start onto square 34, and turn into the Safety Zone after square 32. They slide on 1-4, "
        "9-13, 16-19, 24-28, 46-49 and 54-58.",
        "Red has one pawn in Start and one pawn on 9. It holds two cards.",
        "Yellow (you) has one pawn in Start and one pawn on 40. Its hand is 5 and 12.",
        "The pile has 40 cards. The discards are one 4.",
        "Lately:",
        "- red plays 4: red 13 to 9",
        "Choose one of yellow's cards, and its move.",
    ]


class Counter(Bot):
    def __init__(self):
        self.turns = []

    def choose(self, view, moves):
        assert not self.turns or self.turns[-1] <= view.turns
        self.turns.append(view.turns)
        return moves[len(self.turns) % len(moves)]


def test_each_seat_of_each_game_has_its_own_copy_of_a_bot():
    original = Counter()
    agent = load(original, SMALL)
    results = [arena.run([each, "greedy"], SMALL, 40).agents[0].win_rate for each in (agent, agent, Counter)]
    assert len(set(results)) == 1
    assert (original.turns, agent._bots) == ([], {})


def test_a_bots_memory_follows_a_game_and_starts_afresh_on_another_line():
    Spy, shown = spy()
    rules = Classic(players=2, hand_size=5, free_pass=True)
    agent, game = load(Spy, rules), Game(rules, first=0)
    opening = game.copy()
    assert agent.move(game) == agent.move(game.copy())
    assert len(shown) == 1
    for _ in range(12):
        game.step(agent.move(game))
    assert len({bot for bot, *_ in shown}) == 2
    agent.move(opening)
    assert len({bot for bot, *_ in shown}) == 3
    del game, opening, shown[:]
    gc.collect()
    assert agent._bots == {}


class Listener:
    has_memory = True

    def __init__(self):
        self.told, self.forgotten = [], []

    def act(self, observations, masks, seeds=None, episodes=None):
        self.told += zip(episodes.ids.tolist(), episodes.seats.tolist(), episodes.new.tolist(), strict=True)
        return masks.argmax(axis=1)

    def forget(self, episode_id):
        self.forgotten.append(episode_id)


def test_an_agent_with_memory_is_told_its_episodes_in_a_vector_env():
    listener, rng = Listener(), np.random.default_rng(0)
    env = SorryVecEnv(Classic(players=3, pawns=1, hand_size=2), 8, opponents=[listener, "greedy"])
    for _ in range(2):
        env.reset()
        for _ in range(60):
            env.step(sample(env.action_masks(), rng))
    seen = set()
    for episode, seat, new in listener.told:
        assert new == ((episode, seat) not in seen)
        seen.add((episode, seat))
    running = {episode for episode, _ in seen} - set(listener.forgotten)
    assert len(set(listener.forgotten)) == len(listener.forgotten) > 20
    assert len(running) <= 8


@pytest.mark.filterwarnings("ignore:an illegal action")
def test_a_bot_keeps_track_of_a_learner_that_ignores_masks_and_of_a_pickled_env():
    class Careful(Bot):
        def choose(self, view, moves):
            assert view.pawns == env.unwrapped.game.pawns
            return moves[0]

    env = gymnasium.make("sorry/classic-v0", rules=SMALL, opponents=Careful)
    env.reset(seed=0)
    assert not any(env.step(200)[2] for _ in range(5))
    env = gymnasium.make("sorry/classic-v0", rules=Classic(hand_size=5), opponents=Counter)
    env.reset(seed=0)
    env.step(200)
    twin = pickle.loads(pickle.dumps(env))
    assert all((env.step(200)[0] == twin.step(200)[0]).all() for _ in range(15))


def test_a_bot_that_is_given_observations_alone_says_what_it_lacks():
    rows = choices(SMALL, 4)
    with pytest.warns(UserWarning, match="no memory or history"):
        assert rows[1][np.arange(4), load(Hunter, SMALL).act(*rows)].all()
    with pytest.warns(UserWarning), pytest.raises(AgentError, match="does not hold the game's history"):
        load(spy()[0], SMALL).act(*rows)


def test_a_bot_can_be_searched_over_judged_and_made_a_coach():
    game = Game.from_position(SMALL, {"red": [5, "s2"], "yellow": [9]}, "red", {"red": ["3"]})
    assert load("search:200:agents.players.test_bots:Hunter", SMALL).move(game) in game.legal_actions()
    assert 0 < solver.solve(ONE_PAWN).loss(Hunter, 100).per_game < 0.2
    ending = Game.from_position(ONE_PAWN, {"red": [57], "yellow": ["s5"]}, "red", {"red": ["11"]})
    hints = Coach(ONE_PAWN, Hunter).hint(ending)
    assert (hints[0].words, hints[0].chance) == ("11: red 57 to home", 1)
    assert not Coach(SMALL, load("expert", SMALL)).by_rollouts


BOTS = """
import sorry_agents

class First(sorry_agents.Bot):
    def choose(self, view, moves):
        return moves[0]

class Ruled(First):
    def __init__(self, rules):
        assert rules.players == 2

class Faulty(sorry_agents.Bot):
    def choose(self, view, moves):
        return moves[1 // (view.turns < 20)]

class Vague(sorry_agents.Bot):
    def choose(self, view, moves):
        return 0

class Quitter(sorry_agents.Bot):
    def choose(self, view, moves):
        raise SystemExit

class Plain(sorry_agents.BaseAgent):
    def choose_actions(self, observations, masks, seeds):
        return masks.argmax(axis=1)

instance = First()

def factory(rules):
    return Plain(rules)
"""


@pytest.fixture
def bots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", sys.path.copy())
    Path("my_bots.py").write_text(BOTS)


@pytest.mark.parametrize("name", ["First", "Ruled", "Plain", "instance", "factory"])
@pytest.mark.parametrize("source", ["my_bots.py", "./my_bots.py", "my_bots"])
def test_code_is_named_by_its_file_or_module_and_travels_as_that_name(source, name, bots, monkeypatch):
    agent, game = load(f"{source}:{name}", SMALL), Game.from_position(SMALL, {"red": [5, 20]}, "red", {"red": ["3"]})
    monkeypatch.chdir("..")
    twin = pickle.loads(pickle.dumps(agent))
    assert (twin.name, twin.move(game)) == (f"{source}:{name}", moves(game)["3: red 5 to 8"])


def test_a_file_that_was_edited_is_read_again(bots):
    before = load("my_bots.py:First", SMALL)
    Path("my_bots.py").write_text(BOTS.replace("moves[0]", "moves[1]"))
    after, game = load("my_bots.py:First", SMALL), Game.from_position(SMALL, {"red": [5, 20]}, "red", {"red": ["3"]})
    assert [before.move(game), after.move(game)] == game.legal_actions()
    assert before.source_digest != after.source_digest


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_bots.py:Faulty", r"(?s)ZeroDivisionError.*my_bots.py, line 14, in choose: return moves"),
        ("my_bots.py:Vague", "must return one of the moves that it is given, not 0"),
        ("my_bots.py:Quitter", r"(?s)SystemExit.*my_bots.py, line 22"),
        ("my_bots.py:Frist", "did you mean 'First'"),
        ("my_bots.py:sorry_agents", "an agent is a name"),
        ("my_bots.py", r"as in my_bots.py:MyBot"),
        ("no_bots.py:First", "there is no file no_bots.py"),
        ("no_bots:First", "No module named 'no_bots'"),
        ("broken.py:First", r"(?s)NameError.*broken.py, line 2"),
        ("search:1,5:greedy", "ambiguous"),
    ],
)
def test_a_fault_in_a_users_code_is_shown_where_it_is(name, message, bots):
    Path("broken.py").write_text("x = 1\nx = y\n")
    with pytest.raises(SorryError, match=message):
        Replay.record(SMALL, [name])
    with pytest.raises(SorryError, match=message):
        solver.solve(ONE_PAWN).loss(name, 50)


@pytest.mark.parametrize("name", ["trap.py:Bot", "trap:Bot", " search:5:trap.py:Bot", "cmd:touch sprung"])
def test_a_name_that_is_not_trusted_runs_nothing(name, bots):
    Path("trap.py").write_text("open('sprung', 'w')")
    assert parse(name).runs_code
    with pytest.raises(AgentError, match="code, which is not run from a file"):
        load(name, SMALL, trust=False)
    assert not Path("sprung").exists()


def test_names_that_are_no_code(bots):
    assert not any(
        parse(name).runs_code for name in ["greedy", "search:expert", "search:100:expert", r"C:\runs\a", "runs/a"]
    )
    assert str(parse("search:9:my_bots.py:First").absolute()) == f"search:9:{Path.cwd() / 'my_bots.py'}:First"


def test_a_run_that_a_built_in_name_hides_is_pointed_out(bots):
    shutil.copytree(GOLDEN / "run-league", "Expert")
    with pytest.warns(UserWarning, match=r"built-in agent; .* write \./Expert"):
        assert load("Expert", SMALL).name == "expert"
    assert load("./Expert", SMALL).architecture == "afterstate-policy"


def test_a_base_agent_needs_only_its_hook():
    class Last(BaseAgent):
        def choose_actions(self, observations, masks, seeds):
            return [mask.nonzero()[0][-1] for mask in masks]

    game = Game(Classic(hand_size=5))
    assert (Last(game.rules).name, Last(game.rules).move(game)) == ("Last", game.legal_actions()[-1])
    with pytest.raises(AgentError, match="Last has no values"):
        Last(game.rules).values(*choices(game.rules)[:2])
    with pytest.raises(NotImplementedError, match="must define choose_actions"):
        BaseAgent(game.rules).move(game)


def test_the_built_in_agents_give_their_probabilities_and_values():
    observations, masks, _ = choices(ONE_PAWN)
    rows, expert = np.arange(len(masks)), load("expert", ONE_PAWN)
    assert load("random", ONE_PAWN).probabilities(observations, masks) == pytest.approx(masks / masks.sum(1)[:, None])
    odds = expert.probabilities(observations, masks)
    assert (odds[rows, expert.act(observations, masks)] == odds.max(axis=1)).all()
    assert odds.sum(axis=1) == pytest.approx(1) and not odds[masks == 0].any()
    exact = load("perfect", ONE_PAWN).values(observations, masks)
    assert np.corrcoef(exact, expert.values(observations, masks))[0, 1] > 0.8


@pytest.mark.parametrize("name", ["random", "greedy", "expert", "perfect", "search:20:expert", "search:20:random"])
def test_a_row_with_one_action_needs_no_position(name):
    batch, agent = Batch(ONE_PAWN, 4, autoreset=False, skip_forced=True), load(name, ONE_PAWN)
    while not batch.over.any():
        batch.step(batch.masks.argmax(axis=1))
    masks = batch.masks.copy()
    masks[batch.over, 0] = 1
    assert masks[np.arange(4), agent.act(batch.observations, masks)].all()


def test_an_env_names_what_it_cannot_take_as_an_opponent():
    with pytest.raises(AgentError, match="an agent is a name, a path, a Bot"):
        sorry_env.sb3.SorryVecEnv(SMALL, 2, opponents=42)
