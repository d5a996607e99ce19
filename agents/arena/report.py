"""A result as tables, for the terminal, a notebook, or a page that needs no other file."""

import base64
import math
import os
from html import escape
from importlib.metadata import version
from typing import TYPE_CHECKING

from sorry_env.internal import as_path, printable, write_atomically

from .outcomes import FORFEITS, WITHDRAWN

if TYPE_CHECKING:
    from .result import Result

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; overflow-wrap: anywhere }
img { max-width: 100% }
pre { background: #f5f5f5; padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere }
"""
_PLACES = ("1st", "2nd", "3rd", "4th")
_GUESSABLE_SEED = 2**40


def _percent(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def _rating(value: float, low: float, high: float) -> str:
    if math.isinf(low) or math.isinf(high):
        limit = f"{low:+z.0f} or more" if low > -math.inf else f"{high:+z.0f} or less" if high < math.inf else "unknown"
        return f"{value:+z.0f} ({limit})"
    return f"{value:+z.0f} ({low:+z.0f} to {high:+z.0f})"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def title(result: "Result") -> str:
    return f"{result.rules}: {result.games:,} games, par {result.par:.1%}"


def tables(result: "Result") -> list[list[list[str]]]:
    """The verdict, the details and any failures, each beginning with its headings. A large field is ranked."""
    kinds, sides = FORFEITS[1:WITHDRAWN], result.side_names
    verdict = [["agent", "win rate (95%)", *["luck taken out"] * bool(result.referee), "rating (95%)"]]
    by_seat = [["agent", *(f"as {side}" for side in sides), "score", "per choice"]]
    by_order = [["agent", *(f"moving {place}" for place in _PLACES[: len(sides)])]]
    failures = [["failures", *kinds, "withdrawn"]]
    rows = list(zip(result.agents, result.ratings, strict=True))
    for agent, rating in sorted(rows, key=lambda row: -row[1].value) if len(rows) > 10 else rows:
        name = printable(agent.name) + (" (sampling)" if agent.deterministic is False else "")
        adjusted = [_percent(*agent.adjusted)] if agent.adjusted else []
        verdict.append([name, _percent(agent.win_rate, agent.low, agent.high), *adjusted, _rating(*rating)])
        rates = [f"{rate:.1%}" for rate in agent.by_seat.values()]
        by_seat.append([name, *rates, f"{agent.mean_score:.2f}", _duration(agent.seconds_per_decision)])
        if agent.by_turn_order:
            by_order.append([name, *(f"{rate:.1%}" for rate in agent.by_turn_order)])
        if agent.failures:
            counts = [f"{agent.failures.get(kind, 0):,}" for kind in kinds]
            failures.append([name, *counts, "yes" if agent.withdrawn else "no"])
    return [table for table in (verdict, by_seat, by_order, failures) if len(table) > 1]


def notes(result: "Result") -> list[str]:
    """What follows the tables, with each entrant's first failure last."""
    failures = [
        printable(f"\nThe first failure of {printable(result.names[agent])} is: {failure}", lines=True)
        for agent, failure in sorted(result._first_failures.items())
    ]
    return _remarks(result) + failures


def _remarks(result: "Result") -> list[str]:
    plan = result._plan
    sample = f" of {len(plan.members):,} sampled line-ups" if plan.sampled else ""
    lines = [
        f"Win rates are per seat held, over {result.blocks:,} blocks{sample} with seed {result.seed}.",
        f"A game took {result.mean_turns:.0f} turns on average, and {result.truncated:,} were truncated.",
    ]
    if result.referee:
        lines.append(f"Luck was measured by the value net {printable(result.referee)}.")
    if result.blocks % len(plan.members) and not plan.sampled:
        lines.append("The line-ups have not played equally often: compare the ratings, not the win rates.")
    if result.forfeited:
        lines.append(f"{result.forfeited:,} games were forfeited; in each, the other sides share the win.")
        lines += ["Such shares flatter the win rates of those who got them; the ratings allow for that."]
    if any(result._isolated) and result.seed < _GUESSABLE_SEED:
        lines.append("An entrant could guess so small a seed, and so the cards. For a contest, have one drawn.")
    if result.logs:
        lines.append(printable(f"The entrants' output, and a replay of each first failure, are in {result.logs}"))
    if test := result.test:
        one, other = map(printable, result.names)
        verdicts = {
            "better": f"{one} is better than {other}",
            "not better": f"{one} is not {100 * test.margin:g} points above par against {other}",
            "undecided": "undecided; allow more games",
        }
        lines.append(f"Sequential test: {verdicts[test.verdict]}. The intervals do not allow for stopping early.")
    return lines


def as_text(result: "Result") -> str:
    parts = [title(result)]
    for table in tables(result):
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = ["   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table]
        parts.append("\n".join([lines[0], "-" * len(lines[0]), *lines[1:]]))
    return "\n\n".join([*parts, "\n".join(notes(result))])


def as_html(result: "Result", heading: str = "h4") -> str:
    parts = [f"<{heading}>{escape(title(result))}</{heading}>"]
    for headings, *rows in tables(result):
        cells = [_row("th", headings), *(_row("td", row) for row in rows)]
        parts.append(f"<table>{''.join(cells)}</table><br>")
    parts.append(f"<p>{escape(' '.join(_remarks(result)))}</p>")
    for agent, failure in sorted(result._first_failures.items()):
        link = ""
        if failure.replay:
            source = _inlined("application/json", failure.replay.to_json().encode())
            link = f' (<a download="failure-{agent + 1}.json" href="{source}">replay</a>)'
        parts.append(f"<p>The first failure of <b>{escape(printable(result.names[agent]))}</b>{link}:</p>")
        parts.append(f"<pre>{escape(printable(str(failure), lines=True))}</pre>")
    return "".join(parts)


def write_report(result: "Result", path: str | os.PathLike[str]) -> None:
    """Write a result as one HTML page that needs no other file.

    It has the tables, any first failures, the ratings, a head-to-head map, and the strength over training of each
    run of which several checkpoints played.

    Args:
        result: What `run` returned, or gave to `on_progress`.
        path: The file, which is replaced if it exists.

    Raises:
        OSError: The file cannot be written.
        SorryError: `path` is no path.
    """
    from . import plots  # matplotlib is slow to load

    parts = [as_html(result, "h1")]
    pictures = {
        "Ratings": plots.ratings(result),
        "Head to head: the row's share of the wins against the column, in per cent": plots.head_to_head(result),
        "Strength over training": plots.strength_over_training(result),
    }
    for heading, png in pictures.items():
        if png:
            parts.append(f'<h2>{escape(heading)}</h2><img alt="{escape(heading)}" src="{_inlined("image/png", png)}">')
    digests = "\n".join(f"{(each.digest or 'unknown')[:16]:<16}  {printable(each.name)}" for each in result.agents)
    parts.append(f"<h2>Digests</h2><pre>{escape(digests)}</pre><p>Played by sorry-env {version('sorry-env')}.</p>")
    head = f'<meta charset="utf-8"><title>Sorry! arena</title><style>{_STYLE}</style>'
    write_atomically(as_path(path), f'<!doctype html>\n<html lang="en">{head}\n{"".join(parts)}</html>\n')


def _inlined(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
