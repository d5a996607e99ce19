"""What a release stored opens today, and goes on as it did then. Each folder here is named by a release's commit."""

import csv
import json
import pickle
import shutil
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

from sorry_agents.cli import main
from sorry_env.sb3 import SorryVecEnv

from released.objects import TWO, model_actions, play_on

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
PICKLES = [path for release in RELEASES for path in sorted(release.glob("*.pickle"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def expected(release):
    return json.loads((release / "expected.json").read_text())


@each_release
def test_no_pickle_is_missing(release):
    assert {path.stem for path in release.glob("*.pickle")} == set(expected(release)["objects"]) != set()


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_pickle_plays_on_as_it_did(path):
    assert play_on(path.stem, pickle.loads(path.read_bytes())) == expected(path.parent)["objects"][path.stem]


@each_release
def test_a_zip_with_our_policy_chooses_as_it_did_and_learns_on(release):
    model = MaskablePPO.load(release / "afterstate.zip", SorryVecEnv(TWO, 8))
    assert " ".join(map(str, model_actions(model))) == expected(release)["model"]
    assert model.learn(128, reset_num_timesteps=False).num_timesteps == 384


@each_release
@pytest.mark.parametrize("name", ["run-league", "run-td"])
def test_a_run_that_was_cut_off_goes_on_to_its_end(release, name, tmp_path):
    def log():
        return list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))

    folder = shutil.copytree(release / name, tmp_path / name)
    before = log()
    assert main(["train", "--resume", str(folder)]) == 0
    assert [{name: row[name] for name in before[0]} for row in log()[: len(before)]] == before
    assert int(before[-1]["steps"]) < 3072 <= int(log()[-1]["steps"])
    assert (folder / "best.safetensors").exists()
