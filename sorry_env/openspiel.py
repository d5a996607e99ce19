"""The games as OpenSpiel's "python_sorry", "python_sorry_times_table" and "python_sorry_card_revenge".

It needs the extra `openspiel`. Importing this module registers them. Player 0 begins. Actions and observation tensors
are those of the other envs, and every card that is drawn, roll of the dice and order of the Pawn is a chance node.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from ._play import story
from ._play.starts import redealt
from ._util.inputs import as_int, needs_extra, shown
from ._util.settings import build
from .errors import RulesError, SorryError
from .game import Game
from .games.board.kernel.state import CARDS, DECK_SIZE
from .games.board.rules import Classic, TimesTable
from .games.revenge.rules import CardRevenge
from .games.rules import Rules

with needs_extra("openspiel"):
    import pyspiel

__all__ = ["CardRevengeGame", "SorryGame", "SorryState", "TimesTableGame"]

_MAX_POINTS = 1.8  # five for each of 16 pawns and a bonus of 100, over 100


def _order(text: str) -> tuple[str, float]:
    name, _, weight = text.partition(":")
    return name.replace("_", " "), float(weight)


# A parameter is one number or text, so lists come as text. By parameter: the field that it fills, and how to read
# one entry.
_LISTS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "colors": ("colors", str),
    "orders": ("orders", _order),
    "accuracy_list": ("accuracy", float),
    "number_cards_list": ("number_cards", int),
    "slides_list": ("slides", int),
}


def _defaults_of(rules_class: type[Rules]) -> dict[str, Any]:
    fields = {field.name: field.default for field in dataclasses.fields(rules_class)}
    return fields | {parameter: "" for parameter, (field, _) in _LISTS.items() if field in fields}


def _rules_of(rules_class: type[Rules], parameters: Mapping[str, Any]) -> Rules:
    defaults = _defaults_of(rules_class)
    fields = {name: value for name, value in parameters.items() if name not in _LISTS}
    for parameter, (field, read) in _LISTS.items():
        if not (text := parameters.get(parameter)):
            continue
        if field in fields and fields[field] != defaults.get(field):
            raise RulesError(f"give either {field} or {parameter}, not both")
        joint = "+" if parameter == "colors" else ";"  # In a game's name, OpenSpiel would read "1+2" as a number.
        try:
            fields[field] = [read(entry) for entry in text.split(joint)]
        except (ValueError, AttributeError):
            raise RulesError(f'{parameter} cannot be {shown(text)}: it is a list that is joined by "{joint}"') from None
    return build(rules_class, fields, rules_class.name, RulesError)


def _refuse_tensor(*_: object, **__: object) -> NoReturn:
    """Always raises SorryError, because a history has no fixed size. Use the information state's string."""
    raise SorryError(
        "there is no information-state tensor, because a whole history has no fixed size; "
        "use observation_tensor or information_state_string"
    )


