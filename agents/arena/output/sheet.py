"""Tables and remarks, as text for a terminal and as HTML for a notebook or a page."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from sorry_env.internal import printable

from ..standing import Failure

Table = list[list[str]]  # Its first row has the headings.


class Sheet(NamedTuple):
    """What is shown of a match or a profile."""

    title: str
    tables: list[Table]
    remarks: list[str]
    first_failures: dict[int, tuple[str, Failure]]  # by agent, with its name
    lines: Sequence[str] = ()  # that come last, each as it is

    def notes(self) -> list[str]:
        """What follows the tables."""
        failures = [
            printable(f"\nThe first failure of {printable(name)} is: {failure}", lines=True)
            for name, failure in self.first_failures.values()
        ]
        return [*self.remarks, *failures, *self.lines]

    def as_text(self) -> str:
        parts = [self.title]
        for table in self.tables:
            first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
            lines = ["   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table]
            parts.append("\n".join([lines[0], "-" * len(lines[0]), *lines[1:]]))
        return "\n\n".join([*parts, "\n".join(self.notes())])

    def as_html(self, heading: str = "h4") -> str:
        parts = [f"<{heading}>{escape(self.title)}</{heading}>"]
        for headings, *rows in self.tables:
            cells = [_row("th", headings), *(_row("td", row) for row in rows)]
            parts.append(f"<table>{''.join(cells)}</table><br>")
        parts.append(f"<p>{escape(' '.join(self.remarks))}</p>")
        for agent, (name, failure) in self.first_failures.items():
            link = ""
            if failure.replay:
                source = inlined("application/json", failure.replay.to_json().encode())
                link = f' (<a download="failure-{agent + 1}.json" href="{source}">replay</a>)'
            parts.append(f"<p>The first failure of <b>{escape(printable(name))}</b>{link}:</p>")
            parts.append(f"<pre>{escape(printable(str(failure), lines=True))}</pre>")
        if self.lines:
            parts.append("<pre>" + escape("\n".join(self.lines)) + "</pre>")
        return "".join(parts)


def label(name: str, played: str | None) -> str:
    return f"{name} ({played})" if played else name


def percent(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def inlined(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
