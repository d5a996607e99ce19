"""Watch a game between agents in the terminal, or a saved replay; and save it as a replay or a GIF.

An agent is a built-in name, a checkpoint, a run folder or "file.py:Name". The last agent fills the remaining seats.
If any agent is "team:NAME+NAME", every agent takes a whole side instead of a seat, as in the arena.
The rules come from the first checkpoint, and rule flags change them.
With --game, they start from that game's defaults instead.

examples:
  sorry watch expert greedy --players 2
  sorry watch greedy random --game card_revenge --quiet --replay game.json
  sorry watch game.json --quiet --gif game.gif
"""

import argparse
import sys
import time

from rich.console import Console
from rich.live import Live
from rich.text import Text

from sorry_env import Replay, SorryError, drawing
from sorry_env.drawing.text import status
from sorry_env.internal import check_writable, has_partners, labels, story

from ..loading import load
from ..spec import parse
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="+", metavar="AGENT", help="one for each seat; or one replay, FILE.json")
    parser.add_argument("--seed", type=common.count, default=0, help="decides the deal and the draws (default 0)")
    parser.add_argument("--first", metavar="COLOUR", help="who begins (default: the seed picks)")
    parser.add_argument("--delay", type=float, default=0.5, metavar="SECONDS", help="between moves (default 0.5)")
    parser.add_argument("--quiet", action="store_true", help="show only who won")
    parser.add_argument("--replay", type=common.path, metavar="FILE", help="save the game")
    parser.add_argument("--gif", type=common.path, metavar="FILE", help="save an animation")
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.delay <= 60:
        raise SorryError(f"--delay must be from 0 to 60 seconds, not {args.delay}")
    for path in filter(None, (args.replay, args.gif)):
        check_writable(path)
    replay = _replay(args)
    # Saved first, so that Ctrl-C during the show loses nothing.
    if args.replay:
        replay.save(args.replay)
    if args.gif:
        drawing.save_gif(replay, args.gif, max(args.delay, 0.02))
    names, game = labels(replay.rules, replay.names), replay.game()
    if has_partners(replay.rules):
        sides = (" and ".join(names[side :: replay.rules.sides]) for side in range(replay.rules.sides))
        print(*sides, sep=" against ", file=sys.stderr if args.quiet else sys.stdout)
    if not args.quiet and sys.stdout.isatty():
        _animate(replay, args.delay)
    elif not args.quiet:
        for step in replay.steps():
            for line in story.tell(*step, names)[: -1 if step.after.over else None]:
                print(line)
        print(f"\n{game}")
    print(status(game, names))


def _replay(args: argparse.Namespace) -> Replay:
    if any(name.strip().lower().endswith(".json") and not parse(name).runs_code for name in args.agents):
        if len(args.agents) > 1 or common.rule_flags(args) or args.first or args.seed:
            raise SorryError("a replay has its own players, rules and draws, so give it alone")
        return Replay.load(args.agents[0])
    rules = common.rules_for_agents(args)
    agents = {name: load(name, rules) for name in dict.fromkeys(args.agents)}
    return Replay.record(rules, [agents[name] for name in args.agents], args.seed, args.first)


def _animate(replay: Replay, delay: float) -> None:
    with Live(console=Console(), auto_refresh=False) as live:
        for before, event, _ in replay.steps():
            if not isinstance(event, str):
                live.update(Text.from_ansi(drawing.text(before, replay.names, color=True)), refresh=True)
                time.sleep(delay)
        live.update(Text.from_ansi(drawing.text(replay.game(), replay.names, color=True)))
