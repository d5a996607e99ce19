"""Training runs that were killed between two checkpoints."""

import contextlib
import csv
import os
import shutil
from pathlib import Path
from unittest import mock

import sorry_agents
from sorry_agents.cli import main
from sorry_env import Game

from released.objects import TWO

# With seed 0, so small a net gives every position the same value.
_TINY = {
    "ppo": {"ppo.games": 16, "ppo.horizon": 16, "ppo.minibatch": 128, "seed": 1},
    "td": {"td.moves": 256, "td.minibatch": 128, "seed": 3},
    "reply": {"td.moves": 256, "td.minibatch": 128, "seed": 3},
    "lookahead": {"lookahead.moves": 256, "lookahead.minibatch": 128, "seed": 3},
}
# A recipe holds absolute paths. These tell nothing of the machine, and lead nowhere later, as after a move.
_HERE = "/proc/self/cwd"


class _Killed(BaseException):
    """No run saves on it."""


def settings_for(algorithm, changes=()):
    shared = {"steps": 1536, "checkpoints": 3, "rules.players": 2, "rules.pawns": 2, "net.hidden": [2, 8]}
    games = {"evaluation.games": 16, "evaluation.final_games": 32}
    return {"algorithm": algorithm, **shared, **games, **_TINY[algorithm], **dict(changes)}


def unseeded(settings):
    return {name: value for name, value in settings.items() if name != "seed"}


def logs_in(folder):
    """By run, for a folder of seeds has several."""
    return {
        path.parent.relative_to(folder).as_posix(): list(csv.DictReader(path.read_text().splitlines()))
        for path in sorted(folder.rglob("progress.csv"))
    }


def figures_in(row):
    return {name: float(cell) for name, cell in row.items() if cell and name != "seconds"}


def resume(folder):
    return main(["train", "--resume", str(folder), "--trust"])


def _cut_off(settings, out, watched=".", seeds=None):
    """Kills it as the `watched` run writes its second checkpoint after step 0."""
    replace, checkpoints = os.replace, Path(out, watched, "checkpoints").absolute()

    def replace_or_die(source, target):
        if Path(target).absolute().parent == checkpoints and any(
            int(path.stem.removeprefix("step-")) for path in checkpoints.glob("step-*")
        ):
            raise _Killed
        replace(source, target)

    with mock.patch("os.replace", replace_or_die), contextlib.suppress(_Killed):
        sorry_agents.train({}, out, settings, seeds=seeds)
        raise AssertionError(f"{out} was not cut off")


def _keep(name, folder):
    """Returns how the release itself went on."""
    shutil.copytree(name, folder / name, ignore=shutil.ignore_patterns("tensorboard", ".lock", "*.draft"))
    for path in Path().glob("*.safetensors"):
        path.unlink()
    before = logs_in(Path(name))
    assert resume(name) == 0
    return {
        run: {"columns": list(log[0]), "next rows": [figures_in(row) for row in log[len(before.get(run, ())) :][:1]]}
        for run, log in logs_in(Path(name)).items()
    }


def store(folder):
    inputs = {
        "init": f"{_HERE}/value.safetensors",
        "imitation.choices": 256,
        "opponents": [f"{_HERE}/mlp.safetensors", "released.users_code:Historian"],
        "start_positions": [Game.from_position(TWO, {"red": [40, 50], "yellow": [10, 20]}, "red"), None],
    }
    recipes = {
        "foresight": settings_for("ppo", {"ppo.foresight": 1.0}),
        "mlp": settings_for("ppo", {"net.policy": "mlp", "net.hidden": [2]}),
        "imitation": settings_for("ppo", inputs),
        "lookahead": settings_for("lookahead", {"net.policy": "tactical"}),
        "reply": settings_for("reply", {"opponents": [f"{_HERE}/policy.safetensors", "random"]}),
    }
    expected = {}
    for name, settings in recipes.items():
        shutil.copytree(folder.parent / "models", ".", dirs_exist_ok=True)
        _cut_off(settings, name)
        expected[name] = _keep(name, folder)
    # The first seed has ended, the second is under way, and the third has not begun.
    _cut_off(unseeded(settings_for("ppo", {"net.policy": "mlp", "net.hidden": [1]})), "seeds", "seed-1", [0, 1, 2])
    expected["seeds"] = _keep("seeds", folder)
    # These lie where the first release has them.
    for name, settings in {
        "run-league": settings_for("ppo", {"steps": 3072, "league.self_play": 0.5}),
        "run-td": settings_for("td", {"steps": 3072}),
    }.items():
        _cut_off(settings, name)
        expected[f"../{name}"] = _keep(name, folder.parent)
    return expected
