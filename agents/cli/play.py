"""Play in a browser, against agents or people at the same screen.

The page offers the built-in agents, and any checkpoints or run folders that are named here.
Its form begins with the rules of the first checkpoint, changed by any flags.

examples:
  sorry play
  sorry play runs/first
  sorry play --game times_table --players 2 --seconds 20
"""

import argparse
import threading
import webbrowser

from ..web import Lobby, Server
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help="more agents to offer")
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default 8765, or any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--seed", type=int, help="the same deals at every start (default: new ones)")
    parser.add_argument("--coach", metavar="AGENT", help="a value net, or an agent for rollouts (default expert)")
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    rules = common.rules_for_agents(args)
    server = Server(Lobby(rules, args.agents, args.seed, args.coach), args.port)
    print(f"Play at {server.url}  (Ctrl-C stops)", flush=True)
    if not args.no_browser:
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    server.run()
