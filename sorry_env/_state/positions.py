"""A game's record from a set position, an observation, a line of text or JSON. Each comes in an array of one."""

import inspect
import json
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np

from .._util.files import parse_json
from .._util.inputs import as_array, shown, suggest, tidy
from ..engine import single
from ..engine.records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array, view
from ..errors import PositionError, RulesError
from ..games import notation
from ..games.board.rules import NAMED_VARIANTS
from ..games.registry import GAMES, read_rules, read_typed_rules
from ..games.rules import Rules, as_seat
from .buffers import undealt_state

_FORMAT, _VERSION = "sorry-game", 1
_COMMON_FIELDS = (
    "seed", "deck_stream", "dice_stream", "turns", "moves", "asked", "right", "status", "decider", "player",
)  # fmt: skip
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**30)]
_Number = Annotated[int, msgspec.Meta(ge=0, le=12)]
_FactRow = tuple[_Count, _Number, _Number, _Count, _Count]  # seat, the two numbers, asked, missed


def check(rules: Rules, state: Array, what: str) -> None:
    if fault := single.fault(state, rules._record):
        raise PositionError(f"{what} is impossible: {rules._spec.kernel.FAULTS[fault]}")


def arranged(rules: Rules, seed: int | None, position: dict[str, Any]) -> Array:
    state, arrange = undealt_state(rules, seed), rules._spec.arrange
    parameters = inspect.signature(arrange).parameters.values()
    known = [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]
    unknown = [name for name in position if name not in (*known, "pawns", "turn", "hands", "discards")]
    if known and unknown:
        raise PositionError(f"a position of {rules.name} has no {unknown[0]!r}; {suggest(unknown[0], known)}")
    arrange(view(state), rules._fields, **position)
    check(rules, state, "the position")
    return state


def observed(rules: Rules, observation: object, seed: int | None, seat: int | str | None) -> Array:
    state = undealt_state(rules, seed)
    values = observation.get("observation") if isinstance(observation, Mapping) else observation
    given = as_array(values, "the observation", np.float32, (rules.layout.observation_size,))
    record = rules._spec.rules_seen_by(rules._record, tidy(seat)) if isinstance(seat, str) else rules._record
    seat = single.guess_seat(state, rules._record, given) if seat is None else as_seat(rules, seat)
    if seat != NOBODY:
        single.rebuild(state, record, seat, given, state["seed"][0])
        check(rules, state, "the observation")
        rebuilt = np.empty_like(given)
        single.observe(state, rules._record, seat, rebuilt)
        if np.allclose(rebuilt, given, atol=1e-4):
            return state
    raise PositionError(f"the observation was not made under {rules}")


def split_text(text: str | bytes) -> tuple[Rules, notation.Parts]:
    settings, rest = notation.split_rules(text, [*GAMES, *NAMED_VARIANTS])
    if settings.get("game", "classic") not in GAMES:
        settings = NAMED_VARIANTS[settings.pop("game")].to_dict() | settings
    try:
        return read_typed_rules(settings), notation.Parts(rest)
    except RulesError as error:
        raise PositionError(f"the position's rules are impossible: {error}") from None


def from_text(text: str | bytes, seed: int | None) -> tuple[Rules, Array, dict[str, list[str]]]:
    """Also each colour's cards as the text gives them."""
    rules, parts = split_text(text)
    state = undealt_state(rules, seed)
    record = view(state)
    turns, forfeited = parts.number("turns", rules.max_turns), parts.flag("forfeited")
    hands = rules._spec.from_text(record, rules._fields, str(parts))
    record.turns = turns
    if record.status == RUNNING and turns == rules.max_turns:
        record.status = TRUNCATED
    if forfeited:
        single.forfeit(state, rules._record)
    check(rules, state, "the position")
    return rules, state, hands


def to_texts(rules: Rules, games: Array) -> list[str]:
    turns = [f"; turns {count}" if count else "" for count in games["turns"].tolist()]
    forfeited = notation.looked_up(["", "; forfeited"], games["status"] == FORFEITED)
    head = f"{notation.rules_text(rules.to_dict())}; "
    return notation.joined([head, rules._spec._texts(games, rules._fields), turns, forfeited], len(games))


def to_json(rules: Rules, games: Array, facts: list[Any]) -> str:
    """A saved game: the rules and every field of the kernel's record."""
    state = {name: games[name][0].tolist() for name in games.dtype.names or ()}
    # Other JSON tools would round 64-bit numbers.
    state |= {name: str(value) for name, value in state.items() if games.dtype[name] == np.uint64}
    return json.dumps(
        {"format": _FORMAT, "version": _VERSION, "rules": rules.to_dict(), "state": state, "facts": facts}
    )


def from_json(text: str | bytes) -> tuple[Rules, Array, list[_FactRow]]:
    """A field that the file lacks has its default. The caller must still have the kernel check the state."""
    content = parse_json(text, "the saved game", _FORMAT, _VERSION, PositionError)
    rules = read_rules(content.get("rules"))
    try:
        state = msgspec.convert(content.get("state"), dict[str, Any])
        facts = msgspec.convert(content.get("facts"), list[_FactRow])
    except msgspec.ValidationError as error:
        raise PositionError(f"the saved game's state or facts are damaged: {error}") from None
    games = undealt_state(rules)
    fields = games.dtype.names or ()
    for name in (*_COMMON_FIELDS, *rules._spec.essential_fields):
        if name not in state:
            raise PositionError(f"the saved game is damaged: {name} is missing")
    if unknown := state.keys() - fields:
        raise PositionError(f"the saved game has the field {shown(unknown.pop())}, which this sorry-env does not know")
    for name, value in state.items():
        _fill(games[name], name, value)
    game = games[0]
    undecided = game["status"] in (RUNNING, TRUNCATED)
    if not (
        RUNNING <= game["status"] <= FORFEITED
        and (game["decider"] == NOBODY if undecided else 0 <= game["decider"] < rules.sides)
        and 0 <= game["turns"] <= rules.max_turns - (game["status"] == RUNNING)
        and 0 <= game["moves"] < 2**30
        and all(seat < rules.players and asked >= max(missed, 1) for seat, _, _, asked, missed in facts)
    ):
        raise PositionError("the saved game is impossible: its status or counters do not fit the rules")
    return rules, games, facts


def _fill(field: Array, name: str, value: Any) -> None:
    try:
        given = np.array(np.uint64(value) if field.dtype == np.uint64 and isinstance(value, str) else value)
        if given.dtype.kind in "iub" and given.shape == field.shape[1:]:
            field[0] = given
            if (field[0] == given).all():
                return
    except (ValueError, OverflowError):
        pass
    raise PositionError(f"the saved game is damaged: {name} cannot be {shown(value)}")
