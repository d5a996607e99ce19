"""The pages on the rules name every option, and their examples run."""

import dataclasses
import doctest
from pathlib import Path

import pytest

from sorry_env import CardRevenge, Classic, TimesTable

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {"rules.md": Classic, "times-table.md": TimesTable, "card-revenge.md": CardRevenge}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page):
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES)
def test_every_field_is_among_the_options(page):
    options = (DOCS / page).read_text(encoding="utf-8").split("## Options")[1].split("\n## ")[0]
    names = [row.split("|")[1] for row in options.splitlines() if row.startswith("|")]
    assert [field.name for field in dataclasses.fields(PAGES[page]) if f"`{field.name}`" not in "".join(names)] == []
