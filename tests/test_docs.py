import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from sorry_env import Classic, Game

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_encodings_page_is_the_codes():
    script = runpy.run_path(str(ROOT / "docs" / "make_encodings.py"))
    assert script["PAGE"].read_text() == script["page"]()


def test_fields_hold_what_the_page_says():
    rules = Classic(players=2)
    game = Game.from_position(rules, {"yellow": [34, "s1"], "red": ["home"]}, "yellow", {"yellow": ["7"]})
    seen, part = game.observation(), rules.layout.part
    assert np.rint(seen[part("places")] * 66).tolist() == [0, 0, 2, 61, *[0] * 4, 0, 0, 0, 66, *[0] * 4]
    assert seen[part("hand")].nonzero()[0].tolist() == [5]
    assert seen[part("in play")].tolist() == [1, 0, 1, 0]
    assert game.describe(22 + 5 * 4 + 2) == "7: yellow 34 to 41"


@pytest.mark.parametrize(
    "name", ["README.md", *(f"docs/{page}.md" for page in ("environments", "agents", "arena", "play"))]
)
def test_a_pages_examples_run(name, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)
    assert examples
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
