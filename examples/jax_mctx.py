"""A search with mctx, in which the JAX env is the model and the lead in places is the value."""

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
SIZE = 16  # searches for each move. A tree meets one draw of the cards, so several vote.


def judge(states):
    """Equal priors for the legal actions, and a value for the seat to act. Put a net here."""
    places = states.observation[:, RULES.layout.part("places")].reshape(-1, 4, 4)  # by colour, from the observer's
    worth = (places + 0.3 * (places > 0)).sum(axis=2)  # To be out of Start is worth some squares.
    return jnp.where(states.legal_action_mask, 0.0, -1e9), jnp.tanh((worth[:, 0] - worth[:, 2]) / 2)


def expand(_, key, actions, states):
    after = jax.vmap(ENV.step)(states, actions, jax.random.split(key, SIZE))  # The keys draw the cards.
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
        def search(state, key):
            states = jax.tree.map(lambda array: jnp.stack([array] * SIZE), state)
            logits, values = judge(states)
            root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
            found = mctx.gumbel_muzero_policy(None, key, root, expand, simulations, ~states.legal_action_mask)
            return found.action_weights.mean(axis=0).argmax()

        self.search = search

    def act(self, observations, masks, seeds):
        return [self.choose(observation, seed) for observation, seed in zip(observations, seeds.tolist(), strict=True)]

    def choose(self, observation, seed):
        # An agent has only observations. What they hide is sampled, so the search cannot cheat.
        state = ENV.from_game(sorry_env.Game.from_observation(RULES, observation, seed))
        return int(self.search(state, jax.random.key(seed % 2**31)))


def main(simulations=6, games=200):
    agent = SearchAgent(simulations)
    for opponent in ("random", "greedy"):
        own = arena.run([agent, opponent], RULES, games).agents[0]
        print(f"against {opponent}: {own.win_rate:.1%} ({own.low:.1%} to {own.high:.1%})")


if __name__ == "__main__":
    main()
