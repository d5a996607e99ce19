"""Pictures of the arena's results."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sorry_env.lowlevel import Array

from .arena.text import printable

if TYPE_CHECKING:
    from .arena.result import Result

_INK = "#1f5fa8"
_MAX_NAMES = 60


def _axes(width: float = 7, height: float = 4) -> Axes:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> bytes:
    picture, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()


def _label(name: str) -> str:
    """Short, never read as a formula, and never left out of a legend, as one that begins with "_" would be."""
    name = printable(name)
    name = name if len(name) <= 32 else f"...{name.removesuffix('.safetensors')[-29:]}"
    return "\N{ZERO WIDTH SPACE}" * name.startswith("_") + name.replace("$", r"\$")


def _band(axes: Axes, steps: Sequence[float], estimates: Sequence[Sequence[float]], label: str | None = None) -> None:
    value, low, high = np.array(estimates).T
    axes.plot(steps, value, "o-", color=_INK, label=label)
    axes.fill_between(steps, low, high, color=_INK, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("training steps")


def _cut(estimates: Sequence[Sequence[float]]) -> Array:
    """With the open ends of intervals a little beyond all else."""
    figures = np.array(estimates)
    finite = figures[np.isfinite(figures)]
    beyond = 0.1 * np.ptp(finite) + 10
    return figures.clip(finite.min() - beyond, finite.max() + beyond)


def _ticks(result: "Result", order: Array) -> tuple[range, list[str]]:
    """In a large field only some are named."""
    places = range(0, len(order), -(-len(order) // _MAX_NAMES))
    return places, [_label(result.names[order[place]]) for place in places]


def ratings(result: "Result") -> bytes:
    value, low, high = _cut(result.ratings).T
    order = np.argsort(value)
    axes = _axes(height=1.2 + 0.3 * min(len(order), _MAX_NAMES))
    ends = np.array(result.ratings)[order, 1:]
    for end, edge, marker in ((ends[:, 0], low, "<"), (ends[:, 1], high, ">")):
        axes.plot(edge[order][np.isinf(end)], np.flatnonzero(np.isinf(end)), marker, color=_INK)
    axes.hlines(range(len(order)), low[order], high[order], color=_INK, linewidth=2)
    axes.plot(value[order], range(len(order)), "o", color=_INK)
    axes.set_yticks(*_ticks(result, order))
    axes.set(xlabel="rating (Elo scale, mean 0) with 95% interval", ylim=(-0.6, len(order) - 0.4))
    axes.grid(axis="x", alpha=0.3)
    return _png(axes)


def head_to_head(result: "Result") -> bytes:
    order = np.argsort([-rating.value for rating in result.ratings])
    shares, count = result.head_to_head[np.ix_(order, order)], len(order)
    axes = _axes(3.2 + 0.5 * min(count, 24), 2.4 + 0.45 * min(count, 24))
    axes.imshow(shares, cmap="RdBu", vmin=0, vmax=1)
    axes.set_xticks(*_ticks(result, order), rotation=40, ha="right")
    axes.set_yticks(*_ticks(result, order))
    for row, column in np.argwhere(~np.isnan(shares)) if count <= 24 else ():
        share = shares[row, column]
        color = "white" if abs(share - 0.5) > 0.3 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=color)
    return _png(axes)


def strength_over_training(result: "Result") -> bytes | None:
    """None unless two or more of the agents are checkpoints of different ages."""
    aged = sorted((steps, rating) for steps, rating in zip(result.training_steps, result.ratings, strict=True) if steps)
    if len({steps for steps, _ in aged}) < 2:
        return None
    axes = _axes()
    _band(axes, [steps for steps, _ in aged], _cut([rating for _, rating in aged]).tolist())
    for name, steps, rating in zip(result.names, result.training_steps, result.ratings, strict=True):
        if not steps:
            axes.axhline(rating.value, color="grey", linestyle=":")
            axes.annotate(_label(name), (1, rating.value), xycoords=("axes fraction", "data"), ha="right", va="bottom")
    axes.set_ylabel("rating (Elo scale)")
    return _png(axes)
