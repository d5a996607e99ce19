"""The nets that ship with the package, and which of them plays under given rules."""

from pathlib import Path

from sorry_env import AgentError, Rules
from sorry_env.lowlevel import rules_fields

from .checkpoints import SUFFIX

FOLDER = Path(__file__).parent / "experts"


def expert_path(rules: Rules) -> Path:
    """The net whose game is most like this one. The packaged recipe `expert_` + its name made it."""
    name = rules.layout.name
    if name == "classic":
        name = (
            f"hand_{2 if rules.players == 2 else 4}"
            if rules_fields(rules).hand_size > 1
            else f"classic_{rules.players}"
        )
    path = FOLDER / f"{name}{SUFFIX}"
    if not path.exists():
        raise AgentError(f"no expert is shipped for {rules}; train an agent with: sorry train {name}")
    return path
