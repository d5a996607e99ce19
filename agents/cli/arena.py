"""Compare agents head to head, in every seat and with 95% intervals.

An agent is a built-in name, a checkpoint, a run folder, a folder of checkpoints or of seeds,
file.py:Name, module:name, "cmd:PROGRAM ARGS", or team:AGENT+AGENT.
With fewer agents than seats, the last agent fills the remaining seats. With more agents, every line-up plays,
or a sample of the line-ups if there are too many.
The rules come from the first start position or checkpoint, and rule flags change them.
With --game, they start from that game's defaults instead.

examples:
  sorry arena greedy random
  sorry arena expert greedy --players 2 --luck
  sorry arena runs/new runs/old --sprt --games 1e6
  sorry arena runs/first/checkpoints greedy --html report.html --workers 2
  sorry arena runs/new runs/old expert greedy --players 2 --gauntlet --anchor greedy
  sorry arena runs/new expert greedy --teams --cross-play --html report.html
  sorry arena ann.py:Bot bo.py:Bot "cmd:node cy.js" greedy --time-limit 1 --on-failure forfeit --logs logs
"""

import argparse
import contextlib
import functools
import json
import os
import sys
from typing import Any

from sorry_env import Rules, SorryError
from sorry_env.internal import check_writable, is_stream, printable, tidy

from .. import arena
from ..arena.match import ON_FAILURE
from ..runtime.signals import stopping_on_signals
from ..spec import Kind, parse
from ..store.positions import games_named
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help="one or more, 1,000 at most")
    parser.add_argument("--games", type=common.count, default=10_000, help="play at least this many (default 10,000)")
    parser.add_argument(
        "--seed",
        type=common.count,
        help="decides the deals (default 0; secret with --time-limit, --on-failure forfeit or random, or a cmd: agent)",
    )
    parser.add_argument("--lineups", type=common.count, metavar="N", help="play a balanced sample of the line-ups")
    common.add_sample_flag(parser)
    parser.add_argument(
        "--luck", action="store_true", help="also show win rates with luck taken out, as --referee judges it"
    )
    parser.add_argument(
        "--referee",
        metavar="AGENT",
        help="the value net that measures luck, such as master (default expert); implies --luck",
    )
    parser.add_argument("--sprt", action="store_true", help="stop once it is known whether the first agent is better")
    parser.add_argument(
        "--margin",
        type=common.number,
        default=0.02,
        help="the smallest win rate above par that --sprt must detect (default 0.02)",
    )
    parser.add_argument(
        "--alpha", type=common.number, default=0.05, help='--sprt\'s chance of a false "better" (default 0.05)'
    )
    parser.add_argument(
        "--beta", type=common.number, default=0.05, help="--sprt's chance of missing the margin (default 0.05)"
    )
    common.add_json_flag(parser)
    parser.add_argument("--csv", type=common.path, metavar="FILE", help="write a row for each game")
    parser.add_argument("--html", type=common.path, metavar="FILE", help="write a report with plots")
    parser.add_argument("--replays", type=common.path, metavar="DIR", help="save the first games there as replays")
    parser.add_argument(
        "--replay-count", type=common.count, default=10, metavar="N", help="how many replays to save (default 10)"
    )
    parser.add_argument(
        "--journal", type=common.path, metavar="DIR", help="save finished blocks there, and resume from them"
    )
    parser.add_argument("--anchor", metavar="AGENT", help="fix its rating at 0, so that ratings compare across matches")
    parser.add_argument("--counts", action="store_true", help="also show mean bumps, slides and so on in a game")
    common.add_worker_flags(parser)
    group = parser.add_argument_group("kinds of match")
    group.add_argument("--gauntlet", action="store_true", help="the first agent is in every line-up")
    group.add_argument(
        "--cross-play", action="store_true", help="play every pair of agents as partners; --games counts per pair"
    )
    group.add_argument(
        "--against",
        metavar="AGENT",
        help="the side that every pair plays against (default expert); implies --cross-play",
    )
    group.add_argument(
        "--start-positions", action="append", metavar="FILE",
        help='a file with a saved game or a position on each line, or one position, or "new"; may be repeated',
    )  # fmt: skip
    group = parser.add_argument_group(
        "isolation",
        "With --time-limit, or --on-failure forfeit or random, users' code and ONNX checkpoints run in their own\n"
        "processes. These are not a sandbox.",
    )
    group.add_argument("--time-limit", type=common.number, metavar="SECONDS", help="the time allowed for each choice")
    group.add_argument(
        "--on-failure", type=tidy, choices=ON_FAILURE, default="stop",
        help="what a crash, exit, timeout or illegal move does: stop the match (the default), forfeit the game, or "
        "play a random move and count it. The last two allow 60 seconds for a choice, unless --time-limit is given",
    )  # fmt: skip
    group.add_argument(
        "--max-failures", type=common.count, default=10, metavar="N",
        help="with --on-failure forfeit, withdraw an agent after N failures (default 10)",
    )  # fmt: skip
    group.add_argument("--logs", type=common.path, metavar="DIR", help="save agents' output and first failures there")
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    groups = common.agent_groups(args)
    args.agents = [name for group in groups for name in group]
    args.cross_play |= args.against is not None
    if args.cross_play and args.gauntlet:
        raise SorryError("give --cross-play or --gauntlet, not both")
    args.start_positions = args.start_positions and games_named(args.start_positions)
    given = next(filter(None, args.start_positions or ()), None)
    rules = common.rules_from(args, given.rules) if given else common.rules_for_agents(args, groups)
    _check_outputs(args)
    seen: list[arena.Result] = []
    with stopping_on_signals():
        try:
            result = _play(args, rules, seen)
        except (SorryError, OSError, KeyboardInterrupt) as error:
            if seen:
                if seen[0].games < seen[0].planned_games:
                    print("Stopped early. The blocks that were finished:", file=sys.stderr if args.json else sys.stdout)
                _give(seen[0], args, report=not isinstance(error, OSError))
            if isinstance(error, SorryError):  # It may quote an entrant.
                error.args = (printable(str(error), lines=True),)
            raise
        _give(result, args)


