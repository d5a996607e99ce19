"""Writes encodings.md from the layouts in the code: python docs/make_encodings.py"""

from pathlib import Path

from sorry_env import CardRevenge, Classic, TimesTable

PAGE = Path(__file__).with_name("encodings.md")
INTRODUCTION = """\
# Encodings

<!-- Written by make_encodings.py; a test fails if it is out of date. -->

An observation is one `float32` vector, and an action one number. There are five layouts, and each serves all
player counts and variants of its game. A checkpoint plays under any rules of its layout and is refused on another.
`rules.layout` gives the layout, and `rules.layout.part("hand")` the slice that holds a field.

These are version 0, the `-v0` of the env ids. They never change: a new encoding will be a new version.

- **Nothing hidden is in an observation.** It holds the table, the seat's own cards, the phase, the rules that
  matter from here on, and what the fields below list of public history. It holds no count of turns.
- **Some public facts are not in it**, such as a Sorry! that was shown and kept after a miss, or that a player had to
  tap and so held no card that fitted. A [`Bot`](agents.md#bots) gets the whole public history.
- **Everything is relative to the observer.** Colours and seats count clockwise from its own, and nothing tells which
  colour that is. A seat that runs a team observes from whichever of its colours moves sooner.
- **A place** counts along a pawn's own way: 0 is Start, 1-60 the track (2 the start circle, 60 the Safety entry),
  61-65 the Safety Zone, 66 Home. A pawn that the rules leave out counts as Home, and an absent colour as all in Start.
- **Pawns are named by rank**, rearmost first, within their colour. "By pawn" means the mover's four, and then in
  teams its partner's four. Other pawns go by colour, clockwise, and then by rank.
- **Cards** on the board go 1, 2, 3, 4, 5, 7, 8, 10, 11, 12, Sorry!. Colours go red, blue, yellow, green.
- One card is one action. Both orders of a split 7 are actions, even where they leave the same board.

The AEC env's `state()` is all seats' observations end to end.
"""
LAYOUTS = [  # each with the one that it extends
    (Classic(), None),
    (Classic(teams=True), Classic()),
    (TimesTable(), Classic()),
    (TimesTable(answers="agent"), TimesTable()),
    (CardRevenge(), None),
]


def table(title, fields, base_fields, base_name):
    shared = base_fields == fields[: len(base_fields)] and len(base_fields)
    lines = [f"{title}: as `{base_name}`{', and then' if fields[shared:] else '.'}" if shared else f"{title}:", ""]
    if fields[shared:]:
        lines += ["| numbers | name | meaning |", "|---|---|---|"]
    for field in fields[shared:]:
        span = f"{field.start}-{field.start + field.size - 1}" if field.size > 1 else field.start
        lines.append(f"| {span} | {field.name} | {field.meaning} |")
    return "\n".join(lines).rstrip() + "\n"


def page():
    parts = [INTRODUCTION]
    for rules, base in LAYOUTS:
        layout = rules.layout
        parts.append(f"## `{layout.name}`\n")
        parts.append(f"For `{rules}`: {layout.observation_size} numbers and {layout.action_count} actions.\n")
        for part in ("observation", "actions"):
            inherited = getattr(base.layout, part).fields if base else []
            parts.append(table(part.capitalize(), getattr(layout, part).fields, inherited, base and base.layout.name))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
