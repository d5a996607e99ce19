"""A search with mctx, in which the JAX env is the model and the lead in places is the value."""

import numpy as np

import sorry_env
from sorry_agents import arena

try:
    import jax
    import jax.numpy as jnp
    import mctx
except ModuleNotFoundError:
    raise SystemExit('This example needs JAX: run pip install ".[jax]" in the sorry-env folder') from None

import sorry_env.jax

RULES = sorry_env.Classic(players=2)
ENV = sorry_env.jax.make(RULES)
SIZE = 64  # searches at once


def judge(states):
    """Equal priors for the legal actions, and a value for the seat to act. Put a net here."""
    places = states.observation[:, RULES.layout.part("places")].reshape(-1, 4, 4)  # by colour, from the observer's
    worth = (places + 0.3 * (places > 0)).sum(axis=2)  # To be out of Start is worth some squares.
    return jnp.where(states.legal_action_mask, 0.0, -1e9), jnp.tanh((worth[:, 0] - worth[:, 2]) / 2)


def expand(_, key, actions, states):
    # The key draws the cards that follow. Without it the search would see the game's real ones.
    after = jax.vmap(ENV.step)(states, actions, jax.random.split(key, SIZE))
    logits, values = judge(after)
    ended = after.terminated | after.truncated
    same_seat = after.current_player == states.current_player  # as after a 2
    output = mctx.RecurrentFnOutput(
        reward=after.rewards[jnp.arange(SIZE), states.current_player],
        discount=jnp.where(ended, 0.0, jnp.where(same_seat, 1.0, -1.0)),
        prior_logits=logits,
        value=jnp.where(ended, 0.0, values),
    )
    return output, after


class SearchAgent:
    def __init__(self, simulations):
        @jax.jit
        def search(states, key):
            logits, values = judge(states)
            root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
            illegal = ~states.legal_action_mask
            return mctx.gumbel_muzero_policy(None, key, root, expand, simulations, illegal, gumbel_scale=0.0).action

        self.search = search

    def act(self, observations, masks, seeds):
        # An agent has only observations. What they hide is sampled, so the search cannot cheat.
        pairs = zip(observations, seeds.tolist(), strict=True)
        games = [sorry_env.Game.from_observation(RULES, observation, seed) for observation, seed in pairs]
        actions = []
        for first in range(0, len(games), SIZE):
            states = ENV.from_game((games[first : first + SIZE] * SIZE)[:SIZE])  # one shape, so one compilation
            actions.append(self.search(states, jax.random.key(games[first].seed % 2**31)))
        return np.concatenate(actions)[: len(games)]


def main(simulations=8, games=200):
    agent = SearchAgent(simulations)
    for opponent in ("random", "greedy"):
        own = arena.run([agent, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
