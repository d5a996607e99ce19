"""An object of every class that users can name or are handed. Each one's name begins with its kind of behaviour."""

import contextlib
import inspect
import pickle
import pkgutil
import shlex
import shutil

import gymnasium
from stable_baselines3.common.callbacks import BaseCallback

import sorry_agents
import sorry_env
from sorry_agents import Bot, Episodes, arena, coach, load, solver
from sorry_env import Batch, CardRevenge, Classic, Game, Replay, SorryError, TimesTable
from sorry_env.sb3 import SorryVecEnv

from released import models, users_code
from released.behaviour import behaviour_of, choices, first_choice
from released.objects import GOLDEN, RULES, STEPPERS, TWO
from released.runs import settings_for, unseeded

ONE_PAWN = Classic(players=2, pawns=1, replace=True)
ANSWERS = TimesTable(players=2, pawns=2, answers="agent")
VARIANTS = RULES | {"teams": Classic(teams=True, pawns=2), "answers": ANSWERS}
_PROGRAM = """import json, sys
for asked in map(json.loads, sys.stdin):
    if asked["type"] != "end":
        print(json.dumps({"version": 1} if asked["type"] == "hello" else %s), flush=True)"""


def _program(reply):
    return f"cmd:python3 -c {shlex.quote(_PROGRAM % reply)}"


