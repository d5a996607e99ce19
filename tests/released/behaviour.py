"""What each kind of object does, in plain values and through public names alone."""

import contextlib
import functools
import hashlib
import os

import gymnasium
import numpy as np

import sorry_agents
import sorry_env
from sorry_env import AgentError, Batch, Game

from released.objects import STEPPERS, TWO, last_legal, play_on
from released.users_code import Counting


def fields(thing, names):
    return {name: getattr(thing, name) for name in names.split()}


def digest(value):
    data = value.encode() if isinstance(value, str) else np.asarray(value, "<f8").tobytes()
    return hashlib.sha256(data).hexdigest()[:16]


@functools.cache
def choices(rules):
    batch = Batch(rules, 4, seed=5, skip_forced=True)
    for _ in range(6):
        batch.step(last_legal(batch.masks))
    return batch.observations.copy(), batch.masks.copy()


def first_choice(rules):
    game = Game(rules, seed=3)
    while len(game.legal_actions()) < 2:
        game.step(game.legal_actions()[0])
    return game


# Games


def of_leg(leg):
    return fields(leg, "color start end path")


def of_move(move):
    legs = [of_leg(leg) for leg in move.legs]
    return fields(move, "action kind card bumped target answer text") | {"legs": legs, "str": str(move)}


def of_choice(choice):
    """A game and its moves, which it must still take as its own."""
    game, moves = choice
    after = game.copy()
    after.step(moves[-1])
    return {"moves": [of_move(move) for move in moves], "equal": moves == game.legal_moves(), "after": after.to_text()}


def of_event(event):
    return fields(event, "color outcome text") | {"move": event.move and event.move.text}


def of_question(question):
    return fields(question, "numbers text sticker")


def of_view(view):
    return fields(view, "seat color pawns hand hands hand_sizes known table turns") | {
        "question": view.question and of_question(view.question),
        "observation": digest(view.observation),
        "history": [of_event(event) for event in view.history],
        "random": view.rng.random(),
        "sample": view.sample().to_text(),
        "str": str(view),
    }


def of_fields(parts):
    more = parts.extended()
    return [[list(fields(each, "name start size high").values()) for each in parts.fields], more.add("more", 2, "")]


def of_layout(layout):
    parts = {each.name: str(layout.part(each.name)) for each in layout.observation.fields}
    return fields(layout, "name observation_size action_count") | {"high": digest(layout.high), "parts": parts}


def of_episodes(episodes):
    chosen = Counting(TWO).act(*choices(TWO), episodes=episodes)
    return fields(episodes, "ids seats new") | {"actions": chosen}


def of_error(error):
    ours = ("SorryError", "RulesError", "PositionError", "IllegalActionError", "AgentError")
    kinds = [*(getattr(sorry_env, name) for name in ours), ValueError, KeyError, TypeError]
    return {"str": str(error), "is": [kind.__name__ for kind in kinds if isinstance(error, kind)]}


def of_replay(replay):
    return fields(replay, "first names") | {"events": digest(str(list(replay.events))), "end": replay.game().to_text()}


# Envs


def of_env(kind, env):
    """Then a reset, for that draws on its seeds, start positions and opponents."""
    seen = {"steps": play_on(kind, env)}
    if env.render_mode == "ansi":
        seen["render"] = env.render()
    elif env.render_mode == "rgb_array":
        seen["render"] = np.shape(env.render())  # Pixels depend on Pillow's version.
    env.reset()
    return seen | {"next": digest(np.round(np.asarray(STEPPERS[kind](env), np.float64), 3) + 0.0)}


def of_spec(spec):
    env = gymnasium.make(spec)
    env.reset(seed=1)
    return play_on("gym", env)


def of_vector_spec(spec):
    env = gymnasium.make_vec(spec)
    env.reset(seed=1)
    return play_on("vector", env)


# Agents


def of_agent(agent, named=True):
    game, actions = Game(agent.rules, seed=1), []
    while len(actions) < 100 and not game.over:
        actions.append(agent.move(game))
        game.step(actions[-1])
    seen = {"name": agent.name if named else None, "has_memory": agent.has_memory, "actions": actions}
    if agent.has_memory:
        return seen
    observations, masks = choices(agent.rules)
    seen["by its own seed"] = [agent.act(observations, masks) for _ in range(3)]
    with contextlib.suppress(AgentError):
        seen["probabilities"] = agent.probabilities(observations, masks)[masks != 0]
    with contextlib.suppress(AgentError):
        seen["values"] = agent.values(observations, masks)
    if hasattr(agent, "win_chances"):
        seen["win_chances"] = agent.win_chances(observations, masks)[masks != 0]
    return seen


