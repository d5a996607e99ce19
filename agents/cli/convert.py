"""Make a checkpoint from the zip that a Stable-Baselines3 model's save() wrote.

A zip holds pickles, and opening one runs whatever code it contains. Convert only files that you trust.
Give the rules that the model was trained on.
If its observations were preprocessed, also give --normalize, --frames or --transform.
An AfterstatePolicy remembers its rules. For any other policy that was trained on several, call
sorry_agents.save(model, path, [rules, ...]) in Python.

examples:
  sorry convert model.zip --trust --players 2
  sorry convert model.zip --trust --normalize vecnormalize.pkl --frames 4
  sorry convert model.zip --trust --transform wrappers.py:centre
"""

import argparse
import pickle
from pathlib import Path
from typing import Any

from sorry_env import AgentError, SorryError
from sorry_env.internal import as_path, explained, reworded, rules_words

from ..store.checkpoints import SUFFIX, check_name
from ..user_code import code_name, import_named, search_last
from . import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("zip", help="the model's file")
    parser.add_argument("checkpoint", nargs="?", help=f"the file to write; by default the zip's name with {SUFFIX}")
    parser.add_argument("--trust", action="store_true", help="allow the zip and the statistics to run code")
    parser.add_argument("--normalize", metavar="FILE", help="the statistics that VecNormalize's save() wrote")
    parser.add_argument("--frames", type=int, metavar="N", help="VecFrameStack's n_stack")
    parser.add_argument("--transform", metavar="FILE.py:NAME", help="a torch function of a batch of observations")
    common.add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    archive = as_path(args.zip)
    if not archive.is_file():
        raise SorryError(f"{archive} is not a file")
    if not args.trust:
        raise SorryError(f"opening {archive} can run any code; if you made it or trust who did, add --trust")
    path = as_path(args.checkpoint) if args.checkpoint else archive.with_suffix(SUFFIX)
    check_name(path)
    if path.exists():
        raise SorryError(f"{path} exists and is never overwritten; give the checkpoint another name")
    from ..models.saving import save_trained  # It loads torch.
    from ..models.saving.preprocessing import trained_in_zip

    transform = _function(args.transform) if args.transform else None
    normalizer = _statistics(as_path(args.normalize)) if args.normalize else None
    search_last(Path.cwd())  # A zip names the user's own classes by their modules.
    trained = trained_in_zip(archive)
    rules = list(dict.fromkeys(common.rules_from(args, own) for own in trained.rules)) or [common.rules_from(args)]
    try:
        save_trained(trained, path, rules, transform, normalizer, args.frames)
    except AgentError as error:
        raise AgentError(reworded(error, lambda setting: f"--{setting.name} {setting.value}".strip())) from None
    print(f"Wrote {path} for {rules_words(rules)}.")


def _function(name: str) -> Any:
    if not (code := code_name(name)):
        raise SorryError(f"--transform takes FILE.py:NAME or MODULE:NAME, not {name}")
    return import_named(code)[0]


def _statistics(path: Path) -> Any:
    content = path.read_bytes()
    try:
        return pickle.loads(content)
    except Exception as error:  # A pickle can fail in any way.
        raise SorryError(f"{path} does not hold VecNormalize's statistics: {explained(error)}") from None
