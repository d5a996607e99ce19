import csv
import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from sorry_agents import arena, load
from sorry_agents.cli import main
from sorry_agents.errors import RecipeError
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.store.shipped import expert_path
from sorry_agents.training.algorithms.ppo import PPO, LeagueSettings
from sorry_agents.training.algorithms.ppo.learner import League
from sorry_agents.training.recipe_files import read_recipe
from sorry_agents.training.run import Run
from sorry_env import AgentError, Classic

from support import GOLDEN
from support.agents import LAYOUTS, files_in, log_of, tiny_recipe, tiny_train

ALGORITHMS = {
    "league": {"league__self_play": 0.5, "league__snapshots": 2},
    "td": {"algorithm": "td", "td__without_luck": 0.5},
}
each_algorithm = pytest.mark.parametrize("settings", ALGORITHMS.values(), ids=ALGORITHMS)


def best(folder):
    return (folder / "best.safetensors").read_bytes()


def stop_after(steps):
    def watcher(log):
        if log[-1]["steps"] >= steps:
            raise InterruptedError

    return watcher


@pytest.fixture
def stopped(tmp_path):
    """A run that stopped after its second checkpoint of four."""
    with pytest.raises(InterruptedError):
        Run.start(tiny_recipe(checkpoints=4, **ALGORITHMS["league"]), tmp_path / "run").train(stop_after(512))
    return tmp_path / "run"


