"""Play in a browser, against agents or people at the same screen.

The page offers the built-in agents, and any that are named here: checkpoints, run folders or your own bots.
The form for a new game starts with the rules of the first checkpoint, and rule flags change them. Games are kept on
disk, and listed on the start page.

examples:
  sorry play
  sorry play runs/first bots.py:Hunter
  sorry play --game times_table --players 2 --seconds 20
"""

import argparse
import threading
import webbrowser

from sorry_env import Rules, TimesTable, make_rules

from ..store.saved_table import usual_folder
from ..web import Lobby, Server, workers
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help="more agents to offer")
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default 8765, or any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--seed", type=common.count, help="get the same deals at every start (default: new ones)")
    parser.add_argument(
        "--coach", metavar="AGENT", help="a value net, or an agent for rollouts (default: master, or else expert)"
    )
    parser.add_argument(
        "--tables", type=common.path, metavar="DIR", help="where games are kept (default: your data folder)"
    )
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    server = Server(Lobby(_rules(args), args.agents, args.seed, args.coach, args.tables or usual_folder()), args.port)
    print(f"Play at {server.url}  (Ctrl-C stops)", flush=True)
    if not args.no_browser:
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    try:
        server.run()
    finally:
        workers.terminate()


def _rules(args: argparse.Namespace) -> Rules:
    """People play Times Table as it is printed, unless a flag or a checkpoint's own rules say otherwise."""
    rules = common.rules_for_agents(args)
    if isinstance(rules, TimesTable) and args.game:
        printed = {
            name: value for name, value in TimesTable.printed().to_dict().items() if getattr(args, name, "") is None
        }
        return make_rules(**rules.to_dict() | printed)
    return rules
