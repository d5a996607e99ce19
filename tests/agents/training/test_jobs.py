"""A cluster job is one command, and a copy of a run that is made of links is a run of its own."""

import os
import shutil
from pathlib import Path

import pytest

from sorry_agents import exploit, load, train
from sorry_agents.cli import main
from sorry_env import SorryError

from support.agents import ONE_PAWN, files_in, tiny_recipe, tiny_train, until, weights_of, write_tiny_recipe

pytestmark = pytest.mark.slow  # They train many runs.


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


def test_one_call_starts_goes_on_and_then_does_nothing():
    recipe = write_tiny_recipe("tiny.toml")
    assert not train(recipe, "job", callback=until(512), resume=True).finished
    run = train(recipe, "job", resume=True)
    assert weights_of(run) == weights_of(tiny_train())
    before, again = written("job"), train(recipe, "job", resume=True)
    assert (written("job"), again.finished, again.best) == (before, True, run.best)
    assert again.result.agents[0].win_rate == run.result.agents[0].win_rate


@pytest.mark.parametrize("seeds", [[], ["--seeds", "0", "1"]])
def test_one_command_does_so_too(seeds, capsys):
    command = ["train", write_tiny_recipe("tiny.toml"), *seeds, "--out", "job", "--resume"]
    Path("job").mkdir()
    assert main(command) == 0
    before = written("job")
    assert main(command) == 0
    assert written("job") == before
    assert capsys.readouterr().out.endswith("job is finished already.\n")
    assert main([*command, "steps=1280"]) == 0
    assert {path.name for path in Path("job").rglob("*1280*")} == {"step-000000001280.safetensors"}


def test_finished_seeds_are_returned_as_they_were():
    first = train(write_tiny_recipe("tiny.toml", steps=256), "job", seeds=[0, 1], resume=True)
    before = written("job")
    assert (train("tiny.toml", "job", seeds=[0, 1], resume=True).summary, written("job")) == (first.summary, before)
    assert list(train("tiny.toml", "job", seeds=[0, 1, 2], resume=True).runs) == [0, 1, 2]


def test_a_job_that_was_killed_in_its_final_match_ends_it():
    train(write_tiny_recipe("tiny.toml"), "job", resume=True)
    Path("job/result.json").unlink()
    train("tiny.toml", "job", resume=True)
    assert Path("job/result.json").exists()


def test_a_job_goes_on_when_the_files_that_it_began_with_are_gone():
    settings = {"init": "start", "opponents": "start"}
    tiny_train("start", steps=256)
    train(write_tiny_recipe("tiny.toml"), "job", settings, until(512), resume=True)
    shutil.rmtree("start")
    assert main(["train", "--out", "job", "--resume", "tiny.toml", "init=start", "opponents=start"]) == 0
    assert Path("job/result.json").exists()


def test_a_job_refuses_what_is_not_its_own_run():
    train(write_tiny_recipe("tiny.toml", steps=256), "job")
    for out, settings, message in [
        ("job", {"seed": 1}, "seed was 0 and is now 1"),
        (".", {}, "never overwritten"),
        (None, {}, "say which run"),
    ]:
        with pytest.raises(SorryError, match=message):
            train("tiny.toml", out, settings, resume=True)
    with pytest.raises(SorryError, match="by adding --resume"):
        train("tiny.toml", "job")


@pytest.mark.filterwarnings("error:.*ignored")
def test_a_run_keeps_the_defaults_that_it_began_with():
    former = {"td.moves": 65536, "lookahead.moves": 65536, "ppo.miss_penalty": 0}
    Path("old.toml").write_text(tiny_recipe(td__minibatch=2048).changed(former).to_toml())
    stopped = train("old.toml", "job", callback=until(512))
    assert train(write_tiny_recipe("tiny.toml"), "job", resume=True).finished
    assert (stopped.folder / "recipe.toml").read_text() == Path("old.toml").read_text()


def test_an_interrupted_exploit_goes_on():
    def interrupt(stage, share):
        if stage == "training the learner":
            raise ZeroDivisionError

    options = {"exact": False, "steps": 40_000, "nodes": 0, "games": 200, "out": "reply"}
    with pytest.raises(ZeroDivisionError):
        exploit("random", ONE_PAWN, **options, on_progress=interrupt)
    shutil.copytree("reply", "copy")
    with pytest.raises(SorryError, match="by adding --resume"):
        exploit("random", ONE_PAWN, **options)
    with pytest.raises(SorryError, match="cannot resume with a changed recipe"):
        exploit("greedy", ONE_PAWN, **options, resume=True)
    words = "random --players 2 --pawns 1 --replace --no-exact --steps 40000 --nodes 0 --games 200 --out reply --resume"
    assert main(["exploit", *words.split()]) == main(["train", "--resume", "copy"]) == 0
    assert weights_of("reply") == weights_of("copy")
    assert exploit("random", ONE_PAWN, **options, resume=True).gain > 0


def link_files(run, copy):
    """As `cp -rs` does."""
    shutil.copytree(run.absolute(), copy, copy_function=os.symlink)


def link_entries(run, copy):
    copy.mkdir()
    for entry in run.iterdir():
        (copy / entry.name).symlink_to(entry.absolute())


def link_as_a_hub_does(run, copy):
    shutil.copytree(run, copy, copy_function=lambda old, new: os.symlink(os.path.relpath(old, Path(new).parent), new))


@pytest.mark.parametrize("link", [link_files, link_entries, link_as_a_hub_does])
@pytest.mark.parametrize("seeds", [None, [0, 1]], ids=["run", "seeds"])
def test_a_copy_that_is_made_of_links_leaves_the_original_alone(link, seeds):
    folder = tiny_train("run", seeds=seeds, steps=256, opponents="expert", start_positions="new").folder
    for last in folder.rglob("step-*"):
        last.unlink()  # The old best then moves among the checkpoints.
    before = files_in(folder)
    link(folder, Path("copy"))
    assert main(["train", "--resume", "copy", "--steps", "512"]) == 0
    assert files_in(folder) == before
    trained = Path("copy/seed-1" if seeds else "copy")
    assert len({load(path, tiny_recipe().rules).digest for path in (trained / "checkpoints").iterdir()}) == 2


def test_a_folder_that_the_user_names_is_followed():
    Path("scratch").mkdir()
    Path("out").symlink_to("scratch")
    tiny_train("out", steps=256)
    assert Path("out").is_symlink() and Path("scratch/best.safetensors").is_file()
