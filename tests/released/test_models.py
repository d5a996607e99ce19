"""The nets that a release saved choose as they did, and learn on."""

import pytest
from sb3_contrib import MaskablePPO

from sorry_env.sb3 import SorryVecEnv

from released.models import behaviour_of
from released.objects import TWO
from released.records import HERE, differences, each_in


@each_in("models")
def test_a_model_chooses_as_it_did(folder, name, expected):
    assert differences(behaviour_of(folder / name), expected) == []


@pytest.mark.parametrize("path", sorted(HERE.glob("*/models/*.zip")), ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_zip_learns_on(path):
    model = MaskablePPO.load(path, SorryVecEnv(TWO, 4, seed=1))
    before = model.policy.parameters_to_vector()
    assert (model.learn(64).policy.parameters_to_vector() != before).any()
