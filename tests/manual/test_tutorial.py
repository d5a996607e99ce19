"""The README's example and the tutorial, at their full length."""

import re
import runpy
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[2]
# What the tutorial's words say of its results.
CLAIMS = """
assert set(rewards[:-1]) == {0} and rewards[-1] in (1, -1)
assert first.result.agents[0].low > 0.6
rated = dict(zip(entrants, result.ratings))
assert rated["Hunter"].high < rated["greedy"].low < rated["greedy"].high < rated["first"].low
assert abs(rated["expert"].value - rated["first"].value) < 60
assert second.progress[0]["steps"] == 0 < second.progress[0]["win_rate"] < second.result.agents[0].low
assert duel.low > 0.5
"""


def test_the_notebook_runs_and_shows_what_it_says():
    tool = runpy.run_path(str(ROOT / "docs" / "tools" / "make_notebook.py"))
    notebook = tool["read"]()
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    outputs = [output for cell in tool["run"](notebook).cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 4


def test_the_readmes_example_learns(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], {})
    rates = dict(re.findall(r"^(\S+) +([\d.]+)% \(", capsys.readouterr().out, re.MULTILINE))
    assert float(rates["mine.safetensors"]) > float(rates["random"]) + 10