@pytest.mark.renders
def test_a_run_leaves_its_folder_and_serves_as_an_opponent(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("tiny.toml").write_text(tiny_recipe().to_toml())
    assert main(["train", "tiny.toml", "--seed", "3", "ppo.epochs=1"]) == 0
    assert "win rate (95%)" in capsys.readouterr().out
    folder = Path("runs/tiny")
    assert read_recipe(folder / "recipe.toml") == tiny_recipe(seed=3, ppo__epochs=1)
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(folder.glob("checkpoints/*"))) == 2
    assert list(folder.glob("tensorboard/events*"))
    rows = list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))
    assert [(row["steps"], bool(row["win_rate"])) for row in rows] == [
        ("256", False), ("512", True), ("768", False), ("1024", True)
    ]  # fmt: skip
    before = files_in(folder)
    assert main(["train", "tiny.toml", "--out", "runs/tiny"]) == 1
    assert "never overwritten" in capsys.readouterr().err
    assert main(["train", "tiny.toml", "--opponents", "runs/tiny", "random"]) == 0
    assert read_recipe("runs/tiny-2/recipe.toml").opponents == (str(tmp_path / "runs/tiny"), "random")
    assert files_in(folder) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"opponents": ["os:system"]}, "neither a file nor a built-in"), ({"device": "abacus"}, "abacus")],
)
def test_bad_input_leaves_no_folder(changes, message, tmp_path):
    with pytest.raises((AgentError, RecipeError), match=message):
        Run.start(tiny_recipe(**changes), tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rules", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("policy", ["afterstate", "mlp"])
def test_every_layout_trains(rules, policy, tmp_path):
    recipe = tiny_recipe(net__policy=policy, steps=512, checkpoints=1).changed({"rules": rules.to_dict()})
    assert Run.start(recipe, tmp_path).train().games >= 32
    assert Checkpoint.read(tmp_path / "best.safetensors").rules == rules


@pytest.mark.parametrize(
    "settings",
    [
        {"steps": 40_000, "ppo__games": 128, "ppo__minibatch": 512},
        {"algorithm": "td", "steps": 300_000, "td__moves": 8192, "td__minibatch": 512},
    ],
    ids=["ppo", "td"],
)
def test_a_short_run_learns_to_beat_greedy(settings, tmp_path):
    recipe = tiny_recipe(rules__pawns=4, net__hidden=[32, 16], evaluation__final_games=4000, **settings)
    assert Run.start(recipe, tmp_path).train().agents[0].low > 0.53


@each_algorithm
def test_the_seed_decides_the_weights(settings, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        Run.start(tiny_recipe(seed=seed, **settings), tmp_path / name).train()
    weights = [load(tmp_path / name, tiny_recipe().rules).digest for name in "abc"]
    assert weights[0] == weights[1] != weights[2]


@pytest.mark.slow
@each_algorithm
def test_a_run_killed_at_random_moments_ends_as_one_never_stopped(settings, tmp_path):
    recipe, folder = tiny_recipe(steps=256 * 24, checkpoints=24, **settings), tmp_path / "killed"
    Run.start(recipe, tmp_path / "calm").train()
    Run.start(recipe, folder)
    moments = random.Random(0)
    for _ in range(3):
        saved = len(list(folder.glob("checkpoints/step*")))
        with subprocess.Popen([sys.executable, "-m", "sorry_agents", "train", "--resume", folder]) as process:
            while len(list(folder.glob("checkpoints/step*"))) < saved + 2 and process.poll() is None:
                time.sleep(0.002)
            time.sleep(moments.uniform(0, 0.05))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    Run.resume(folder).train()
    assert best(folder) == best(tmp_path / "calm")
    assert files_in(folder / "checkpoints") == files_in(tmp_path / "calm" / "checkpoints")
    assert len((folder / "progress.csv").read_text().splitlines()) == len(
        (tmp_path / "calm" / "progress.csv").read_text().splitlines()
    )


@pytest.mark.slow
def test_a_disk_that_fills_at_any_write_does_no_harm(tmp_path, monkeypatch):
    recipe = tiny_recipe(steps=512, evaluation__games=0, **ALGORITHMS["league"])
    Run.start(recipe, tmp_path / "calm").train()
    for failing in range(1, 9):
        writes = iter(range(failing, -1, -1))

        def fsync(_, writes=writes):
            if not next(writes, 0):
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "fsync", fsync)
            Run.start(recipe, tmp_path / str(failing)).train()
        Run.resume(tmp_path / str(failing)).train()
        assert best(tmp_path / str(failing)) == best(tmp_path / "calm")


def test_ctrl_c_saves_between_checkpoints(tmp_path):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Run.start(tiny_recipe(checkpoints=1), tmp_path).train(lambda log: signal.raise_signal(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, before)
    assert Run.resume(tmp_path).learner.steps == 512


def replace_in(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: replace_in(run / "recipe.toml", b"epochs = 2", b"epochs = 5"), "ppo.epochs was 2 and is now 5"),
        (lambda run: (run / "recipe.toml").unlink(), "no recipe.toml"),
        (lambda run: (run / "resume.safetensors").unlink(), "resume.safetensors is missing"),
        (lambda run: os.truncate(run / "resume.safetensors", 999), "resume.safetensors is damaged"),
        (lambda run: os.truncate(run / "checkpoints/step-000000000256.safetensors", 9), "256.safetensors is damaged"),
    ],
)
def test_resuming_says_what_differs_and_changes_nothing(stopped, damage, message, capsys):
    damage(stopped)
    before = files_in(stopped)
    assert main(["train", "--resume", str(stopped)]) == 1
    assert message in capsys.readouterr().err
    assert files_in(stopped) == before


def test_resuming_refuses_other_flags_and_a_second_trainer(stopped, capsys):
    assert main(["train", "--resume", str(stopped), "--players", "3"]) == 1
    assert "rules.players was 2 and is now 3" in capsys.readouterr().err
    with Run.resume(stopped).folder.claimed(), pytest.raises(RecipeError, match="another process"):
        Run.resume(stopped).train()


