"""Confidence for each type, and against sequencing depth."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._keys import RELIABILITY_COLORS
from .._logging import warn
from ._colors import GREY
from ._depth import Depths, read_depths
from ._figure import PANEL_INCHES, Canvas, panels, show_or_return
from ._heatmap import color_strip
from ._plotted import Plotted
from ._positions import Positions
from ._scatter import scatter
from ._text import describe, extent, name_rows, with_counts

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

WHISKERS = (5, 95)
"""Percentiles."""
N_DEPTH_BINS = 10
MIN_CELLS_PER_BIN = 20
MIN_LOG_RANGE = 10
"""Depths that span this factor go on a logarithmic axis. Those that span less may be logarithms already."""


def confidence(
    query: AnnData | MuData,
    *,
    depth_key: str | None = None,
    key: str = "sgt",
    query_mod: str = "atac",
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the confidence of the labels: for each type, and against sequencing depth.

    Confidence is low where another type may be right, and where the cell may be of a new type: `unknown` cells are
    below 0.5. A box holds half of a label's cells, unknown ones included, and its whiskers 90%. The second panel shows
    a random draw of up to 20,000 cells, and a line through the mean confidence of each tenth of them by depth.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
    depth_key
        An `.obs` column of depths, such as fragments. By default the query's counts are summed; if it has none left,
        there is a warning and no second panel.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData. In a multiome, the one whose depth is shown.
    show
        Whether to show the figure. `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, if the figure is not shown.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> by_type, by_depth = sgt.pl.confidence(mouse, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    depths = read_depths(plotted, depth_key)
    if depths is None:
        warn("The query holds no counts, so confidence is not drawn against depth. Pass `depth_key`, an `.obs` column.")
    return show_or_return(lambda canvas: draw_confidence(canvas, plotted, depths), show)


def draw_confidence(canvas: Canvas, query: Plotted, depths: Depths | None) -> list[Axes]:
    """Draw the boxes, and beside them the depths if there are any."""
    values = query.cells.obs[query.keys.confidence].to_numpy()
    height = max(extent(len(query.labels.categories)), 3)
    with panels(canvas, [3] if depths is None else [3, PANEL_INCHES], height) as axes:
        _by_type(axes[0], query, values)
        if depths is not None:
            axes[1].set_box_aspect(min(height / PANEL_INCHES, 1))
            axes[1].set_anchor("N")
            _by_depth(axes[1], query, values, depths)
    return axes


def _by_type(ax: Axes, query: Plotted, values: np.ndarray) -> None:
    names = query.labels.categories
    levels = np.array([WHISKERS[0], 25, 50, 75, WHISKERS[1]]) / 100
    quantiles = pd.Series(values).groupby(query.labels.codes).quantile(levels).to_numpy().reshape(len(names), -1)
    lowest, lower, median, upper, highest = quantiles.T
    rows, colors = np.arange(len(names)), [query.colors.get(name, GREY) for name in names]
    ax.hlines(rows, lowest, highest, color="0.25", linewidth=0.8, zorder=1)
    ax.barh(rows, upper - lower, 0.65, left=lower, color=colors, edgecolor="0.25", linewidth=0.6, zorder=2)
    ax.plot(median, rows, "o", markersize=4, markerfacecolor="white", markeredgecolor="black", markeredgewidth=0.7)
    ax.set(xlim=(0, 1.03), ylim=(len(names) - 0.4, -0.6))
    name_rows(ax, with_counts(names, np.bincount(query.labels.codes)))
    color_strip(ax, "y", names, query.colors)
    describe(ax, title="By transferred label", x="Confidence")


def _by_depth(ax: Axes, query: Plotted, values: np.ndarray, depths: Depths) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    points = np.column_stack([depths.values, values[depths.rows]])
    scatter(ax, Positions(depths.rows, points, depths.name), query.reliability, RELIABILITY_COLORS)
    if (n_bins := min(N_DEPTH_BINS, len(points) // MIN_CELLS_PER_BIN)) > 1:
        bins = np.array_split(points[np.argsort(depths.values, kind="stable")], n_bins)
        x, y = [np.median(part[:, 0]) for part in bins], [part[:, 1].mean() for part in bins]
        ax.plot(x, y, "o-", color="black", markersize=3, linewidth=1.2)

    lowest, highest = max(float(depths.values.min()), 1), float(depths.values.max())
    if highest > MIN_LOG_RANGE * lowest:
        # Unlike a plain logarithm, this keeps the cells without counts.
        ax.set_xscale("symlog", linthresh=1, linscale=0.3, subs=range(2, 10))
        ax.set_xlim(float(depths.values.min()) / 1.2 - 0.2, highest * 1.2)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if highest < 300 * lowest else (1,)))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_ylim(0, 1.03)
    describe(ax, title="By depth", x=depths.name, y="Confidence")
