"""The experts, search and the solver."""

import dataclasses
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sorry_agents import arena, load, solver
from sorry_agents.cli import main
from sorry_agents.coach import Coach
from sorry_agents.compiled import net
from sorry_agents.store import shipped
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.training.recipe_files import read_recipe
from sorry_env import AgentError, CardRevenge, Classic, Game, RulesError, TimesTable
from sorry_env.internal import SeatedGames
from sorry_env.lowlevel import state_of

from support.agents import ONE_PAWN, FirstLegal, choice_in_words, choices
from support.secrets import with_other_secrets

EXPERTS = ["classic_2", "classic_3", "classic_4", "hand_2", "hand_4", "teams", "times_table", "card_revenge"]
HIDDEN = [Classic(), Classic(hand_size=5), TimesTable(), CardRevenge()]


@pytest.mark.parametrize("name", EXPERTS)
def test_an_expert_is_small_comes_from_its_recipe_and_beats_greedy(name):
    recipe, path = read_recipe(f"expert_{name}"), shipped.FOLDER / f"{name}.safetensors"
    checkpoint = Checkpoint.read(path)
    assert shipped.expert_path(recipe.rules) == path
    assert path.stat().st_size < 500_000
    assert (checkpoint.rules, checkpoint.notes["algorithm"]) == (recipe.rules, "td")
    assert checkpoint.notes["steps"] == pytest.approx(recipe.steps, rel=0.01)
    result = arena.run(["expert", "greedy"], recipe.rules, 600)
    assert result.agents[0].low > result.par + 0.08


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rules",
    [
        Classic.adult(players=3, fast_start=True),
        Classic(players=2, colors=["red", "blue"], easy_start=True, free_pass=True),
        Classic(teams=True, players=2, hand_size=5),
        Classic(sorry_starts=True, displaced_slides=True),
        TimesTable.printed(players=2, miss="undo"),
        CardRevenge(players=3, any_play_after_tap=True),
    ],
    ids=str,
)
def test_expert_plays_the_other_variants_of_its_layout(rules):
    result = arena.run(["expert", "greedy"], rules, 600)
    assert result.agents[0].low > result.par


def test_a_layout_without_an_expert_names_the_recipe_that_trains_one():
    rules = TimesTable(answers="agent")
    with pytest.raises(AgentError, match="sorry train times_table_answers"):
        load("expert", rules)
    assert read_recipe("times_table_answers").rules == rules


def middle_games(rules, every=9):
    game, greedy = Game(rules, seed=1), load("greedy", rules)
    for move in range(100):
        if move % every == 0 and len(game.legal_actions()) > 1:
            yield game.copy()
        game.step(greedy.move(game))


def twins_in(rules):
    """Pairs of games that the mover cannot tell apart."""
    pairs = [(game, with_other_secrets(game, 1)) for game in middle_games(rules)]
    assert all((game.observation() == twin.observation()).all() for game, twin in pairs)
    assert sum(game.hands != twin.hands for game, twin in pairs) > 3
    return pairs


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
@pytest.mark.parametrize("name", ["search:3000:expert", "search:1:greedy"])
def test_search_moves_the_same_when_only_hidden_cards_change(name, rules):
    agent = load(name, rules)
    assert all(agent.move(game) == agent.move(twin) for game, twin in twins_in(rules))


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
@pytest.mark.parametrize("name", ["expert", "greedy"])
def test_a_coach_hints_the_same_when_only_hidden_cards_change(name, rules):
    coach, pairs = Coach(rules, name), twins_in(rules)
    assert all(coach.hint(game) == coach.hint(twin) for game, twin in (pairs[-1:] if coach.by_rollouts else pairs))


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
def test_greedys_short_cut_chooses_the_same_when_only_hidden_cards_change(rules):
    def seated(game):
        table = SeatedGames(rules, 1)
        table.games[:], table.owners[:] = state_of(game), 1
        table.take_over()
        return table

    greedy = load("greedy", rules)
    for game, twin in twins_in(rules):
        table = seated(twin)
        table.due[:] = 0  # for this one choice
        table.let_play([greedy], [0])
        twin.step(greedy.move(game), resolve_chance=False)
        assert table.game(0).to_json() == seated(twin).game(0).to_json()


