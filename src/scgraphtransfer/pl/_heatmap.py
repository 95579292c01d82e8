"""Heatmaps, with their scale and the colours of their types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ._text import FONT_SIZE, font_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROWS_PER_BAND = 20
"""A group's cells are averaged into this many rows, so that a rare group is as high as a common one."""
SCALE_INCHES = (0.12, 1.1)
SWATCH_POINTS = 6


def heatmap(ax: Axes, values: ArrayLike, scale: str, cmap: str, limits: tuple[float, float], n_bands: int = 0) -> None:
    """Draw a matrix beside its scale, with NaN in grey. If it is `n_bands` bands of rows, a band is one unit high."""
    from matplotlib import colormaps
    from matplotlib.transforms import ScaledTranslation

    values = np.asarray(values)
    bounds = (-0.5, values.shape[1] - 0.5, (n_bands or len(values)) - 0.5, -0.5)
    low, high = limits
    colors = colormaps[cmap].with_extremes(bad="0.85")
    image = ax.imshow(values, colors, vmin=low, vmax=high, aspect="auto", interpolation="none", extent=bounds)
    from_corner = ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, ax.transAxes)  # type: ignore[arg-type]
    beside = ax.inset_axes((0.1, -SCALE_INCHES[1], *SCALE_INCHES), transform=from_corner)
    beyond = ("neither", "min", "max", "both")[int((values < low - 1e-4).any()) + 2 * int((values > high + 1e-4).any())]
    bar = ax.figure.colorbar(image, cax=beside, extend=beyond)
    bar.set_label(scale, fontsize=FONT_SIZE)
    beside.tick_params(labelsize=FONT_SIZE - 1)
    beside.grid(False)


def color_strip(ax: Axes, axis: Literal["x", "y"], names: Sequence[str], colors: Mapping[str, str]) -> None:
    """Mark the names along an axis with the colours of their types, in place of ticks."""
    ax.tick_params(axis=axis, length=SWATCH_POINTS, width=0, pad=3)
    # A tick that is wider than it is long is a swatch, and follows its name through any layout.
    for tick, name in zip(getattr(ax, f"{axis}axis").get_major_ticks(), names, strict=False):
        tick.tick1line.set(markeredgecolor=colors.get(name, "none"), markeredgewidth=font_size(len(names)))


def draw_lines(ax: Axes, *, rows: ArrayLike = (), columns: ArrayLike = ()) -> None:
    """Draw a line before each of these rows and columns."""
    style = {"color": "0.45", "linewidth": 0.4}
    for row in np.asarray(rows):
        ax.axhline(row - 0.5, **style)  # type: ignore[arg-type]
    for column in np.asarray(columns):
        ax.axvline(column - 0.5, **style)  # type: ignore[arg-type]


def bands(values: NDArray[np.floating], groups: pd.Categorical, score: ArrayLike) -> NDArray[np.floating]:
    """Average each group's cells, from the highest score down, into `ROWS_PER_BAND` rows.

    Values that are NaN are left out, and so are cells whose score is.
    """
    score = np.asarray(score)
    order = np.lexsort((-score, groups.codes))
    rows = []
    for cells in np.split(order, np.cumsum(np.bincount(groups.codes))[:-1]):
        cells = cells[~np.isnan(score[cells])]
        edges = np.arange(ROWS_PER_BAND + 1) * len(cells) // ROWS_PER_BAND
        for start, end in pairwise(edges):
            # In a small group, a cell fills several rows.
            block = values[cells[start : max(end, start + 1)]]
            with np.errstate(invalid="ignore"):
                rows.append(np.nansum(block, axis=0, dtype=float) / np.isfinite(block).sum(axis=0))
    return np.array(rows)
