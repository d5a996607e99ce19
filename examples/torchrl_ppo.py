"""TorchRL's PPO against `greedy`, with masks."""

import torch

import sorry_agents
import sorry_env
from sorry_agents import arena

try:
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE
except ModuleNotFoundError:
    raise SystemExit('This example needs TorchRL: run pip install ".[torchrl]" in the sorry-env folder') from None

from sorry_env.torchrl import SorryTorchEnv

RULES = sorry_env.Classic(players=2)
SIZE, HORIZON, MINIBATCH, EPOCHS = 256, 32, 1024, 2


class Critic(torch.nn.Module):
    def __init__(self, scorer):
        super().__init__()
        self.scorer = scorer

    def forward(self, observations):
        return self.scorer(observations)[1].unsqueeze(-1)


def main(steps=48 * SIZE * HORIZON, games=10_000, path="runs/torchrl_ppo.safetensors"):
    torch.manual_seed(0)
    env = SorryTorchEnv(RULES, SIZE, opponents="greedy", shaping=1.0, on_illegal="raise")
    scorer = sorry_agents.MoveScorer(RULES)
    actor = ProbabilisticActor(
        TensorDictModule(scorer, ["observation", "action_mask"], ["logits", "_"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Critic(scorer), ["observation"])
    add_advantages = GAE(
        gamma=1.0, lmbda=0.7, value_network=critic, deactivate_vmap=True
    )  # vmap cannot enter compiled code
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True, entropy_coeff=0.005)
    optimizer = torch.optim.Adam(ppo.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps // (SIZE * HORIZON) + 1)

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
        schedule.step()

    sorry_agents.save(scorer, path, RULES)  # for sorry arena, sorry play and opponents=
    for opponent in ("random", "greedy"):
        own = arena.run([path, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
