"""Compile the code that would otherwise be compiled at first use. This runs on all cores.

The result is kept in SORRY_CACHE_DIR, or in your user cache folder. It works on one kind of processor only. For an
image that runs on other processors, set NUMBA_CPU_NAME=generic both when you compile and when you run.

examples:
  sorry compile
  sorry compile env training --game classic
"""

import argparse
import os
import time

from sorry_env import SorryError
from sorry_env.internal import cache_folder, suggest

from .. import warm_up
from ..runtime.pool import executor_for, usable_cores
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(warm_up.PARTS)} (default all)")
    parser.add_argument("--game", choices=warm_up.GAMES, action="append", help="may be repeated; by default all")
    parser.add_argument("--workers", type=common.count, metavar="N", help="processes; by default one for each core")


def run(args: argparse.Namespace) -> None:
    for part in args.parts:
        if part not in warm_up.PARTS:
            raise SorryError(f"there is no part {part!r}; {suggest(part, warm_up.PARTS)}")
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise SorryError(f"{folder} cannot be written; set SORRY_CACHE_DIR to a folder that can")
    jobs = [(part, game) for part in args.parts or warm_up.PARTS for game in args.game or warm_up.GAMES]
    workers = min(usable_cores(), len(jobs)) if args.workers is None else args.workers
    began = time.monotonic()
    with executor_for(workers) as executor:
        done = (executor.map if executor else map)(warm_up.run, jobs)
        for (part, game), _ in zip(jobs, done, strict=True):
            print(f"{game}: {part}", flush=True)
    print(f"Ready after {time.monotonic() - began:.0f} s, in {folder}")
