"""One game in the browser: who sits where, who may see what, and the clock."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sorry_env import Agent, Game, Replay, SorryError, TimesTable, accuracy, lowlevel
from sorry_env import _story as story
from sorry_env.replay import MAX_EVENTS, Recording, Step, choice_of, labels

from . import clicks, scene

_LOG_LINES = 60


@dataclass(frozen=True)
class Seat:
    name: str
    agent: Agent | None  # None for a person


class Table:
    """Every change counts up `version`, by which a click on an older view is known."""

    def __init__(self, recording: Recording, seats: Sequence[Seat]) -> None:
        self.recording, self.seats, self.rules = recording, list(seats), recording.game.rules
        self.version = 0
        self._names = [seat.name for seat in seats]
        self._labels = labels(self.rules, self._names)
        self._people = [number for number, seat in enumerate(seats) if seat.agent is None]
        self._holder: int | None = None  # the person who has asked to see their cards
        self._deadline: float | None = None
        self._log: list[str] = []
        self._news: list[dict[str, Any]] = []
        self._card: str | None = None
        self._order: str | None = None
        self._run_on()

    @property
    def game(self) -> Game:
        return self.recording.game

    @property
    def awaits(self) -> str:
        """What must happen next: "agent", "reveal", "roll", "answer", "move", or nothing once it is "over"."""
        game = self.game
        if game.over:
            return "over"
        if game.player not in self._people:
            return "agent"
        if game.question:
            return "answer"
        if not game.legal_actions():
            return "roll"
        return "move" if game.player in self._open_seats() or not lowlevel.has_hidden_cards(self.rules) else "reveal"

    def advance(self) -> None:
        """Let an agent move, or a question run out."""
        if self.awaits != "answer":
            self.expect("agent")
            agent = self.seats[self.game.player].agent
            assert agent
            self._play(choice_of(agent, self.game))
        elif not self._seconds_left():
            self.answer(None)

    def reveal(self) -> None:
        self.expect("reveal")
        self._holder = self.game.player
        self.version += 1

    def move(self, action: int) -> None:
        self.expect("move")
        if action not in self.game.legal_actions():
            raise SorryError("that move is not possible now")
        self._play(action)

    def roll(self) -> None:
        """A person rolls when ready, so that neither animations nor changing places take their time."""
        self.expect("roll")
        assert isinstance(self.rules, TimesTable)
        self._play(str(self.recording.draw()))
        self._deadline = time.monotonic() + self.rules.seconds

    def answer(self, number: int | None) -> None:
        self.expect("answer")
        number = number if self._seconds_left() else None
        self._play(story.answer_event(self.game, number), late=number is None)

    def replay(self) -> Replay:
        if not self.game.over:
            raise SorryError("the replay shows all hands, so it comes when the game is over")
        return self.recording.replay(self._names)

    def expect(self, wanted: str) -> None:
        if self.awaits != wanted:
            raise SorryError("that cannot be done now")

    def view(self) -> dict[str, Any]:
        """All that the page may know. `news` has what happened since the last view, to be animated."""
        game, awaits = self.game, self.awaits
        news, self._news = self._news, []
        view = {
            "version": self.version,
            "awaits": awaits,
            "mover": self._labels[game.player],
            "scene": scene.scene(game, self._names, self._open_seats()) | {"card": self._card, "order": self._order},
            "log": self._log,
            "news": news,
        }
        if awaits == "move":
            view |= clicks.choices(game)
        elif awaits == "roll":
            view["reason"] = story.STICKERS[story.table(game)["sticker"]]
        elif awaits == "answer" and (question := game.question) and isinstance(self.rules, TimesTable):
            clock = {"seconds": self.rules.seconds, "left": self._seconds_left()}
            view["question"] = {"dice": question.numbers, "text": question.text, **clock}
        elif awaits == "over":
            view |= {"outcome": story.outcome_words(game, self._labels), "facts": self._facts()}
        return view

    def _open_seats(self) -> list[int]:
        if self.game.over:
            return list(range(self.rules.players))
        return self._people if len(self._people) == 1 else [] if self._holder is None else [self._holder]

    def _seconds_left(self) -> float:
        return max((self._deadline or 0) - time.monotonic(), 0)

    def _play(self, event: story.Event, late: bool = False) -> None:
        if len(self.recording.events) > MAX_EVENTS - 1000:
            raise SorryError("this game has grown too long to go on; begin a new one")
        self._note(self.recording.add(event), late)
        self._run_on()
        if self.game.player != self._holder:
            self._holder = None
        self.version += 1

    def _run_on(self) -> None:
        """Settle all that needs nobody: draws, agents' dice, and the end of a play that cannot go on."""
        while not self.game.over:
            game = self.game
            if game.player in self._people and self._is_at_dice():
                return
            event = self.recording.draw() or self._dead_end()
            if event is None:
                return
            self._note(self.recording.add(event))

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

    def _note(self, step: Step, late: bool = False) -> None:
        lines, order = story.tell(*step, self._labels, late), lowlevel.ORDER_WORDS.get(str(step.event))
        self._card = story.card_played(step.before, step.event) or self._card
        if order:
            self._order = f"{self._labels[step.before.player]}: {order}"
        if lines:
            self._log = [*self._log, *lines][-_LOG_LINES:]
            verdict = ("miss" if story.missed(step.before, step.after) else "right") if step.before.question else None
            self._news.append({"lines": lines, "motions": scene.motions(step), "card": self._card, "verdict": verdict})

    def _facts(self) -> list[dict[str, Any]]:
        if not (questions := lowlevel.questions_of(self.rules)):
            return []
        rules, records = lowlevel.rules_fields(self.rules), []
        for seat in self._people:
            facts = accuracy.merged(self.game.facts[seat])
            missed = [
                f"{questions.question_text(rules, numbers)} = {questions.solution(rules, numbers)} "
                f"(missed {fact.missed} of {fact.asked})"
                for numbers, fact in facts.items()
                if fact.missed
            ]
            asked = sum(fact.asked for fact in facts.values())
            right = asked - sum(fact.missed for fact in facts.values())
            file = accuracy.to_json(facts, self._names[seat])
            records.append({"name": self._labels[seat], "asked": asked, "right": right, "missed": missed, "file": file})
        return records


def with_accuracy(rules: TimesTable, seats: Sequence[bool], tables: Sequence[Any]) -> TimesTable:
    """The rules with seats' own tables. Where a person sits (`seats`), both a hit and a miss must be possible."""
    given = rules.accuracy if isinstance(rules.accuracy, tuple) else (rules.accuracy,) * rules.players
    entries = [table or entry for table, entry in zip(tables, given, strict=True)]
    entries = [
        np.clip(entry, 0.01, 0.99).tolist() if person else entry for person, entry in zip(seats, entries, strict=True)
    ]
    return rules if entries == list(given) else dataclasses.replace(rules, accuracy=tuple(entries))
