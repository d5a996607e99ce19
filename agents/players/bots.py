"""Bots: agents that think in pawns and cards."""

from __future__ import annotations

import inspect
import numbers
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sorry_env import AgentError, Game, Move, Rules
from sorry_env.internal import Episodes, View, as_int, choices_in, explained, listen, shown, view_of

from ..compiled.choices import Choices
from ..errors import IllegalMoveError
from .base import BaseAgent

MAX_CONCURRENCY = 1024
_Result = TypeVar("_Result")


class Bot:
    """An agent that thinks in pawns and cards. Subclass it and write `choose`.

    Each seat of each game gets an object of its own, so it may remember things in its attributes. Pass the class to
    `load`, the arena or an env. You can also pass an object, which is then deep-copied for each seat. If the class's
    `__init__` needs an argument, it gets the rules. Results call the bot by its `name` attribute, if it has one, or by
    its class.

    Attributes:
        concurrency: How many of its games may wait in `choose` at once, from 1 (the default) to 1,024. Raise it for a
            bot that waits for a server. The arena and vector envs then call `choose` in that many threads, each for a
            different game, and the results stay the same.

    Example:
        >>> class Hunter(Bot):
        ...     def choose(self, view, moves):
        ...         return max(moves, key=lambda move: len(move.bumped))
    """

    concurrency = 1

    def choose(self, view: View, moves: list[Move]) -> Move:
        """Pick a move. A seat that has only one is not asked.

        Args:
            view: All that the seat may know. Take any randomness from `view.rng`, so that matches are reproducible.
            moves: The legal moves, two or more, in the order of their actions.

        Returns:
            One of `moves`. Anything else raises an `AgentError` in the caller.

        Raises:
            NotImplementedError: The subclass does not define it.
        """
        raise NotImplementedError(f"{type(self).__name__} must define choose(view, moves)")

    def finish(self, view: View, returns: tuple[float, ...]) -> None:
        """Called when the game has ended. By default it does nothing.

        It is called once for each seat that has chosen. It is not called for a game that is broken off, as by a reset
        or a forfeit in the arena, or in a loop of your own over `agent.move(game)`.

        Args:
            view: The seat's view of the last position.
            returns: Each seat's reward, so the bot's own is `returns[view.seat]`.
        """


class BotAgent(BaseAgent):
    has_memory = True
    concurrency, _finishes = 1, False

    def __init__(self, new_bot: Callable[[], Bot], rules: Rules, name: str, seed: int | None = 0) -> None:
        super().__init__(rules, name, seed)
        self._new_bot = new_bot
        try:
            bot = new_bot()
        except (Exception, SystemExit) as error:
            raise AgentError(f"cannot make a bot for each seat from {name}: {explained(error)}") from error
        # A bot that is older than these two names may use them for something else.
        self._finishes = type(bot).finish is not Bot.finish and takes(bot.finish, "view", "returns")
        if isinstance(bot.concurrency, numbers.Integral):
            self.concurrency = as_int(bot.concurrency, f"the concurrency of {name}", 1, MAX_CONCURRENCY)
        self._bots: dict[int, dict[int, Bot]] = {}  # by episode and seat

    def forget(self, episode_id: int) -> None:
        self._bots.pop(episode_id, None)

    def _bot_in(self, episodes: Episodes, row: int) -> Bot:
        bots, seat = self._bots.setdefault(int(episodes.ids[row]), {}), int(episodes.seats[row])
        if episodes.new[row]:
            bots[seat] = self._new_bot()
        elif seat not in bots:
            raise AgentError("it was asked in the middle of a game whose beginning it has not seen")
        return bots[seat]

    def _choose_remembering(self, choices: Choices, episodes: Episodes | None) -> list[int]:
        if episodes is None:
            warnings.warn(
                f"{self.name} was given observations alone, so it has no memory or history, and may see the board "
                "turned to other colours; ask it with move(game)",
                stacklevel=3,
            )
            return [self._choose_alone(choices, row) for row in range(len(choices.masks))]
        seen = choices_in(episodes, choices.seeds)

        def choose(row: int) -> int:
            try:
                bot = self._bot_in(episodes, row)
                if self._finishes:
                    listen(episodes, row, bot.finish)
                return _action_of(bot, *(seen[row] if seen else rebuilt_choice(self.rules, choices, row, episodes)))
            except BaseException as error:
                vars(error)["_sorry_row"] = row  # for the message, since asking again would upset the memory
                raise

        return for_rows(choose, len(choices.masks), self.concurrency)

    def _choose_alone(self, choices: Choices, row: int) -> int:
        (allowed,) = choices.masks[row].nonzero()
        if len(allowed) == 1:
            return int(allowed[0])
        return _action_of(self._new_bot(), *rebuilt_choice(self.rules, choices, row, None))


def takes(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def for_rows(work: Callable[[int], _Result], rows: int, concurrency: int) -> list[_Result]:
    """In so many threads at once. If several rows fail, the first one's error is raised."""
    if min(rows, concurrency) <= 1:
        return [work(row) for row in range(rows)]
    threads = ThreadPoolExecutor(concurrency)
    try:
        return list(threads.map(work, range(rows)))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a slow reply.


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
