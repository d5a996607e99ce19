"""The `sorry` command. A subcommand's module is imported only when it is named, so that help is quick."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

_COMMANDS = {
    "train": "train an agent from a recipe",
    "arena": "compare agents head to head",
    "play": "play in a browser, with hints and a review",
    "watch": "watch agents play, and save a replay or a GIF",
    "review": "find the luck and the mistakes in a replay",
    "record": "write every choice of many games to a Parquet file",
    "profile": "find where an agent loses its chance of winning",
    "hint": "rank the moves in any position",
    "agents": "list the built-in agents and packaged recipes",
    "engine": "serve an agent to another program, in JSON lines",
    "solve": "solve a small game exactly",
    "exploit": "measure how much a best response wins against an agent",
    "convert": "make a checkpoint from a Stable-Baselines3 zip",
    "compile": "compile everything now, as for a container image",
}
_EXAMPLES = """examples:
  sorry train quick --out runs/first
  sorry arena runs/first greedy
  sorry arena expert greedy --players 2 --luck
  sorry play runs/first

Run "sorry COMMAND --help" for a command's options."""


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may have letters that the output's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    if not arguments or arguments[0] not in _COMMANDS:
        return _overview(arguments)
    name = arguments[0]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"sorry: warning: {message}", file=sys.stderr)
            return _run(name, arguments[1:])
    except KeyboardInterrupt as stop:
        print(f"sorry: stopped{f'; {stop}' if stop.args else ''}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader has what it wanted, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _run(name: str, arguments: list[str]) -> int:
    from sorry_env import SorryError
    from sorry_env.internal import MissingExtraError

    command = importlib.import_module(f".{name}", __name__)
    parser = _parser(f"sorry {name}", command.__doc__)
    command.configure(parser)
    if respell := parser.get_default("respell_arguments"):
        arguments = respell(arguments)
    try:
        command.run(parser.parse_intermixed_args(arguments))
        return 0
    except BrokenPipeError:
        raise
    except (SorryError, OSError, MissingExtraError) as error:
        reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"sorry: {reason}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return 1


def _overview(arguments: list[str]) -> int:
    commands = "\n".join(f"  {name:<9}{meaning}" for name, meaning in _COMMANDS.items())
    parser = _parser("sorry", f"The Sorry! games for reinforcement learning.\n\ncommands:\n{commands}")
    parser.epilog = _EXAMPLES
    parser.add_argument("command", nargs="?", choices=_COMMANDS, metavar="COMMAND", help="one of the above")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    if parser.parse_args(arguments[:1]).version:
        from importlib.metadata import version

        print(f"sorry-env {version('sorry-env')}")
    else:
        parser.print_help()
    return 0


def _parser(name: str, description: str | None) -> argparse.ArgumentParser:
    # No abbreviations: each would be a flag that a later option could break.
    return argparse.ArgumentParser(
        name, description=description, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