class SorryGame(pyspiel.Game):  # type: ignore[misc]
    """Classic Sorry!, as `pyspiel.load_game("python_sorry", {"players": 2})` gives it.

    Args:
        params: Fields of `Classic`, with `colors` as text, such as "red+green". By default, its defaults.

    Raises:
        RulesError: A parameter is unknown or not valid.
    """

    _names = "python_sorry", "Sorry!"
    _rules_class: type[Rules] = Classic

    information_state_tensor_shape = information_state_tensor_size = _refuse_tensor

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.rules = rules = _rules_of(self._rules_class, params or {})
        points = bool(rules._fields.points)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.layout.action_count,
            max_chance_outcomes=CARDS if isinstance(rules, Classic) else len(rules._spec.outcomes),
            num_players=rules.players,
            min_utility=-_MAX_POINTS if points else -1 / (rules.sides - 1),
            max_utility=_MAX_POINTS if points else 1.0,
            utility_sum=0.0,
            # OpenSpiel bounds the chance nodes by it too, the deal included.
            max_game_length=rules.max_turns * self._steps_in_a_turn() + DECK_SIZE,
        )
        super().__init__(self._game_type(rules), info, params or {})

    @functools.cached_property
    def rules(self) -> Rules:
        """The game's rules, as the rest of sorry_env takes them."""
        return _rules_of(self._rules_class, self.get_parameters())  # OpenSpiel's own pickles hold only these.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> SorryState:
        """A state before any card is dealt, so a chance node."""
        return SorryState(self)

    def state_from(self, position: Game) -> SorryState:
        """A state that goes on from a position. Its history is empty.

        Args:
            position: A `sorry_env.Game`, which is copied.

        Raises:
            RulesError: It has other rules.
        """
        if position.rules != self.rules:
            raise RulesError(f"the position is of {position.rules}, but the game is {self.rules}")
        return SorryState(self, position)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> _Observer | None:
        """An observer of one seat's knowledge. OpenSpiel calls this.

        Args:
            iig_obs_type: By default, the observation. With perfect recall, the seat's history as text.
            params: There must be none.

        Returns:
            The observer, or None if the type is not supported. A supported type has the public information and exactly
            one seat's private information.

        Raises:
            SorryError: There are `params`.
        """
        if params:
            raise SorryError(f"observers take no parameters, but got {params}")
        wanted = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not wanted.public_info or wanted.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None  # OpenSpiel's way to say "not supported"
        return _Observer(self.rules, wanted.perfect_recall)

    def _steps_in_a_turn(self) -> int:
        """A bound on a turn's actions, and on its chance nodes."""
        return 1

    @classmethod
    def _game_type(cls, rules: Rules) -> Any:
        kind, hidden = pyspiel.GameType, rules._has_hidden_cards
        return kind(
            short_name=cls._names[0],
            long_name=cls._names[1],
            dynamics=kind.Dynamics.SEQUENTIAL,
            chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
            information=kind.Information.IMPERFECT_INFORMATION if hidden else kind.Information.PERFECT_INFORMATION,
            utility=kind.Utility.ZERO_SUM,
            reward_model=kind.RewardModel.TERMINAL,
            max_num_players=4,
            min_num_players=2,
            provides_information_state_string=True,
            provides_information_state_tensor=False,
            provides_observation_string=True,
            provides_observation_tensor=True,
            parameter_specification=_defaults_of(cls._rules_class),
        )


class TimesTableGame(SorryGame):
    """Times Table Sorry!, as `pyspiel.load_game("python_sorry_times_table")` gives it.

    Args:
        params: Fields of `TimesTable`. Lists are text, as in `colors="red+green"` and `accuracy_list="0.7;0.9"`. Tables
            of accuracy cannot be given.

    Raises:
        RulesError: A parameter is unknown or not valid.
    """

    _names = "python_sorry_times_table", "Times Table Sorry!"
    _rules_class = TimesTable

    def _steps_in_a_turn(self) -> int:
        return 11  # four questions, each rolled and answered, and a draw for the card and for two trades


class CardRevengeGame(SorryGame):
    """Sorry! Card Revenge, as `pyspiel.load_game("python_sorry_card_revenge")` gives it.

    Args:
        params: Fields of `CardRevenge`. Lists are text, as in `orders="draw_1:2;take_each:1"`. To give a list of counts
            for `number_cards` or `slides`, use `number_cards_list` or `slides_list`, as in "1;1;0;2".

    Raises:
        RulesError: A parameter is unknown or not valid.
    """

    _names = "python_sorry_card_revenge", "Sorry! Card Revenge"
    _rules_class = CardRevenge

    def _steps_in_a_turn(self) -> int:
        return int(self.rules._fields.deck.sum()) + 80  # a play of every card, two orders, and the hands that refill


