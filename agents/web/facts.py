"""Times Table's facts: those that people missed, and saved ones that make an agent miss alike."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sorry_env import Game, TimesTable, accuracy
from sorry_env.internal import labels, questions_of, rules_fields


def records(game: Game, names: Sequence[str], people: Sequence[int]) -> list[dict[str, Any]]:
    """Each person's answers so far, and the file that holds them."""
    rules, questions = game.rules, questions_of(game.rules)
    if not (questions and isinstance(rules, TimesTable)):
        return []
    fields, result = rules_fields(rules), []
    for seat in people:
        facts = accuracy.merged(game.facts[seat])
        missed = [
            f"{questions.question_text(fields, numbers)} = {questions.solution(fields, numbers)} "
            f"(missed {fact.missed} of {fact.asked})"
            for numbers, fact in facts.items()
            if fact.missed
        ]
        asked = sum(fact.asked for fact in facts.values())
        right = asked - sum(fact.missed for fact in facts.values())
        name, file = labels(rules, names)[seat], accuracy.to_json(facts, names[seat], rules=rules)
        result.append({"name": name, "asked": asked, "right": right, "missed": missed, "file": file})
    return result


def with_accuracy(rules: TimesTable, people: Sequence[int], tables: Mapping[int, Any]) -> TimesTable:
    """The rules with seats' own tables. Where a person sits, both a hit and a miss must be possible."""
    given = rules.accuracy if isinstance(rules.accuracy, tuple) else (rules.accuracy,) * rules.players
    entries = [tables.get(seat, entry) for seat, entry in enumerate(given)]
    entries = [np.clip(entry, 0.01, 0.99).tolist() if seat in people else entry for seat, entry in enumerate(entries)]
    return rules if entries == list(given) else dataclasses.replace(rules, accuracy=tuple(entries))
