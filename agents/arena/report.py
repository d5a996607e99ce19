"""A result as a table, for the terminal or for a page that needs no other file."""

import base64
import os
from html import escape
from pathlib import Path

from sorry_env._files import write_atomically

from .result import Result

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; overflow-wrap: anywhere }
img { max-width: 100% }
"""


def _percent(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"


def title(result: Result) -> str:
    return f"{result.rules}: {result.games:,} games, par {result.par:.1%}"


def tables(result: Result) -> list[list[list[str]]]:
    """The verdict and the details, each beginning with its headings."""
    verdict = [["agent", "win rate (95%)", *["luck taken out"] * bool(result.referee), "rating (95%)"]]
    details = [["agent", *(f"as {side}" for side in result.side_names), "score", "per choice"]]
    for agent, rating in zip(result.agents, result.ratings, strict=True):
        name = agent.name + (" (sampling)" if agent.deterministic is False else "")
        adjusted = [_percent(*agent.adjusted)] if agent.adjusted else []
        rated = f"{rating.value:+z.0f} ({rating.low:+z.0f} to {rating.high:+z.0f})"
        verdict.append([name, _percent(agent.win_rate, agent.low, agent.high), *adjusted, rated])
        by_seat = [f"{rate:.1%}" for rate in agent.by_seat.values()]
        details.append([name, *by_seat, f"{agent.mean_score:.2f}", _duration(agent.seconds_per_decision)])
    return [verdict, details]


def notes(result: Result) -> list[str]:
    lines = [
        f"Win rates are per seat held, over {result.blocks:,} blocks with seed {result.seed}.",
        f"A game took {result.mean_turns:.0f} turns on average, and {result.truncated:,} were truncated.",
    ]
    if test := result.test:
        one, other = result.names
        verdicts = {
            "better": f"{one} is better than {other}",
            "not better": f"{one} is not {100 * test.margin:g} points above par against {other}",
            "undecided": "undecided; allow more games",
        }
        lines.append(f"Sequential test: {verdicts[test.verdict]}. The intervals do not allow for stopping early.")
    return lines


def write_report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the result as one HTML file, with its plots inside."""
    from .. import plots  # matplotlib is slow to load

    parts = [f"<h1>{escape(title(result))}</h1>"]
    for headings, *rows in tables(result):
        cells = [_row("th", headings), *(_row("td", row) for row in rows)]
        parts.append(f"<table>{''.join(cells)}</table><br>")
    parts.append(f"<p>{escape(' '.join(notes(result)))}</p>")
    pictures = {
        "Ratings": plots.ratings(result),
        "Head to head: the row's share of the wins against the column, in per cent": plots.head_to_head(result),
        "Strength over training": plots.strength_over_training(result),
    }
    for heading, png in pictures.items():
        if png:
            source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            parts.append(f'<h2>{escape(heading)}</h2><img alt="{escape(heading)}" src="{source}">')
    head = f'<meta charset="utf-8"><title>Sorry! arena</title><style>{_STYLE}</style>'
    write_atomically(Path(path), f'<!doctype html>\n<html lang="en">{head}\n{"".join(parts)}</html>\n')


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
