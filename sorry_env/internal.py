"""What `sorry_agents` shares with this package, beyond the public names. Nothing here is promised to users.

This is the one door between the two packages, so it shows what a change inside `sorry_env` can affect. The page alone
also takes pieces from `sorry_env.drawing`, which loads Pillow.
"""

from typing import Any

from ._jit import compiled_folder, jit_inline, jit_math, on_compiling, source_hash, vectors
from ._moved import old_modules
from ._play import story
from ._play.agents import (
    AgentLike,
    ByRules,
    as_agent,
    as_choices,
    can_act,
    check_row,
    dismiss,
    dismissing,
    explained,
    for_each,
    members_of,
    name_of,
)
from ._play.episodes import (
    Episode,
    Episodes,
    ask_about,
    choice_of,
    choices_in,
    episodes_at,
    has_memory,
    listen,
    tell_end,
)
from ._play.mix import rules_records
from ._play.seated import SeatedGames, where_in
from ._play.starts import StartPositions, Starts, listed_positions, redealt, starts_of
from ._play.view import Event, View, view_of
from ._state.buffers import derived, spread_seed
from ._state.positions import to_texts
from ._util.files import (
    MAX_TEXT_BYTES,
    cache_folder,
    check_writable,
    decode_text,
    is_stream,
    listed,
    naming_full_disk,
    open_atomically,
    parse_json,
    read_text,
    write_atomically,
)
from ._util.inputs import (
    MissingExtraError,
    as_actions,
    as_choice,
    as_count,
    as_int,
    as_path,
    as_seed,
    as_seeds,
    needs_extra,
    printable,
    shown,
    suggest,
    tidy,
)
from ._util.settings import (
    as_fraction,
    as_json,
    build,
    check_fields,
    field_types,
    plain,
    read_typed,
    read_value,
    takes_list,
    tidy_keys,
)
from ._util.threads import in_parts
from ._util.words import list_words
from .accuracy import UnnamedOperationWarning
from .adapters.learner import LearnerGames
from .engine import bits, seated
from .engine.common import fill, total
from .engine.records import COLORS, MAX_SEATS, NO_ROW, Array, record_dtype
from .errors import Setting, fields_of, reworded, with_fields
from .game import Game
from .games.board import kernel as board
from .games.registry import GAMES, read_rules, read_typed_rules
from .games.revenge import kernel as revenge
from .games.revenge.spec import ORDER_WORDS
from .games.rules import MixedRules, Rules, as_mixed_rules, as_rules, as_rules_list, counted, has_partners, rules_words
from .games.spec import GameSpec, Questions
from .moves import Place
from .replay import MAX_EVENTS, Recording, Step, as_name, labels


def games_of(env: Any) -> LearnerGames:
    """The games behind one of the learner's envs."""
    return env.unwrapped._games


def game_from(rules: Rules, record: Any) -> Game:
    """With a copy of a record that is known to be sound."""
    return Game._from_record(rules, record)


def tell_moves(rules: Rules, games: Array, actions: Array) -> Array:
    """Three rows, with the kind, the card and the text of the Move that one legal action is in each game."""
    return rules._spec._tell_moves(games, rules._fields, actions)


def spec_of(rules: Rules) -> GameSpec:
    return rules._spec


def questions_of(rules: Rules) -> Questions | None:
    """The spec, if the game asks questions."""
    return rules._questions


def rules_fields(rules: Rules) -> Any:
    """The rules' record as a spec's methods take it."""
    return rules._fields


def has_hidden_cards(rules: Rules) -> bool:
    return rules._has_hidden_cards


def answer_count(rules: Rules) -> int:
    """How many of the actions, all at the end, are answers to the dice."""
    layout = rules.layout
    firsts = [field.start for field in layout.actions.fields if field.name == "answer" and rules._questions]
    return layout.action_count - firsts[0] if firsts else 0
