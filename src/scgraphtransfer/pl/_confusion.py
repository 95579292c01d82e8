"""The transferred labels against another grouping, as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ._columns import read_groups
from ._compare import cross_table
from ._figure import Canvas, panels, show_or_return
from ._heatmap import color_strip, draw_lines, heatmap
from ._plotted import Plotted
from ._text import SMALL_FONT_SIZE, describe, extent, name_columns, name_rows, with_counts

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

MAX_WRITTEN = 20
"""With more rows or columns than this, the squares are too small for their numbers."""
SQUARE_INCHES = 0.36


def confusion(
    query: AnnData | MuData,
    key: str,
    *,
    result_key: str = "sgt",
    query_mod: str = "atac",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot how the cells of each group were labelled.

    A square's colour is its share of the row. With up to 20 rows and columns, its number of cells is written in it.
    Cells that are `unknown` are counted in a last column, `(unknown)`, and not under their label, unless you have
    named a new type for them.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
    key
        The `.obs` column of the groups: your own labels, clusters or samples.
    result_key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.
    ax
        Axes to draw on. By default, a new figure that fits the names.
    show
        Whether to show the figure. `None` follows `scanpy.settings.autoshow`, unless `ax` is given.

    Returns
    -------
    The axes, if the figure is not shown.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> ax = sgt.pl.confusion(mouse, "cell_type", show=False)
    """
    plotted = Plotted.find(query, result_key, query_mod)
    groups = read_groups(plotted, key, "key")
    return show_or_return(lambda canvas: draw_confusion(canvas, plotted, groups, key), show, ax)


def draw_confusion(canvas: Canvas, query: Plotted, groups: pd.Categorical, name: str) -> Axes:
    """Draw the table."""
    # A type that was never predicted keeps its column if a group has its name: that it is empty is the finding.
    shown = {*query.outcomes.categories, *groups.categories.intersection([*query.classes, *query.labels.categories])}
    names = dict.fromkeys([*query.classes, *query.labels.categories, query.unknown_name])
    columns = [label for label in names if label in shown]
    table = cross_table(groups, query.outcomes.set_categories(columns))
    counts = table.to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True)

    written = max(counts.shape) <= MAX_WRITTEN
    square = max(SQUARE_INCHES, 0.065 * len(f"{counts.max():,}"))
    height, width = (max(extent(n), n * square * written) for n in counts.shape)
    with panels(canvas, [width], height) as [ax]:
        heatmap(ax, shares, "Share of row", "Blues", (0, 1))
        name_rows(ax, with_counts(table.index, counts.sum(axis=1)))
        name_columns(ax, columns)
        describe(ax, x="Transferred label", y=str(name))
        color_strip(ax, "x", columns, query.colors)
        color_strip(ax, "y", table.index, query.colors)
        if columns[-1] == query.unknown_name:
            draw_lines(ax, columns=[len(columns) - 1])
        if written:
            for row, column in np.argwhere(counts):
                color = "white" if shares[row, column] > 0.6 else "black"
                ax.text(
                    column,
                    row,
                    f"{counts[row, column]:,}",
                    ha="center",
                    va="center",
                    fontsize=SMALL_FONT_SIZE,
                    color=color,
                )
    return ax
