"""Games, nets and algorithms are added from outside, with no file of the package changed."""

import csv
import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from sorry_agents import load, nets
from sorry_agents.errors import RecipeError
from sorry_agents.store.checkpoints import Checkpoint
from sorry_agents.training.learner import Learner
from sorry_agents.training.recipe import ALGORITHMS, Algorithm, Recipe, Section, register_algorithm
from sorry_agents.training.run import Run
from sorry_env import AgentError, Classic, Game, RulesError, SorryError, internal, lowlevel

EXAMPLES = Path(__file__).parent.parent / "examples"
# In a process of its own, so that no other test meets a fourth game.
FOURTH_GAME = """
import numpy as np, pettingzoo.test, sorry_agents, sorry_env
from own_game import GAMBLE, WALK, Race

rules = sorry_env.make_rules("race", players=2)
assert rules == Race(players=2)
pettingzoo.test.api_test(pettingzoo.make("aec", "sorry/race-v0", players=2), 200)

batch, returns = sorry_env.Batch(rules, 8, autoreset=False), 0
first = batch.players.copy()
for _ in range(23):
    returns = returns + batch.step(np.full(8, WALK))[0]
assert batch.over.all() and (returns[np.arange(8), first] == 1).all()

game = sorry_env.Game(rules, first=1)
assert [str(move) for move in game.legal_moves()] == ["walk", "gamble"]
game.step(GAMBLE, resolve_chance=False)
assert game.chance_outcomes() == [("stumble", 0.5), ("leap", 0.5)]
game.apply_chance("leap")
assert sorry_env.Game.from_json(game.to_json()).scores == (0, 3)
assert sorry_env.drawing.picture(game).size == (848, 560)

assert sorry_agents.arena.run(["random", "greedy"], rules, 1000).agents[0].low > 0.6
assert sorry_agents.arena.run(["random", "greedy"], Race(players=2, leap=1), 1000).agents[0].high < 0.1
try:
    sorry_agents.load("expert", rules)
except sorry_env.AgentError as error:
    print(error)
"""


def test_a_fourth_game_plays_through_the_env_batch_and_the_arena():
    done = subprocess.run([sys.executable, "-c", FOURTH_GAME], cwd=EXAMPLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "no expert is shipped for Race(players=2)" in done.stdout


def test_a_game_needs_its_own_name_and_a_whole_kernel():
    spec = internal.spec_of(Classic())
    with pytest.raises(RulesError, match="already a game called 'classic'"):
        lowlevel.register_game(spec)(Classic)
    incomplete = type("Spec", (type(spec),), {"kernel": np})()
    with pytest.raises(SorryError, match="lacks STATE, RULES, FAULTS, set_up"):
        lowlevel.register_game(incomplete)(type("Other", (Classic,), {"name": "other"}))


def test_an_unknown_record_goes_to_no_games_kernel():
    stranger = np.zeros(1, [("seed", "u8")])[0]
    with pytest.raises(SorryError, match="awaits_chance has no version"):
        lowlevel.kernel.awaits_chance(stranger, stranger)


class TableAgent(nets.NetAgent):
    architecture = "table"

    def _build(self, checkpoint):
        self._table = self._tensor(checkpoint, "table", self.rules.layout.action_count)

    def _score(self, choices, scores):
        scores[:] = self._table
        return internal.NO_ROW


@dataclasses.dataclass(frozen=True)
class Climb(Section):
    slope: float = 1.0


class ClimbingLearner(Learner):
    """Learns to like high action numbers."""

    def __init__(self, recipe, opponents):
        super().__init__(recipe, opponents)
        self.module = torch.nn.Linear(1, recipe.rules.layout.action_count)
        self.optimizer = torch.optim.Adam(self.module.parameters())

    def reseed(self):
        pass

    def update(self):
        self.steps += 1
        self.module.bias.data = self.recipe.section(Climb).slope * torch.arange(float(self.module.out_features))
        return {"loss": 0.0, "height": 7.0}

    def checkpoint(self):
        return Checkpoint(self.recipe.rules, {"name": "table"}, {"table": self.module.bias.detach().numpy()})


class Climbing(Algorithm):
    name = "climb"
    learner = f"{__name__}:ClimbingLearner"
    sections = (Climb,)
    columns = ("height",)
    plays_opponents = False

    def architecture(self, recipe):
        return "table"


def test_a_net_and_an_algorithm_register(tmp_path, monkeypatch):
    monkeypatch.setattr(nets.base, "_ARCHITECTURES", dict(nets.base._ARCHITECTURES))
    with pytest.raises(RecipeError, match="unknown algorithm 'climb'"):
        Recipe.from_dict({"algorithm": "climb"})
    climb = Climbing()
    monkeypatch.setitem(ALGORITHMS, "climb", climb)  # so that it is taken out again
    register_algorithm(climb)
    nets.register_architecture(TableAgent)
    settings = {"algorithm": "climb", "steps": 2, "climb": {"slope": 2}, "evaluation": {"games": 0, "final_games": 0}}
    Run.start(Recipe.from_dict(settings), tmp_path).train()
    assert "[climb]\nslope = 2.0" in (tmp_path / "recipe.toml").read_text()
    assert [row["height"] for row in csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())] == ["7"] * 2
    game = Game.from_position(Classic(), {"red": [20, 30]}, "red", {"red": ["7"]})
    assert load(tmp_path, Classic()).move(game) == game.legal_actions()[-1] > game.legal_actions()[0]
    with pytest.raises(AgentError, match="already an architecture called 'table'"):
        nets.register_architecture(type("Twin", (TableAgent,), {}))
