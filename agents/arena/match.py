"""Running a match or a tournament."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import numbers
import os
import secrets
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Literal

from sorry_env import AgentError, Game, Rules, SorryError
from sorry_env.internal import (
    AgentLike,
    as_choice,
    as_int,
    as_path,
    as_rules,
    as_seed,
    check_writable,
    listed_positions,
    printable,
    shown,
    starts_of,
    suggest,
    tidy,
)

from ..loading import load
from ..nets import ValueAgent
from ..players.search import Expectimax, Rollouts
from ..players.team import seated_apart
from ..runtime.signals import deferred_signals, stopping_on_signals
from ..spec import parse
from ..store.games_file import games_file
from .entrants import IDLE_PROCESSES, MAX_IDLE_PROCESSES, Entrant, admit, start_isolated
from .journal import Journal, seed_in
from .outcomes import Outcomes
from .output.games_csv import GamesWriter
from .output.replays_and_logs import MAX_REPLAYS, LogWriter, ReplayWriter
from .plan import Plan, Seating
from .result import Result
from .schedule import Schedule
from .stats import SequentialTest

MAX_GAMES = 10**9
ON_FAILURE = ("stop", "forfeit", "random")
_DEFAULT_TIME_LIMIT = 60.0  # where the match goes on after a failure, since a hang is one
_MAX_TIME_LIMIT = 86_400
_GAMES_FOR_A_THREAD = 8  # Games differ in length, so with fewer, many of a bot's threads would idle.

Writer = Callable[[Seating, Outcomes, int], None]  # The number says how many of the games count.


def run(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike],
    rules: Rules,
    games: int = 10_000,
    seed: int | None = 0,
    *,
    luck: bool | AgentLike = False,
    sprt: SequentialTest | bool = False,
    deterministic: bool = True,
    executor: Executor | None = None,
    journal: str | os.PathLike[str] | None = None,
    csv: str | os.PathLike[str] | None = None,
    replays: str | os.PathLike[str] | None = None,
    replay_count: int = 10,
    on_progress: Callable[[Result], None] | None = None,
    lineups: int | None = None,
    time_limit: float | None = None,
    on_failure: Literal["stop", "forfeit", "random"] = "stop",
    max_failures: int = 10,
    logs: str | os.PathLike[str] | None = None,
    gauntlet: bool = False,
    start_positions: Sequence[Game | None] | None = None,
    anchor: str | None = None,
    counts: bool = False,
) -> Result:
    """Play a match or a tournament, with every line-up in every seating.

    Games come in blocks: one line-up of agents in every seating, on shared deals, with each seat beginning once.

    Args:
        agents: A list of up to 1,000 of anything that `sorry_agents.load` takes, or a dict that gives them names.
            In a list, a folder of checkpoints stands for all that it holds, and a folder of seeds for its runs.
            With fewer agents than sides, the last agent fills the remaining sides. With more, they play in line-ups.
        rules: The game.
        games: The number of games, from 1 to 10**9. It is rounded up to whole blocks of all line-ups, and to two blocks
            at least.
        seed: Decides all deals. None uses the journal's seed if there is one, and otherwise draws a seed that no agent
            can guess.
        luck: Whether to also report win rates with luck taken out. With True, `expert` estimates the luck of each draw.
            To use another value net, name it, such as "master" or a checkpoint. A better net gives narrower intervals.
            The estimate is unbiased with any net.
        sprt: Stop as soon as it is known whether the first agent is better than the second. It needs exactly two
            agents. Pass True, or a `SequentialTest` with your own settings. `games` is then an upper limit.
        deterministic: Whether the nets and models that are loaded here play their best action, or sample.
        executor: Where to play, such as one from `executor_for`; by default in this process. The result does not
            depend on it, as long as the agents take their randomness from the seeds that they are given.
        journal: A folder in which finished blocks are saved. Repeat the call to resume the match from them.
        csv: A file that gets a row for each game, which `play_again` can replay. After Ctrl-C it has the games that
            were counted; after an error they are in NAME.partial.csv.
        replays: A folder that gets the first games as replay files.
        replay_count: How many replays to save, 100,000 at most.
        on_progress: Called with the result so far, after each piece of work.
        lineups: Play a balanced sample of this many line-ups, 100,000 at most. By default every line-up plays, unless
            there are more than 10,000. Then a sample plays.
        time_limit: The seconds allowed for a choice, up to one day. By default there is no limit. With a limit, each
            agent that is a user's code or an ONNX checkpoint runs in its own process. That process is not a sandbox.
            Built-in agents, other checkpoints and searches over them always end, and are not limited.
        on_failure: What a crash, exit, timeout or illegal move does. "stop" raises. "forfeit" loses that game.
            "random" plays a random legal move instead, and counts it. The last two imply a time limit, of 60 seconds
            by default.
        max_failures: With "forfeit", an agent is withdrawn after this many failures, and forfeits its remaining games.
        logs: A folder for the output and first failures of agents in their own processes; by default a temporary one.
        gauntlet: Whether to play only the line-ups that include the first agent.
        start_positions: Games to begin from, with None for a new game. Each position is played from every side, with
            new draws. The cards that the seat to act cannot see are dealt again. `games` is rounded up so that all
            positions are played equally often. This cannot be combined with `replays`.
        anchor: The name of an agent whose rating is to be 0, so that ratings compare across matches.
        counts: Whether to give each agent's mean count of bumps, slides and so on in a game.

    Returns:
        Each agent's win rate and rating, with 95% confidence intervals.

    Raises:
        AgentError: An agent cannot be loaded, or has failed and `on_failure` is "stop"; or `luck` names no value net.
        SorryError: An argument is out of range, an output cannot be written, the journal holds another match, or a
            worker was lost.
        OSError: A folder cannot be made, or the disk is full.

    Example:
        >>> result = run(["expert", "greedy"], sorry_env.Classic(players=2), games=400)
        >>> result.agents[0].win_rate > result.par
        True
    """
    rules = as_rules(rules)
    time_limit, goes_on = time_limit_for(time_limit, on_failure)
    positions = _as_positions(start_positions, rules, bool(replays))
    allowed = as_int(max_failures, "max_failures", 1, MAX_GAMES) if goes_on else None
    as_int(replay_count, "replay_count", 0, MAX_REPLAYS)
    if csv:
        check_writable(as_path(csv))
    entrants = admit(agents, rules, deterministic, time_limit, forfeit=goes_on)
    for entrant in entrants:
        if time_limit and any(isinstance(each, Expectimax | Rollouts) for each in seated_apart(entrant.agent)):
            warnings.warn(f"the time limit does not bind {printable(entrant.name)}; only its nodes do", stacklevel=2)
    seed = seed_in(as_path(journal)) if journal and seed is None else seed
    seed = secrets.randbits(53) if seed is None else seed  # Every reader of JSON keeps so many bits.
    plan = Plan(
        rules, len(entrants), as_int(games, "games", 1, MAX_GAMES), int(as_seed(seed)), lineups,
        gauntlet=bool(gauntlet), start_positions=positions, counts=bool(counts),
        random_moves=tidy(on_failure) == "random",
    )  # fmt: skip
    anchor = None if anchor is None else _anchor_among(entrants, anchor, rules)
    referee = _referee(luck, rules)
    test = dataclasses.replace(sprt) if isinstance(sprt, SequentialTest) else SequentialTest() if sprt else None
    if test and len(entrants) != 2:
        raise SorryError(f"the sequential test compares two agents, not {len(entrants)}")
    schedule = Schedule(plan, entrants, referee, None, replay_count if replays else 0, allowed)
    with begun(schedule, test, time_limit, anchor) as result, contextlib.ExitStack() as stack:
        if journal:
            schedule.journal = Journal(as_path(journal), schedule.plan, _identity(schedule, time_limit))
        writers: list[Writer] = []
        if replays:
            writers.append(ReplayWriter(as_path(replays), replay_count, result).write)
        log = LogWriter(as_path(logs) if logs else None, result)
        if csv:
            file = stack.enter_context(games_file(as_path(csv), "w", lambda: result.games))
            writers.insert(0, GamesWriter(file, result, entrants).write)
        play_out(schedule, result, executor, writers, log, on_progress)
    return result


@contextlib.contextmanager
def begun(
    schedule: Schedule, test: SequentialTest | None = None, time_limit: float | None = None, anchor: str | None = None
) -> Iterator[Result]:
    """Within this the entrants' own processes run. Gives the result, which has no games yet."""
    entrants, referee = schedule.entrants, schedule.referee
    with stopping_on_signals(), contextlib.ExitStack() as stack:
        stack.callback(IDLE_PROCESSES.close, schedule.match)
        if any(entrant.isolated for entrant in entrants):
            start_isolated(entrants, schedule.match, schedule.max_failures is not None)
            schedule.plan = _sized_for_isolation(schedule.plan, entrants)
            IDLE_PROCESSES.close_when_idle(schedule.match)
        if (waiting := max(entrant.concurrency for entrant in entrants)) > 1:
            schedule.plan = dataclasses.replace(schedule.plan, min_chunk_games=_GAMES_FOR_A_THREAD * waiting)
        name = referee.name if referee else None
        result = Result(schedule.plan, entrants, name, test, time_limit, schedule.max_failures, anchor)
        schedule.withdrawn = result._withdrawn
        yield result


