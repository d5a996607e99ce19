"""An agent's name, parsed once: a built-in agent, a path, code, a program or a team, perhaps with a search over it."""

import dataclasses
import enum
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sorry_env import AgentError, Rules, SorryError
from sorry_env.internal import as_count, as_path, shown, suggest, tidy

from .store import shipped
from .store.checkpoints import Checkpoint
from .store.run_folder import RunFolder
from .user_code import CodeName, code_name

BUILT_IN = {
    "random": "any legal action",
    "greedy": "the most progress now; the usual baseline",
    "expert": "a value net that learned by self-play",
    "master": "a stronger net that learned from search; under rules that it was not made for, expert",
    "perfect": "exact play in Classic(players=2, pawns=1 or 2, replace=True)",
}
PARQUET = (".parquet", ".pq")
_SEARCH = re.compile(r"\s*search:(?:(\d[\d.,_]{0,20}(?:e\+?\d{1,2})?):)?", re.IGNORECASE)
_PROGRAM = re.compile(r"\s*cmd:(.*)", re.IGNORECASE | re.DOTALL)
_TEAM = re.compile(r"\s*team:(.*)", re.IGNORECASE | re.DOTALL)
_MAX_PLUSES = 20  # that are tried as the one between a team's members
_BETWEEN_NAMES = re.compile(r",(?!\d{3}(?:,\d{3})*:)")  # but not in search:10,000:expert


class Kind(enum.Enum):
    BUILT_IN = enum.auto()  # greedy
    PATH = enum.auto()  # runs/first, which exists
    CODE = enum.auto()  # bots.py:Hunter
    PROGRAM = enum.auto()  # cmd:node bot.js
    TEAM = enum.auto()  # team:runs/first+greedy
    OBJECT = enum.auto()  # <Hunter>, which a recipe holds in place of a Python object
    UNKNOWN = enum.auto()  # such as a path that is gone


@dataclass(frozen=True)
class AgentSpec:
    """What a name stands for. Make one with `parse`; `str` gives the name back."""

    kind: Kind  # of the agent under any search
    name: str  # without any search
    search: str = ""  # as it was typed, such as "search:500:"
    code: CodeName | None = None
    command: str = ""  # of a program
    members: tuple["AgentSpec", ...] = ()  # of a team

    def __str__(self) -> str:
        return self.search + self.name

    @property
    def runs_code(self) -> bool:
        """Whether loading it would run a user's code or program. A new kind does, until it is listed here."""
        if self.members:
            return any(member.runs_code for member in self.members)
        return self.kind not in (Kind.BUILT_IN, Kind.PATH, Kind.OBJECT, Kind.UNKNOWN)

    @property
    def built_in(self) -> str | None:
        return tidy(self.name) if self.kind is Kind.BUILT_IN else None

    def played_in(self, rules: Rules) -> str:
        """The name, but with `expert` wherever that stands in for `master`."""
        if self.members:
            return self.search + team_name(*(member.played_in(rules) for member in self.members))
        return self.search + shipped.best_name(rules) if self.built_in == "master" else str(self).strip()

    def without_search(self) -> "AgentSpec":
        return dataclasses.replace(self, search="")

    def nodes(self) -> int | None:
        """The search's budget, if the name gives one."""
        budget, *more = _SEARCH.findall(self.search)
        if more:
            raise AgentError(f"{shown(str(self))} searches over a search; give one search more nodes instead")
        return as_count(budget, "a search's nodes") if budget else None

    def at(self, path: str | os.PathLike[str]) -> "AgentSpec":
        """The same search, if any, over the checkpoint at this path."""
        return AgentSpec(Kind.PATH, os.fspath(path), self.search)

    def absolute(self) -> "AgentSpec":
        """The same agent, from any working folder."""
        if self.members:
            members = tuple(member.absolute() for member in self.members)
            return dataclasses.replace(self, name=team_name(*map(str, members)), members=members)
        if self.code:
            return dataclasses.replace(self, name=str(self.code.absolute()), code=self.code.absolute())
        return self.at(os.path.abspath(as_path(self.name))) if self.kind is Kind.PATH else self

    def checkpoint_file(self, rules: Rules) -> Path | None:
        """Where its weights lie, if it is a path or a shipped net."""
        if self.built_in in shipped.NETS:
            return shipped.net_path(tidy(self.name), rules)
        return find_checkpoint(self.name).absolute() if self.kind is Kind.PATH else None

    def trained_rules(self) -> Rules | None:
        """Those of the checkpoint, if it is a path; or of a team's first."""
        if self.members:
            return self.members[0].trained_rules() or self.members[1].trained_rules()
        return Checkpoint.read(find_checkpoint(self.name)).rules if self.kind is Kind.PATH else None


