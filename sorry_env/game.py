"""One game, step by step."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ._state import positions
from ._state.buffers import odds_buffer, spread_seed, undealt_state
from ._state.history import SETTLED, Origin, Past
from ._util.inputs import MAX_GAMES, as_action, as_int, shown, tidy
from ._util.settings import plain
from .engine import many, single
from .engine.records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array, record_from, view
from .errors import IllegalActionError
from .games.move_text import parse_move
from .games.rules import Rules, as_first_seat, as_rules, as_seat
from .games.spec import Question, Questions
from .moves import Move, Place

if TYPE_CHECKING:
    from ._play.view import View


class Fact(NamedTuple):
    """A seat's record on one Times Table question.

    Attributes:
        asked: How often it was asked.
        missed: How often its answer was wrong or too late.
    """

    asked: int
    missed: int


class Playouts(NamedTuple):
    """What `Game.playouts` gives.

    Attributes:
        returns: float64, shape (count, players). Each seat's reward in each playout.
        moves: int64, shape (count,). How many actions each playout took.
    """

    returns: Array
    moves: Array


class Game:
    """One game under any rules, to play step by step, set up, print, copy and search.

    It holds the whole position, hidden cards included, and its own random streams. What a seat may know is its
    `observation`. `print(game)` shows the position, a notebook shows a picture, and `rules` holds the rules.

    Args:
        rules: `Classic`, `TimesTable` or `CardRevenge`.
        seed: From 0 to 2**64 - 1. It decides all cards and dice. None picks a random seed.
        first: The seat or colour that begins. By default the seed picks.
        resolve_chance: Whether to deal at once. If False, you deal with `chance_outcomes` and `apply_chance`.

    Raises:
        SorryError: The rules, the seed or the seat is not valid.

    Example:
        >>> game = Game.from_text("classic players=2; red 13 s3 cards 3; yellow 18")
        >>> [str(move) for move in game.legal_moves()]
        ['3: red 13 to 16, sliding to 19, bumping yellow 18', '3: red s3 to home']
        >>> game.step(game.legal_moves()[0])
        >>> game.pawns["red"], game.turn
        ((19, 's3', 'start', 'start'), 'yellow')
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
        self._state = undealt_state(rules, seed, NOBODY if first is None else as_first_seat(rules, first))
        self._last: tuple[bytes, int] | None = None  # the record before the last action, and that action
        self._past: Past | None = None  # until the first event
        # Copies share these, so they are replaced and never changed.
        self._facts: list[dict[tuple[int, int], Fact]] = [{} for _ in range(rules.players)]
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
        """A game at the beginning of a turn, set up by hand.

        Args:
            rules: The game's rules.
            pawns: By colour, the pawns' places, as in `{"red": [13, "s3", "home"]}`. A place is a square from 0 to 59,
                "s1" to "s5" in the Safety Zone, "start" or "home". Pawns that are left out are in Start.
            turn: The colour that is to act. By default the seed picks.
            hands: By colour, the cards, as in `{"red": ["7", "sorry"]}`. If the rules have no hands, give the colour to
                act the card that it drew. In the board games, a short hand is filled up from the deck. In Card Revenge,
                a hand such as `["red 7", "blue slide"]` is not filled up, and a colour that is left out is dealt five
                cards.
            seed: Decides the cards that are dealt, and all later cards and dice. None picks a random seed.
            discards: The cards that were played since the shuffle.
            **details: In the board games, `opened` lists the colours that have used their easy start, and `waiting`
                gives Times Table's waiting pawns by colour. In Card Revenge, `top` is the top card of the discards, and
                `reversed=True` makes play go anticlockwise.

        Raises:
            PositionError: A name is unknown, or the position is impossible or already won.
        """
        position = {"pawns": pawns, "turn": turn, "hands": hands, "discards": discards, **details}
        game = cls._from_record(rules, positions.arranged(as_rules(rules), seed, position))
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
        """Sample a game that gives this observation, with random hidden cards: a determinization, for search.

        Args:
            rules: The rules under which the observation was made.
            observation: Shape (observation_size,), or a PettingZoo observation, which holds that under "observation".
            seed: Decides the hidden cards, and all later cards and dice. None picks a random seed.
            seat: The observer's seat or colour. An observation does not say whose it is. By default the first seat that
                fits is used, so the colours may be rotated from those of the real game. If one seat plays both colours
                of a team, name the colour that made the observation.

        Returns:
            A game whose count of `turns` begins at 0.

        Raises:
            PositionError: No game under these rules gives the observation.
            SorryError: Its shape is wrong, or the seat is unknown.
        """
        return cls._from_record(rules, positions.observed(as_rules(rules), observation, seed, seat))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """The game that `to_json` saved, random streams included.

        Args:
            text: The JSON, of 8 MB at most.

        Raises:
            PositionError: The text is damaged or of a newer format, or the game is impossible.
            RulesError: Its rules are not valid.
        """
        rules, state, facts = positions.from_json(text)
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
            seed: Decides the cards that are dealt, and all later cards and dice.
            resolve_chance: Whether to draw the cards and dice that are due. See `chance_outcomes`.

        Raises:
            PositionError: The text cannot be read, or the position or its rules are impossible.
        """
        rules, state, _ = positions.from_text(text, seed)
        game = cls._from_record(rules, state)
        if resolve_chance:
            game.resolve_chance()
        return game

    @classmethod
    def _from_record(cls, rules: Rules, state: Array) -> Self:
        game = cls(rules, resolve_chance=False)
        game._state = record_from(np.asarray(state, game._state.dtype).tobytes(), game._state.dtype)
        return game

    def to_json(self) -> str:
        """All of the game as JSON, for `from_json`. The game that is read back goes on just as this one would."""
        facts = [(seat, *pair, *fact) for seat, own in enumerate(self._facts) for pair, fact in own.items()]
        return positions.to_json(self.rules, self._state, facts)

    def to_text(self) -> str:
        """The rules and the position on one line, for people and for `from_text`.

        It has the hidden cards, but not the seed or the `facts`.
        """
        return positions.to_texts(self.rules, self._state)[0]

    def copy(self) -> Self:
        """An independent game that will draw the same cards and roll the same dice.

        A search in a copy therefore sees the future. To avoid that, search in a game from `from_observation`, or branch
        on `chance_outcomes`.
        """
        twin = object.__new__(type(self))
        twin.rules, twin._facts, twin._last = self.rules, self._facts, self._last
        twin._past = self._past or self._known_past()
        twin._state = record_from(self._state.tobytes(), self._state.dtype)
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    # Playing

    def legal_actions(self) -> list[int]:
        """The legal actions of the seat to act, in ascending order; none at the end, or while chance is due."""
        rules = self.rules
        legal = rules._buffers.legal
        return legal[: single.list_in_order(self._state, rules._record, legal)].tolist()

    def legal_moves(self) -> list[Move]:
        """A `Move` for each of `legal_actions`, in the same order, which says what the action does."""
        return self.rules._spec._moves(*self._records, self.legal_actions())

    def describe(self, action: int) -> str:
        """A legal action in words, such as "3: red s3 to home".

        Args:
            action: One of `legal_actions`.

        Raises:
            IllegalActionError: The action is illegal.
        """
        return str(self._move(action))

    def parse_move(self, text: str) -> Move:
        """The legal move that a text names, as a person or a language model would write it. It never guesses.

        The text may be the move's own words in any letter case, with Markdown, quotes or a full stop. It may be
        shortened, as in "5 to 12" or "bump yellow 26", if only one move fits. After reasoning, the answer must be
        marked by "Answer:", `<answer>` or `\\boxed{}`, and the last marked line counts.

        A bare number selects an entry of `legal_moves`, counted from 1. It never means a card or a square. For a card,
        write "card 7". The one exception is a Times Table question, where the number is the answer.

        Args:
            text: What was written, with 200,000 characters at most.

        Raises:
            IllegalActionError: No move fits, or several do. The message lists the choices.

        Example:
            >>> game = Game.from_text("classic players=2; red 13 s3 cards 3; yellow 18")
            >>> str(game.parse_move("That one is safe. **Answer:** S3 to Home."))
            '3: red s3 to home'
        """
        return parse_move(text, self.legal_moves())

    def step(self, action: int | Move, resolve_chance: bool = True) -> None:
        """Play an action for the seat to act. The same seat may be to act again.

        Args:
            action: One of `legal_actions`, or one of `legal_moves`.
            resolve_chance: Whether to draw the cards and roll the dice that follow. See `chance_outcomes`.

        Raises:
            IllegalActionError: The action is illegal, or the `Move` belongs to another position. Nothing changes.
        """
        if not self._try_step(action, resolve_chance):
            raise self._refusal(action)

    def answer(self, number: int | None) -> None:
        """Answer the open `question`, in Times Table with `answers="agent"`.

        Args:
            number: The answer. None is "too late".

        Raises:
            IllegalActionError: No question awaits a seat's answer.
            SorryError: It is not a whole number.
        """
        questions = self._open_questions()
        if not questions or not self.legal_actions():
            raise IllegalActionError('no question is open for an answer; seats give them with answers="agent"')
        number = None if number is None else as_int(number, "an answer", -(10**9), 10**9)
        self.step(questions.answer_action(*self._records, number))

    def chance_outcomes(self) -> list[tuple[str, float]]:
        """The possible outcomes of the next chance event. A game stops at one only with `resolve_chance=False`.

        Returns:
            Pairs of an outcome and its probability. The list is empty when a seat is to act or the game is over. An
            outcome is a card, "dice 3 4" (faces, counted from 1), "right", "wrong", one of the Pawn's orders, or "hands
            swapped".
        """
        odds = odds_buffer(self.rules)
        single.chance_odds(self._state, self.rules._record, odds)
        return [(self.rules._spec.outcomes[outcome], float(odds[outcome])) for outcome in np.flatnonzero(odds)]

    def apply_chance(self, outcome: str) -> None:
        """Make an outcome of chance happen. More chance may follow.

        Args:
            outcome: One of those in `chance_outcomes`.

        Raises:
            IllegalActionError: It cannot happen now.
        """
        possible = [name for name, _ in self.chance_outcomes()]
        if not isinstance(outcome, str) or tidy(outcome) not in possible:
            reason = f"the outcomes are {', '.join(map(repr, possible))}" if possible else "no chance is due"
            raise IllegalActionError(f"{shown(outcome)} cannot happen now: {reason}")
        self._apply(self.rules._spec.outcomes.index(tidy(outcome)))

    def resolve_chance(self) -> None:
        """Draw all cards and roll all dice that are due, using the game's own random streams."""
        if self.rules._questions:  # The facts follow each outcome.
            while (outcome := single.random_outcome(self._state, self.rules._record)) != single.NO_OUTCOME:
                self._apply(outcome)
            return
        past = self._known_past()
        if single.settle(self._state, self.rules._record):
            self._past = past, SETTLED

    def playouts(self, count: int, seed: int | None = 0) -> Playouts:
        """Play copies of the game to the end with random legal actions, in one compiled call.

        Each copy draws its own cards and dice, but all begin with the true hands. This game does not change.

        Args:
            count: How many copies, from 1 to 1,000,000.
            seed: Decides the copies' actions, cards and dice. None picks a random seed.

        Returns:
            A named tuple of `returns`, float64 of shape (count, players), and `moves`, the int64 count of actions in
            each copy.

        Raises:
            SorryError: The count or the seed is out of range.
        """
        seeds = spread_seed(seed, as_int(count, "count", 1, MAX_GAMES))
        done = Playouts(np.empty((len(seeds), self.rules.players)), np.empty(len(seeds), np.int64))
        many.play_out(self._state.repeat(2), self.rules._record, seeds, self.rules._buffers.legal, *done)
        return done

    # What a seat may know

    def view(self) -> View:
        """The `View` that a Bot gets for the seat to act. `str(view)` tells it in words, and names no hidden card."""
        from ._play.view import Chronicle, view_of  # Views are built on games.

        return view_of(self, self.move_seed, Chronicle(self.rules))

    def observation(self, seat: int | None = None) -> Array:
        """What a seat may know, as a policy gets it. `rules.layout` names its parts.

        Args:
            seat: By default the seat to act.

        Returns:
            A new float32 array of shape (observation_size,).

        Raises:
            SorryError: There is no such seat.
        """
        seat = self.player if seat is None else as_seat(self.rules, seat)
        observation = np.empty(self.rules.layout.observation_size, np.float32)
        single.observe(self._state, self.rules._record, seat, observation)
        return observation

    def action_mask(self, seat: int | None = None) -> Array:
        """Which actions are legal for a seat.

        Args:
            seat: By default the seat to act.

        Returns:
            A new int8 array of shape (action_count,), with 1 for each legal action. It is all 0 for a seat that is not
            to act, while chance is due, and at the end.

        Raises:
            SorryError: There is no such seat.
        """
        return self._shown(self.player if seat is None else as_seat(self.rules, seat))[1]

    # The whole position, hidden cards included

    @property
    def pawns(self) -> dict[str, tuple[Place, ...]]:
        """By colour, each pawn's place, which is a square from 0 to 59, "s1" to "s5", "home" or "start"."""
        return self.rules._spec.pawns(*self._records)

    @property
    def hands(self) -> dict[str, tuple[str, ...]]:
        """Each colour's cards, hidden or not. If the rules have no hands, the colour to act has the card it drew."""
        return self.rules._spec.hands(*self._records)

    @property
    def top_card(self) -> str | None:
        """The card on top of Card Revenge's discards. None in the other games."""
        return self.rules._spec.table(*self._records).get("top_card")

    @property
    def question(self) -> Question | None:
        """The Times Table question that awaits its answer, with its `numbers`, `text` and `sticker`, or None."""
        questions = self._open_questions()
        return questions.question(*self._records) if questions else None

    @property
    def facts(self) -> list[dict[tuple[int, int], Fact]]:
        """For each seat in Times Table, a dict from the two numbers rolled to the counts `asked` and `missed`."""
        return [dict(own) for own in self._facts]

    @property
    def turn(self) -> str:
        """The colour to act."""
        return self.rules._spec.turn(*self._records)

    @property
    def player(self) -> int:
        """The seat to act, counted from 0."""
        return int(self._records[0].player)

    @property
    def over(self) -> bool:
        """Whether the episode has ended, either terminated (won or forfeited) or `truncated`."""
        return int(self._records[0].status) != RUNNING

    @property
    def truncated(self) -> bool:
        """Whether the game was stopped with no winner, at the rules' `max_turns` or an env's `max_cycles`."""
        return int(self._records[0].status) == TRUNCATED

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that won. There are none before the end or if truncated; after a forfeit, all other sides win."""
        decider, forfeited = self._state["decider"][0], self._state["status"][0] == FORFEITED
        return tuple(seat for seat, side in enumerate(self.rules.side_of_seat) if (side == decider) != forfeited)

    @property
    def returns(self) -> tuple[float, ...]:
        """Each seat's reward for the episode. They sum to zero, and are all zero before the end or if truncated."""
        return tuple(self._results()[0].tolist())

    @property
    def scores(self) -> tuple[int, ...]:
        """Each seat's points with scoring="points"; otherwise its side's pawns in Home."""
        return tuple(self._results()[1].tolist())

    @property
    def turns(self) -> int:
        """Turns finished so far, by all seats together. Passes and extra turns count."""
        return int(self._state["turns"][0])

    @property
    def seed(self) -> int:
        """The seed that the game's random streams began from."""
        return int(self._state["seed"][0])

    @property
    def move_seed(self) -> int:
        """The seed to give the agent that makes this move. It follows from `seed` and the count of actions so far."""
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

    @functools.cached_property
    def _records(self) -> tuple[Any, Any]:
        return view(self._state), self.rules._fields

    def _shown(self, seat: int) -> tuple[Array, Array]:
        """Its observation and its mask, in one compiled call."""
        rules, layout = self.rules, self.rules.layout
        observation, mask = np.empty(layout.observation_size, np.float32), np.empty(layout.action_count, np.int8)
        single.show(self._state, rules._record, seat, rules._buffers.legal, observation, mask)
        return observation, mask

    def _results(self) -> tuple[Array, Array]:
        returns, scores = np.zeros((1, self.rules.players)), np.zeros((1, self.rules.players), np.int64)
        many.write_results(self._state, self.rules._record, returns, scores)
        return returns[0], scores[0]

    def _check(self, what: str) -> None:
        positions.check(self.rules, self._state, what)

    def _try_step(self, action: Any, resolve_chance: bool = True) -> bool:
        """False, with nothing changed, if the action is illegal."""
        if isinstance(action, Move):
            if (
                action.action not in self.legal_actions()
                or self.rules._spec.move(*self._records, action.action) != action
            ):
                return False
            action = action.action
        rules, action, past = self.rules, as_action(action), self._past or self._known_past()
        asks, before = rules._questions, self._state.tobytes()
        asked, settles = asks and self._open_fact(), not asks if resolve_chance else False
        if not single.act(self._state, rules._record, action, settles, rules._buffers.legal):
            return False
        self._last, self._past = (before, action), ((past, action), SETTLED) if settles else (past, action)
        if asked:
            self._note_fact(*asked)
        if asks and resolve_chance:
            self.resolve_chance()
        return True

    def _draw(self) -> str | None:
        """What the game's own streams give next, without applying it. None if no chance is due."""
        outcome = single.random_outcome(self._state, self.rules._record)
        return None if outcome == single.NO_OUTCOME else self.rules._spec.outcomes[outcome]

    def _skip_forced(self) -> None:
        while len(legal := self.legal_actions()) == 1:
            self.step(legal[0])

    def _step_at_random(self) -> None:
        """The move that `on_illegal="random"` makes."""
        self.step(single.random_action(self._state, self.rules._record, self.rules._buffers.legal))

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
        self._facts = self.facts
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
