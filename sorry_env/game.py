"""One game, step by step."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _saved
from ._buffers import action_buffer, new_states, odds_buffer
from ._inputs import MAX_GAMES, as_action, as_array, as_choice, as_int, as_seed, plain, shown, suggest, tidy
from ._past import Origin, Past
from ._seeds import spread_seed
from .core.records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array, view
from .engine import many, single
from .errors import IllegalActionError, PositionError, RulesError, SorryError
from .games import notation
from .games.spec import Question, Questions
from .moves import Move, Place
from .rules import GAMES, Rules, as_rules, read_rules


class Fact(NamedTuple):
    """How often a seat was asked about two numbers, and how often it missed."""

    asked: int
    missed: int


class Playouts(NamedTuple):
    """For each game that was played out: every seat's reward, and how many actions it took."""

    returns: Array
    moves: Array


class Game:
    """A game of any kind. `first` is the seat or colour that begins; by default the seed picks.

    With `resolve_chance=False` no card is dealt yet: see `chance_outcomes`.
    """

    def __init__(
        self,
        rules: Rules,
        seed: int | None = 0,
        first: int | str | None = None,
        *,
        resolve_chance: bool = True,
    ) -> None:
        self.rules = as_rules(rules)
        self._state = new_states(rules, 1)
        self._legal = action_buffer(rules)
        self._last: tuple[bytes, int] | None = None  # the record before the last action, and that action
        self._past: Past | None = None  # until the first event
        self._facts: list[dict[tuple[int, int], Fact]] = [{} for _ in range(rules.players)]
        single.set_up(self._state, rules._record, as_seed(seed), NOBODY if first is None else self._first(first))
        if resolve_chance:
            self.resolve_chance()

    @classmethod
    def from_position(
        cls,
        rules: Rules,
        pawns: Mapping[str, Iterable[Place]] | None = None,
        turn: str | None = None,
        hands: Mapping[str, Iterable[str]] | None = None,
        seed: int | None = 0,
        *,
        discards: Iterable[str] = (),
        **details: object,
    ) -> Self:
        """A game at the beginning of `turn`'s turn. Unlisted pawns are in Start, and cards not given are dealt.

        Details: `opened` lists colours that have used their easy start, `waiting` gives Times Table's waiting
        pawns by colour, and Card Revenge takes `top` (a card) and `reversed`.
        """
        game = cls(rules, seed, resolve_chance=False)
        arrange = rules._spec.arrange
        parameters = inspect.signature(arrange).parameters.values()
        known = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
        for name in details.keys() - known if known else ():
            raise PositionError(f"a position of {rules.name} has no {name!r}; {suggest(name, known)}")
        arrange(*game._records, pawns=pawns, turn=turn, hands=hands, discards=discards, **details)
        game._check("the position")
        game.resolve_chance()
        return game

    @classmethod
    def from_observation(
        cls,
        rules: Rules,
        observation: ArrayLike | Mapping[str, ArrayLike],
        seed: int | None = 0,
        *,
        seat: int | str | None = None,
    ) -> Self:
        """A game that `seat` would observe so, with what is hidden sampled from the seed.

        An observation does not tell who made it. Without `seat`, the first that fits is taken. A seat that
        runs a team observes as one of its colours, so name that colour.
        """
        game = cls(rules, seed, resolve_chance=False)
        values = observation.get("observation") if isinstance(observation, Mapping) else observation
        seen = as_array(values, "the observation", np.float32, (rules.layout.observation_size,))
        record = rules._spec.rules_seen_by(rules._record, tidy(seat)) if isinstance(seat, str) else rules._record
        seat = single.guess_seat(game._state, rules._record, seen) if seat is None else game._seat(seat)
        if seat != NOBODY:
            single.rebuild(game._state, record, seat, seen, np.uint64(game.seed))
            game._check("the observation")
        if seat == NOBODY or not np.allclose(game.observation(seat), seen, atol=1e-4):
            raise PositionError(f"the observation was not made under {rules}")
        return game

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """The game that `to_json` saved, random streams included."""
        rules, state, facts = _saved.read(text)
        game = cls._from_record(rules, state)
        for seat, first, second, asked, missed in facts:
            game._facts[seat][first, second] = Fact(asked, missed)
        game._check("the saved game")
        return game

    @classmethod
    def from_text(cls, text: str | bytes, seed: int | None = 0, *, resolve_chance: bool = True) -> Self:
        """The position that `to_text` wrote, or one such as "classic players=2; red 5 21 cards 7; yellow 26".

        Args:
            text: The rules, then each colour's pawns and cards, and whose turn it is, with semicolons between.
                Case and spaces do not matter. Unlisted pawns are in Start, and cards not given are dealt.
            seed: For those cards, and for all later chance.
            resolve_chance: Whether to draw the cards and dice that are due. See `chance_outcomes`.

        Raises:
            PositionError: The text cannot be read, or the position or its rules are impossible.
        """
        game, _ = cls._read_text(text, seed)
        if resolve_chance:
            game.resolve_chance()
        return game

    @staticmethod
    def _split_text(text: str | bytes) -> tuple[Rules, notation.Parts]:
        settings, rest = notation.split_rules(text, GAMES)
        try:
            return read_rules(settings), notation.Parts(rest)
        except RulesError as error:
            raise PositionError(f"the position's rules are impossible: {error}") from None

    @classmethod
    def _read_text(cls, text: str | bytes, seed: int | None) -> tuple[Self, dict[str, list[str]]]:
        """The game, and each colour's cards as the text gives them."""
        own_rules, parts = cls._split_text(text)
        game = cls(own_rules, seed, resolve_chance=False)
        record, rules = game._records
        turns, forfeited = parts.number("turns", game.rules.max_turns), parts.flag("forfeited")
        hands = game.rules._spec.from_text(record, rules, str(parts))
        record.turns = turns
        if record.status == RUNNING and turns == game.rules.max_turns:
            record.status = TRUNCATED
        if forfeited:
            single.forfeit(game._state, game.rules._record)
        game._check("the position")
        return game, hands

    @classmethod
    def _from_record(cls, rules: Rules, state: Array) -> Self:
        game = cls(rules, resolve_chance=False)
        game._state[:] = state
        return game

    def to_json(self) -> str:
        facts = [(seat, *pair, *fact) for seat, own in enumerate(self._facts) for pair, fact in own.items()]
        return _saved.write(self.rules, self._state, facts)

    def to_text(self) -> str:
        """The rules and the position on one line, hidden cards included, but not the seed or the `facts`."""
        counters = notation.written({"turns": self.turns, "forfeited": int(self._state["status"][0]) == FORFEITED})
        position = self.rules._spec.to_text(*self._records)
        return "; ".join([notation.rules_text(self.rules.to_dict()), position, *counters])

    def copy(self) -> Self:
        """An independent game that will draw the same cards."""
        twin = object.__new__(type(self))
        twin.rules, twin._state, twin._legal = self.rules, self._state.copy(), action_buffer(self.rules)
        twin._facts, twin._last, twin._past = self.facts, self._last, self._known_past()
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    # Playing

    def legal_actions(self) -> list[int]:
        """In ascending order. There are none at the end, or while chance is to come."""
        count = single.list_legal(self._state, self.rules._record, self._legal)
        return sorted(self._legal[:count].tolist())

    def legal_moves(self) -> list[Move]:
        """What each of `legal_actions` does, in the same order."""
        spec, records = self.rules._spec, self._records
        return [spec.move(*records, action) for action in self.legal_actions()]

    def describe(self, action: int) -> str:
        """A legal action in words."""
        return str(self._move(action))

    def step(self, action: int | Move, resolve_chance: bool = True) -> None:
        """Play an action.

        Args:
            action: One of `legal_actions`, or one of `legal_moves`.
            resolve_chance: Whether to draw the cards and dice that follow. See `chance_outcomes`.

        Raises:
            IllegalActionError: The action is illegal, or the move is one of another position. Nothing changes.
        """
        if not self._try_step(action, resolve_chance):
            raise self._refusal(action)

    def answer(self, number: int | None) -> None:
        """Answer the open Times Table question. None is "too late"."""
        questions = self._open_questions()
        if not questions or not self.legal_actions():
            raise IllegalActionError('no question is open for an answer; seats give them with answers="agent"')
        number = None if number is None else as_int(number, "an answer", -(10**9), 10**9)
        self.step(questions.answer_action(*self._records, number))

    def chance_outcomes(self) -> list[tuple[str, float]]:
        """What chance may do next, with probabilities. Empty when a seat is to act, and at the end."""
        odds = odds_buffer(self.rules)
        single.chance_odds(self._state, self.rules._record, odds)
        return [(self.rules._spec.outcomes[outcome], float(odds[outcome])) for outcome in np.flatnonzero(odds)]

    def apply_chance(self, outcome: str) -> None:
        """Apply one of `chance_outcomes`. More chance may follow."""
        possible = [name for name, _ in self.chance_outcomes()]
        if not isinstance(outcome, str) or tidy(outcome) not in possible:
            reason = f"the outcomes are {', '.join(map(repr, possible))}" if possible else "no chance is due"
            raise IllegalActionError(f"{shown(outcome)} cannot happen now: {reason}")
        self._apply(self.rules._spec.outcomes.index(tidy(outcome)))

    def resolve_chance(self) -> None:
        """Let the game's own random streams settle all chance that is due."""
        while (outcome := single.random_outcome(self._state, self.rules._record)) != single.NO_OUTCOME:
            self._apply(outcome)

    def playouts(self, count: int, seed: int | None = 0) -> Playouts:
        """Finish `count` copies with random legal actions, each with draws of its own, in one compiled call."""
        seeds = spread_seed(seed, as_int(count, "count", 1, MAX_GAMES))
        done = Playouts(np.empty((len(seeds), self.rules.players)), np.empty(len(seeds), np.int64))
        many.play_out(self._state.repeat(2), self.rules._record, seeds, self._legal, *done)
        return done

    # What a seat may know

    def observation(self, seat: int | None = None) -> Array:
        """What a seat knows; by default the seat to act."""
        return self._observe(self.player if seat is None else self._seat(seat))

    def action_mask(self, seat: int | None = None) -> Array:
        """1 for each legal action. All 0 for a seat that is not to act."""
        return self._mask(self.player if seat is None else self._seat(seat))

    # The whole position, hidden cards included

    @property
    def pawns(self) -> dict[str, tuple[Place, ...]]:
        """By colour: 0-59, "s1"-"s5", "home" or "start"."""
        return self.rules._spec.pawns(*self._records)

    @property
    def hands(self) -> dict[str, tuple[str, ...]]:
        """By colour. Without hands, the mover has the card that it drew."""
        return self.rules._spec.hands(*self._records)

    @property
    def top_card(self) -> str | None:
        """Card Revenge's top discard."""
        return self.rules._spec.table(*self._records).get("top_card")

    @property
    def question(self) -> Question | None:
        """The Times Table question that awaits its answer."""
        questions = self._open_questions()
        return questions.question(*self._records) if questions else None

    @property
    def facts(self) -> list[dict[tuple[int, int], Fact]]:
        """For each seat, its Times Table record by the two numbers rolled."""
        return [dict(own) for own in self._facts]

    @property
    def turn(self) -> str:
        """The colour to act."""
        return self.rules._spec.turn(*self._records)

    @property
    def player(self) -> int:
        """The seat to act."""
        return single.progress(self._state)[1]

    @property
    def over(self) -> bool:
        return single.progress(self._state)[0] != RUNNING

    @property
    def truncated(self) -> bool:
        """Whether the game ended at `max_turns`, with no winner."""
        return single.progress(self._state)[0] == TRUNCATED

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that won: none yet, one, or a team. After a forfeit, all the others."""
        decider, forfeited = self._state["decider"][0], self._state["status"][0] == FORFEITED
        return tuple(seat for seat, side in enumerate(self.rules.side_of_seat) if (side == decider) != forfeited)

    @property
    def returns(self) -> tuple[float, ...]:
        """Each seat's reward for the game. They sum to zero, and are zero until the end."""
        return tuple(self._results()[0].tolist())

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's points with scoring="points"; otherwise its side's pawns in Home."""
        return tuple(self._results()[1].tolist())

    @property
    def turns(self) -> int:
        """Turns finished so far."""
        return int(self._state["turns"][0])

    @property
    def seed(self) -> int:
        return int(self._state["seed"][0])

    @property
    def move_seed(self) -> int:
        """The seed for the agent that makes this move."""
        return int(single.agent_seed(self._state))

    def __str__(self) -> str:
        if self.truncated:
            status = f"truncated after {self.turns} turns"
        elif self.over:
            status = f"won by {' and '.join(self.rules.seat_names[seat] for seat in self.winners)}"
        else:
            status = f"{self.turn} to play"
        return f"{self.rules._spec.text(*self._records)}\n{status}"

    def __repr__(self) -> str:
        return f"<Game of {self.rules} after {self.turns} turns>"

    def _repr_png_(self) -> bytes:
        """The picture that notebooks show."""
        from .drawing import picture, png

        return png(picture(self))

    def _last_move(self) -> tuple[Self, int] | None:
        """The game before the last action, and that action."""
        if self._last is None or len(self._last[0]) != self._state.nbytes:  # A pickle may hold an older record.
            return None
        return self._from_record(self.rules, np.frombuffer(self._last[0], self._state.dtype)), self._last[1]

    def _known_past(self) -> Past:
        if self._past is None:
            self._past = Origin(self._state.tobytes())
        return self._past

    def _move(self, action: int) -> Move:
        number = as_action(action)
        if number not in self.legal_actions():
            raise self._refusal(action)
        return self.rules._spec.move(*self._records, number)

    @property
    def _records(self) -> tuple[Any, Any]:
        return view(self._state), self.rules._fields

    def _observe(self, seat: int) -> Array:
        out = np.empty(self.rules.layout.observation_size, np.float32)
        single.observe(self._state, self.rules._record, seat, out)
        return out

    def _mask(self, seat: int) -> Array:
        mask = np.empty(self.rules.layout.action_count, np.int8)
        single.write_mask(self._state, self.rules._record, seat, self._legal, mask)
        return mask

    def _results(self) -> tuple[Array, Array]:
        returns, scores = np.zeros((1, self.rules.players)), np.zeros((1, self.rules.players), np.int64)
        many.write_results(self._state, self.rules._record, returns, scores)
        return returns[0], scores[0]

    def _seat(self, seat: int | str) -> int:
        if isinstance(seat, str):
            seats = {color: seat for seat, name in enumerate(self.rules.seat_names) for color in name.split("+")}
            return list(seats.values())[as_choice(seat.partition("+")[0], "seat", seats, SorryError)]
        return as_int(seat, "a seat", 0, self.rules.players - 1)

    def _first(self, first: int | str) -> int:
        seat = self._seat(first)
        leading = self.rules.seat_names[seat].partition("+")[0]
        if isinstance(first, str) and tidy(first.partition("+")[0]) != leading:
            raise SorryError(f"a seat that runs a team begins with its first colour, {leading}, not with {first}")
        return seat

    def _check(self, what: str) -> None:
        fault = single.fault(self._state, self.rules._record)
        if fault:
            raise PositionError(f"{what} is impossible: {self.rules._spec.kernel.FAULTS[fault]}")

    def _try_step(self, action: Any, resolve_chance: bool = True) -> bool:
        """False, with nothing changed, if the action is illegal."""
        if isinstance(action, Move):
            if action.action not in self.legal_actions() or self._move(action.action) != action:
                return False
            action = action.action
        asked, move = self._open_fact(), (self._state.tobytes(), as_action(action))
        past = self._known_past()
        if not single.act(self._state, self.rules._record, move[1], self._legal):
            return False
        self._last, self._past = move, (past, move[1])
        if asked:
            self._note_fact(*asked)
        if resolve_chance:
            self.resolve_chance()
        return True

    def _apply(self, outcome: int) -> None:
        asked, self._past = self._open_fact(), (self._known_past(), self.rules._spec.outcomes[outcome])
        single.apply_outcome(self._state, self.rules._record, outcome)
        if asked:
            self._note_fact(*asked)

    def _open_questions(self) -> Questions | None:
        """The game's spec, while it awaits an answer."""
        questions = self.rules._questions
        return questions if questions and questions.is_asked(self._state) else None

    def _open_fact(self) -> tuple[int, tuple[int, int], int] | None:
        if not (question := self.question):
            return None
        seat = self.player
        return seat, question.numbers, self._state["right"][0, seat]

    def _note_fact(self, seat: int, numbers: tuple[int, int], right_before: int) -> None:
        asked, missed = self._facts[seat].get(numbers, (0, 0))
        self._facts[seat][numbers] = Fact(asked + 1, missed + int(self._state["right"][0, seat] == right_before))

    def _refusal(self, action: Any) -> IllegalActionError:
        legal = self.legal_moves()
        if self.over:
            reason = "the game is over"
        elif not legal:
            reason = "chance comes first; call apply_chance or resolve_chance"
        else:
            moves = "; ".join(f"{move.action} ({move})" for move in legal)
            reason = f"{self.turn} may play {moves}"
        return IllegalActionError(f"action {shown(plain(action))} is illegal: {reason}")
