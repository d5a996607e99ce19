"""Make a checkpoint from the zip that a Stable-Baselines3 model's save() wrote.

A zip holds pickles, and opening one runs whatever code it contains. Convert only files that you trust.
Give the rules that the model was trained on.

example:
  sorry convert model.zip --trust --players 2
"""

import argparse
from pathlib import Path

from sorry_env import SorryError

from ..checkpoints import SUFFIX
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("zip", type=Path)
    parser.add_argument("checkpoint", type=Path, nargs="?", help=f"default: the zip's name with {SUFFIX}")
    parser.add_argument("--trust", action="store_true", help="allow the zip to run code")
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    rules = common.rules_from(args)
    if not args.zip.is_file():
        raise SorryError(f"{args.zip} is not a file")
    if not args.trust:
        raise SorryError(f"opening {args.zip} can run any code; if you made it or trust who did, add --trust")
    path = args.checkpoint or args.zip.with_suffix(SUFFIX)
    if path.exists():
        raise SorryError(f"{path} exists; remove it or name another file")
    from ..training.export import policy_in_zip, save  # It loads torch.

    save(policy_in_zip(args.zip), path, rules)
    print(f"Wrote {path} for {rules}.")