def _check_outputs(args: argparse.Namespace) -> None:
    """The match itself checks those that it writes."""
    if args.html:
        check_writable(args.html)
    files = [os.path.realpath(path) for path in (args.csv, args.html) if path and not is_stream(path)]
    others = {os.path.realpath(path) for path in (args.journal, args.replays, args.logs, *args.agents) if path}
    if len(set(files) - others) < len(files):
        raise SorryError("--csv and --html each need a path that nothing else in the command uses")


def _give(result: arena.Result | arena.CrossPlay, args: argparse.Namespace, report: bool = True) -> None:
    """The figures first, since a file may fail; and the file even if nobody reads the figures to their end."""
    try:
        if args.json:
            print(json.dumps(result.to_dict(), indent=2))
        else:
            common.print_result(result)
        sys.stdout.flush()
    finally:
        if args.html and report:
            arena.write_report(result, args.html)


def _play(args: argparse.Namespace, rules: Rules, seen: list[arena.Result]) -> arena.Result | arena.CrossPlay:
    specs = map(parse, [*args.agents, *filter(None, [args.against])])
    has_program = any(each.kind is Kind.PROGRAM for spec in specs for each in spec.members or [spec])
    contest = args.time_limit is not None or args.on_failure != "stop" or has_program
    with (
        common.output_diverted() if args.json else contextlib.nullcontext(),
        common.progress_bar() as bar,
        arena.executor_for(args.workers, args.scheduler) as executor,
    ):
        task = bar.add_task("", total=None)

        def show(result: arena.Result) -> None:
            seen[:] = [result]
            text = f"{result.games:,} games"
            if not bar.disable and len(result.names) <= rules.sides:
                text += f", {printable(result.names[0])[-30:]} {result.agents[0].win_rate:.1%}"
            bar.update(task, completed=result.games, total=result.planned_games, description=text)

        play: Any = functools.partial(arena.run, gauntlet=args.gauntlet)
        if args.cross_play:
            play = functools.partial(arena.cross_play, against=args.against or "expert")
        return play(
            args.agents, rules, games=args.games, seed=args.seed if contest else args.seed or 0,
            luck=args.referee or args.luck, start_positions=args.start_positions, anchor=args.anchor,
            sprt=args.sprt and arena.SequentialTest(args.margin, args.alpha, args.beta),
            deterministic=not args.sample, executor=executor, journal=args.journal, csv=args.csv, on_progress=show,
            replays=args.replays, replay_count=args.replay_count, lineups=args.lineups, time_limit=args.time_limit,
            on_failure=args.on_failure, max_failures=args.max_failures, logs=args.logs, counts=args.counts,
        )  # fmt: skip
