"""List the built-in agents, the nets behind "expert" and "master", and the packaged recipes.

example:
  sorry agents
"""

import argparse

from sorry_env.internal import listed

from ..spec import BUILT_IN
from ..store import shipped
from ..store.checkpoints import SUFFIX, Checkpoint
from ..training.recipe_files import packaged_recipes
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(args: argparse.Namespace) -> None:
    others = {
        "PATH": "a checkpoint, or a run folder's best",
        "FILE.py:NAME": "your own bot, model or agent; also MODULE:NAME",
        "cmd:PROGRAM ARGS": "a program in any language, which answers in JSON lines",
        "search:[NODES:]AGENT": "expectimax over a value net, or rollouts by any other agent",
        "team:AGENT+AGENT": "one in each seat of a side, with --teams",
    }
    common.print_table(["agent", "plays by"], [list(item) for item in (BUILT_IN | others).items()], numbers=False)
    folders = {"expert": shipped.FOLDER, "master": shipped.MASTERS_FOLDER}
    for agent, folder in folders.items():
        rows = [
            [str(Checkpoint.read(path).rules), f"{agent}_{path.stem}", f"{path.stat().st_size // 1000} KB"]
            for path in listed(folder, f"*{SUFFIX}")
        ]
        common.print_table([f"{agent} has a net for", "made by the recipe", "size"], rows, numbers=False)
    recipes = {name: path for name, path in packaged_recipes().items() if name.partition("_")[0] not in folders}
    rows = [[name, path.read_text().partition("\n")[0].lstrip("# ")] for name, path in recipes.items()]
    common.print_table(["other recipes", ""], rows, numbers=False)
