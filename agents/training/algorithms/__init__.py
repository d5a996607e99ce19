"""The register of training algorithms. Their learners load torch, so each is imported only when a run needs it."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sorry_env import Agent
from sorry_env.internal import answer_count

from ..settings import PPO, TD, League, Lookahead, RecipeError, Section

if TYPE_CHECKING:
    from ..recipe import Recipe
    from .learner import Learner

_MAX_ROLLOUT = 2**21
VALUE_ALGORITHMS = ("td", "lookahead", "reply")


@dataclass(frozen=True)
class Algorithm:
    name: str
    learner: str  # "module:Class" of a Learner, which is made from the recipe and the opponents
    sections: tuple[type[Section], ...] = ()  # its own settings
    plays_opponents: bool = True  # If not, it plays all seats itself.
    check: Callable[["Recipe"], None] = lambda recipe: None  # raises RecipeError for settings that do not combine

    def new_learner(self, recipe: "Recipe", opponents: list[Agent]) -> "Learner":
        return pkgutil.resolve_name(self.learner)(recipe, opponents)


ALGORITHMS: dict[str, Algorithm] = {}


def register_algorithm(algorithm: Algorithm) -> None:
    """After this, recipes can name the algorithm and hold its sections."""
    if ALGORITHMS.setdefault(algorithm.name, algorithm) is not algorithm:
        raise RecipeError(f"there is already an algorithm called {algorithm.name!r}")


def _check_ppo(recipe: "Recipe") -> None:
    if recipe.net.policy == "tactical":
        raise RecipeError('net.policy = "tactical" is a value net; use algorithm = "lookahead" or "td"')
    rollout = recipe.ppo.games * recipe.ppo.horizon
    if rollout > _MAX_ROLLOUT:
        raise RecipeError(f"ppo.games times ppo.horizon may be {_MAX_ROLLOUT:,} at most")
    if rollout % recipe.ppo.minibatch == 1:
        raise RecipeError(
            f"ppo.games times ppo.horizon is {rollout:,}, so ppo.minibatch = {recipe.ppo.minibatch} leaves a last "
            "minibatch of one step, whose advantage cannot be normalised; change one of the three"
        )


def _check_value_net(recipe: "Recipe") -> None:
    if recipe.net.policy == "mlp":
        raise RecipeError(f'algorithm = "{recipe.algorithm}" needs net.policy = "afterstate" or "tactical"')
    if answer_count(recipe.rules):
        raise RecipeError('a value net cannot learn answers; use algorithm = "ppo" with answers = "agent"')


register_algorithm(Algorithm("ppo", "sorry_agents.training.algorithms.ppo:PPOLearner", (PPO, League), check=_check_ppo))
register_algorithm(
    Algorithm(
        "td", "sorry_agents.training.algorithms.td:TDLearner", (TD,), plays_opponents=False, check=_check_value_net
    )
)
register_algorithm(
    Algorithm(
        "lookahead",
        "sorry_agents.training.algorithms.lookahead:LookaheadLearner",
        (Lookahead,),
        False,
        _check_value_net,
    )
)
register_algorithm(
    Algorithm("reply", "sorry_agents.training.algorithms.reply:ReplyLearner", (TD,), check=_check_value_net)
)