def _raised(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except SorryError as error:
        return error
    raise AssertionError(f"{function} raised nothing")


def _later_view(rules, wanted=lambda view: True):
    views = []

    class Watcher(Bot):
        def choose(self, view, moves):
            views.append(view)
            return moves[-1]

    game, agent = Game(rules, seed=1), load(Watcher, rules)
    while len(views) < 3 or not wanted(views[-1]):
        game.step(agent.move(game))
    return views[-1]


def _games():
    for name, rules in VARIANTS.items():
        game = first_choice(rules)
        yield f"choice-{name}", (game, game.legal_moves())
        yield f"layout-{name}", rules.layout
    for name, rules in {"classic": VARIANTS["teams"], "times_table": ANSWERS, "card_revenge": CardRevenge()}.items():
        yield f"rules-{name}", rules
    yield "fields", TWO.layout.observation
    game = Game.from_position(TWO, {"red": [13, "s3"], "yellow": [18]}, "red", {"red": ["3"]})
    move = max(game.legal_moves(), key=lambda move: len(move.bumped))
    yield "move", move
    yield "leg", move.legs[0]
    yield "playouts", game.playouts(3)
    game = Game(ANSWERS, seed=1)
    while len(game.facts[0]) < 2 or not game.question:
        game.step(game.legal_actions()[-1])
    yield "question", game.question
    yield "facts", game.facts[0]
    yield "game-asking", game
    yield "batch-skipping", Batch(VARIANTS["teams"], 2, seed=1, autoreset=False, skip_forced=True, threads=2)
    replay = Replay.record(ONE_PAWN, ["greedy", "random"])
    yield "replay", replay
    yield "step", list(replay.steps())[5]
    yield "view-classic", (view := _later_view(RULES["classic"]))
    yield "event", next(event for event in view.history if event.move and event.move.legs)
    yield "view-question", _later_view(ANSWERS, lambda view: view.question)
    yield "view-card_revenge", _later_view(CardRevenge(players=2))
    yield "episodes", Episodes([7, 7, 8, 9], [0, 1, 0, 1], [True] * 4)


def _errors():
    yield "error-seed", _raised(Game, TWO, -1)
    yield "error-rules", _raised(Classic, players=9)
    yield "error-position", _raised(Game.from_json, "{}")
    yield "error-action", _raised(Game(TWO).step, 10**6)
    yield "error-agent", _raised(load, "nobody", TWO)
    yield "error-name", _raised(TWO.layout.part, "nothing")
    yield "error-argument", _raised(sorry_env.env, nothing=1)
    yield "error-recipe", _raised(sorry_agents.train, {"nothing": 1})
    yield "error-program", _raised(load(_program('{"error": "no"}'), TWO).move, first_choice(TWO))


def _envs():
    positions = [Game.from_position(TWO, {"red": [40, 50], "yellow": [10, 20]}, "red"), None]
    remembering = [users_code.Historian, users_code.Counting(TWO), "onnx_memory.safetensors"]
    settings = {"rules": TWO, "shaping": 0.5, "gamma": 0.9, "max_episode_steps": 9}
    envs = {
        "aec-ansi": sorry_env.env(Classic(players=2), "ansi", skip_forced=True, on_illegal="forfeit", max_cycles=500),
        "parallel-rgb_array": sorry_env.parallel_env(Classic(players=2), "rgb_array", max_cycles=500),
        "gym-positions": gymnasium.make("sorry/classic-v0", render_mode="ansi", start_positions=positions, **settings),
        "gym-bot": gymnasium.make("sorry/card_revenge-v0", players=2, opponents=users_code.Historian),
        "gym-answers": gymnasium.make("sorry/times_table-v0", rules=ANSWERS, miss_penalty=0.1),
        "vector-curriculum": gymnasium.make_vec(
            "sorry/classic-v0", 3, opponents=remembering[:2], start_positions=users_code.endgame, **settings
        ),
    }
    for env in envs.values():
        env.reset(seed=1)
    envs["sb3-memory"] = SorryVecEnv(TWO, 6, remembering, seed=1, threads=2)
    envs["sb3-memory"].set_opponents(remembering, [1, 1, 2])
    envs["sb3-memory"].reset()
    for name, env in envs.items():
        for _ in range(12):
            STEPPERS[name.partition("-")[0]](env)
        if env.render_mode:
            env.render()
        yield name, env
    # They name our classes in text.
    yield "spec", envs["gym-positions"].spec
    yield "vector_spec", gymnasium.make_vec("sorry/classic-v0", 2, rules=TWO).spec


def _agents():
    nets = ("mlp", "policy", "value", "tactical", "onnx", "onnx_memory")
    agents = {
        "random": "random",
        **{name: f"{name}.safetensors" for name in nets},
        "expectimax": "search:50:tactical.safetensors",
        "rollouts": "search:50:greedy",
        "bot_class": users_code.Historian,
        "bot_object": users_code.Historian(3),
        "named_code": "released.users_code:Historian",
        "subclass": users_code.Seeded(TWO, "mine", seed=4),
        "subclass_with_memory": users_code.Counting(TWO),
        "with_act": users_code.FirstLegal(),
    }
    for name, agent in agents.items():
        yield f"agent-{name}", load(agent, TWO, seed=3)
    yield "agent-sampling", load("policy.safetensors", TWO, seed=3, deterministic=False)
    yield "agent-perfect", load("perfect", ONE_PAWN)
    used = load("random", TWO, seed=3)
    used.act(*choices(TWO))
    yield "agent-used", used
    with contextlib.chdir("/"):  # It keeps its working folder.
        program = load(_program('{"id": asked["id"], "action": asked["moves"][-1]["action"]}'), TWO)
    yield "agent-program", program
    yield "bot", users_code.Historian(3)
    yield "scorer", models.new_scorer()
    yield "policy", models.new_model().policy


def _judgements():
    result = arena.run(["value.safetensors", "greedy", "random"], TWO, 24, luck="value.safetensors")
    yield "result-luck", result
    yield "standing", result.agents[0]
    yield "estimate", result.ratings[0]
    yield "result-sequential", arena.run(["greedy", "random"], TWO, 16, sprt=True)
    failing = {"illegal": _program('{"id": asked["id"], "action": -1}'), "greedy": "greedy"}
    yield "result-failures", arena.run(failing, ONE_PAWN, 8, on_failure="forfeit", max_failures=2, logs="logs")
    test = arena.SequentialTest(0.05, 0.01, 0.1)
    test.add([0.1, -0.1, 0.2])
    yield "test", test
    by_net = coach.Coach(TWO, "value.safetensors")
    yield "coach-net", by_net
    yield "coach-rollouts", coach.Coach(ONE_PAWN, "greedy")
    yield "hint", by_net.hint(first_choice(TWO))[0]
    yield "review", coach.review(Replay.record(Classic(players=2, pawns=2, max_turns=30), ["random"]))
    yield "solution", solver.solve(ONE_PAWN)
    yield "loss", solver.solve(ONE_PAWN).loss("random", 20)
    yield "exploitability-exact", sorry_agents.exploit("random", ONE_PAWN)
    yield "exploitability-found", sorry_agents.exploit("random", TWO, steps=0, nodes=0, games=100)


class _TakingTheEnv(BaseCallback):
    def _on_step(self):
        self.pickled = pickle.dumps(self.training_env)
        return False


def _training():
    settings = settings_for("ppo", {"steps": 512, "checkpoints": 1})
    yield "run", sorry_agents.train({}, "run", settings)
    yield "seeds", sorry_agents.train({}, "seeds", unseeded(settings), seeds=[0, 1])
    taker, own = _TakingTheEnv(), {"start_positions": "released.users_code:endgame", "ppo.games": 2}
    sorry_agents.train({}, "stopped", settings | own, taker)
    yield "sb3-of_a_run", pickle.loads(taker.pickled)


def _public_names():
    """Pickles name classes and functions too: a factory of envs, or the base of a class from a notebook."""
    found = {}
    for line in (GOLDEN / "public-api.txt").read_text().splitlines():
        module, _, member = line.rpartition(".")
        if line.startswith("sorry_") and "(" not in line and inspect.ismodule(pkgutil.resolve_name(module)):
            value = getattr(pkgutil.resolve_name(module), member)
            if (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__.startswith("sorry_"):
                found[line] = value
    return found


def store(folder):
    shutil.copytree(folder.parent / "models", ".", dirs_exist_ok=True)
    (folder / "names.pkl").write_bytes(pickle.dumps(_public_names()))
    expected = {}
    for group in (_games, _errors, _envs, _agents, _judgements, _training):
        for name, thing in group():
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
            expected[name] = behaviour_of(name, thing)
    return expected
