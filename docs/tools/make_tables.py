"""Rewrites the games' tables of spaces from the layouts in the code: python docs/tools/make_tables.py

On a page, `<!-- PART of LAYOUT -->` begins such a table, and `<!-- end -->` follows it.
"""

import re
from pathlib import Path

from sorry_env import CardRevenge, Classic, TimesTable

PAGES = [Path(__file__).parents[1] / f"{name}.md" for name in ("classic", "times-table", "card-revenge")]
RULES = {
    rules.layout.name: rules
    for rules in (Classic(), Classic(teams=True), TimesTable(), TimesTable(answers="agent"), CardRevenge())
}
EXTENDS = {"teams": "classic", "times_table": "classic", "times_table_answers": "times_table"}


def summary(name):
    rules = RULES[name]
    layout, env_id = rules.layout, f'"sorry/{rules.name}-v{rules.version}"'
    return [
        "| Import | `import gymnasium, sorry_env` |",
        "|---|---|",
        f"| One learner | `gymnasium.make({env_id})` |",
        f"| All seats | `sorry_env.env(sorry_env.{rules})` |",
        f"| Agents | `player_0` to `player_{rules.players - 1}`, who take turns |",
        f"| Action space | `Discrete({layout.action_count})`, with a mask |",
        f"| Observation space | `Box(0, rules.layout.high, ({layout.observation_size},), float32)` |",
    ]


def fields_table(part, name):
    """Without the fields that it shares with the layout that it extends."""
    fields = getattr(RULES[name].layout, part).fields
    inherited = getattr(RULES[EXTENDS[name]].layout, part).fields if name in EXTENDS else []
    shared = len(inherited) if fields[: len(inherited)] == inherited else 0
    count = f"{fields[-1].start + fields[-1].size} {'actions' if part == 'actions' else 'numbers'}"
    rest = f": those of `{RULES[EXTENDS[name]]}`{', and then' if fields[shared:] else '.'}" if shared else "."
    lines = [f"`{RULES[name]}` has {count}{rest}"]
    if fields[shared:]:
        lines += ["", f"| {'action' if part == 'actions' else 'index'} | name | meaning |", "|---|---|---|"]
    for field in fields[shared:]:
        span = f"{field.start}-{field.start + field.size - 1}" if field.size > 1 else field.start
        lines.append(f"| {span} | {field.name} | {field.meaning} |")
    return lines


def rewritten(text):
    def table(marked):
        part, name = marked.groups()
        lines = summary(name) if part == "summary" else fields_table(part, name)
        return "\n".join([f"<!-- {part} of {name} -->", "", *lines, "", "<!-- end -->"])

    return re.sub(r"<!-- (\w+) of (\w+) -->.*?<!-- end -->", table, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(rewritten(page.read_text("utf-8")), "utf-8")