def test_resuming_notices_an_opponent_with_new_weights(stopped, tmp_path):
    first, second = sorted(stopped.glob("checkpoints/*"))
    Run.start(tiny_recipe(opponents=[str(first)]), tmp_path / "second").train()
    began_with = Run.resume(tmp_path / "second").inputs.opponents[0].digest
    shutil.copy(second, first)
    assert Run.resume(tmp_path / "second").inputs.opponents[0].digest == began_with
    shutil.rmtree(tmp_path / "second" / "inputs")  # The first release kept no copy.
    with pytest.raises(RecipeError, match="other weights"):
        Run.resume(tmp_path / "second")


@pytest.mark.parametrize("name", [*ALGORITHMS, "lookahead", "reply"])
def test_an_old_run_folder_resumes(name, tmp_path):
    run = Run.resume(shutil.copytree(GOLDEN / f"run-{name}", tmp_path / "run"))
    assert 0 < run.learner.steps < run.recipe.steps
    assert run.train().games == 32
    old, new = log_of(GOLDEN / f"run-{name}"), log_of(tmp_path / "run")
    assert [list(row.items())[: len(old[0])] for row in new[: len(old)]] == [list(row.items()) for row in old]


def test_the_league_meets_those_that_beat_the_learner_more_and_drops_the_easiest():
    league = League(["named"], LeagueSettings(self_play=0.8, snapshots=2), par=0.5)
    assert league.weights().tolist() == [1]
    league.admit("hard", 1)
    league.admit("easy", 2)
    league.note([(np.array([-2, 1]), False), (np.array([2, -2]), True)] * 50)
    named, hard, easy = league.weights()
    assert (named, hard + easy) == pytest.approx((0.2, 0.8))
    assert hard > 10 * easy
    league.admit("new", 3)
    assert (league.agents, league.snapshot_steps) == (["named", "hard", "new"], [1, 3])


def test_an_earlier_checkpoint_is_best_only_if_it_clearly_beats_the_last(tmp_path):
    recipe = tiny_recipe(rules__pawns=4, evaluation__challengers=1, evaluation__challenge_games=1000)
    run = Run.start(recipe, tmp_path)
    run.train()
    strong = Checkpoint.read(expert_path(Classic(players=2)))
    early, last = sorted(tmp_path.glob("checkpoints/*"))
    shutil.copy(last, early)
    Run.resume(tmp_path).train()
    assert Checkpoint.read(tmp_path / "best.safetensors").notes["steps"] == 1024
    strong.write(early)
    Run.resume(tmp_path).train()
    assert best(tmp_path) == early.read_bytes()


def test_seeds_give_the_same_runs_on_any_executor(tmp_path):
    with ThreadPoolExecutor(2) as executor:
        summary = tiny_train(tmp_path / "many", seeds=[4, 5], executor=executor).summary
    alone = Run.start(tiny_recipe(seed=5), tmp_path / "one").train()
    assert best(tmp_path / "many" / "seed-5") == best(tmp_path / "one")
    assert summary == json.loads((tmp_path / "many" / "summary.json").read_text())
    old = json.loads((GOLDEN / "seeds-summary.json").read_text())
    assert {name: type(summary[name]) for name in old} == {name: type(value) for name, value in old.items()}
    assert (summary["format"], summary["version"]) == (old["format"], old["version"])
    assert summary["win_rates"][1] == alone.agents[0].win_rate
    assert summary["mean"] == pytest.approx(np.mean(summary["win_rates"]))
    assert len(arena.run([tmp_path / "one" / "checkpoints", "greedy"], tiny_recipe().rules, 1).agents) == 3


def test_a_run_resumes_after_the_log_has_gained_a_column(stopped, monkeypatch):
    monkeypatch.setattr(PPO, "columns", ("novelty", *PPO.columns))
    Run.resume(stopped).train()
    rows = list(csv.DictReader((stopped / "progress.csv").read_text().splitlines()))
    assert [(row["steps"], row["novelty"]) for row in rows] == [(str(steps), "") for steps in (256, 512, 768, 1024)]
    assert all(row["win_rate"] for row in rows)