def play_out(
    schedule: Schedule, result: Result, executor: Executor | None, writers: Sequence[Writer], log: LogWriter,
    on_progress: Callable[[Result], None] | None,
) -> None:  # fmt: skip
    """Count all games into the result, and hand them to the writers."""
    try:
        with contextlib.closing(schedule.in_order(executor)) as chunks:
            for first, outcomes in chunks:
                blocks = schedule.plan.chunk_at(first)
                seating = schedule.plan.seating(blocks)
                # So that the result and its files hold the same games.
                with deferred_signals() if writers or on_progress else contextlib.nullcontext():
                    counted = result._add(blocks, seating, outcomes)
                    for write in writers:
                        write(seating, outcomes, counted)
                    log.write(outcomes.output)
                if on_progress:
                    on_progress(result)
                if result.test and result.test.verdict != "undecided":
                    break
    except AgentError as error:
        log.write(vars(error).pop("output", {}))
        if result.logs:
            error.add_note(f"The entrants' output is in {result.logs}")
        raise


def time_limit_for(seconds: object, on_failure: str) -> tuple[float | None, bool]:
    """And whether the match goes on after a failure."""
    goes_on = bool(as_choice(on_failure, "on_failure", ON_FAILURE))
    if seconds is None:
        return _DEFAULT_TIME_LIMIT if goes_on else None, goes_on
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not 0 < float(seconds) <= _MAX_TIME_LIMIT:
        raise SorryError(
            f"the time limit must be above 0 and {_MAX_TIME_LIMIT:,} seconds at most, not {shown(seconds)}"
        )
    return float(seconds), goes_on


