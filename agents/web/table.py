"""One game in the browser: who sits where, who may see what, the log and the clock."""

import random
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, NoReturn

from sorry_env import Agent, Game, PositionError, Replay, SorryError, TimesTable
from sorry_env.internal import (
    MAX_EVENTS,
    Recording,
    Step,
    choice_of,
    has_hidden_cards,
    labels,
    story,
    tell_end,
)

from . import views
from .log import LOG_STEPS, Log


@dataclass(frozen=True)
class Seat:
    name: str
    agent: Agent | None  # None for a person, and in a finished game, which needs no agent
    source: str | None = None  # the agent's name for `load`; None for a person
    note: str = ""  # what the others should know of the agent


class Table:
    """Every change counts up `version`, by which a click on an older view is known."""

    def __init__(
        self,
        start: Game,
        seats: Sequence[Seat],
        events: Sequence[story.ActionOrOutcome] = (),
        late: Collection[int] = (),
    ) -> None:
        """A saved table goes on after its `events`, with hands hidden and an open question waiting for a new roll."""
        self.start, self.seats, self.rules = start.copy(), list(seats), start.rules
        self.version = 0
        self.warning: str | None = None
        self.late = list(late)  # the numbers of the events that are answers given too late
        self._names = [seat.name for seat in seats]
        self._labels = labels(self.rules, self._names)
        self._people = [number for number, seat in enumerate(seats) if not (seat.agent or seat.source)]
        self._holder: int | None = None  # the person who has asked to see their cards
        self._holders_screen: str | None = None  # where they asked. No other screen gets them.
        self.screen: str | None = None  # from which the present request comes
        self._thinking: tuple[Future[int], float] | None = None  # an agent's choice, and when it was asked for
        self._deadline: float | None = None  # while the clock runs
        self._log = Log(self._labels, self._people)
        self.recording, steps = play_again(start, self._people, events, told=LOG_STEPS)
        for number, step in enumerate(steps, len(events) - len(steps)):
            self._log.note(step, number in late)
        self._run_on()
        self._log.begin_change()

    @property
    def game(self) -> Game:
        return self.recording.game

    @property
    def outcome(self) -> str | None:
        return story.outcome_words(self.game, self._labels) if self.game.over else None

    @property
    def is_set_up(self) -> bool:
        """Whether the game began at a set position, and not with the deal."""
        fresh = Game(self.rules, self.start.seed, self.start.player, resolve_chance=False)
        return self.start.to_text() != fresh.to_text()

    @property
    def clock_runs(self) -> bool:
        return self._seconds_left() > 0

    @property
    def awaits(self) -> str:
        """What must happen next: "agent", "reveal", "roll", "answer", "move", or nothing once it is "over"."""
        game = self.game
        if game.over:
            return "over"
        if game.player not in self._people:
            return "agent"
        if self._is_at_dice():
            return "roll" if self._deadline is None else "answer"
        return "move" if game.player == self._viewer() or not has_hidden_cards(self.rules) else "reveal"

    def advance(self, asked_at: float | None = None, patience: float | None = None) -> None:
        """Let a question run out, or an agent move. One that needs over `patience` seconds thinks on meanwhile."""
        if self.awaits == "answer":
            if not self._seconds_left(asked_at):
                self.answer(None)
            return
        self.expect("agent")
        if not (agent := self.seats[self.game.player].agent):
            raise PositionError("the table is damaged: it is listed as finished, but its game goes on")
        self._thinking = self._thinking or (_choice_in_background(agent, self.game.copy()), time.monotonic())
        choice, _ = self._thinking
        if wait([choice], patience).done:
            self._thinking = None
            self._play(choice.result())

    def move_at_random(self) -> None:
        """For an agent that does not answer, or fails."""
        self.expect("agent")
        self._thinking = None
        self._play(random.Random(self.game.move_seed).choice(self.game.legal_actions()))

    def reveal(self) -> None:
        self.expect("reveal")
        self._change()
        self._holder, self._holders_screen = self.game.player, self.screen

    def hide(self) -> None:
        self.expect("move")
        self._change()
        self._holder = None

    def move(self, action: int) -> None:
        self.expect("move")
        if action not in self.game.legal_actions():
            raise SorryError("that move is not possible now")
        self._play(action)

    def roll(self) -> None:
        """A person rolls when ready, so that neither animations nor changing places take their time."""
        self.expect("roll")
        assert isinstance(self.rules, TimesTable)
        if self.game.question:
            self._change()
        else:
            self._play(str(self.recording.draw()))
        self._deadline = time.monotonic() + self.rules.seconds

    def answer(self, number: int | None, given_at: float | None = None) -> None:
        """`given_at` is when the answer reached the server, by `time.monotonic`, however long it then had to wait."""
        self.expect("answer")
        number = number if self._seconds_left(given_at) else None
        self._play(story.answer_event(self.game, number), late=number is None)

    def replay(self) -> Replay:
        if not self.game.over:
            raise SorryError("the replay shows all hands, so it comes when the game is over")
        if self.is_set_up:
            events, names = tuple(self.recording.events), tuple(self._names)
            return Continuation(self.rules, self.start.player, events, names, self.start.to_json())
        return self.recording.replay(self._names)

    def expect(self, wanted: str) -> None:
        if self.awaits != wanted:
            raise SorryError("that cannot be done now")

    def view(self, with_news: bool = False) -> dict[str, Any]:
        """All that the page may know. The news of the last change is for a page that shows the version before it."""
        game, awaits, viewer, log = self.game, self.awaits, self._viewer(), self._log
        open_seats = range(self.rules.players) if game.over else [] if viewer is None else [viewer]
        view = {
            "version": self.version,
            "awaits": awaits,
            "mover": self._labels[game.player],
            "scene": views.scene(game, self._names, open_seats) | {"card": log.card, "order": log.order},
            "log": log.lines(viewer),
            "news": log.news(viewer) if with_news else [],
            "facts": [] if awaits == "answer" else views.missed_facts(game, self._names, self._people),
            "person": game.player if game.player in self._people and not game.over else None,
            "notes": self._notes(),
            "warning": self.warning,
        }
        if awaits == "move":
            view |= views.choices(game, self._labels) | {"may_hide": self._holder is not None}
        elif awaits == "roll":
            view["reason"] = story.STICKERS[story.table(game)["sticker"]]
            view["hand_over"] = game.player != viewer
        elif awaits == "agent" and self._thinking:
            view["thinking"] = time.monotonic() - self._thinking[1]
        elif awaits == "answer" and (question := game.question) and isinstance(self.rules, TimesTable):
            clock = {"seconds": self.rules.seconds, "left": self._seconds_left()}
            view["question"] = {"dice": question.numbers, "text": question.text, **clock}
        elif awaits == "over":
            view |= {"outcome": self.outcome, "has_replay": not self.is_set_up}
        return view

    def _viewer(self) -> int | None:
        """The person whose secrets may be on the screen."""
        if len(self._people) == 1:
            return self._people[0]
        return self._holder if self.screen == self._holders_screen else None

    def _notes(self) -> list[str]:
        notes = [f"{label} {seat.note}" for label, seat in zip(self._labels, self.seats, strict=True) if seat.note]
        if isinstance(self.rules, TimesTable) and isinstance(self.rules.accuracy, tuple):
            with_facts = [seat for seat, entry in enumerate(self.rules.accuracy) if isinstance(entry, tuple)]
            told = "plays with saved facts, and misses as that player did."
            notes += [f"{self._labels[seat]} {told}" for seat in with_facts if seat not in self._people]
        return notes

    def _seconds_left(self, at: float | None = None) -> float:
        return max((self._deadline or 0) - (time.monotonic() if at is None else at), 0)

    def _change(self) -> None:
        self.version += 1
        self._log.begin_change()

    def _play(self, event: story.ActionOrOutcome, late: bool = False) -> None:
        if len(self.recording.events) > MAX_EVENTS - 1000:
            raise SorryError("this game has grown too long to go on; begin a new one")
        step = self.recording.add(event)
        self._change()
        self._deadline = None
        if late:
            self.late.append(len(self.recording.events) - 1)
        self._log.note(step, late)
        self._run_on()
        if self.game.player != self._holder:
            self._holder = None
        if self.game.over:
            threading.Thread(target=tell_end, args=(self.game,), daemon=True).start()

    def _run_on(self) -> None:
        """Settle all that needs nobody: draws, agents' dice, and the end of a play that cannot go on."""
        while not self.game.over:
            game = self.game
            if game.player in self._people and self._is_at_dice():
                return
            event = self.recording.draw() or self._dead_end()
            if event is None:
                return
            self._log.note(self.recording.add(event))

    def _is_at_dice(self) -> bool:
        """Whether the mover is to roll or to answer. Cards that are owed come first."""
        game = self.game
        return game.question is not None or any(name.startswith("dice") for name, _ in game.chance_outcomes()[:1])

    def _dead_end(self) -> int | None:
        """The action that ends a Card Revenge play, if it is the only one."""
        game = self.game
        if len(game.legal_actions()) != 1 or story.table(game)["phase"] == "given cards":  # A person first sees those.
            return None
        (move,) = game.legal_moves()
        return move.action if move.kind in ("stop", "decline") else None


