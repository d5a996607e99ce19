"""docs/integrations.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "integrations.md").read_text()


@pytest.mark.parametrize("index", range(PAGE.count("```python")))
def test_the_snippets_run(index):
    names = {}
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[index], names)
    assert names["state"].is_chance_node() if "state" in names else len(names["rewards"]) in (2, 512)


def test_every_example_is_linked():
    linked = set(re.findall(r"\(\.\./examples/(\w+)\.py\)", PAGE))
    assert linked == {path.stem for path in (ROOT / "examples").glob("*.py")}
