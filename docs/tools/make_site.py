"""Builds the manual as a site, in build/site: make docs

The pages are written to be read as plain files. So they are copied, in their own folders, to build/pages, and what only
a site can have is added there: the menu, the reference, and a page for each example.
"""

import contextlib
import io
import os
import re
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from sorry_agents import cli

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
GUIDES = "train compare own-agent teams record-and-profile language-models cluster play"
MENU = {
    "Learn": ["docs/tutorial", "docs/glossary", "examples"],
    "Guides": [f"docs/guides/{name}" for name in GUIDES.split()],
    "Games": ["docs/classic", "docs/times-table", "docs/card-revenge"],
    "Reference": [
        "docs/environments", "docs/encodings", "docs/integrations", "docs/agents", "docs/training", "docs/arena",
        "docs/data", "docs/protocol", "docs/play", "docs/reference", "docs/commands", "docs/architecture",
    ],
    "Measurements": ["docs/ladder", "docs/speed"],
}  # fmt: skip
# Users get objects of these from a function or an alias, so no `__all__` has them under their own names.
HANDED_OUT = {
    "sorry_env": [
        "adapters.pettingzoo.SorryEnv",
        "adapters.pettingzoo.SorryParallelEnv",
        "adapters.gym.SorryGymEnv",
        "adapters.gym.SorryVectorEnv",
        "engine.layout.Layout",
    ],
    "sorry_agents": ["training.run.TrainedRun", "training.seeds.TrainedSeeds"],
}
SUBMODULES = {"sorry_env.lowlevel": ["engine.kernel", "engine.flow", "engine.streams"]}


def toctree(pages, *options):
    return "\n".join(["", "```{toctree}", *options, *pages, "```", ""])


def home():
    menu = (toctree(pages, ":hidden:", f":caption: {caption}") for caption, pages in MENU.items())
    yield "index.md", (ROOT / "README.md").read_text("utf-8") + "".join(menu)


def examples():
    """`x.py.md` is the page that a link to `x.py` finds."""
    scripts = sorted(path for path in (ROOT / "examples").iterdir() if path.suffix in (".py", ".js"))
    rows = []
    for script in scripts:
        code = script.read_text("utf-8")
        rows.append(f"| [{script.name}](examples/{script.name}) | {code.splitlines()[0].strip(chr(34) + '/ ')} |\n")
        yield f"examples/{script.name}.md", f"# {script.name}\n\n````{script.suffix[1:]}\n{code}````\n"
    listed = toctree([f"examples/{script.name}" for script in scripts], ":hidden:")
    yield "examples.md", f"# Examples\n\n| script | what it is |\n|---|---|\n{''.join(rows)}{listed}"


def reference():
    page, row = (ROOT / "docs" / "reference.md").read_text("utf-8"), re.compile(r"^\| `(sorry_[\w.]+)`", re.MULTILINE)
    modules = row.findall(page)
    listed = toctree([f"reference/{module}" for module in modules], ":hidden:")
    yield "docs/reference.md", row.sub(r"| [`\1`](reference/\1.rst)", page) + listed
    for module in modules:
        parts = [f"{module}\n{'=' * len(module)}", f".. automodule:: {module}"]
        parts += [f".. autoclass:: {module}.{name}" for name in HANDED_OUT.get(module, ())]
        for name in SUBMODULES.get(module, ()):
            title = f"lowlevel.{name.rpartition('.')[2]}"
            parts += [f"{title}\n{'-' * len(title)}", f".. automodule:: sorry_env.{name}"]
        yield f"docs/reference/{module}.rst", "\n\n".join(parts) + "\n"


def commands():
    os.environ["COLUMNS"] = "100"  # argparse wraps to it
    parts = ["# Command line"]
    for words in [[], *([name] for name in cli._COMMANDS)]:
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            cli.main([*words, "--help"])
        parts.append(f"## {' '.join(['sorry', *words])}\n\n```text\n{printed.getvalue()}```")
    yield "docs/commands.md", "\n\n".join(parts) + "\n"


def tutorial():
    """The site shows the notebook, so there a link to it is a download."""
    notebook = (ROOT / "docs" / "tutorial.ipynb").read_text("utf-8")
    yield "download/tutorial.ipynb", notebook
    yield "docs/tutorial.ipynb", notebook.replace("](tutorial.ipynb)", "](path:../download/tutorial.ipynb)")


def gather(folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "docs", folder / "docs", ignore=shutil.ignore_patterns("tools", "runs", ".*"))
    for name in ("CITATION.cff", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for name, text in (*home(), *examples(), *reference(), *commands(), *tutorial()):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def build(pages, site):
    """The exit status. Any warning fails it, as a link to a missing page or heading does."""
    shutil.rmtree(site, ignore_errors=True)
    options = ["--fail-on-warning", "--quiet", "--fresh-env", "--conf-dir", HERE, "--doctree-dir", pages / ".doctrees"]
    return build_main([*map(str, options), str(pages), str(site)])


if __name__ == "__main__":
    gather(ROOT / "build" / "pages")
    sys.exit(build(ROOT / "build" / "pages", ROOT / "build" / "site"))
