"""Runs that are moved, pruned, extended, signalled or refused; and folders of seeds."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

from sorry_agents import arena, load, train
from sorry_agents.cli import main
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.store.run_folder import RunFolder
from sorry_agents.training import limits
from sorry_agents.training.curves import over_seeds, training_rates
from sorry_agents.training.recipe_files import read_recipe
from sorry_agents.training.run import Run
from sorry_env import SorryError

from support import ROOT
from support.agents import files_in, log_of, tiny_recipe, tiny_train, until, weights_of, write_tiny_recipe

RELEASE = ROOT / "tests" / "released" / "70250b5"
RULES = tiny_recipe().rules
COMMAND = [sys.executable, "-m", "sorry_agents", "train"]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_finished_run_trains_longer_at_the_rate_of_a_run_of_that_length():
    first = tiny_train("a")
    old_best = first.best.read_bytes()
    shutil.rmtree("a/checkpoints")
    partly = train(resume="a", settings={"steps": 2048}, callback=until(1536))
    assert load("a", RULES).notes["steps"] == 1536
    assert not Path("a/result.json").exists()
    assert Path("a/checkpoints/step-000000001024.safetensors").read_bytes() == old_best
    assert [row["learning_rate"] for row in partly.progress[3:]] == pytest.approx([0.00075, 0.0015, 0.001125])
    assert train(resume="a").progress[-1]["steps"] == read_recipe("a/recipe.toml").steps == 2048
    with pytest.raises(SorryError, match="for 1,000 more give 3,048"):
        train(resume="a", settings={"steps": 1000})


@pytest.mark.parametrize("name", ["run-league", "run-td"])
def test_a_released_run_trains_longer(name):
    before = log_of(shutil.copytree(RELEASE / name, Path("run")))
    assert main(["train", "--resume", "run"]) == main(["train", "--resume", "run", "--steps", "5,000"]) == 0
    assert [{key: row[key] for key in before[0]} for row in log_of(Path("run"))[: len(before)]] == before
    assert Checkpoint.read(Path("run/best.safetensors")).notes["steps"] >= 5000


@pytest.fixture
def moved(tmp_path, monkeypatch):
    """In a project that was renamed, runs/second has stopped. Returns the weights that it should end with."""
    Path("old").mkdir()
    monkeypatch.chdir("old")
    tiny_train("runs/first", steps=256)
    tiny_train("runs/second", until(512), opponents="runs/first")
    calm = weights_of(tiny_train("calm", opponents="runs/first"))
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    return calm


def test_a_run_needs_no_folder_but_its_own(moved):
    shutil.rmtree("runs/first")
    assert weights_of(train(resume="runs/second")) == moved


def test_a_run_without_copies_finds_its_opponent_by_the_weights(moved, capsys):
    shutil.rmtree("runs/second/inputs")  # as the first release left it
    shutil.copytree("runs/second", "runs/third")
    train(resume="runs/first", settings={"steps": 512})
    assert weights_of(train(resume="runs/second")) == moved
    Path("runs/first").rename("elsewhere")
    assert main(["train", "--resume", "runs/third"]) == 1
    assert "say where those weights are now, with --opponents" in capsys.readouterr().err
    assert main(["train", "--resume", "runs/third", "--opponents", "calm"]) == 1
    assert main(["train", "--resume", "runs/third", "--opponents", "elsewhere"]) == 0
    assert weights_of("runs/third") == moved
    assert train(resume="runs/third").finished


def test_checkpoints_that_no_league_uses_may_be_deleted():
    settings = {"checkpoints": 4, "evaluation__challengers": 3, "evaluation__challenge_games": 4}
    settings |= {"league__self_play": 0.5, "league__snapshots": 1}
    tiny_train("a", until(768), **settings)
    for path in sorted(Path("a/checkpoints").iterdir())[:2]:
        path.unlink()
    assert weights_of(train(resume="a")) == weights_of(tiny_train("calm", **settings))


ENDING = [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2]


@contextlib.contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def test_sigterm_saves_and_then_reaches_the_programs_own_handler():
    seen = []
    with (
        handling(signal.SIGTERM, lambda *_: seen.append(Run.resume("a").learner.steps)),
        pytest.raises(SystemExit) as stop,
    ):
        tiny_train("a", lambda row: signal.raise_signal(signal.SIGTERM), checkpoints=1)
    assert (stop.value.code, seen) == (143, [512])


@pytest.mark.parametrize("number", ENDING[1:])
def test_the_other_signals_save_and_leave_the_end_to_the_programs_own_handler(number):
    seen = []
    with handling(number, lambda *_: seen.append(Run.resume("a").learner.steps)):
        run = tiny_train("a", lambda row: row["steps"] > 256 or signal.raise_signal(number), checkpoints=1)
    assert (run.finished, seen) == (True, [512])
    with handling(number, signal.SIG_DFL), pytest.raises(SystemExit, match=str(128 + number)):
        tiny_train("b", lambda row: signal.raise_signal(number))


@pytest.mark.parametrize("number", ENDING)
def test_an_ending_signal_saves_the_commands_run(number, monkeypatch, capsys):
    monkeypatch.setattr("sorry_agents.cli.train._status", lambda log: signal.raise_signal(number))
    with handling(number, signal.SIG_DFL), pytest.raises(SystemExit) as stop:
        main(["train", write_tiny_recipe("tiny.toml", checkpoints=1)])
    assert (stop.value.code, Run.resume("runs/tiny").learner.steps) == (128 + number, 512)
    assert "terminated; go on with: sorry train --resume runs/tiny" in capsys.readouterr().err


def test_a_signal_that_is_ignored_stays_so():
    with handling(signal.SIGHUP, signal.SIG_IGN):
        assert tiny_train("a", lambda row: signal.raise_signal(signal.SIGHUP)).finished


def test_sigterm_during_imitation_is_not_blamed_on_the_teacher(capsys):
    Path("bots.py").write_text(
        "import signal\nclass Slow:\n    def act(self, *rows):\n        signal.raise_signal(signal.SIGTERM)"
    )
    with pytest.raises(SystemExit, match="143"):
        main(["train", write_tiny_recipe("tiny.toml"), "--init", "bots.py:Slow"])
    assert "terminated; go on with: sorry train --resume runs/tiny --trust" in capsys.readouterr().err


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def has_trained(folder):
    """TensorBoard's file grows with each update."""
    return sum(path.stat().st_size for path in Path(folder).glob("tensorboard/*")) > 300


