import codecs
import dataclasses
import re

import pytest
from hypothesis import strategies as st

from sorry_agents.training.recipe import Recipe
from sorry_agents.training.recipe_files import packaged_recipes, read_recipe
from sorry_env import SorryError, TimesTable

from support import ROOT
from support.damage import fuzz

TEXT = 'steps = 5000\nalgorithm = "td"\n\n[rules]\ngame = "times_table"\nmiss = "undo"\n'


def recipe_in(tmp_path, content):
    path = tmp_path / "my.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_recipe(path)


@pytest.mark.parametrize("name", packaged_recipes())
def test_a_packaged_recipe_resolves_and_reads_back(name, tmp_path):
    assert recipe_in(tmp_path, read_recipe(name).to_toml()) == read_recipe(name)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        TEXT.replace(" ", "\xa0"),
        TEXT.upper().replace("\n", "  \n"),
        TEXT.replace("5000", "5e3").replace("times_table", " Times Table"),
    ],
)
def test_a_recipe_reads_however_it_was_saved(saved, tmp_path):
    recipe = recipe_in(tmp_path, saved)
    assert (recipe.steps, recipe.algorithm, recipe.rules) == (5000, "td", TimesTable(miss="undo"))


def test_any_count_may_have_an_exponent(tmp_path):
    recipe = recipe_in(tmp_path, "[rules]\nmax_turns = 1e3\n[evaluation]\nfinal_games = 2.5e4")
    assert (repr(recipe.rules.max_turns), repr(recipe.evaluation.final_games)) == ("1000", "25000")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("stpes = 5", "did you mean 'steps'"),
        ("[ppo]\nlearning_rat = 0.1", "did you mean 'learning_rate'"),
        ("[rules]\nplayer = 2", "did you mean 'players'"),
        ("players = 2", "did you mean rules.players"),
        ("[ppo]\nepochs = 0", "ppo.epochs cannot be 0"),
        ('steps = "many"', "steps cannot be 'many'"),
        ("steps = 2.5", "steps cannot be 2.5"),
        ("version = 2", "version cannot be 2"),
        ("steps = = 2", "line 1"),
        ("[net]\nhidden = [8]", "two sizes"),
        ("[rules]\nteams = true\nplayers = 3", "teams need"),
        ("[ppo]\ngames = 65536\nhorizon = 4096", "at most"),
        ('algorithm = "td"\n[rules]\ngame = "times_table"\nanswers = "agent"', "cannot learn answers"),
        ("#" * 9_000_000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(text, message, tmp_path):
    with pytest.raises(SorryError, match=re.escape(message)):
        recipe_in(tmp_path, text)


def settings_of(recipe):
    for name, value in recipe.to_dict().items():
        yield from (f"{name}.{inner}" for inner in value) if isinstance(value, dict) else [name]


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def test_any_value_gives_a_recipe_or_our_error():
    def read(change):
        try:
            recipe = Recipe().changed(dict([change]))
        except SorryError:
            return None
        assert Recipe.from_dict(recipe.to_dict()) == recipe
        return recipe.steps, recipe.rules.players

    names = st.sampled_from([*settings_of(Recipe()), "rules", "ppo", "rules.players", "rules.colors"])
    sound = [(("steps", 7), (7, 4)), (("rules.players", 2), (1_000_000, 2))]
    fuzz(read, sound=sound, damaged=st.tuples(names, VALUES), examples=300)


def test_the_docs_explain_every_setting():
    page = (ROOT / "docs" / "training.md").read_text()
    names = [name for name in settings_of(Recipe()) if not name.startswith("rules.")]
    assert len(names) > len(dataclasses.fields(Recipe))
    assert [name for name in names if f"`{name}`" not in page] == []
