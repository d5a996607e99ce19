"""Bots: agents that think in pawns and cards."""

import warnings
from collections.abc import Callable

from sorry_env import AgentError, Game, Move, Rules
from sorry_env._episodes import Episodes
from sorry_env._inputs import shown
from sorry_env._view import View, view_of
from sorry_env.lowlevel import choices_in

from ..compiled.choices import Choices
from .base import BaseAgent


class Bot:
    """Subclass it and write `choose`. Each seat of each game gets an object of its own, so it may remember.

    Give `load`, the arena or an env the class, or an object, which is then deep-copied for each seat. If the class's
    `__init__` needs an argument, it gets the rules.
    """

    def choose(self, view: View, moves: list[Move]) -> Move:
        """Return one of the moves. A seat that has only one is not asked.

        Args:
            view: What the seat may know.
            moves: The legal moves, in the order of their actions.
        """
        raise NotImplementedError(f"{type(self).__name__} must define choose(view, moves)")


class BotAgent(BaseAgent):
    has_memory = True

    def __init__(self, new_bot: Callable[[], Bot], rules: Rules, name: str, seed: int | None = 0) -> None:
        super().__init__(rules, name, seed)
        self._new_bot = new_bot
        self._bots: dict[int, dict[int, Bot]] = {}  # by episode and seat

    def forget(self, episode_id: int) -> None:
        self._bots.pop(episode_id, None)

    def choose_for(self, episode_id: int, new: bool, view: View, moves: list[Move]) -> int:
        """The action of the bot in the view's seat of this episode."""
        bots = self._bots.setdefault(episode_id, {})
        if new:
            bots[view.seat] = self._new_bot()
        elif view.seat not in bots:
            raise AgentError("it was asked in the middle of a game whose beginning it has not seen")
        return _action_of(bots[view.seat], view, moves)

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> list[int]:
        if episodes is None:
            warnings.warn(
                f"{self.name} was given observations alone, so it has no memory or history, and may see the board "
                "turned to other colours; ask it with move(game)",
                stacklevel=3,
            )
            return [self._choose_alone(choices, row) for row in range(len(choices.masks))]
        seen = choices_in(episodes, choices.seeds)
        actions: list[int] = []
        for row, (episode_id, new) in enumerate(zip(episodes.ids.tolist(), episodes.new.tolist(), strict=True)):
            try:
                view, moves = seen[row] if seen else self._rebuilt(choices, row, int(episodes.seats[row]))
                actions.append(self.choose_for(episode_id, new, view, moves))
            except BaseException as error:
                vars(error)["_sorry_row"] = row  # for the message, since asking again would upset the memory
                raise
        return actions

    def _choose_alone(self, choices: Choices, row: int) -> int:
        (allowed,) = choices.masks[row].nonzero()
        return int(allowed[0]) if len(allowed) == 1 else _action_of(self._new_bot(), *self._rebuilt(choices, row, None))

    def _rebuilt(self, choices: Choices, row: int, seat: int | None) -> tuple[View, list[Move]]:
        game = Game.from_observation(self.rules, choices.observations[row], seat=seat)
        moves = [move for move in game.legal_moves() if choices.masks[row, move.action]]
        return view_of(game, int(choices.seeds[row]), None), moves


def _action_of(bot: Bot, view: View, moves: list[Move]) -> int:
    chosen = moves[0] if len(moves) == 1 else bot.choose(view, moves.copy())
    if not (isinstance(chosen, Move) and chosen in moves):
        raise AgentError(f"choose must return one of the moves that it is given, not {shown(chosen)}")
    return chosen.action