class SorryState(pyspiel.State):  # type: ignore[misc]
    """A state of any of the three games. It holds all hands, so a search on it sees hidden cards.

    Its attribute `position` is the `sorry_env.Game` behind it: read that, but play through the state. Get one from
    `new_initial_state` or `state_from`.

    Args:
        game: The game that it is a state of.
        position: Where to begin. By default, before the deal.
    """

    information_state_tensor = _refuse_tensor

    def __init__(self, game: SorryGame, position: Game | None = None) -> None:
        super().__init__(game)
        rules = game.rules
        self.position = Game(rules, first=0, resolve_chance=False)
        self._hidden_cards = rules._has_hidden_cards
        self._recall = [""] * rules.players  # all that each seat has seen
        if position is not None:
            self.position = Game._from_record(rules, position._state)
            self._recall = [_in_words(position, seat) + "\n" for seat in range(rules.players)]
        self._note_turn()

    def current_player(self) -> int:
        """The seat to act, or OpenSpiel's number for chance or for the end."""
        return self._player

    def is_terminal(self) -> bool:
        """Whether the episode is over, be it won or truncated at `max_turns`."""
        return self._player == pyspiel.PlayerId.TERMINAL

    def returns(self) -> list[float]:
        """Each seat's reward. They sum to zero, and are all zero before the end or if truncated."""
        return list(self.position.returns)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Pairs of an outcome's number and its probability. There are none unless chance is to act."""
        names = self.position.rules._spec.outcomes
        return [(names.index(name), odds) for name, odds in self.position.chance_outcomes()]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> SorryState:
        """A state that a seat cannot tell from this one, with the cards that it cannot see dealt anew.

        The deal agrees with all that the seat observes now; nothing is inferred from how the others have played. The
        new state's history is empty, and the other seats' information states hold only what they observe in it. If the
        game has no hidden cards or is over, the result is a clone.

        Args:
            player: The seat.
            sampler: Gives random numbers from 0 to 1, as `pyspiel.UniformProbabilitySampler` does.

        Raises:
            SorryError: There is no such seat.
        """
        rules = self.position.rules
        seats = np.array([as_int(player, "player", 0, rules.players - 1)])
        if not self._hidden_cards or self.is_terminal():
            return self.clone()
        records = redealt(self.position._state, rules, np.array([sampler() * 2**53], np.uint64), seats)
        state = SorryState(self.get_game(), Game._from_record(rules, records))
        state._recall[player] = self._recall[player]
        return state

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._legal)

    def _apply_action(self, action: int) -> None:
        position, by_chance = self.position, self._player == pyspiel.PlayerId.CHANCE
        spec = position.rules._spec
        if by_chance:
            action = as_int(action, "a chance outcome", 0, self.get_game().max_chance_outcomes() - 1)
        mark, word = ("d", spec.outcomes[action]) if by_chance else ("a", str(action))
        event = word if by_chance else action
        secret = self._hidden_cards and story.is_secret(position, event)
        before = self._own_cards()
        story.happen(position, event)
        for seat, (old, new) in enumerate(zip(before, self._own_cards(), strict=True)):
            # A secret card is seen by those who gain or lose it. Any other chance that changes a hand is a swap.
            seen = "?" if secret and old == new else word
            swapped = f"{new}" if by_chance and not secret and old != new else ""
            self._recall[seat] += f"{mark}{seen}{swapped} "
        self._note_turn()

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            name = self.position.rules._spec.outcomes[action]
            return f"draw {name}" if action < len(self.position._state["pile"][0]) else name
        playable = player == self._player and action in self._legal
        return f"{action}: {self.position.describe(action)}" if playable else str(action)

    def __str__(self) -> str:
        """OpenSpiel's algorithms key on this, so it tells all that bears on the game, bar the count of turns."""
        position, spec = self.position, self.position.rules._spec
        pile = zip(spec.outcomes, position._state["pile"][0].tolist(), strict=False)
        deck = ", ".join(f"{card} x{count}" for card, count in pile if count)
        return f"{position}\ndeck: {deck}\n{spec._texts(position._state, position.rules._fields)[0]}"

    def _own_cards(self) -> list[list[tuple[str, ...]]]:
        """By seat, where cards are hidden."""
        hands = self.position.hands if self._hidden_cards else {}
        return [[hands.get(color, ()) for color in name.split("+")] for name in self.position.rules.seat_names]

    def _note_turn(self) -> None:
        # Kept, because OpenSpiel asks several times for each move.
        self._legal = tuple(self.position.legal_actions())
        waiting = pyspiel.PlayerId.TERMINAL if self.position.over else pyspiel.PlayerId.CHANCE
        self._player = self.position.player if self._legal else int(waiting)


class _Observer:
    """A seat's observation, as in the other envs; with perfect recall, its history as text."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self.tensor = None if perfect_recall else np.zeros(rules.layout.observation_size, np.float32)
        self.dict = {} if self.tensor is None else {"observation": self.tensor}

    def set_from(self, state: SorryState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.position.observation(player)

    def string_from(self, state: SorryState, player: int) -> str:
        return f"p{player} {state._recall[player] if self._perfect_recall else _in_words(state.position, player)}"


def _in_words(position: Game, seat: int) -> str:
    layout, values = position.rules.layout, position.observation(seat).tolist()
    return "\n".join(
        f"{field.name}: {' '.join(f'{value:.3g}' for value in values[field.start : field.start + field.size])}"
        for field in layout.observation.fields
        if field.name != "traits"  # They follow from the places.
    )


for _game in (SorryGame, TimesTableGame, CardRevengeGame):
    pyspiel.register_game(_game._game_type(_game._rules_class()), _game)
