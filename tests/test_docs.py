import ast
import dataclasses
import doctest
import json
import re
import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest

from sorry_agents.training.recipe import Recipe, flat
from sorry_env import CardRevenge, Classic, Game, TimesTable

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("guides/*.md"))]
GAMES = {"classic.md": Classic, "times-table.md": TimesTable, "card-revenge.md": CardRevenge}
SHORTER = {"num_envs=256": "num_envs=32", "learn(100_000)": "learn(1024)"}


def read(path):
    return path.read_text(encoding="utf-8")


def section(page, heading):
    return read(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def examples_in(path):
    return re.findall(r"```python\n(.*?)\n```", read(path), re.DOTALL)


def anchors_in(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", read(page), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", GAMES)
def test_a_games_spaces_are_the_codes(page):
    rewritten, text = runpy.run_path(str(DOCS / "tools" / "make_tables.py"))["rewritten"], read(DOCS / page)
    assert set(re.findall(r"<!-- (\w+) of", text)) == {"summary", "actions", "observation"}
    assert text == rewritten(text)


@pytest.mark.parametrize("page", GAMES)
def test_a_games_arguments_are_its_fields_with_their_defaults(page):
    rows = [row.split("|")[1:3] for row in section(DOCS / page, "Arguments").splitlines() if row.startswith("| `")]
    listed = {name: default.strip() for names, default in rows for name in re.findall(r"`(\w+)`", names)}
    fields = {field.name: field.default for field in dataclasses.fields(GAMES[page])}
    assert listed.keys() == fields.keys()
    stated = {name: ast.literal_eval(default.strip("`")) for name, default in listed.items() if default[:1] == "`"}
    assert stated == {name: fields[name] for name in stated}
    assert len(stated) > 5


@pytest.mark.parametrize("page", GAMES)
def test_a_games_examples_run(page):
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert attempted
    assert not failed


def test_fields_hold_what_the_page_says():
    rules = Classic(players=2)
    game = Game.from_position(rules, {"yellow": [34, "s1"], "red": ["home"]}, "yellow", {"yellow": ["7"]})
    seen, part = game.observation(), rules.layout.part
    assert np.rint(seen[part("places")] * 66).tolist() == [0, 0, 2, 61, *[0] * 4, 0, 0, 0, 66, *[0] * 4]
    assert seen[part("hand")].nonzero()[0].tolist() == [5]
    assert seen[part("in play")].tolist() == [1, 0, 1, 0]
    assert game.describe(22 + 5 * 4 + 2) == "7: yellow 34 to 41"


GUIDES = [f"guides/{page.stem}" for page in DOCS.glob("guides/*.md")]
TRAINING = ["training", "guides/train", "guides/cluster"]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in TRAINING))
        for name in sorted(["environments", "agents", "arena", "training", "play", *GUIDES])
    ],
)
def test_a_pages_examples_run(name, tmp_path, monkeypatch):
    examples = examples_in(DOCS / f"{name}.md")
    assert examples
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {"__name__": "__main__" if name == "guides/cluster" else "example"})


def test_the_readmes_example_runs_with_less_training(tmp_path, monkeypatch, capsys):
    """`make test-docs` runs it as it stands."""
    (example,) = examples_in(ROOT / "README.md")
    shortened, changes = re.subn(r"num_envs=256|learn\(100_000\)", lambda found: SHORTER[found[0]], example)
    assert changes == len(SHORTER)
    monkeypatch.chdir(tmp_path)
    exec(shortened, {})
    assert "mine.safetensors" in capsys.readouterr().out


def test_the_notebook_is_the_tutorial_with_outputs():
    cells = json.loads(read(DOCS / "tutorial.ipynb"))["cells"]
    forms = {"code": "```python\n{}\n```", "markdown": "{}"}
    text = "\n".join(forms[cell["cell_type"]].format("".join(cell["source"])) for cell in cells)
    assert text.split() == read(DOCS / "tutorial.md").split(), "run make notebook"
    assert all(cell["outputs"] for cell in cells if cell["cell_type"] == "code")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"(?:\]\(|src=\")(?!http)([^)#\"]*)#?([^)\"]*)", read(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_in(target), f"{name}#{anchor}"


def test_the_defaults_of_the_recipes_settings_are_the_codes():
    defaults, stated = flat(Recipe().to_dict()), {}
    table = section(DOCS / "training.md", "Recipes").split("| size |")[0]
    for names, values in re.findall(r"^\| (`[a-z_.`, ]+`) \| (\d[\d., ]*) \|", table, re.MULTILINE):
        numbers = [float(value.replace(",", "")) for value in values.split(", ")]
        stated |= zip(re.findall(r"`(.*?)`", names), numbers, strict=True)
    numeric = {name: value for name, value in defaults.items() if type(value) in (int, float) and "rules." not in name}
    assert stated == numeric


def test_every_flag_that_is_named_exists():
    flags = set(re.findall(r"^sorry \w+ (--[\w-]+)", read(ROOT / "tests" / "golden" / "public-api.txt"), re.MULTILINE))
    for page in PAGES:
        ours = [line for line in read(page).splitlines() if not line.startswith(("dask ", "pip ", "python zoo.py "))]
        assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", "\n".join(ours))) - flags <= {"--help"}, page


def test_the_readme_lists_every_page():
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[1:]} == set(
        re.findall(r"\((docs/[\w/-]+\.md)\)", read(PAGES[0]))
    )


def test_the_citation_has_the_packages_version():
    assert f"\nversion: {tomllib.loads(read(ROOT / 'pyproject.toml'))['project']['version']}\n" in read(
        ROOT / "CITATION.cff"
    )
