"""A game as one seat may know it, in the table's own colours."""

from __future__ import annotations

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from .._state.history import SETTLED, Past, events_since, origin_of
from .._util.lazy import lazy
from .._util.words import counted_words, list_words
from ..engine.records import Array
from ..errors import AgentError
from ..game import Game
from ..games.notation import card_words
from ..games.rules import Rules
from ..games.spec import Question
from ..moves import Move, Place
from . import story

_RECENT_EVENTS = 8
_PARTNERS = {"red": "yellow", "blue": "green", "yellow": "red", "green": "blue"}


@dataclass(frozen=True)
class Event:
    """Something that everyone at the table saw.

    Attributes:
        color: Whose turn it was.
        move: The move that was made. None for chance, and for a card that was given face down.
        outcome: What chance did in the open, such as "dice 3 4", "wrong" or "draw 2"; otherwise None.
        text: The same in words. It is empty for small steps, such as ending a run.
    """

    color: str
    move: Move | None
    outcome: str | None
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """What the seat to act may know. `str(view)` tells it as one would to a person.

    Attributes:
        rules: The game's rules.
        seat: The seat's number.
        color: The colour that is to act.
        pawns: By colour, each pawn's place: a square 0-59, "s1" to "s5", "start" or "home".
        hands: The cards that the seat holds, by colour. A seat that runs a team has two hands.
        hand_sizes: How many cards each colour holds.
        known: By colour, cards that the seat knows to be in another's hand (Card Revenge).
        table: The rest of the public information. It always has "phase", "pile_size" and "discards". The rule
            `easy_start` adds "easy_starts". Times Table adds "waiting", "extra_turns", "trades", "card_in_play" and
            "sticker". Card Revenge adds "top_card", "direction" and "slide_binds", and also "cards_to_give" and
            "receiver" while cards are being given away.
        question: The Times Table question that is to be answered, if any.
        turns: Turns finished so far.
        observation: The same position as a net sees it.
        given: The cards that the Pawn's order has just brought the seat (Card Revenge).
    """

    rules: Rules
    seat: int
    color: str
    pawns: dict[str, tuple[Place, ...]]
    hands: dict[str, tuple[str, ...]]
    hand_sizes: dict[str, int]
    known: dict[str, tuple[str, ...]]
    table: dict[str, Any]
    question: Question | None
    turns: int
    observation: Array
    given: tuple[str, ...] = field(default=(), kw_only=True)
    _ending: str = field(default="", kw_only=True)  # how the game ended, if it has
    _seed: int = field(kw_only=True)
    _history: Callable[[], tuple[Event, ...]] | None = field(kw_only=True)

    @property
    def hand(self) -> tuple[str, ...]:
        """The cards of the colour that is to act. If the rules have no hands, the card that it drew."""
        return self.hands.get(self.color, ())

    @lazy
    def history(self) -> tuple[Event, ...]:
        """Each `Event` that everyone saw since the game began, was set up or was loaded, oldest first.

        Raises:
            AgentError: The view was made from an observation alone.
        """
        if self._history is None:
            raise AgentError("an observation does not hold the game's history; ask the bot with agent.move(game)")
        return self._history()

    @lazy
    def rng(self) -> random.Random:
        """A `random.Random` for this choice. Take all randomness from it, so that matches are reproducible."""
        return random.Random(self._seed)

    def sample(self) -> Game:
        """A game that looks like this one to the seat, with the hidden cards dealt anew by `rng` at each call."""
        return Game.from_observation(self.rules, self.observation, self.rng.getrandbits(64), seat=self.color)

    def __str__(self) -> str:
        spec, fields = self.rules._spec, self.rules._fields
        when = "The game is over." if self._ending else f"It is turn {self.turns + 1}."
        partner = f" Your partner is {_PARTNERS[self.color]}." if getattr(self.rules, "teams", False) else ""
        lines = [f"You play {self.color}.{partner} {when}", *spec.legend(fields, self.color)]
        lines += [self._tell_of(color) for color in self.pawns | self.hand_sizes]
        lines += spec._tell_table(self.table, fields)
        recent = [event.text for event in self.history if event.text][-_RECENT_EVENTS:] if self._history else []
        lines += ["Lately:", *(f"- {text}" for text in recent)] if recent else []
        if self.question:
            lines.append(f"What is {self.question.text}? You need the answer {story.STICKERS[self.question.sticker]}.")
        lines.append(f"{self._ending.capitalize()}." if self._ending else spec._tell_task(self))
        return "\n".join(filter(None, lines)).replace("Sorry!.", "Sorry!")

    def _tell_of(self, color: str) -> str:
        """A colour's pawns and cards."""
        places = self.pawns.get(color, ())
        on_the_way = [place for place in places if place not in ("start", "home")]
        counts = {"in Start": places.count("start"), "in Home": places.count("home")}
        counts[f"on {list_words(on_the_way)}"] = len(on_the_way)
        has = list_words(f"{counted_words(count, 'pawn')} {where}" for where, count in counts.items() if count)
        sentences = [f"{color.capitalize()}{' (you)' * (color == self.color)} has {has or 'no pawns'}."]
        if self.rules._spec.has_board and not self.rules._has_hidden_cards:
            return sentences[0]  # The card that was drawn is told last.
        if self.hands.get(color):
            sentences.append(f"Its hand is {list_words(map(card_words, self.hands[color]))}.")
        elif count := self.hand_sizes.get(color, 0):
            known = f", among them {list_words(map(card_words, self.known[color]))}" if color in self.known else ""
            sentences.append(f"It holds {counted_words(count, 'card')}{known}.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"<View of {self.color} in {self.rules} after {self.turns} turns>"

    def __getstate__(self) -> dict[str, Any]:
        """The history goes as its events, since what makes it holds the hidden cards."""
        return vars(self) | {"_history": self._history and functools.partial(tuple, self.history)}


class Chronicle:
    """Turns a game's past into public events. It is asked at every choice, so it goes on from where it was."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._told: tuple[Past, Game, tuple[Event, ...]] | None = None

    def up_to(self, past: Past) -> tuple[Event, ...]:
        if self._told and (news := events_since(self._told[0], past)) is not None:
            _, game, told = self._told
        else:
            origin = origin_of(past)
            game = Game._from_record(self._rules, np.frombuffer(origin.state, self._rules._spec.kernel.STATE))
            news, told = events_since(origin, past), ()
        events = []
        for news_item in news or ():
            before = game.copy()
            for happened in iter(before._draw, None) if news_item is SETTLED else [news_item]:
                game = story.after(before, happened)
                events.append(_as_seen(before, happened, game))
                story.happen(before, happened)
        self._told = past, game, (*told, *filter(None, events))
        return self._told[2]


def _as_seen(before: Game, happened: story.ActionOrOutcome, now: Game) -> Event | None:
    rules, move = before.rules, story.move_of(before, happened)
    names = [before.turn if seat == before.player else name for seat, name in enumerate(rules.seat_names)]
    text = ". ".join(story.tell(before, happened, now, names))
    if rules._spec.is_secret(*before._records, move or str(happened)):
        return Event(before.turn, None, None, text) if text else None
    return Event(before.turn, move, None if move else str(happened), text)


_stored = vars(View)["__dict__"].__get__  # what a view holds so far


class _ViewOfGame(View):
    """Makes each field when it is first read. A copy or a pickle is a plain `View`."""

    _game: Game

    @lazy
    def color(self) -> str:
        return self._game.turn if self.seat == self._game.player else self.rules.seat_names[self.seat].split("+")[0]

    @lazy
    def pawns(self) -> dict[str, tuple[Place, ...]]:
        return self._game.pawns

    @lazy
    def hands(self) -> dict[str, tuple[str, ...]]:
        hands = self._game.hands
        return {color: hands[color] for color in self.rules.seat_names[self.seat].split("+") if color in hands}

    @lazy
    def hand_sizes(self) -> dict[str, int]:
        return {color: len(hand) for color, hand in self._game.hands.items()}

    @lazy
    def known(self) -> dict[str, tuple[str, ...]]:
        return self.rules._spec.known_cards(*self._game._records, self.seat)

    @lazy
    def table(self) -> dict[str, Any]:
        return story.table(self._game)

    @lazy
    def question(self) -> Question | None:
        return self._game.question

    @lazy
    def turns(self) -> int:
        return self._game.turns

    @lazy
    def observation(self) -> Array:
        return self._game.observation(self.seat)

    @lazy
    def given(self) -> tuple[str, ...]:
        return self.rules._spec._given_cards(self._game._records[0]) if self.seat == self._game.player else ()

    @lazy
    def _ending(self) -> str:
        return story.outcome_words(self._game, self.rules.seat_names) if self._game.over else ""

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        state = {each.name: getattr(self, each.name) for each in fields(self)} | _stored(self)
        return {name: value for name, value in state.items() if name != "_game"}

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (View,), self.__getstate__()


def view_of(game: Game, seed: int, chronicle: Chronicle | None, seat: int | None = None) -> View:
    """By default the view of the seat to act. Without a chronicle it has no history."""
    seat = game.player if seat is None else seat
    view, history = object.__new__(_ViewOfGame), chronicle and functools.partial(chronicle.up_to, game._known_past())
    _stored(view).update(_game=game.copy(), rules=game.rules, seat=seat, _seed=seed, _history=history)
    return view
