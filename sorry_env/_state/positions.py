"""A game's record from a set position, an observation or a line of text. Each comes checked, in an array of one."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.inputs import as_array, suggest, tidy
from ..engine import single
from ..engine.records import FORFEITED, NOBODY, RUNNING, TRUNCATED, Array, view
from ..errors import PositionError, RulesError
from ..games import notation
from ..games.registry import GAMES, read_typed_rules
from ..games.rules import Rules, as_seat
from .buffers import undealt_state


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
    settings, rest = notation.split_rules(text, GAMES)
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


def to_text(rules: Rules, state: Array) -> str:
    record = view(state)
    counters = notation.written({"turns": int(record.turns), "forfeited": int(record.status) == FORFEITED})
    return "; ".join([notation.rules_text(rules.to_dict()), rules._spec.to_text(record, rules._fields), *counters])
