"""Self-play PPO in JAX, with the whole run inside one `jit`: one net plays every seat, and learns from wins alone."""

import functools
import itertools

import numpy as np
import torch
from torch import nn

import sorry_agents
import sorry_env
from sorry_agents import arena

try:
    import jax
    import jax.numpy as jnp
    import optax
except ModuleNotFoundError:
    raise SystemExit('This example needs JAX: run pip install ".[jax]" in the sorry-env folder') from None

import sorry_env.jax

RULES = sorry_env.Classic(players=2)
ENV = sorry_env.jax.make(RULES, skip_forced=True, auto_reset=True)
SIZE, HORIZON, MINIBATCH, EPOCHS = 512, 32, 2048, 2
LAMBDA, CLIP, ENTROPY, LEARNING_RATE = 0.9, 0.2, 0.01, 3e-3


def new_net(key):
    """An MLP. Its last output is the value."""
    shapes = itertools.pairwise([*ENV.observation_shape, 64, 64, ENV.num_actions + 1])
    layers = zip(jax.random.split(key, 3), shapes, (1, 1, 0.01), strict=True)
    return [
        (gain * jax.random.normal(own, shape) / shape[0] ** 0.5, jnp.zeros(shape[1])) for own, shape, gain in layers
    ]


def forward(net, observations, masks):
    hidden = observations
    for weights, bias in net[:-1]:
        hidden = jax.nn.relu(hidden @ weights + bias)
    outputs = hidden @ net[-1][0] + net[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, outputs[:, :-1], -1e9)), outputs[:, -1]


def play(net, states, key):
    choosing, chance = jax.random.split(key)
    log_probs, values = forward(net, states.observation, states.legal_action_mask)
    actions = jax.random.categorical(choosing, log_probs)
    after = jax.vmap(ENV.step)(states, actions, jax.random.split(chance, SIZE))
    decision = states.observation, states.legal_action_mask, actions, log_probs[jnp.arange(SIZE), actions]
    return after, (decision, (values, states.current_player, after.rewards, after.terminated | after.truncated))


def credit(ahead, step):
    """One step back. Each seat has a lambda-return of its own: NaN until it decides again, or its game ends."""
    values, seats, rewards, ended = step
    ahead = jnp.where(ended[:, None], rewards, ahead)
    own = ahead[jnp.arange(SIZE), seats]
    return ahead.at[jnp.arange(SIZE), seats].set(values + LAMBDA * jnp.nan_to_num(own - values)), own


def loss(net, observations, masks, actions, old_log_probs, targets, advantages, known):
    advantages = (advantages - advantages.mean(where=known)) / (advantages.std(where=known) + 1e-8)
    log_probs, values = forward(net, observations, masks)
    ratios = jnp.exp(log_probs[jnp.arange(len(actions)), actions] - old_log_probs)
    gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropies = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    return ((values - targets) ** 2 - gains - ENTROPY * entropies).mean(where=known)


@functools.partial(jax.jit, static_argnums=1)
def train(key, updates):
    optimizer = optax.adam(LEARNING_RATE)

    def update(carry, key):
        net, moments, states = carry
        playing, shuffling = jax.random.split(key)
        states, (decisions, steps) = jax.lax.scan(
            functools.partial(play, net), states, jax.random.split(playing, HORIZON)
        )
        _, returns = jax.lax.scan(credit, jnp.full((SIZE, RULES.players), jnp.nan), steps, reverse=True)
        known, returns = ~jnp.isnan(returns), jnp.nan_to_num(returns)
        columns = [each.reshape(-1, *each.shape[2:]) for each in (*decisions, returns, returns - steps[0], known)]

        def learn(carry, rows):
            net, moments = carry
            changes, moments = optimizer.update(jax.grad(loss)(net, *(column[rows] for column in columns)), moments)
            return (optax.apply_updates(net, changes), moments), None

        orders = jax.vmap(lambda key: jax.random.permutation(key, SIZE * HORIZON))(jax.random.split(shuffling, EPOCHS))
        (net, moments), _ = jax.lax.scan(learn, (net, moments), orders.reshape(-1, MINIBATCH))
        return (net, moments, states), None

    drawing, dealing, learning = jax.random.split(key, 3)
    net, states = new_net(drawing), jax.vmap(ENV.init)(jax.random.split(dealing, SIZE))
    (net, _, _), _ = jax.lax.scan(update, (net, optimizer.init(net), states), jax.random.split(learning, updates))
    return net


def in_torch(net):
    """The policy as a torch module, from which `save` makes a checkpoint."""
    layers = []
    for weights, bias in [*net[:-1], (net[-1][0][:, :-1], net[-1][1][:-1])]:
        layers += [nn.Linear(*weights.shape), nn.ReLU()]
        layers[-2].load_state_dict({"weight": torch.tensor(np.array(weights.T)), "bias": torch.tensor(np.array(bias))})
    return nn.Sequential(*layers[:-1])


def main(steps=1_000_000, games=10_000, path="runs/jax_ppo.safetensors"):
    net = train(jax.random.key(0), max(steps // (SIZE * HORIZON), 1))
    sorry_agents.save(in_torch(net), path, RULES)  # for sorry arena, sorry play and opponents=
    for opponent in ("random", "greedy"):
        own = arena.run([path, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
