"""Cells as points, coloured by a group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._ranks import rank_within
from ._colors import GREY
from ._positions import Points, Positions
from ._text import VERBATIM, add_legend, describe, font_size, with_counts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_UNNUMBERED = 20
"""More groups than this cannot be told apart by colour, so they are numbered as well."""


def scatter(
    ax: Axes, positions: Positions, groups: pd.Categorical, colors: Mapping[str, str], *, even: bool = False
) -> None:
    """Draw the cells, with a legend that counts all those of each group.

    They are drawn in a random order, so that no group hides another. With `even`, a small group shows as well as a
    large one.
    """
    from matplotlib.colors import to_rgba_array

    order = np.random.default_rng(0).permutation(len(positions.rows))
    codes = groups.codes[positions.rows]
    if even:
        order = order[np.argsort(-rank_within(codes[order]), kind="stable")]
    palette = [colors.get(name, GREY) for name in groups.categories]
    x, y = positions.points[order].T
    size = np.clip(20_000 / len(order), 1, 30)
    ax.scatter(x, y, c=to_rgba_array(palette)[codes[order]], s=size, linewidths=0, rasterized=True)
    add_legend(ax, [*zip(_entries(groups), palette, strict=True)])


def embedded(
    ax: Axes, title: str, positions: Positions, groups: pd.Categorical, colors: Mapping[str, str], *, even: bool = False
) -> None:
    """Draw the cells in an embedding, whose coordinates mean nothing. Groups that have numbers show them."""
    scatter(ax, positions, groups, colors, even=even)
    describe(ax, title=title, x=f"{positions.name} 1", y=f"{positions.name} 2")
    ax.set(xticks=[], yticks=[])
    if len(groups.categories) > MAX_UNNUMBERED or groups.categories.str.fullmatch(r"\d{1,3}").all():
        codes = groups.codes[positions.rows]
        placed = np.isfinite(positions.points).all(axis=1)
        _number(ax, positions.points[placed], codes[placed], _numbers(groups.categories))


def _numbers(names: pd.Index) -> list[str]:
    """Give the groups numbers from 1, unless their names are as short as numbers, which those of clusters are."""
    return [*names] if names.str.len().max() <= 3 else [str(number + 1) for number in range(len(names))]


def _entries(groups: pd.Categorical) -> list[str]:
    names = [*groups.categories]
    if len(names) > MAX_UNNUMBERED and (numbers := _numbers(groups.categories)) != names:
        names = [f"{number}: {name}" for number, name in zip(numbers, names, strict=True)]
    return with_counts(names, np.bincount(groups.codes))


def _number(ax: Axes, points: Points, codes: np.ndarray, numbers: list[str]) -> None:
    """Write each group's number at the cell nearest its median, as the median may lie between two clusters.

    A number that would cover an earlier one moves to the nearest free place.
    """
    from matplotlib.patheffects import withStroke

    outline = withStroke(linewidth=2.5, foreground="white")
    # In these units a number is one wide and one high.
    unit = np.ptp(points, axis=0) * (0.05, 0.03) + 1e-12
    steps = np.mgrid[-4:4.5:0.5, -4:4.5:0.5].reshape(2, -1).T
    steps = steps[np.argsort(np.square(steps).sum(axis=1), kind="stable")]
    taken = np.empty((0, 2))
    for code in np.unique(codes):
        own = points[codes == code] / unit
        places = own[np.square(own - np.median(own, axis=0)).sum(axis=1).argmin()] + steps
        place = places[(np.abs(places[:, None] - taken).max(axis=2) >= 1).all(axis=1).argmax()]
        taken = np.vstack([taken, place])
        x, y = place * unit
        ax.text(
            x,
            y,
            numbers[code],
            ha="center",
            va="bottom",
            fontsize=font_size(len(numbers)),
            fontweight="bold",
            color="black",
            path_effects=[outline],
            **VERBATIM,
        )
