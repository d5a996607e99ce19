"""Self-play PPO in plain PyTorch on `Batch`: one net plays every seat, and learns from wins and losses alone."""

import torch
from torch.distributions import Categorical

import sorry_agents
import sorry_env
from sorry_agents import arena

RULES = sorry_env.Classic(players=2)
SIZE, HORIZON, MINIBATCH, EPOCHS = 512, 32, 1024, 2
LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.7, 0.2, 0.005, 3e-3


def judge(net, observations, masks):
    """Any module that gives logits and values will do. A plain MLP needs many times the steps of MoveScorer."""
    logits, values = net(observations, masks)
    return Categorical(logits=logits, validate_args=False), values


@torch.no_grad()
def play(net, batch):
    """The next moves of every game, as tensors indexed by step and game."""
    steps = []
    for _ in range(HORIZON):
        # These are copies, for the batch reuses its arrays.
        observations, masks, seats = map(torch.tensor, (batch.observations, batch.masks, batch.players))
        choices, values = judge(net, observations, masks)
        actions = choices.sample()
        rewards, terminated, truncated = map(torch.from_numpy, batch.step(actions.numpy()))
        ended = terminated | truncated
        steps.append((observations, masks, actions, choices.log_prob(actions), values, seats, rewards, ended))
    return [torch.stack(column) for column in zip(*steps, strict=True)]


def credit(values, seats, rewards, ended):
    """Each decision's lambda-return: NaN if its seat has not decided again, nor its game ended, by the last step.

    A transition runs from a seat's decision to that same seat's next. So each seat has a return of its own, which
    reaches a loser's last decision and is not upset by extra turns. Rewards come only at the end.
    """
    returns, rows = torch.empty_like(values), torch.arange(values.shape[1])
    ahead = torch.full_like(rewards[0], torch.nan)  # by game and seat
    for step in reversed(range(len(values))):
        ahead[ended[step]] = rewards[step, ended[step]]
        returns[step] = own = ahead[rows, seats[step]]
        ahead[rows, seats[step]] = values[step] + LAMBDA * (own - values[step]).nan_to_num()
    return returns


def main(steps=900_000, games=10_000, path="runs/self_play_ppo.safetensors"):
    torch.manual_seed(0)
    net, batch = sorry_agents.MoveScorer(RULES), sorry_env.Batch(RULES, SIZE, seed=0, skip_forced=True)
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE)

    for done in range(0, steps, SIZE * HORIZON):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        *decisions, values, seats, rewards, ended = play(net, batch)
        returns = credit(values, seats, rewards, ended)
        known = ~returns.isnan()
        columns = [column[known] for column in (*decisions, returns, returns - values)]
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(columns[0])).chunk(SIZE * HORIZON // MINIBATCH):
                observations, masks, actions, log_probs, targets, advantages = (column[rows] for column in columns)
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
                choices, estimates = judge(net, observations, masks)
                ratios = (choices.log_prob(actions) - log_probs).exp()
                gains = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
                loss = ((estimates - targets) ** 2 - gains - ENTROPY * choices.entropy()).mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()

    sorry_agents.save(net, path, RULES)  # for sorry arena, sorry play and opponents=
    for opponent in ("random", "greedy"):
        own = arena.run([path, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
