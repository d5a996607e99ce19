"""Recipes in files: a user's TOML, the packaged ones, and those that a run folder keeps."""

import os
import re
import tomllib
from collections.abc import Collection
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from sorry_env import SorryError
from sorry_env.internal import as_path, listed, read_text, shown, suggest, tidy, write_atomically

from ..errors import RecipeError
from ..spec import Kind, parse, team_name
from ..store.checkpoints import Tensors
from ..store.run_folder import RunFolder
from .recipe import BACKSLASH, NAMING, Recipe, flat, former_defaults

_MAY_CHANGE = ("steps", "device", "threads")  # when a run is resumed


def packaged_recipes() -> dict[str, Path]:
    folder = Path(str(resources.files("sorry_agents.configs")))
    return {path.stem: path for path in listed(folder, "*.toml")}


def read_recipe(name: str | os.PathLike[str]) -> Recipe:
    """From a TOML file, or by a packaged recipe's name."""
    path, packaged = as_path(name, "a recipe"), packaged_recipes()
    if not os.path.isfile(path):
        if tidy(name) not in packaged:
            raise RecipeError(
                f"{shown(str(name))} is neither a file nor a packaged recipe; {suggest(path.stem, packaged)}"
            )
        path = packaged[tidy(name)]
    text = read_text(path, RecipeError).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    if not text.strip():
        raise RecipeError(f"{path} is empty")
    try:
        return Recipe.from_dict(tomllib.loads(text, parse_float=_float))
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"{path}: {error}{_advice(error, text)}") from None


def _float(text: str) -> float | str:
    """10.000 is a fine fraction, but no count. It stays text until its setting's type is known."""
    return text if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) else float(text)


def _advice(error: Exception, text: str) -> str:
    """For what people often write, and TOML does not allow."""
    place = re.search(r"at line (\d+)", str(error))
    if not isinstance(error, tomllib.TOMLDecodeError):
        return ""
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if "\\" in line:
        return f": {BACKSLASH}"
    if re.search(r"= *\d+[,.]\d", line):
        return ": write numbers as 1_000_000 or 0.5, and lists as [128, 32]"
    return ": put text and percentages in straight quotes" if re.search(r"= *[^\d\"'\[ ]|%", line) else ""


def recipe_in(folder: RunFolder) -> Recipe:
    if not folder.recipe.is_file():
        raise RecipeError(f"{folder.path} is not a run folder: it has no {folder.recipe.name}")
    return read_recipe(folder.recipe)


def keep_recipe(recipe: Recipe, folder: RunFolder) -> None:
    """In a folder that is claimed."""
    if recipe_in(folder) != recipe:
        write_atomically(folder.recipe, recipe.to_toml(), follow_links=False)


class RunState(NamedTuple):
    """What a run last saved, with the recipe that it had then."""

    recipe: Recipe
    header: dict[str, Any]
    tensors: Tensors


def state_in(folder: RunFolder) -> RunState | None:
    """None if the run was stopped before it saved anything."""
    try:
        state = folder.read_state()
        return RunState(Recipe.from_dict(state[0].get("recipe", ())), *state) if state else None
    except SorryError as error:
        raise RecipeError(f"cannot resume: {error}") from None


def as_it_began(began: Recipe, recipe: Recipe, given: Collection[str]) -> Recipe:
    """So that the command which started a run still resumes it.

    The run keeps a default that a release has changed since, unless that setting is `given`. It also keeps the
    whole path of a file that is gone.
    """
    old, new, defaults = (flat(each.to_dict()) for each in (began, recipe, Recipe()))
    former = {name: was for name, was in former_defaults().items() if name not in given}
    kept = {name: was for name, was in former.items() if (old[name], new[name]) == (was, defaults[name])}
    return recipe.changed(kept | {name: _as_named_in(old[name], new[name]) for name in NAMING})


def _as_named_in(old: str | list[str], new: str | list[str]) -> Any:
    if isinstance(new, list):
        return [_as_named_in(old, name) for name in new]
    names, spec = [parse(name) for name in (old if isinstance(old, list) else [old])], parse(new)
    if spec.members:
        members = [str(member) for name in names for member in name.members]
        return spec.search + team_name(*(_as_named_in(members, str(member)) for member in spec.members))
    whole = str(spec.at(os.path.abspath(os.path.expanduser(spec.name))))
    return whole if spec.kind is Kind.UNKNOWN and whole in map(str, names) else new


def check_same(began: Recipe, now: Recipe, but: Collection[str] = ()) -> None:
    old, new = flat(began.to_dict()), flat(now.to_dict())
    changes = [
        f"{name} was {old.get(name, 'the default')} and is now {new.get(name, 'the default')}"
        for name in old | new
        if old.get(name) != new.get(name) and name not in (*_MAY_CHANGE, *but)
    ]
    if changes:
        raise RecipeError(
            f"cannot resume with a changed recipe: {'; '.join(changes)}. A new run can start from this one with --init"
        )
