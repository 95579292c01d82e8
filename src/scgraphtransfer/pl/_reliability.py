"""The query by label and by reliability."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .._keys import RELIABILITY_COLORS
from ._figure import PANEL_INCHES, Canvas, panels, show_or_return
from ._plotted import Plotted
from ._positions import Positions, cell_positions
from ._scatter import embedded

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData


def reliability(
    query: AnnData | MuData,
    *,
    basis: str | None = None,
    key: str = "sgt",
    query_mod: str = "atac",
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the query's cells twice: by transferred label, and by whether that label can be trusted.

    Of more than 50,000 cells a random draw is shown, with some of every type. The legends count all cells.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
    basis
        An embedding in `obsm`, with or without its `X_`. `None` takes the UMAP if there is one, and otherwise lays out
        the joint embedding by a quick t-SNE, which is not stored.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData. Its own embeddings come before those of the whole.
    show
        Whether to show the figure. `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The two axes, if the figure is not shown.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> by_label, by_reliability = sgt.pl.reliability(mouse, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    rows = {"Transferred label": (plotted, cell_positions(plotted, basis))}
    return show_or_return(lambda canvas: draw_reliability(canvas, rows), show)


def draw_reliability(canvas: Canvas, rows: Mapping[str, tuple[Plotted, Positions]]) -> list[Axes]:
    """Draw two panels for each query, the first under the given title."""
    with panels(canvas, [PANEL_INCHES] * 2, PANEL_INCHES, len(rows)) as axes:
        for row, (title, (query, positions)) in enumerate(rows.items()):
            embedded(axes[2 * row], title, positions, query.labels, query.colors)
            embedded(axes[2 * row + 1], "Reliability", positions, query.reliability, RELIABILITY_COLORS)
    return axes