def of_scorer(scorer):
    observations, masks = choices(TWO)
    logits, values = (each.detach().numpy() for each in scorer(observations, masks))
    return {"logits": logits[masks != 0], "values": values}


def of_policy(policy):
    observations, masks = choices(TWO)
    seen = policy.obs_to_tensor(observations)[0]
    chances = policy.get_distribution(seen, masks != 0).distribution.probs.detach().numpy()
    return {"probabilities": chances[masks != 0], "values": policy.predict_values(seen).detach().numpy().ravel()}


# Judging


def of_estimate(estimate):
    return fields(estimate, "value low high") | {"tuple": tuple(estimate)}


def of_standing(standing):
    names = "name win_rate low high adjusted seats by_seat by_turn_order mean_score seconds_per_decision deterministic"
    failure = standing.first_failure
    return fields(standing, f"{names} digest failures withdrawn") | {
        "first_failure": failure
        and fields(failure, "kind message traceback game") | {"replay": failure.replay and of_replay(failure.replay)}
    }


def of_result(result):
    stored = {name: value for name, value in result.to_dict().items() if name != "package_version"}
    return fields(result, "names side_names ratings head_to_head training_steps logs") | {
        "to_dict": stored,
        "agents": [of_standing(each) for each in result.agents],
        "printed": all(name in str(result) for name in result.names),
    }


def of_test(test):
    before = fields(test, "margin alpha beta verdict log_ratio")
    return before | {"taken": test.add([0.3, 0.1] * 50), "then": fields(test, "verdict log_ratio")}


def of_hint(hint):
    return fields(hint, "action words chance margin")


def of_coach(coach):
    hints = [of_hint(hint) for hint in coach.hint(first_choice(coach.rules))]
    return fields(coach, "method by_rollouts") | {"player": coach.player.name, "hints": hints}


def of_review(review):
    return fields(review, "par verdict") | {
        "to_dict": review.to_dict(),
        "table": review.table(),
        "words": [review.words(each) for each in review.mistakes],
        "replay": of_replay(review.replay),
    }


def of_loss(loss):
    return fields(loss, "per_decision per_game mistakes decisions")


def of_solution(solution):
    observations, masks = choices(solution.rules)
    return {
        "start": solution.win_probability(),
        "values": solution.action_values(observations, masks)[masks != 0],
        "loss": of_loss(solution.loss("random", 20)),
    }


def of_exploitability(found):
    replies = {name: of_estimate(each) for name, each in found.replies.items()}
    return fields(found, "agent exact gain low high why_not_exact") | {"replies": replies, "str": str(found)}


def of_run(run):
    result = run.result and of_result(run.result)
    return fields(run, "folder best finished progress") | {"path": os.fspath(run), "result": result}


def of_seeds(seeds):
    runs = {seed: fields(run, "folder best finished") for seed, run in seeds.runs.items()}
    return fields(seeds, "folder summary") | {"path": os.fspath(seeds), "runs": runs}


KINDS = {
    **{kind: functools.partial(of_env, kind) for kind in ("aec", "parallel", "gym", "vector", "sb3")},
    "agent": of_agent,
    "batch": functools.partial(play_on, "batch"),
    "bot": lambda bot: of_agent(sorry_agents.load(bot, TWO)),
    "choice": of_choice,
    "coach": of_coach,
    "episodes": of_episodes,
    "error": of_error,
    "estimate": of_estimate,
    "event": of_event,
    "exploitability": of_exploitability,
    "facts": lambda facts: {key: fields(fact, "asked missed") for key, fact in facts.items()},
    "fields": of_fields,
    "game": lambda game: [game.to_text(), game.facts, play_on("game", game)],
    "hint": of_hint,
    "layout": of_layout,
    "leg": of_leg,
    "loss": of_loss,
    "move": of_move,
    "playouts": lambda playouts: fields(playouts, "returns moves"),
    "policy": of_policy,
    "question": of_question,
    "replay": of_replay,
    "result": of_result,
    "review": of_review,
    "rules": lambda rules: [rules.to_dict(), play_on("game", Game(rules, seed=1))],
    "run": of_run,
    "scorer": of_scorer,
    "seeds": of_seeds,
    "solution": of_solution,
    "spec": of_spec,
    "standing": of_standing,
    "step": lambda step: [step.before.to_text(), step.event, step.after.to_text()],
    "test": of_test,
    "vector_spec": of_vector_spec,
    "view": of_view,
}


def behaviour_of(name, thing):
    """Its name begins with its kind."""
    return KINDS[name.partition("-")[0]](thing)