def _as_positions(given: object, rules: Rules, has_replays: bool) -> tuple[Game | None, ...]:
    if given is None:
        return ()
    if callable(given):
        raise SorryError("a match plays each start position from every side, so it takes a list, and no function")
    positions = listed_positions(given)
    if starts_of(positions, rules, "an entry of start_positions").given.any() and has_replays:
        raise SorryError("a replay begins with the deal; to keep games from start positions, write the CSV instead")
    return positions


def _anchor_among(entrants: list[Entrant], anchor: object, rules: Rules) -> str:
    """It may be given by its name in the result, or as it was named for loading."""
    spellings = (anchor, parse(anchor).played_in(rules), parse(anchor).built_in) if isinstance(anchor, str) else ()
    found = [entrant.name for entrant in entrants if entrant.name in spellings]
    found += [entrant.name for entrant in entrants if entrant.played and entrant.played in spellings]
    if not found:
        advice = suggest(anchor, [entrant.name for entrant in entrants])
        raise AgentError(printable(f"the anchor must be one of the agents, and {shown(anchor)} is not; {advice}"))
    return found[0]


def _referee(luck: bool | AgentLike, rules: Rules) -> ValueAgent | None:
    if not luck:
        return None
    referee = load("expert" if luck is True else luck, rules)
    if not isinstance(referee, ValueAgent):
        raise AgentError(f'measuring luck needs a value net (algorithm = "td"), and {referee.name} is not one')
    return referee


def _sized_for_isolation(plan: Plan, entrants: list[Entrant]) -> Plan:
    """Larger batches pay for the trips to other processes, but a chunk must not need too many of those at once."""
    if sum(entrant.isolated for entrant in entrants) > MAX_IDLE_PROCESSES:
        most = min(plan.max_chunk_blocks, MAX_IDLE_PROCESSES // plan.rules.sides)
        plan = dataclasses.replace(plan, max_chunk_blocks=most)
    in_batches = any(entrant.blind for entrant in entrants) and not any(
        each.takes_views for each in entrants if each.isolated
    )
    return dataclasses.replace(plan, min_chunks=8) if in_batches else plan


def _identity(schedule: Schedule, time_limit: float | None) -> dict[str, Any]:
    plan, entrants = schedule.plan, schedule.entrants
    details = [dict(entrant.details) for entrant in entrants]
    digests = [each.pop("fingerprint", None) for each in details]
    isolated = [number for number, entrant in enumerate(entrants) if entrant.blind]
    bounded = any(entrant.isolated and not entrant.blind for entrant in entrants)
    positions = [game and game.to_json() for game in plan.start_positions]
    return {
        "rules": plan.rules.to_dict(), "games": plan.games, "seed": plan.seed,
        "list of agents": [entrant.name for entrant in entrants], "agents' weights": details,
        "agents' digests": digests, "referee": schedule.referee and schedule.referee.digest,
        "sample of line-ups": len(plan.members) if plan.sampled else None, "list of isolated agents": isolated or None,
        "time limit": time_limit if isolated else None,
        "limit of failures": schedule.max_failures if isolated else None,
        "time limit for checkpoints": time_limit if bounded else None,
        "limit of failures for checkpoints": schedule.max_failures,
        "gauntlet": plan.gauntlet or None, "counting": plan.counts or None,
        "choice of random moves for failures": plan.random_moves or None,
        "digest of start positions": hashlib.sha256(str(positions).encode()).hexdigest() if positions else None,
    }  # fmt: skip
