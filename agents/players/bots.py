"""Bots: agents that think in pawns and cards."""

import warnings
from collections.abc import Callable

from sorry_env import AgentError, Game, Move, Rules
from sorry_env.internal import Episodes, View, choices_in, shown, view_of

from ..compiled.choices import Choices
from ..errors import IllegalMoveError
from .base import BaseAgent


class Bot:
    """An agent that thinks in pawns and cards. Subclass it and write `choose`.

    Each seat of each game gets an object of its own, so it may remember things in its attributes. Give `load`, the
    arena or an env the class, or an object, which is then deep-copied for each seat. If the class's `__init__` needs
    an argument, it gets the rules. Results call the bot by its `name` attribute, if it has one, or by its class.

    Example:
        >>> class Hunter(Bot):
        ...     def choose(self, view, moves):
        ...         return max(moves, key=lambda move: len(move.bumped))
    """

    def choose(self, view: View, moves: list[Move]) -> Move:
        """Pick a move. A seat that has only one is not asked.

        Args:
            view: All that the seat may know. Take any randomness from `view.rng`, and matches repeat.
            moves: The legal moves, two or more, in the order of their actions.

        Returns:
            One of `moves`. Anything else is an `AgentError` for whoever asked.

        Raises:
            NotImplementedError: The subclass does not define it.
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
                view, moves = seen[row] if seen else rebuilt_choice(self.rules, choices, row, episodes)
                actions.append(self.choose_for(episode_id, new, view, moves))
            except BaseException as error:
                vars(error)["_sorry_row"] = row  # for the message, since asking again would upset the memory
                raise
        return actions

    def _choose_alone(self, choices: Choices, row: int) -> int:
        (allowed,) = choices.masks[row].nonzero()
        if len(allowed) == 1:
            return int(allowed[0])
        return _action_of(self._new_bot(), *rebuilt_choice(self.rules, choices, row, None))


def rebuilt_choice(rules: Rules, choices: Choices, row: int, episodes: Episodes | None) -> tuple[View, list[Move]]:
    """A row's view and legal moves from its observation alone, where no game stands behind it."""
    seat = None if episodes is None else int(episodes.seats[row])
    game = Game.from_observation(rules, choices.observations[row], seat=seat)
    moves = [move for move in game.legal_moves() if choices.masks[row, move.action]]
    return view_of(game, int(choices.seeds[row]), None), moves


def _action_of(bot: Bot, view: View, moves: list[Move]) -> int:
    chosen = moves[0] if len(moves) == 1 else bot.choose(view, moves.copy())
    if not (isinstance(chosen, Move) and chosen in moves):
        raise IllegalMoveError(f"choose must return one of the moves that it is given, not {shown(chosen)}")
    return chosen.action
