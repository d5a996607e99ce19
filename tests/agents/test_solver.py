"""The exact solver, and its cache."""

import dataclasses
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sorry_agents import arena, load, solver
from sorry_env import Classic, Game, RulesError

from support.agents import ONE_PAWN, FirstLegal, choice_in_words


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