@pytest.mark.slow
def test_sigterm_saves_a_run_and_two_that_start_together_get_a_folder_each():
    command = [*COMMAND, write_tiny_recipe("tiny.toml", steps=10**9, checkpoints=1)]
    processes = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        for process in processes:
            wait_for(process, lambda: has_trained("runs/tiny") and has_trained("runs/tiny-2"))
    finally:
        for process in processes:
            process.terminate()
    for process in processes:
        assert "terminated; go on with: sorry train --resume runs/tiny" in process.communicate()[1]
        assert process.returncode == 143
    assert min(Run.resume(folder).learner.steps for folder in ("runs/tiny", "runs/tiny-2")) > 0


@pytest.mark.slow
def test_a_terminal_that_closes_saves_the_run():
    ours, theirs = os.openpty()
    command = [*COMMAND, write_tiny_recipe("tiny.toml", steps=10**9, checkpoints=1)]
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    try:
        while not has_trained("runs/tiny"):
            os.read(ours, 65536)
    finally:
        os.close(ours)
        os.close(theirs)
        process.send_signal(signal.SIGHUP)
    assert (process.wait(), Run.resume("runs/tiny").learner.steps > 0) == (129, True)


@pytest.mark.slow
def test_a_signal_to_the_whole_job_saves_the_seeds_quietly():
    command = [*COMMAND, write_tiny_recipe("tiny.toml", steps=10**9, checkpoints=1), "--seeds", "0", "1", "--workers=2"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    folders = ["runs/tiny/seed-0", "runs/tiny/seed-1"]
    try:
        wait_for(process, lambda: all(map(has_trained, folders)))
    finally:
        os.killpg(process.pid, signal.SIGUSR1)
    assert process.communicate()[1].endswith(
        "runs/tiny\nsorry: terminated; go on with: sorry train --resume runs/tiny\n"
    )
    assert (process.returncode, all(Run.resume(folder).learner.steps for folder in folders)) == (138, True)


def test_a_free_folder_is_taken_in_one_step():
    with ThreadPoolExecutor(8) as threads:
        assert len({folder.path for folder in threads.map(RunFolder.reserved, ["quick"] * 32)}) == 32


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("net.policy=mlp net.hidden=[4096,4096,4096,2560]", "would need 1.08 GB to resume from"),
        ("ppo.games=3 ppo.horizon=3 ppo.minibatch=2", "a last minibatch of one step"),
        ("ppo.games=65536 ppo.horizon=32", "GB of memory, which is more than this process may have; lower ppo.games"),
        ("--init expert imitation.choices=1e7", "lower imitation.choices"),
        ("--seeds 0 1 ppo.games=65536 ppo.horizon=32", "GB of memory"),
        ("--seeds 0 1 --out afile/x", "cannot make the folder afile/x"),
        ("--out afile/x", "cannot make the folder afile/x"),
    ],
)
def test_what_cannot_end_well_is_refused_before_any_work(words, message, tmp_path, monkeypatch, capsys):
    Path("afile").write_text("4000000000\n")
    monkeypatch.setattr(limits, "_CGROUP_LIMITS", ["afile"])
    monkeypatch.setattr(Run, "train", None)
    assert main(["train", "quick", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["afile"]


@pytest.mark.slow
def test_a_ulimit_is_noticed_too(tmp_path):
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", *COMMAND, "long", "ppo.games=65536"]
    assert "GB of memory" in subprocess.run(limited, capture_output=True, text=True).stderr
    assert not os.listdir(tmp_path)


def test_the_home_folder_is_read_in_every_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Path("home").mkdir()
    write_tiny_recipe("home/my.toml", steps=256)
    assert main(["train", "~/my.toml", "--out=~/run"]) == main(["train", "--resume=~/run"]) == 0
    assert train("~/my.toml", " ~/b ", {"init": "~/run", "opponents": Path("~/run")}).folder == tmp_path / "home/b"
    assert os.listdir() == ["home"]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # of TensorBoard's writer
def test_reports_that_cannot_be_written_do_not_stop_a_run(monkeypatch):
    replace = Path.replace

    def as_on_windows(draft, path):
        if Path(path).suffix in (".csv", ".png", ".json"):
            raise PermissionError(13, "Access is denied")
        return replace(draft, path)

    def break_tensorboard(row):
        shutil.rmtree("a/tensorboard", ignore_errors=True)
        Path("a/tensorboard").touch()

    with monkeypatch.context() as patch, pytest.warns(UserWarning) as warned:
        patch.setattr(Path, "replace", as_on_windows)
        assert tiny_train("a", break_tensorboard).result
    said = " ".join(str(warning.message) for warning in warned)
    assert "progress.csv is out of date" in said
    assert said.count("without TensorBoard") == 1
    Path("a/tensorboard").unlink()
    assert len(log_of(train(resume="a").folder)) == 4


@pytest.mark.slow
@pytest.mark.renders
def test_seeds_are_resumed_added_to_and_trained_longer(capsys):
    tiny_train("source", steps=256)
    settings = {"init": "source", "opponents": "source"}
    alone = tiny_train("alone", seed=7, **settings)
    first = tiny_train("many", seeds=[4, 5], **settings)
    shutil.rmtree("source")
    more = train(resume=first, seeds=[7, 5])
    assert more.summary["seeds"] == [4, 5, 7]
    assert more.summary["win_rates"] == [*first.summary["win_rates"], alone.result.agents[0].win_rate]
    assert weights_of("many/seed-7") == weights_of(alone)
    assert json.loads(Path("many/seed-7/result.json").read_text())["agents"][0]["name"] == "many/seed-7"
    assert Path("many/curve.png").read_bytes().startswith(b"\x89PNG")
    train(resume="many/seed-5", settings={"steps": 1280})
    before = files_in(Path("many"))
    assert main(["train", "--resume", "many"]) == 1
    assert "give steps=1280" in capsys.readouterr().err
    assert main(["train", "--resume", "many", "--seeds", "8", "steps=1280", "n_epochs=1"]) == 1
    assert files_in(Path("many")) == before
    assert main(["train", "--resume", "many", "steps=1280"]) == 0
    assert arena.run(["many", "greedy"], RULES, 1).training_steps[:3] == [1280] * 3


class FarAway(Executor):
    """A cluster that is lost after some tasks."""

    def __init__(self, tasks):
        self.tasks = tasks

    def submit(self, function, *arguments):
        future, self.tasks = Future(), self.tasks - 1
        if self.tasks < 0:
            future.set_exception(RuntimeError("the worker died"))
        else:
            future.set_result(function(*arguments))
        return future


def test_seeds_on_other_machines_come_home_in_parts():
    with pytest.raises(SorryError, match="a worker failed: RuntimeError: the worker died"):
        tiny_train("many", seeds=[0, 1], executor=FarAway(2))
    assert [Run.resume(f"many/seed-{seed}").learner.steps for seed in (0, 1)] == [512, 512]
    seeds = train(resume="many", seeds=(), executor=FarAway(2))
    assert weights_of(seeds.runs[1]) == weights_of(tiny_train("alone", seed=1))
    assert (seeds.runs[1].result.agents[0].name, seeds.runs[1].best.is_file()) == ("many/seed-1", True)


def test_what_cannot_reach_a_worker_is_refused_first():
    with ProcessPoolExecutor(2) as pool, pytest.raises(SorryError, match="pickled"):
        tiny_train(seeds=[0, 1], executor=pool, start_positions=lambda random: None)
    assert not os.listdir()


@pytest.mark.slow
@pytest.mark.parametrize("killed", ["worker", "parent"])
def test_seeds_on_workers_save_when_one_is_killed_or_all_are_terminated(killed):
    Path("bots.py").write_text(
        "import os, pathlib\ndef marked(rules):\n    pathlib.Path(f'pid-{os.getpid()}').touch()\n    return 'greedy'"
    )
    recipe = write_tiny_recipe("tiny.toml", steps=10**9, checkpoints=1)
    words = [recipe, "--seeds", "0", "1", "2", "--workers", "2", "--opponents", "bots.py:marked", "--out", "many"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(process, lambda: has_trained("many/seed-0") and has_trained("many/seed-1"))
            if killed == "worker":
                os.kill(min({int(path.name[4:]) for path in Path().glob("pid-*")} - {process.pid}), signal.SIGKILL)
            else:
                process.terminate()
            said = process.communicate(timeout=300)[1]
        finally:
            process.kill()
    assert "Traceback" not in said
    assert "go on with: sorry train --resume many --trust" in said
    saved = [len(log_of(Path(f"many/seed-{seed}"))) > 0 for seed in (0, 1)]
    assert (process.returncode, sum(saved)) == ((1, 1) if killed == "worker" else (143, 2))


@pytest.mark.parametrize("rates", [[0.23, 0.31], [0.0, 1.0], [0.0, 0.0], [1.0, 1.0, 1.0], [0.4, 0.4]])
def test_the_interval_over_seeds_is_one_of_win_rates(rates):
    mean, low, high = over_seeds(rates, 1000)
    assert 0 <= low <= mean <= high <= 1
    assert high - low > 0.01


def test_the_interval_over_close_seeds_is_students():
    assert over_seeds([0.45, 0.46, 0.47], 10**6) == pytest.approx((0.46, 0.4352, 0.4848), abs=5e-4)


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
def test_a_card_revenge_run_resumes_although_its_net_has_no_strides(algorithm):
    recipe = tiny_recipe(algorithm=algorithm, evaluation__games=0).changed({"rules": {"game": "card_revenge"}})
    Run.start(recipe, "cut").train(lambda log: log[-1]["steps"] >= 512)
    Run.start(recipe, "calm").train()
    assert weights_of(train(resume="cut")) == weights_of("calm")


def test_the_few_games_after_a_checkpoint_make_no_dip_in_the_curve():
    updates = [(1, 0), (0, 0), (9, 3), *[(100, 60)] * 4] * 3 + [(2, 0)]
    log = [{"steps": steps, "games": games, "wins": wins} for steps, (games, wins) in enumerate(updates)]
    assert training_rates(log) == [(6, 243 / 410), (13, 243 / 410), (21, 243 / 412)]
    assert training_rates(log[:3]) == [(2, 0.3)]
    assert len(training_rates([{"steps": steps, "games": 500, "wins": 1} for steps in range(600)])) == 60
