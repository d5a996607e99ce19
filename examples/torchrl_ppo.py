"""TorchRL's PPO against `greedy`, with masks."""

import torch

import sorry_env
from sorry_agents import arena

try:
    from tensordict import TensorDict
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE
except ModuleNotFoundError:
    raise SystemExit('This example needs TorchRL: run pip install ".[torchrl]" in the sorry-env folder') from None

from sorry_env.torchrl import SorryTorchEnv

RULES = sorry_env.Classic(players=2)
SIZE, HORIZON, MINIBATCH, EPOCHS = 256, 32, 1024, 3


class ActorAgent:
    def __init__(self, actor):
        self.actor = actor

    @torch.no_grad()
    def act(self, observations, masks, seeds=None):
        seen = TensorDict(observation=observations, action_mask=masks == 1, batch_size=len(masks))
        return self.actor.get_dist(seen).mode.numpy()


def main(steps=50 * SIZE * HORIZON, games=10_000):
    torch.manual_seed(0)
    env = SorryTorchEnv(RULES, SIZE, opponents="greedy", shaping=3.0, on_illegal="raise")
    inputs, actions = RULES.layout.observation_size, RULES.layout.action_count
    actor = ProbabilisticActor(
        TensorDictModule(MLP(inputs, actions, num_cells=[64, 64]), ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]), ["observation"])
    add_advantages = GAE(gamma=1.0, lmbda=0.8, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), 2e-3)

    for rollout in Collector(
        env, actor, frames_per_batch=SIZE * HORIZON, total_frames=steps, auto_register_policy_transforms=False
    ):
        with torch.no_grad():
            decisions = add_advantages(rollout).reshape(-1)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(decisions)).split(MINIBATCH):
                losses = ppo(decisions[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimizer.step()

    for opponent in ("random", "greedy"):
        own = arena.run([ActorAgent(actor), opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
