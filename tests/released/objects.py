"""What users store by pickling, and how each of them plays on. Only names that the first release has are used."""

import contextlib
import hashlib
import pickle
from pathlib import Path

import gymnasium
import numpy as np

import sorry_agents
import sorry_env
from sorry_env import Batch, CardRevenge, Classic, Game, Replay, TimesTable

TWO = Classic(players=2, pawns=2)
RULES = {
    "classic": Classic(players=3, pawns=2, hand_size=3),
    "times_table": TimesTable(players=2, pawns=2, accuracy=(0.7, 0.9)),
    "card_revenge": CardRevenge(players=3, orders={"draw 1": 2, "take 1": 1}),
}
GOLDEN = Path(__file__).parent.parent / "golden"
STEPS = 40


def last_legal(masks):
    return np.shape(masks)[-1] - 1 - np.argmax(np.asarray(masks)[..., ::-1], axis=-1)


def step_game(game):
    game.step(game.legal_actions()[-1])
    return game.observation()


def step_batch(batch):
    batch.step(last_legal(batch.masks))
    return batch.observations


def step_aec(env):
    env.step(last_legal(env.last()[0]["action_mask"]))
    return env.last()[0]["observation"]


def step_parallel(env):
    return env.step({env.active_agent: env.game.legal_actions()[-1]})[0]["player_0"]["observation"]


def step_gym(env):
    observation, reward, terminated, truncated, _ = env.step(last_legal(env.unwrapped.action_masks()))
    return np.append(env.reset()[0] if terminated or truncated else observation, reward)


def step_vector(env):
    return np.column_stack(env.step(last_legal(env.unwrapped.action_masks()))[:2])


STEPPERS = {
    "game": step_game, "batch": step_batch, "aec": step_aec, "parallel": step_parallel, "gym": step_gym,
    "vector": step_vector, "sb3": step_vector,
}  # fmt: skip


def play_on(name, thing):
    """A digest of what the thing shows in its next steps. Its name begins with its kind."""
    kind, digest = name.partition("-")[0], hashlib.sha256()
    if kind in ("rules", "replay"):
        return repr(thing)
    if kind == "agent":
        batch = Batch(thing.rules, 4, seed=1, skip_forced=True)

        def step(agent):
            batch.step(agent.act(batch.observations, batch.masks, batch.move_seeds))
            return batch.observations
    else:
        step = STEPPERS[kind]
    for _ in range(STEPS):
        digest.update(np.round(np.asarray(step(thing), np.float64) * 1e4).astype("<i4").tobytes())
    return digest.hexdigest()[:16]


def new_objects():
    from sorry_env.sb3 import SorryVecEnv

    for name, rules in RULES.items():
        yield f"rules-{name}", rules
        yield f"game-{name}", Game(rules, seed=1)
        yield f"batch-{name}", Batch(rules, 2, seed=1)
    yield "replay-classic", Replay.record(TWO, ["greedy"])
    envs = {
        "aec": sorry_env.env(RULES["times_table"]),
        "parallel": sorry_env.parallel_env(RULES["card_revenge"]),
        "gym": gymnasium.make("sorry/classic-v0", rules=TWO, shaping=1.0),
        "vector": gymnasium.make_vec(
            "sorry/classic-v0", 2, rules=TWO, opponents=["greedy", "random"], autoreset_mode="same_step"
        ),
    }
    for name, env in envs.items():
        env.reset(seed=1)
        yield name, env
    vec = SorryVecEnv(TWO, 2, opponents=[Path("value-classic.safetensors"), "random"], shaping=1.0)
    vec.reset()
    yield "sb3", vec
    agents = {
        "greedy": ("greedy", TWO),
        "perfect": ("perfect", Classic(players=2, pawns=1, replace=True)),
        "expectimax": ("search:50:value-classic.safetensors", TWO),
        "rollouts": ("search:50:random", TWO),
        "mlp": ("mlp-classic.safetensors", TWO),
        "policy": ("run-league", TWO),
    }
    for name, (agent, rules) in agents.items():
        yield f"agent-{name}", sorry_agents.load(agent, rules)


def store_objects(folder):
    expected = {}
    with contextlib.chdir(GOLDEN):  # so that agents' names hold no path
        for name, thing in new_objects():
            play_on(name, thing)
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
            expected[name] = play_on(name, thing)
    return expected


def model_actions(model):
    batch, actions = Batch(TWO, 8, seed=2, skip_forced=True), []
    for _ in range(10):
        actions.append(model.predict(batch.observations.copy(), action_masks=batch.masks.copy(), deterministic=True)[0])
        batch.step(actions[-1])
    return np.concatenate(actions).tolist()


def store_model(folder):
    from sb3_contrib import MaskablePPO

    from sorry_agents.training.policy import AfterstatePolicy
    from sorry_env.sb3 import SorryVecEnv

    options = {"rules": TWO, "hidden": (4, 4)}
    model = MaskablePPO(AfterstatePolicy, SorryVecEnv(TWO, 8), n_steps=16, seed=0, policy_kwargs=options).learn(256)
    model.save(folder / "afterstate.zip")
    return " ".join(map(str, model_actions(model)))
