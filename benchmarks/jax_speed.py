"""Random play under `jit`, `vmap` and `scan` on the CPU: the JAX env against pgx's backgammon, sampled alike."""

import jax
import jax.numpy as jnp
import pgx
from pgx.experimental import act_randomly
from timing import print_ratios, rates

import sorry_env.jax

STEPS = 16
PEER = "pgx backgammon"


def by_counting(key, masks):
    """A uniform legal action from one random number for each game. pgx's `act_randomly` draws one for each action."""
    fours = jnp.pad(masks.astype(jnp.uint8), ((0, 0), (0, -masks.shape[1] % 4))).reshape(len(masks), -1, 4)
    counts = jax.lax.population_count(jax.lax.bitcast_convert_type(fours, jnp.uint32)).T.astype(jnp.int32)
    chosen = left = jax.random.randint(key, (len(masks),), 0, counts.sum(axis=0))
    group = passed = jnp.zeros_like(chosen)
    for count in counts:  # unrolled, because `cumsum` is slow on the CPU
        passed += count
        group, left = group + (passed <= chosen), left - count * (passed <= chosen)
    return 4 * group + (fours[jnp.arange(len(masks)), group].cumsum(axis=1) <= left[:, None]).sum(axis=1)


def random_steps(env, size, sample):
    def step(states, key):
        choosing, chance = jax.random.split(key)
        actions = sample(choosing, states.legal_action_mask)
        illegal = ~states.legal_action_mask[jnp.arange(size), actions]
        return jax.vmap(env.step)(states, actions, jax.random.split(chance, size)), illegal.any()

    @jax.jit
    def play(states, key):
        return jax.lax.scan(step, states, jax.random.split(key, STEPS))

    key = jax.random.key(0)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(key, size))
    while True:
        key, own = jax.random.split(key)
        states, illegal = jax.block_until_ready(play(states, own))
        assert not illegal.any()
        yield size * STEPS


def main():
    jax.config.update("jax_platforms", "cpu")
    # Our games begin anew as they end. pgx is spared that: under `vmap` its ended games cost what running ones do.
    envs = {name: sorry_env.jax.make(name, auto_reset=True) for name in ("classic", "times_table", "card_revenge")}
    for size, sample in ((4096, by_counting), (1024, by_counting), (4096, act_randomly)):
        runs = {name: random_steps(env, size, sample) for name, env in {**envs, PEER: pgx.make("backgammon")}.items()}
        print_ratios(f"{size} games, {sample.__name__}", rates(runs, rounds=5), dict.fromkeys(envs, PEER))


if __name__ == "__main__":
    main()
