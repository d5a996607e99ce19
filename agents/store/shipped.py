"""The nets that ship with the package, and which of them plays under given rules."""

from pathlib import Path

from sorry_env import AgentError, CardRevenge, Classic, Rules
from sorry_env.internal import rules_fields

from .checkpoints import SUFFIX

FOLDER = Path(__file__).parents[1] / "experts"
MASTERS_FOLDER = Path(__file__).parents[1] / "masters"
NETS = ("expert", "master")

# A master knows the fine points of its own rules, so it plays no others. The recipe `master_` + its name made each.
_MASTERS = {
    "classic_2": Classic(players=2),
    "classic_4": Classic(),
    "hand_2": Classic(players=2, hand_size=5),
    "card_revenge": CardRevenge(),
}
_IMMATERIAL = ("max_turns", "scoring")  # to the chance of winning


def net_path(name: str, rules: Rules) -> Path:
    """The file behind one of NETS."""
    return (name == "master" and _master_path(rules)) or expert_path(rules)


def best_name(rules: Rules) -> str:
    return "master" if _master_path(rules) else "expert"


def _master_path(rules: Rules) -> Path | None:
    asked = _deciding(rules)
    found = (name for name, own in _MASTERS.items() if _deciding(own) == asked)
    return next((MASTERS_FOLDER / f"{name}{SUFFIX}" for name in found), None)


def _deciding(rules: Rules) -> dict[str, object]:
    return {name: value for name, value in rules.to_dict().items() if name not in _IMMATERIAL}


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
