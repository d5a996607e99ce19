"""Users' nets: checkpoints, torch's files and Stable-Baselines3's zips."""

import shutil

import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.callbacks import BaseCallback
from torch import nn

import sorry_agents
from sorry_agents import MoveScorer
from sorry_agents.training.policy import AfterstatePolicy
from sorry_env.sb3 import SorryVecEnv

from released.behaviour import of_agent, of_policy, of_scorer
from released.objects import TWO
from released.runs import settings_for

HIDDEN = (2, 8)


def randomized(model):
    """With weights so large that its choices are clear, and biases too small to decide them."""
    torch.manual_seed(0)
    for weights in getattr(model, "policy", model).parameters():
        nn.init.normal_(weights, std=0.3 if weights.ndim > 1 else 0.03)
    return model


def new_scorer():
    return randomized(MoveScorer(TWO, HIDDEN))


def new_model(policy=AfterstatePolicy, algorithm=MaskablePPO, **options):
    options = options or {"rules": TWO, "hidden": HIDDEN}
    return randomized(algorithm(policy, SorryVecEnv(TWO, 2, seed=1), n_steps=32, seed=0, policy_kwargs=options))


class _Saving(BaseCallback):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def _on_step(self):
        return True

    def _on_training_end(self):
        self.model.save(self.path)


def behaviour_of(path):
    if path.suffix == ".safetensors":
        return of_agent(sorry_agents.load(path, TWO), named=False)
    if path.suffix == ".zip":
        return of_policy(MaskablePPO.load(path).policy)
    if path.name == "policy.pt":
        return of_policy(AfterstatePolicy.load(path))
    if path.name == "scorer.pt":
        return of_scorer(torch.load(path, weights_only=False))
    scorer = MoveScorer(TWO, HIDDEN)
    scorer.load_state_dict(torch.load(path))
    return of_scorer(scorer)


def store(folder):
    size, actions = TWO.layout.observation_size, TWO.layout.action_count
    models = {
        "policy": new_scorer(),
        "mlp": new_model("MlpPolicy", net_arch=[2]),
        "onnx": randomized(nn.Sequential(nn.Linear(size, 2), nn.Mish(), nn.Linear(2, actions))),
        "onnx_memory": new_model("MlpLstmPolicy", RecurrentPPO, net_arch=[], lstm_hidden_size=2),
    }
    for name, model in models.items():
        sorry_agents.save(model, folder / f"{name}.safetensors", TWO)
    for name, policy in {"value": "afterstate", "tactical": "tactical"}.items():
        settings = settings_for("td", {"net.policy": policy, "steps": 30_000, "td.learning_rate": 0.02})
        run = sorry_agents.train({}, name, settings)
        shutil.copy(run.best, folder / f"{name}.safetensors")
    torch.save(new_scorer(), folder / "scorer.pt")
    torch.save(new_scorer().state_dict(), folder / "scorer_state.pt")
    new_model().policy.save(folder / "policy.pt")
    sorry_agents.to_sb3(folder / "policy.safetensors", SorryVecEnv(TWO, 2, seed=1), n_steps=32, batch_size=32).save(
        folder / "to_sb3.zip"
    )
    # A callback is handed the run's own model, which is of a class of ours.
    settings = settings_for("ppo", {"ppo.foresight": 1.0, "ppo.games": 4, "steps": 256})
    sorry_agents.train({}, "callback", settings, _Saving(folder / "from_a_callback.zip"))
    return {path.name: behaviour_of(path) for path in sorted(folder.iterdir())}