def chances(expert, game, seat):
    """The net on the true game, as self-play and luck use it."""
    work = net.workspace_for(expert.net, game.rules)
    net.judge(*game.copy()._records, seat, expert.net, work)
    return work.chances.tolist()


@pytest.mark.parametrize("rules", HIDDEN[1:], ids=str)
def test_a_nets_features_hold_no_hidden_card(rules):
    expert = load("expert", rules)
    for game in middle_games(rules, every=3):
        assert chances(expert, game, game.player) == chances(expert, with_other_secrets(game, 1), game.player)


def test_search_is_expectimax_over_the_true_odds():
    rules = Classic(players=2)
    expert, search = load("expert", rules), load("search:200:expert", rules)

    def after(game, action):
        result = game.copy()
        result.step(action, resolve_chance=False)
        return result

    def deep_value(game, action):
        total, moved = 0, after(game, action)
        for card, odds in moved.chance_outcomes():
            drawn = moved.copy()
            drawn.apply_chance(card)
            total += odds * chances(expert, after(drawn, expert.move(drawn)), drawn.player)[game.player]
        return total

    game, overruled = Game(rules, seed=0), 0
    for seed in range(1, 200):
        game = Game(rules, seed) if game.over else game
        for _ in range(40):
            # With few kinds of card left, the budget would reach a second move.
            wide = len(after(game, game.legal_actions()[0]).chance_outcomes()) > 9
            if wide and len(game.legal_actions()) == 2 and search.move(game) != expert.move(game):
                assert deep_value(game, search.move(game)) > deep_value(game, expert.move(game))
                overruled += 1
            game.step(expert.move(game))
            if game.over:
                break
    assert overruled > 10


@pytest.mark.parametrize("name", ["search:300:expert", "search:300:greedy"])
def test_search_does_not_depend_on_the_batch(name):
    rules = CardRevenge()
    observations, masks, seeds = choices(rules, size=8)
    agent = load(name, rules)
    alone = [agent.act(observations[[row]], masks[[row]], seeds[[row]])[0] for row in range(8)]
    assert agent.act(observations, masks, seeds).tolist() == alone


def test_rollouts_estimate_the_exact_chances():
    game = Game.from_position(ONE_PAWN, {"red": [5], "yellow": [20]}, "red", {"red": ["11"]})
    seen = game.observation()[None], game.action_mask()[None]
    estimate = load("search:150000:perfect", ONE_PAWN).win_chances(*seen)
    assert estimate == pytest.approx(solver.solve(ONE_PAWN).action_values(*seen), abs=0.05, nan_ok=True)


@pytest.mark.slow
def test_rollouts_improve_on_random_play():
    assert arena.run(["search:4000:random", "random"], Classic(players=2, pawns=2), 100).agents[0].low > 0.5


def test_rollouts_do_not_look_up_the_answers():
    rules = TimesTable(players=2, answers="agent", max_turns=30)
    game = Game.from_position(rules, turn="red", hands={"red": ["1"]})
    game.step(game.legal_actions()[0])
    assert load("search:random", rules).move(game) == load("random", rules).move(game)


def one_step_ahead(red, yellow, turn):
    """Red's chance by the solution's values after one card, through the public API alone."""
    total = 0.0
    for card, odds in Game(ONE_PAWN, resolve_chance=False).chance_outcomes():
        game, values = Game.from_position(ONE_PAWN, {"red": [red], "yellow": [yellow]}, turn, {turn: [card]}), []
        for action in game.legal_actions():
            after = game.copy()
            after.step(action, resolve_chance=False)
            places = [places[0] for places in after.pawns.values()]
            values.append(after.returns[0] > 0 if after.over else lookup(*places, after.turn))
        total += odds * (max if turn == "red" else min)(values)
    return total


def lookup(red, yellow, turn):
    chance = solver.solve(ONE_PAWN).win_probability({"red": [red], "yellow": [yellow]}, turn)
    return chance if turn == "red" else 1 - chance


@pytest.mark.parametrize("turn", ["red", "yellow"])
@pytest.mark.parametrize(
    ("red", "yellow"), [("start", "start"), ("s3", "s5"), (4, "start"), (13, 19), (3, "s1"), ("start", 0), (9, 39)]
)
def test_the_solution_meets_bellmans_equation(red, yellow, turn):
    assert lookup(red, yellow, turn) == pytest.approx(one_step_ahead(red, yellow, turn), abs=1e-5)


