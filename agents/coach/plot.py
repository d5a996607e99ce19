"""A review as a picture."""

from matplotlib.ticker import PercentFormatter

from sorry_env.drawing.pen import INK, PAINT

from ..arena.output.report import label_of, new_axes, png_of
from .review import WORST, Review

_STROKES = {"red": "-", "blue": "--", "yellow": "-.", "green": ":"}


def plot(review: Review) -> bytes:
    """Each side's chance by turn, with the worst mistakes numbered."""
    axes, turns = new_axes(7, 3.4), [point.turn for point in review.points]
    for side, account in enumerate(review.accounts):
        label = f"{label_of(account.name)}: luck {round(100 * account.luck):+}, errors {round(100 * account.errors)}"
        chances = [point.chances[side] for point in review.points]
        axes.plot(turns, chances, _STROKES[account.color], color=PAINT[account.color], linewidth=2, label=label)
    points = {point.event: point for point in review.points}
    for rank, mistake in enumerate(review.mistakes[:WORST], 1):
        spot = mistake.turn, points[mistake.event].chances[review.replay.rules.side_of_seat[mistake.seat]]
        circle = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK}
        axes.annotate(str(rank), spot, ha="center", va="center", fontsize=8, bbox=circle)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    note = "; the numbers mark the worst mistakes" if review.mistakes else ""
    axes.set(xlabel=f"turn{note}", ylabel="chance of winning", ylim=(-0.02, 1.02))
    axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return png_of(axes)
