"""Every public class of a release has a pickle, which does today what it did then."""

import importlib
import inspect
import json
import pickle
import re

import pytest

from released import libraries
from released.behaviour import behaviour_of
from released.records import differences, each_in, folders_of, read_record

WITHOUT_OBJECTS = {
    "sorry_env.Agent": "a protocol",
    "sorry_env.lowlevel.BaseRules": "a protocol for a kernel's record",
    "sorry_env.lowlevel.BaseState": "a protocol for a kernel's record",
    "sorry_env.lowlevel.GameSpec": "abstract, and no public name hands out a built-in game's",
}
each_release = pytest.mark.parametrize("folder", folders_of("pickles"), ids=lambda folder: folder.parent.name)


def opened(path):
    return pickle.loads(path.read_bytes())


def named(name):
    module, _, member = name.rpartition(".")
    return getattr(importlib.import_module(module), member)


@each_in("pickles")
def test_a_pickle_does_what_it_did(folder, name, expected):
    found = behaviour_of(name, opened(folder / f"{name}.pickle"))
    if name.startswith("view-"):  # Its words are for people, and may get better. They must still tell the same hand.
        assert all(card.replace("sorry", "Sorry!") in found["str"] for card in expected["hand"])
        found["str"] = expected["str"]
    reworded = re.sub(r"lost ([\d.]+) points", r"lost \1% of winning chance", json.dumps(expected))  # in reviews
    assert differences(found, json.loads(reworded)) == []


@each_in("libraries")
def test_a_pickle_for_another_library_does_what_it_did(folder, name, expected):
    pytest.importorskip(name.partition("-")[0])
    assert differences(libraries.behaviour_of(name, opened(folder / f"{name}.pickle")), expected) == []


@each_release
def test_a_pickled_class_or_function_is_the_one_with_its_public_name(folder):
    names = opened(folder / "names.pkl")
    assert {"sorry_env.Game", "sorry_agents.load"} <= names.keys()
    assert [name for name, value in names.items() if value is not named(name)] == []


@each_release
def test_every_public_class_has_a_pickle(folder):
    things = [opened(path) for path in [*folder.glob("*.pickle"), *folder.parent.glob("*.pickle")]]
    pickled = {kind for thing in things for kind in type(thing).__mro__}
    classes = {name: value for name, value in opened(folder / "names.pkl").items() if inspect.isclass(value)}
    assert {name for name, kind in classes.items() if kind not in pickled} == WITHOUT_OBJECTS.keys()
    assert {path.stem for path in folder.glob("*.pickle")} == read_record(folder).keys()
