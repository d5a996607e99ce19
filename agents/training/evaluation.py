"""A run's matches: for its curve, for the choice of its best checkpoint, and at its end."""

import warnings

from sorry_env import Agent, AgentError

from .. import arena
from ..nets import agent_from
from ..store.checkpoints import Checkpoint
from ..store.run_folder import Row, RunFolder
from .recipe import Recipe

_CURVE, _CHALLENGE, _FINAL = range(3)  # Each kind of match has deals of its own.


def curve_point(recipe: Recipe, checkpoint: Checkpoint, opponent: Agent) -> Row:
    own = _match(recipe, _agent(checkpoint), opponent, recipe.evaluation.games, _CURVE).agents[0]
    return {"win_rate": own.win_rate, "low": own.low, "high": own.high}


def choose_best(recipe: Recipe, folder: RunFolder, log: list[Row], last: Checkpoint) -> Checkpoint:
    """The last checkpoint, unless an earlier one beats it so clearly that the interval lies above par."""
    rows = sorted((row for row in log[:-1] if row["win_rate"] >= 0), key=lambda row: -row["win_rate"])
    paths = [path for row in rows if (path := folder.checkpoint_path(int(row["steps"]))).exists()]
    best = last
    for path in paths[: recipe.evaluation.challengers]:
        try:
            challenger = Checkpoint.read(path)
        except AgentError as error:
            warnings.warn(f"a challenger is left out: {error}", stacklevel=1)
            continue
        players = (agent_from(each, name, recipe.rules) for each, name in ((challenger, "challenger"), (best, "best")))
        duel = _match(recipe, next(players), next(players), recipe.evaluation.challenge_games, _CHALLENGE)
        if duel.agents[0].low > duel.par:
            best = challenger
    return best


def final_match(recipe: Recipe, best: Checkpoint, name: str, opponent: Agent) -> arena.Result:
    return _match(recipe, agent_from(best, name, recipe.rules), opponent, recipe.evaluation.final_games, _FINAL)


def _agent(checkpoint: Checkpoint) -> Agent:
    return agent_from(checkpoint, f"step {checkpoint.notes.get('steps')}", checkpoint.rules)


def _match(recipe: Recipe, agent: Agent, opponent: Agent, games: int, kind: int) -> arena.Result:
    return arena.run([agent, opponent], recipe.rules, games, seed=(3 * recipe.seed + kind) % 2**64)
