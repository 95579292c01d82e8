"""Cells as points, coloured by a category."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ._layout import Points
from ._legend import add_legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_UNNUMBERED = 20
"""More categories than this cannot be told apart by colour, so they are numbered as well."""


def scatter(ax: "Axes", points: Points, basis: str, values: pd.Series, colors: Mapping[str, str]) -> None:
    """Draw the cells, with a legend of the categories that occur and their numbers of cells."""
    from matplotlib.colors import to_rgba_array

    values = values.cat.remove_unused_categories()
    codes, categories = values.cat.codes.to_numpy(), values.cat.categories
    palette = to_rgba_array([colors[category] for category in categories])
    # In a random order no category hides another.
    order = np.random.default_rng(0).permutation(len(points))
    size = np.clip(20_000 / len(points), 0.3, 30)
    ax.scatter(points[order, 0], points[order, 1], c=palette[codes[order]], s=size, linewidths=0, rasterized=True)
    ax.set(xticks=[], yticks=[], xlabel=f"{basis} 1", ylabel=f"{basis} 2")
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set_parse_math(False)

    entries = [f"{category} ({count:,})" for category, count in zip(categories, np.bincount(codes), strict=True)]
    if len(categories) > MAX_UNNUMBERED:
        entries = [f"{number}: {entry}" for number, entry in enumerate(entries, 1)]
        for code in range(len(categories)):
            _mark(ax, points[codes == code], str(code + 1))
    add_legend(ax, entries, palette)


def _mark(ax: "Axes", points: Points, text: str) -> None:
    """Write above the cell nearest the median, as the median itself may lie between two clusters."""
    from matplotlib.patheffects import withStroke

    x, y = points[np.square(points - np.median(points, axis=0)).sum(axis=1).argmin()]
    outline = withStroke(linewidth=2, foreground="white")
    ax.text(x, y, text, ha="center", va="bottom", fontsize=7, color="black", path_effects=[outline])
