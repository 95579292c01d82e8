"""Copy number along the genome."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ._columns import read_groups
from ._figure import Canvas, panels, show_or_return
from ._heatmap import bands, color_strip, draw_lines, heatmap
from ._plotted import Plotted
from ._text import SMALL_FONT_SIZE, VERBATIM, describe, extent, name_rows, with_counts

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

GENOME_INCHES = 10
NUMBER_INCHES = 0.18
"""The room that the number of a chromosome needs."""


def cnv(
    query: AnnData | MuData,
    *,
    groupby: str | None = None,
    limit: float = 1.0,
    key: str = "sgt",
    query_mod: str = "atac",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot gains and losses along the genome, from :func:`scgraphtransfer.tl.cnv_scores`.

    Each group has a band of 20 rows, into which its cells are averaged from the highest score to the lowest.

    Parameters
    ----------
    query
        Labelled cells, on which `cnv_scores` was run.
    groupby
        An `.obs` column of groups, such as clusters. By default, the transferred labels.
    limit
        The log2 ratio at either end of the colour scale. It is fixed so that noise stays pale where nothing changed.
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
    >>> sgt.tl.cnv_scores(mdata, normal=["Simulated 1.1", "Simulated 2.1"])
    >>> ax = sgt.pl.cnv(mdata, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    if plotted.keys.cnv not in plotted.cells.obsm:
        raise KeyError(f"The query has no `obsm[{plotted.keys.cnv!r}]`. Run `sgt.tl.cnv_scores` first.")
    if not limit > 0:
        raise ValueError(f"`limit` must be positive, not {limit}.")
    groups = plotted.labels if groupby is None else read_groups(plotted, groupby, "groupby")
    return show_or_return(lambda canvas: draw_cnv(canvas, plotted, groups, groupby, limit), show, ax)


def draw_cnv(canvas: Canvas, query: Plotted, groups: pd.Categorical, groupby: str | None, limit: float = 1.0) -> Axes:
    """Draw a band for each group, and a column for each window."""
    cells, keys, names = query.cells, query.keys, groups.categories
    means = bands(np.asarray(cells.obsm[keys.cnv]), groups, cells.obs[keys.cnv_score])
    blocks, chromosomes = pd.factorize(cells.uns[keys.cnv]["windows"]["chrom"].astype(str))
    sizes = np.bincount(blocks)
    with panels(canvas, [GENOME_INCHES], extent(len(names))) as [ax]:
        heatmap(ax, means, "log2 ratio", "RdBu_r", (-limit, limit), len(names))
        draw_lines(ax, rows=range(1, len(names)), columns=sizes.cumsum()[:-1])
        name_rows(ax, with_counts(names, np.bincount(groups.codes)))
        _name_chromosomes(ax, chromosomes, sizes)
        color_strip(ax, "y", names, query.colors)
        describe(ax, x="Chromosome", y=groupby or "Transferred label")
    return ax


def _name_chromosomes(ax: Axes, chromosomes: pd.Index, n_windows: np.ndarray) -> None:
    """Write the chromosomes' numbers, on a second line where one would touch the one before."""
    middles = n_windows.cumsum() - n_windows / 2 - 0.5
    crowded = np.diff(middles, prepend=-np.inf) * GENOME_INCHES / n_windows.sum() < NUMBER_INCHES
    names, lowered = [], False
    for name, close in zip(chromosomes.str.removeprefix("chr"), crowded, strict=True):
        lowered = close and not lowered
        names.append(f"\n{name}" if lowered else name)
    ax.set_xticks(middles, names, **VERBATIM)
    ax.tick_params(axis="x", length=0, labelsize=SMALL_FONT_SIZE)
