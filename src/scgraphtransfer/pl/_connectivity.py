"""How the query's cells are linked to each reference type."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ._columns import read_groups
from ._figure import Canvas, panels, show_or_return
from ._heatmap import bands, color_strip, draw_lines, heatmap
from ._plotted import Plotted
from ._text import MAX_NAMES, describe, extent, name_columns, name_rows, with_counts

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

MIN_LINK_WEIGHT = 0.5
"""A pair of cells with less weight than this has no link, so the scale starts here."""


def connectivity(
    query: AnnData | MuData,
    *,
    groupby: str | None = None,
    key: str = "sgt",
    query_mod: str = "atac",
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot HyGAnno's three measures of how cells are tied to each reference type.

    These are the type's probability, the share of its cells that a cell is linked to (density), and the mean weight of
    those links, which is grey where there are none. A label is well founded where all three point to the same type.
    Each group has a band of 20 rows, into which its cells are averaged from the most confident to the least.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
    groupby
        An `.obs` column of groups, such as clusters. By default, the transferred labels.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.
    show
        Whether to show the figure. `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The three axes, if the figure is not shown.

    Examples
    --------
    >>> mdata = sgt.datasets.simulate_multiome()
    >>> sgt.tl.transfer_labels(mdata)
    >>> probability, density, weight = sgt.pl.connectivity(mdata, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    groups = plotted.labels if groupby is None else read_groups(plotted, groupby, "groupby")
    return show_or_return(lambda canvas: draw_connectivity(canvas, plotted, groups, groupby), show)


def draw_connectivity(canvas: Canvas, query: Plotted, groups: pd.Categorical, groupby: str | None) -> list[Axes]:
    """Draw the three heatmaps."""
    keys, names = query.keys, groups.categories
    probability, density, weight = (
        np.asarray(query.cells.obsm[k]) for k in (keys.probabilities, keys.density, keys.weight)
    )
    measures = {
        "Probability": (probability, 0),
        "Density": (density, 0),
        "Weight": (np.where(weight > 0, weight, np.nan), MIN_LINK_WEIGHT),
    }
    n_columns = len(measures) if len(query.classes) <= MAX_NAMES else 1
    widths = [extent(len(query.classes), roomy=2.6)] * n_columns
    with panels(canvas, widths, extent(len(names)), len(measures) // n_columns) as axes:
        for index, (ax, (title, (values, lowest))) in enumerate(zip(axes, measures.items(), strict=True)):
            means = bands(values, groups, query.cells.obs[keys.confidence])
            heatmap(ax, means, "", "Blues", (lowest, 1), len(names))
            draw_lines(ax, rows=range(1, len(names)))
            first = index % n_columns == 0
            name_rows(ax, with_counts(names, np.bincount(groups.codes)) if first else [""] * len(names))
            name_columns(ax, query.classes)
            describe(ax, title=title, x="Reference type", y=(groupby or "Transferred label") if first else "")
            color_strip(ax, "x", query.classes, query.colors)
            color_strip(ax, "y", names, query.colors)
    return axes
