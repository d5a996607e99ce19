"""A result as a page with plots. Reviews and runs share their look. matplotlib is slow, so it loads on demand."""

from __future__ import annotations

import io
import os
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sorry_env.internal import as_path, printable, write_atomically
from sorry_env.lowlevel import Array

from ...store.run_folder import RunFolder
from ..cross_playing import CrossPlay
from ..result import Result
from .sheet import inlined, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes


PLOT_INK = "#1f5fa8"
_MAX_NAMES = 60
_LEAST_REACH = 0.1
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; overflow-wrap: anywhere }
img { max-width: 100% }
pre { background: #f5f5f5; padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere }
"""


def write_report(result: Result | CrossPlay, path: str | os.PathLike[str]) -> None:
    """Write a result as one HTML page that needs no other file.

    The page has the tables, any first failures, the ratings and a head-to-head map. If several checkpoints of a run
    played, it also plots that run's strength over training. For cross-play, the page has the table and a heat map.

    Args:
        result: What `run` or `cross_play` returned, or gave to `on_progress`.
        path: The file, which is replaced if it exists.

    Raises:
        OSError: The file cannot be written.
        SorryError: `path` is no path.
    """
    parts, pictures = [result._sheet().as_html("h1")], dict[str, bytes | None]()
    if isinstance(result, CrossPlay):
        pictures["The win rate of the row and the column as partners, in per cent"] = cross_play_plot(result)
        result = result.result
    else:
        pictures = {
            "Ratings": ratings_plot(result),
            "Head to head: the row's share of the wins against the column, in per cent": head_to_head_plot(result),
            "Strength over training": training_plot(result),
        }
    for heading, png in pictures.items():
        if png:
            parts.append(f'<h2>{escape(heading)}</h2><img alt="{escape(heading)}" src="{inlined("image/png", png)}">')
    digests = "\n".join(
        f"{(each.digest or 'unknown')[:16]:<16}  {printable(label(each.name, each.played))}" for each in result.agents
    )
    parts.append(f"<h2>Digests</h2><pre>{escape(digests)}</pre><p>Played by sorry-env {version('sorry-env')}.</p>")
    head = f'<meta charset="utf-8"><title>Sorry! arena</title><style>{_STYLE}</style>'
    write_atomically(
        as_path(path), f'<!doctype html>\n<html lang="en">{head}\n{"".join(parts)}</html>\n', or_beside=True
    )


def new_axes(width: float = 7, height: float = 4) -> Axes:
    from matplotlib.figure import Figure

    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def png_of(axes: Axes) -> bytes:
    picture, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()


def label_of(name: str) -> str:
    """Short, never read as a formula, and never left out of a legend, as one that begins with "_" would be."""
    name = printable(name)
    name = name if len(name) <= 32 else f"...{name.removesuffix('.safetensors')[-29:]}"
    return "\N{ZERO WIDTH SPACE}" * name.startswith("_") + name.replace("$", r"\$")


def _cut(estimates: Sequence[Sequence[float]]) -> Array:
    """With the open ends of intervals a little beyond all else."""
    figures = np.array(estimates)
    finite = figures[np.isfinite(figures)]
    beyond = 0.1 * np.ptp(finite) + 10
    return figures.clip(finite.min() - beyond, finite.max() + beyond)


def _ticks(names: Sequence[str], order: Array) -> tuple[range, list[str]]:
    """In a large field only some are named."""
    places = range(0, len(order), -(-len(order) // _MAX_NAMES))
    return places, [label_of(names[order[place]]) for place in places]


def ratings_plot(result: Result) -> bytes:
    value, low, high = _cut(result.ratings).T
    order = np.argsort(value)
    axes = new_axes(height=1.2 + 0.3 * min(len(order), _MAX_NAMES))
    ends = np.array(result.ratings)[order, 1:]
    for end, edge, marker in ((ends[:, 0], low, "<"), (ends[:, 1], high, ">")):
        axes.plot(edge[order][np.isinf(end)], np.flatnonzero(np.isinf(end)), marker, color=PLOT_INK)
    axes.hlines(range(len(order)), low[order], high[order], color=PLOT_INK, linewidth=2)
    axes.plot(value[order], range(len(order)), "o", color=PLOT_INK)
    axes.set_yticks(*_ticks(result._labels, order))
    zero = "mean 0" if result.anchor is None else f"{label_of(result.anchor)} at 0"
    axes.set(xlabel=f"rating (Elo scale, {zero}) with 95% interval", ylim=(-0.6, len(order) - 0.4))
    axes.grid(axis="x", alpha=0.3)
    return png_of(axes)


def head_to_head_plot(result: Result) -> bytes:
    order = np.argsort([-rating.value for rating in result.ratings])
    return _heat_map(result.head_to_head, result._labels, order, reach=0.5)


def cross_play_plot(found: CrossPlay) -> bytes:
    """Partners differ by a few points, so the colours span only as much as they must."""
    reach = max(float(abs(found.win_rates - 0.5).max()), _LEAST_REACH)
    return _heat_map(found.win_rates, found._labels, np.arange(len(found.names)), reach)


def _heat_map(shares: Array, names: Sequence[str], order: Array, reach: float) -> bytes:
    """White is a half, and the deepest colours lie `reach` above and below."""
    shares, count = shares[np.ix_(order, order)], len(order)
    axes = new_axes(4 + 0.6 * min(count, 24), 2.4 + 0.55 * min(count, 24))
    image = axes.imshow(100 * shares, cmap="RdBu", vmin=50 - 100 * reach, vmax=50 + 100 * reach)
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    axes.set_xticks(*_ticks(names, order), rotation=40, ha="right")
    axes.set_yticks(*_ticks(names, order))
    for row, column in np.argwhere(~np.isnan(shares)) if count <= 24 else ():
        share = shares[row, column]
        color = "white" if abs(share - 0.5) > 0.6 * reach else "black"
        axes.text(column, row, f"{100 * share:.1f}", ha="center", va="center", color=color)
    return png_of(axes)


def checkpoints_by_run(result: Result) -> dict[str, list[int]]:
    """By run, the agents that are its checkpoints, oldest first. Nets of different runs are not one curve."""
    runs = defaultdict[str, list[int]](list)
    for agent, (name, steps) in enumerate(zip(result.names, result.training_steps, strict=True)):
        if steps and (run := RunFolder.of_step(Path(name))):
            runs[str(run.path if run.path.name else Path(name).parent)].append(agent)
    ages = result.training_steps
    return {run: sorted(agents, key=lambda agent: ages[agent] or 0) for run, agents in runs.items() if len(agents) > 1}


def training_plot(result: Result) -> bytes | None:
    """A curve for each run, and a level for each other agent. None unless several checkpoints of a run played."""
    from matplotlib.ticker import EngFormatter

    if not (runs := checkpoints_by_run(result)):
        return None
    axes, estimates = new_axes(), _cut(result.ratings)
    for run, agents in runs.items():
        steps, (value, low, high) = np.array(result.training_steps)[agents].astype(float), estimates[agents].T
        (curve,) = axes.plot(steps, value, "o-", label=label_of(run))
        axes.fill_between(steps, low, high, color=curve.get_color(), alpha=0.15, linewidth=0)
    for agent in sorted(set(range(len(estimates))).difference(*runs.values())):
        name, rating = label_of(result.names[agent]), estimates[agent, 0]
        axes.axhline(rating, color="grey", linestyle=":")
        axes.annotate(name, (1, rating), xycoords=("axes fraction", "data"), ha="right", va="bottom")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="training steps", ylabel="rating (Elo scale)")
    axes.legend(frameon=False)
    return png_of(axes)
