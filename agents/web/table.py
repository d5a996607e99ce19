"""One game in the browser: who sits where, who may see what, and the clock."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from sorry_env import Agent, Game, Replay, SorryError, TimesTable
from sorry_env.internal import MAX_EVENTS, Recording, as_name, choice_of, has_hidden_cards, labels
from sorry_env.internal import story as story

from . import clicks, facts, scene
from .log import LINES, Log
from .stored import Continuation, StoredSeat, StoredTable, Summary


@dataclass(frozen=True)
class Seat:
    name: str
    agent: Agent | None  # None for a person
    source: str = ""  # the agent's name for `load`, if it is not `name`


class Table:
    """Every change counts up `version`, by which a click on an older view is known."""

    def __init__(self, recording: Recording, seats: Sequence[Seat], start: Game | None = None) -> None:
        """`start` is given with a recording that has events: the game before them."""
        self.recording, self.seats, self.rules = recording, list(seats), recording.game.rules
        self.start = start or recording.game.copy()
        self.version = 0
        self.warning: str | None = None
        self._names = [seat.name for seat in seats]
        self._labels = labels(self.rules, self._names)
        self._people = [number for number, seat in enumerate(seats) if seat.agent is None]
        self._holder: int | None = None  # the person who has asked to see their cards
        self._deadline: float | None = None  # while the clock runs
        self._late: list[int] = []
        self._log = Log(self._labels, self._people)
        if start is None:
            self._run_on()

    @classmethod
    def from_stored(cls, stored: StoredTable, agents: Sequence[Agent | None]) -> Self:
        """Hands are hidden again, and a question that was open waits for a new roll to start its clock."""
        recording, steps = stored.play_again(told=4 * LINES)
        pairs = zip(stored.seats, agents, strict=True)
        seats = [Seat(as_name(seat.name), agent, seat.agent or "") for seat, agent in pairs]
        table = cls(recording, seats, stored.first_position())
        table.version, table._late = stored.changes + 1, stored.late
        for number, step in enumerate(steps, len(stored.events) - len(steps)):
            table._log.note(step, number in stored.late)
        table._run_on()
        table._log.begin_change()
        return table

    def stored(self) -> StoredTable:
        seats = [StoredSeat(seat.name, None if seat.agent is None else seat.source or seat.name) for seat in self.seats]
        summary = Summary(self.game.turns, story.outcome_words(self.game, self._labels) if self.game.over else None)
        start = json.loads(self.start.to_json())
        return StoredTable(seats, summary, self.version, start, list(self.recording.events), self._late)

    @property
    def game(self) -> Game:
        return self.recording.game

    @property
    def is_set_up(self) -> bool:
        """Whether the game began at a set position, and not with the deal."""
        fresh = Game(self.rules, self.start.seed, self.start.player, resolve_chance=False)
        return self.start.to_text() != fresh.to_text()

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

    def advance(self, asked_at: float | None = None) -> None:
        """Let an agent move, or a question run out."""
        if self.awaits != "answer":
            self.expect("agent")
            agent = self.seats[self.game.player].agent
            assert agent
            self._play(choice_of(agent, self.game))
        elif not self._seconds_left(asked_at):
            self.answer(None)

    def reveal(self) -> None:
        self.expect("reveal")
        self._change()
        self._holder = self.game.player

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

    def view(self, since: int | None = None) -> dict[str, Any]:
        """All that the page may know. If it has seen the version before this one, `news` has what happened since."""
        game, awaits, viewer, log = self.game, self.awaits, self._viewer(), self._log
        open_seats = range(self.rules.players) if game.over else [] if viewer is None else [viewer]
        view = {
            "version": self.version,
            "awaits": awaits,
            "mover": self._labels[game.player],
            "scene": scene.scene(game, self._names, open_seats) | {"card": log.card, "order": log.order},
            "log": log.lines(viewer),
            "news": log.news(viewer) if since == self.version - 1 else [],
            "facts": facts.records(game, self._names, self._people),
            "warning": self.warning,
        }
        if awaits == "move":
            view |= clicks.choices(game, self._labels) | {"may_hide": self._holder is not None}
        elif awaits == "roll":
            view["reason"] = story.STICKERS[story.table(game)["sticker"]]
        elif awaits == "answer" and (question := game.question) and isinstance(self.rules, TimesTable):
            clock = {"seconds": self.rules.seconds, "left": self._seconds_left()}
            view["question"] = {"dice": question.numbers, "text": question.text, **clock}
        elif awaits == "over":
            view |= {"outcome": story.outcome_words(game, self._labels), "has_replay": not self.is_set_up}
        return view

    def _viewer(self) -> int | None:
        """The person whose secrets may be on the screen."""
        return self._people[0] if len(self._people) == 1 else self._holder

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
        self._late += [len(self.recording.events) - 1] * late
        self._log.note(step, late)
        self._run_on()
        if self.game.player != self._holder:
            self._holder = None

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