def parse(text: str) -> AgentSpec:
    """It runs nothing and refuses nothing. What is wrong with a name is said when it is loaded."""
    end = 0
    while found := _SEARCH.match(text, end):
        end = found.end()
    search, name = text[:end], text[end:]
    if program := _PROGRAM.fullmatch(name):
        return AgentSpec(Kind.PROGRAM, name, search, command=program[1])
    if not _exists(name) and (members := members_in(name, _is_known)):
        return AgentSpec(Kind.TEAM, name, search, members=tuple(map(_member, members)))
    # A run called master kept its name when the built-in agent of that name came.
    if tidy(name) in BUILT_IN and not (tidy(name) == "master" and holds_checkpoint(name)):
        return AgentSpec(Kind.BUILT_IN, name, search)
    if code := code_name(name):
        return AgentSpec(Kind.CODE, name, search, code)
    if text.startswith("<") and text.endswith(">"):
        return AgentSpec(Kind.OBJECT, name)
    return AgentSpec(Kind.PATH if _exists(name) else Kind.UNKNOWN, name, search)


def team_name(*members: str) -> str:
    return f"team:{'+'.join(members)}"


def members_in(name: str, is_known: Callable[[str], bool]) -> tuple[str, ...]:
    """Those of "team:a+b", or none. A member may have a plus of its own, so it is split where most are known."""
    parts = found[1].split("+", _MAX_PLUSES) if (found := _TEAM.fullmatch(name)) else []
    splits = [("+".join(parts[:at]).strip(), "+".join(parts[at:]).strip()) for at in range(1, len(parts))]
    return max(splits, key=lambda members: sum(map(is_known, members)), default=())


def _member(name: str) -> AgentSpec:
    """A team within a team is left unread, since a long name could nest without end."""
    return AgentSpec(Kind.UNKNOWN, name) if _TEAM.match(_SEARCH.sub("", name)) else parse(name)


def _is_known(member: str) -> bool:
    return _member(member).kind is not Kind.UNKNOWN


def split_names(text: str) -> object:
    """Agents or files, as JSON or between commas. A program's arguments and a position may hold their own."""
    text = text.strip()
    if text.startswith(('["', "[]")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text
    if "cmd:" in text.lower() or ";" in text:
        return [text]
    parts = _BETWEEN_NAMES.split(text[1:-1] if text.startswith("[") and text.endswith("]") else text)
    return [part.strip() for part in parts if part.strip()]


def holds_checkpoint(name: str) -> bool:
    path = Path(name.strip())
    return bool(RunFolder(path).agent_file()) if path.is_dir() else path.is_file()


def holds_decisions(name: str) -> bool:
    """Whether it names a file from `record`, and not an agent."""
    return tidy(name).endswith(PARQUET) and parse(name).kind in (Kind.PATH, Kind.UNKNOWN) and not os.path.isdir(name)


def find_checkpoint(name: str) -> Path:
    """The file itself, or the one that a run folder stands for."""
    if holds_decisions(name):
        raise AgentError(
            f"{shown(name)} names recorded games, not an agent; sorry train quick --init {name} imitates them"
        )
    if not _exists(name) and _TEAM.match(name):
        raise AgentError(f"a team has two members of one seat each, as in team:expert+greedy, unlike {shown(name)}")
    if not _exists(name):
        raise AgentError(f"{shown(name)} is neither a file nor a built-in agent; {suggest(name, BUILT_IN)}")
    path = as_path(name)
    if path.suffix.lower() == ".py":
        raise AgentError(f"say which bot in {name} is meant, as in {name}:MyBot")
    if not path.is_dir():
        return path
    if not (found := RunFolder(path).agent_file()):
        inside = RunFolder.agents_at(path)
        advice = f"; name one of its agents, as in {inside[0]}" if inside else ""
        raise AgentError(f"the folder {path} holds no checkpoint of a training run{advice}")
    return found


def _exists(name: str) -> bool:
    try:
        return os.path.exists(as_path(name))
    except SorryError:
        return False
