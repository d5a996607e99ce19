"""Serve an agent to another program: JSON lines on standard input and output, as for "cmd:" agents.

The other program sends {"type": "hello", "version": 1, "rules": {"game": "classic", "players": 2}}, and then asks
{"type": "choose", "id": 1, "position": {"pawns": {"red": [5, 30]}, "turn": "red", "hands": {"red": ["7"]}}}.
The reply has the "action", and the "move" in pawns and cards.

examples:
  sorry engine expert
  sorry arena "cmd:sorry engine expert" greedy
"""

import argparse

from sorry_env import SorryError

from ..players.program import line_of
from ..players.protocol_server import MAX_REQUEST_BYTES, ProtocolServer
from ..runtime.child import take_standard_streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="anything that the arena takes")
    parser.add_argument("--sample", action="store_true", help="a policy samples actions instead of taking the best")


def run(args: argparse.Namespace) -> None:
    requests, replies = take_standard_streams()
    server = ProtocolServer(args.agent, deterministic=not args.sample)
    while line := requests.readline(MAX_REQUEST_BYTES + 1):
        if len(line) > MAX_REQUEST_BYTES:
            raise SorryError(f"a request is longer than the limit of {MAX_REQUEST_BYTES:,} bytes")
        if not line.isspace() and (reply := server.answer(line)):
            replies.write(line_of(reply))
            replies.flush()
