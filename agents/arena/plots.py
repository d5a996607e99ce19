"""Pictures of the arena's results, and what the coach's plot shares with them."""

import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sorry_env.internal import printable
from sorry_env.lowlevel import Array

from ..store.run_folder import RunFolder

if TYPE_CHECKING:
    from .result import Result

_INK = "#1f5fa8"
_MAX_NAMES = 60


def new_axes(width: float = 7, height: float = 4) -> Axes:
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


def _ticks(result: "Result", order: Array) -> tuple[range, list[str]]:
    """In a large field only some are named."""
    places = range(0, len(order), -(-len(order) // _MAX_NAMES))
    return places, [label_of(result.names[order[place]]) for place in places]


def ratings(result: "Result") -> bytes:
    value, low, high = _cut(result.ratings).T
    order = np.argsort(value)
    axes = new_axes(height=1.2 + 0.3 * min(len(order), _MAX_NAMES))
    ends = np.array(result.ratings)[order, 1:]
    for end, edge, marker in ((ends[:, 0], low, "<"), (ends[:, 1], high, ">")):
        axes.plot(edge[order][np.isinf(end)], np.flatnonzero(np.isinf(end)), marker, color=_INK)
    axes.hlines(range(len(order)), low[order], high[order], color=_INK, linewidth=2)
    axes.plot(value[order], range(len(order)), "o", color=_INK)
    axes.set_yticks(*_ticks(result, order))
    axes.set(xlabel="rating (Elo scale, mean 0) with 95% interval", ylim=(-0.6, len(order) - 0.4))
    axes.grid(axis="x", alpha=0.3)
    return png_of(axes)


def head_to_head(result: "Result") -> bytes:
    order = np.argsort([-rating.value for rating in result.ratings])
    shares, count = result.head_to_head[np.ix_(order, order)], len(order)
    axes = new_axes(3.2 + 0.5 * min(count, 24), 2.4 + 0.45 * min(count, 24))
    axes.imshow(shares, cmap="RdBu", vmin=0, vmax=1)
    axes.set_xticks(*_ticks(result, order), rotation=40, ha="right")
    axes.set_yticks(*_ticks(result, order))
    for row, column in np.argwhere(~np.isnan(shares)) if count <= 24 else ():
        share = shares[row, column]
        color = "white" if abs(share - 0.5) > 0.3 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=color)
    return png_of(axes)


def checkpoints_by_run(result: "Result") -> dict[str, list[int]]:
    """By folder, the agents that are its checkpoints, oldest first. Nets of different runs are not one curve."""
    runs = defaultdict[str, list[int]](list)
    for agent, (name, steps) in enumerate(zip(result.names, result.training_steps, strict=True)):
        if steps and (run := RunFolder.of_step(Path(name))):
            runs[str(run.path if run.path.name else Path(name).parent)].append(agent)
    ages = result.training_steps
    return {run: sorted(agents, key=lambda agent: ages[agent] or 0) for run, agents in runs.items() if len(agents) > 1}


def strength_over_training(result: "Result") -> bytes | None:
    """A curve for each run, and a level for each other agent. None unless several checkpoints of a run played."""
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
