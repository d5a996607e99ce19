"""Classic as the OpenSpiel game "python_sorry". Importing this module registers it.

Its parameters are the fields of `Classic`, with `colors` joined by "+". Player 0 begins. Actions are those of
the other views, and every card that is drawn is a chance node, with outcomes 0-10 for the cards 1 to Sorry!.
"""

import dataclasses
from typing import Any

import numpy as np

from ._extras import needs_extra
from ._inputs import as_int
from .board.state import CARDS, DECK_SIZE
from .errors import RulesError, SorryError
from .game import Game
from .rules import Classic

with needs_extra("openspiel"):
    import pyspiel

__all__ = ["SorryGame", "SorryState"]

_CARDS = Classic._spec.outcomes[:CARDS]
_DEFAULTS = {field.name: field.default for field in dataclasses.fields(Classic)} | {"colors": ""}
_MAX_POINTS = 1.8  # five for each of 16 pawns and a bonus of 100, over 100


def _game_type(hidden_cards: bool) -> Any:
    kind = pyspiel.GameType
    return kind(
        short_name="python_sorry",
        long_name="Sorry!",
        dynamics=kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kind.Information.IMPERFECT_INFORMATION if hidden_cards else kind.Information.PERFECT_INFORMATION,
        utility=kind.Utility.ZERO_SUM,
        reward_model=kind.RewardModel.TERMINAL,
        max_num_players=4,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_DEFAULTS,
    )


class SorryGame(pyspiel.Game):  # type: ignore[misc]
    """What `pyspiel.load_game("python_sorry", {"players": 2})` gives."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        fields: dict[str, Any] = _DEFAULTS | (params or {})
        fields["colors"] = fields["colors"].split("+") if fields["colors"] else None
        self.rules = rules = Classic(**fields)
        points = rules.scoring == "points"
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.layout.action_count,
            max_chance_outcomes=CARDS,
            num_players=rules.players,
            min_utility=-_MAX_POINTS if points else -1 / (rules.sides - 1),
            max_utility=_MAX_POINTS if points else 1.0,
            utility_sum=0.0,
            max_game_length=rules.max_turns + DECK_SIZE,  # OpenSpiel bounds the draws by it too, the deal included.
        )
        super().__init__(_game_type(hidden_cards=rules.hand_size > 0), info, params or {})

    def new_initial_state(self) -> "SorryState":
        return SorryState(self)

    def state_from(self, position: Game) -> "SorryState":
        """A state that goes on from a copy of `position`. Its history is empty."""
        if position.rules != self.rules:
            raise RulesError(f"the position is of {position.rules}, but the game is {self.rules}")
        return SorryState(self, position)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer | None":
        if params:
            raise SorryError(f"observers take no parameters, but got {params}")
        wanted = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not wanted.public_info or wanted.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None  # OpenSpiel's way to say "not supported"
        return _Observer(self.rules, wanted.perfect_recall)


class SorryState(pyspiel.State):  # type: ignore[misc]
    """`position` is the `sorry_env.Game` behind it: read it, but play through the state."""

    def __init__(self, game: SorryGame, position: Game | None = None) -> None:
        super().__init__(game)
        self.position = Game(game.rules, first=0, resolve_chance=False)
        self._hidden_cards = game.rules.hand_size > 0
        self._recall = [""] * game.rules.players  # all that each seat has seen
        if position is not None:
            self.position = Game._from_record(game.rules, position._state)
            self._recall = [_in_words(position, seat) + "\n" for seat in range(game.rules.players)]
        self._note_turn()

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == pyspiel.PlayerId.TERMINAL

    def returns(self) -> list[float]:
        return list(self.position.returns)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(_CARDS.index(card), odds) for card, odds in self.position.chance_outcomes()]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._legal)

    def _apply_action(self, action: int) -> None:
        if self._player == pyspiel.PlayerId.CHANCE:
            self._draw(_CARDS[as_int(action, "a chance outcome", 0, CARDS - 1)])
        else:
            self.position.step(action, resolve_chance=False)
            self._recall = [f"{seen}a{action} " for seen in self._recall]
        self._note_turn()

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"draw {_CARDS[action]}"
        playable = player == self._player and action in self._legal
        return f"{action}: {self.position.describe(action)}" if playable else str(action)

    def __str__(self) -> str:
        return str(self.position)

    def _draw(self, card: str) -> None:
        position = self.position
        before = position.hands if self._hidden_cards else {}
        position.apply_chance(card)
        sees = [True] * len(self._recall)
        if before:
            (drawer,) = [color for color, hand in position.hands.items() if hand != before[color]]
            sees = [drawer in name.split("+") for name in position.rules.seat_names]
        self._recall = [f"{seen}d{card if own else '?'} " for seen, own in zip(self._recall, sees, strict=True)]

    def _note_turn(self) -> None:
        # Kept, because OpenSpiel asks several times for each move.
        self._legal = tuple(self.position.legal_actions())
        waiting = pyspiel.PlayerId.TERMINAL if self.position.over else pyspiel.PlayerId.CHANCE
        self._player = self.position.player if self._legal else int(waiting)


class _Observer:
    """A seat's observation, as in the other views; with perfect recall, its history as text."""

    def __init__(self, rules: Classic, perfect_recall: bool) -> None:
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


pyspiel.register_game(_game_type(hidden_cards=False), SorryGame)
