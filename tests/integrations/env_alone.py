"""Run by `make test-python3.12` and the like, in an environment that was made from requirements-env.txt."""

import importlib.util
import tomllib
from pathlib import Path

import gymnasium
import pytest

import sorry_env
from sorry_env._jit import TESTED

ROOT = Path(__file__).parents[2]


def test_there_is_no_torch():
    assert [name for name in ("torch", "stable_baselines3", "onnxruntime") if importlib.util.find_spec(name)] == []


def test_the_requirements_are_those_of_the_package():
    lines = {line for line in (ROOT / "requirements-env.txt").read_text().splitlines() if not line.startswith("#")}
    assert set() < lines < set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_numba_is_a_version_that_is_tested():
    assert TESTED


@pytest.mark.parametrize("opponent", ["random", "greedy", "expert"])
def test_a_learner_plays_a_game_and_sees_it(opponent):
    env = gymnasium.make(
        "sorry/classic-v0", rules=sorry_env.Classic(players=2), opponents=opponent, render_mode="rgb_array"
    )
    (_, info), terminated = env.reset(seed=0), False
    while not terminated:
        _, reward, terminated, _, info = env.step(info["action_mask"].argmax())
    assert abs(reward) == 1
    assert env.render().std() > 10
