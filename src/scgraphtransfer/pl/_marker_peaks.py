"""The peaks that mark each type."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._match import Integers
from ._figure import Canvas, panels, show_or_return
from ._heatmap import color_strip, draw_lines, heatmap
from ._plotted import Plotted
from ._text import describe, extent, name_columns, name_rows

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

N_PEAKS = 5
MAX_NAMED_PEAKS = 80
"""With more rows than this, the types are named in place of their peaks."""


def marker_peaks(
    query: AnnData | MuData,
    *,
    n_peaks: int = N_PEAKS,
    key: str = "sgt",
    query_mod: str = "atac",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot the best marker peaks of each label, with their weight in every label.

    The peaks are the first of :func:`scgraphtransfer.tl.marker_peaks`. Up to 80 are named; of more, only their
    labels are. No counts are read, unless you have changed which cells a label has.

    Parameters
    ----------
    query
        Cells with peaks, labelled by `transfer_labels` or `predict`.
    n_peaks
        The most peaks to show for each label.
    key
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
    >>> mdata = sgt.datasets.simulate_multiome()
    >>> sgt.tl.transfer_labels(mdata)
    >>> ax = sgt.pl.marker_peaks(mdata, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    if n_peaks < 1:
        raise ValueError(f"`n_peaks` must be positive, not {n_peaks}.")
    if plotted.keys.peak_weights not in plotted.modality.varm:
        raise KeyError(f"The query has no `varm[{plotted.keys.peak_weights!r}]`, which only a query of peaks gets.")
    markers = best_markers(plotted, n_peaks)
    if not markers:
        raise ValueError("No label has a peak of positive weight, so there are no markers to plot.")
    return show_or_return(lambda canvas: draw_marker_peaks(canvas, plotted, markers), show, ax)


def best_markers(query: Plotted, n_peaks: int = N_PEAKS) -> dict[str, Integers]:
    """Find the rows of `var` with the highest weights, for each label that has cells and peaks of positive weight."""
    markers: dict[str, Integers] = {}
    for label, weights in query.peak_weights.items():
        if n_positive := np.count_nonzero(weights > 0):
            markers[label] = np.argsort(-weights.to_numpy(), kind="stable")[: min(n_peaks, n_positive)]
    return markers


def draw_marker_peaks(canvas: Canvas, query: Plotted, markers: dict[str, Integers]) -> Axes:
    """Draw a row for each marker, and a column for each label that has some."""
    labels, rows = [*markers], np.concatenate([*markers.values()])
    weights = query.peak_weights.loc[rows, labels].to_numpy()
    limit = np.abs(weights).max()

    sizes = np.array([len(peaks) for peaks in markers.values()])
    named = len(rows) <= MAX_NAMED_PEAKS
    with panels(canvas, [extent(len(labels), 3)], extent(len(rows), 2) if named else extent(len(labels), 8)) as [ax]:
        heatmap(ax, weights, "Peak weight", "RdBu_r", (-limit, limit))
        draw_lines(ax, rows=sizes.cumsum()[:-1])
        if named:
            name_rows(ax, query.modality.var_names[rows].tolist())
        else:
            name_rows(ax, labels, sizes.cumsum() - sizes / 2 - 0.5)
        name_columns(ax, labels)
        color_strip(ax, "y", np.repeat(labels, sizes if named else 1).tolist(), query.colors)
        color_strip(ax, "x", labels, query.colors)
        describe(ax, x="Transferred label", y="Marker peaks")
    return ax