@pytest.mark.slow
def test_two_pawns_agree_with_an_independent_solver():
    rules = Classic(players=2, pawns=2, replace=True)
    # A solver with a move generator of its own confirms all 4,633,354 positions to 4e-7.
    assert solver.solve(rules).win_probability() == pytest.approx(0.5016216, abs=2e-6)
    assert arena.run(["perfect", "greedy"], rules, 400_000).agents[0].win_rate == pytest.approx(0.583, abs=0.005)


def test_the_loss_per_game_is_what_an_agent_falls_short_of_par():
    solution = solver.solve(ONE_PAWN)
    assert solution.loss("perfect", 500)[:3] == (0, 0, 0)
    loss, standing = (
        solution.loss(FirstLegal(), 20_000),
        arena.run([FirstLegal(), "perfect"], ONE_PAWN, 100_000).agents[0],
    )
    assert loss.per_game > 0.01
    assert loss.per_game == pytest.approx(0.5 - standing.win_rate, abs=0.004)


def test_perfect_takes_a_sure_win_and_travels_without_its_table():
    position = {"pawns": {"red": [57], "yellow": [20]}, "turn": "red", "hands": {"red": ["11"]}}
    assert choice_in_words("perfect", ONE_PAWN, **position) == "11: red 57 to home"
    assert len(pickle.dumps(load("perfect", ONE_PAWN))) < 1000


@pytest.mark.parametrize(
    "rules", [Classic(), Classic(players=2, pawns=3, replace=True), Classic(players=2, pawns=1)], ids=str
)
def test_a_larger_game_is_refused_with_its_size(rules):
    with pytest.raises(RulesError, match=r"about \d\.\de\+\d\d positions"):
        solver.solve(rules)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    expected = solver.solve(ONE_PAWN).win_probability()
    monkeypatch.setattr(solver, "cache_folder", lambda: tmp_path)

    def solve_afresh(progress=None):
        """Whether it had to work."""
        monkeypatch.setattr(solver, "_solved", {})
        shares = []
        assert solver.solve(ONE_PAWN, progress or shares.append).win_probability() == expected
        return bool(shares)

    return solve_afresh


def test_the_cache_is_used_unless_it_is_damaged(cache, tmp_path):
    assert cache()
    assert not cache()
    (path,) = tmp_path.glob("solutions/*")
    for damaged in (path.read_bytes()[:-4], path.read_bytes()[:-4] + b"\0\0\0\0"):
        path.write_bytes(damaged)
        assert cache()
    assert not cache()


def test_the_cache_is_not_used_once_the_solver_has_changed(cache, monkeypatch):
    assert [cache(), cache()] == [True, False]
    monkeypatch.setattr(solver, "_SOURCES", "other")
    assert cache()


@pytest.mark.parametrize("file", ["solver.py", "compiled/solving.py"])
def test_the_caches_key_covers_the_solvers_sources(file, tmp_path):
    package = shutil.copytree(
        Path(solver.__file__).parent, tmp_path / "twin", ignore=shutil.ignore_patterns("*.safetensors")
    )
    with (package / file).open("a") as source:
        source.write("# changed\n")
    command = [sys.executable, "-c", "import twin.solver; print(twin.solver._SOURCES)"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() != solver._SOURCES


@pytest.mark.parametrize("field", ["free_pass", "sorry_starts", "displaced_slides"])
def test_each_rule_that_changes_the_values_has_its_own_solution(field):
    rules, position = dataclasses.replace(ONE_PAWN, **{field: True}), {"red": [9], "yellow": [20]}
    assert solver.solve(rules).win_probability(position) != solver.solve(ONE_PAWN).win_probability(position)


def test_an_interrupted_solve_leaves_nothing(cache, tmp_path):
    def interrupt(share):
        if share > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache(interrupt)
    assert not solver._solved
    assert not list(tmp_path.iterdir())


def test_the_commands_list_and_solve(capsys):
    assert main(["agents"]) == main(["solve", "greedy", "--pawns", "1", "--games", "100"]) == 0
    printed = capsys.readouterr().out
    assert all(f"expert_{name}" in printed for name in EXPERTS)
    assert f"{solver.solve(ONE_PAWN).win_probability():.3%}" in printed
