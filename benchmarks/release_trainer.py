"""The process that release.py asks to train, a line at a time. It must run under the first release too."""

import json
import sys
import time

import torch

import sorry_agents
from sorry_agents.nets import agent_from
from sorry_agents.training import run

IS_RELEASE = hasattr(run, "_torch_settings")
if IS_RELEASE:
    from sorry_agents.training.ppo import PPOLearner
    from sorry_agents.training.recipe import read_recipe
    from sorry_agents.training.td import TDLearner
else:
    from sorry_agents.training.algorithms.ppo.learner import PPOLearner
    from sorry_agents.training.algorithms.value.learners import TDLearner
    from sorry_agents.training.recipe_files import read_recipe

torch_settings = run._torch_settings if IS_RELEASE else run._own_torch

for line in sys.stdin:
    name, settings, games = json.loads(line)
    recipe = read_recipe(name).changed(settings)
    with torch_settings(recipe):
        torch.manual_seed(recipe.seed)
        opponents = [sorry_agents.load(each, recipe.rules) for each in recipe.opponents]
        if recipe.algorithm == "ppo":
            learner = PPOLearner(recipe, opponents)
        else:
            learner = TDLearner(recipe) if IS_RELEASE else TDLearner(recipe, opponents)
        learner.reseed()
        began = time.perf_counter()
        while learner.steps < recipe.steps:
            learner.update()
        done = {"steps": learner.steps, "seconds": time.perf_counter() - began}
    if games:
        agent = agent_from(learner.checkpoint(), "trained", recipe.rules, deterministic=True)
        done["wins"] = sorry_agents.arena.run([agent, "greedy"], recipe.rules, games=games).agents[0].win_rate
    print(json.dumps(done), flush=True)