def _choice_in_background(agent: Agent, game: Game) -> Future[int]:
    """Unlike an executor's thread, this one does not keep the server from ending if the agent hangs."""
    choice = Future[int]()

    def run() -> None:
        try:
            choice.set_result(choice_of(agent, game))
        except Exception as error:
            choice.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return choice


def play_again(
    start: Game, people: Collection[int], events: Sequence[story.ActionOrOutcome], told: int = 0
) -> tuple[Recording, list[Step]]:
    """A saved table's game as it stood, with its random streams where they were, and the last `told` steps."""
    recording, steps = Recording(start.rules), []
    recording.game, recording.first = start.copy(), start.player
    for number, event in enumerate(events):
        game = recording.game
        try:
            if not (game.question and game.player in people):  # People answer for themselves.
                recording.draw()
            if number < len(events) - told:
                story.happen(game, event)
                recording.events.append(event)
            else:
                steps.append(recording.add(event))
        except SorryError as error:
            raise PositionError(f"the table is damaged at event {number + 1:,}: {str(error)[:300]}") from None
    return recording, steps


@dataclass(frozen=True, repr=False)
class Continuation(Replay):
    """A game that began at a set position. It can be reviewed, but a replay's file has no room for that position."""

    start: str = ""

    def game(self, events: int | None = None) -> Game:
        game = Game.from_json(self.start)
        for event in self.events[:events]:
            story.happen(game, event)
        return game

    def to_json(self) -> NoReturn:
        raise SorryError("a replay starts at the deal, but this game began at a set position")
