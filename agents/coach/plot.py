"""A review and a profile as pictures."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sorry_env.drawing.pen import INK, PAINT

from ..arena.output.report import label_of, new_axes, png_of
from .losses import SPLITS
from .profile import Profile
from .review import WORST, Review

_MAX_AGENTS = 10  # There are so many colours.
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


def profile_plot(profile: Profile) -> bytes:
    """Each agent's loss in a game, by card, by kind of move and by stage, with its interval."""
    groups, agents = {split: profile._groups(split) for split in SPLITS}, profile.agents[:_MAX_AGENTS]
    rows = [max(len(names), 1) for names in groups.values()]
    figure = Figure((7, 1.8 + sum(rows) * (0.14 + 0.1 * len(agents))), layout="constrained")
    panels, height = figure.subplots(len(groups), sharex=True, height_ratios=rows), 0.8 / len(agents)
    for axes, (split, names) in zip(panels, groups.items(), strict=True):
        for number, agent in enumerate(agents):
            own = agent.by[split]
            lost = [own[name].per_game if name in own else (0, 0, 0) for name in names]
            value, low, high = 100 * np.reshape(lost, (-1, 3)).T
            errors = [value - low, np.where(np.isfinite(high), high - value, 0)]
            places = np.arange(len(names)) - 0.4 + (number + 0.5) * height
            axes.barh(places, value, height, xerr=errors, error_kw={"linewidth": 0.8}, label=label_of(agent.name))
        axes.set_yticks(range(len(names)), map(label_of, names))
        axes.set(ylabel=split, ylim=(max(len(names), 1) - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("percentage points of winning chance lost in a game, with 95% intervals")
    figure.suptitle(f"{label_of(str(profile.rules))}, judged by {label_of(profile.method)}", fontsize=10)
    panels[0].legend(frameon=False, fontsize=8, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return png_of(panels[0])
