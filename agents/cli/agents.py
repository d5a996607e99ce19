"""List the built-in agents, the nets behind "expert", and the packaged recipes.

example:
  sorry agents
"""

import argparse

from .. import shipped
from ..checkpoints import SUFFIX, Checkpoint
from ..loading import BUILT_IN
from ..training.recipe import packaged_recipes
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(args: argparse.Namespace) -> None:
    others = {
        "PATH": "a checkpoint, or a run folder's best",
        "search:[NODES:]AGENT": "expectimax over a value net, or rollouts by any other agent",
    }
    common.print_table(["agent", "plays by"], [list(item) for item in (BUILT_IN | others).items()], numbers=False)
    nets = sorted(shipped.FOLDER.glob(f"*{SUFFIX}"))
    rows = [
        [str(Checkpoint.read(path).rules), f"expert_{path.stem}", f"{path.stat().st_size // 1000} KB"] for path in nets
    ]
    common.print_table(["expert has a net for", "made by the recipe", "size"], rows, numbers=False)
    recipes = {name: path for name, path in packaged_recipes().items() if not name.startswith("expert_")}
    rows = [[name, path.read_text().partition("\n")[0].lstrip("# ")] for name, path in recipes.items()]
    common.print_table(["other recipes", ""], rows, numbers=False)
