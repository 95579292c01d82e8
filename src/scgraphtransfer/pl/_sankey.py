"""The transferred labels against another grouping, as ribbons."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._colors import GREY
from ._columns import read_groups
from ._compare import cross_table
from ._figure import PANEL_INCHES, Canvas, panels, show_or_return
from ._plotted import Plotted
from ._text import FONT_SIZE, VERBATIM, font_size, line_inches, with_counts, wrap

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

CELLS_INCHES = 3.2
"""The height of all cells together, to which the gaps and the room for names are added."""
GAP_INCHES = 0.04
BAR_WIDTH = 0.04


def sankey(
    query: AnnData | MuData,
    key: str,
    *,
    result_key: str = "sgt",
    query_mod: str = "atac",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot ribbons from each group to the labels that its cells got. A ribbon is as thick as it has cells.

    Cells that are `unknown` go to a last bar, `(unknown)`, and not to their label, unless you have named a new type
    for them.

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
    The axes, if the figure is not shown. One unit of height is one cell.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> ax = sgt.pl.sankey(mouse, "cell_type", show=False)
    """
    plotted = Plotted.find(query, result_key, query_mod)
    table = cross_table(read_groups(plotted, key, "key"), plotted.outcomes)
    return show_or_return(lambda canvas: _draw(canvas, plotted, table, key), show, ax)


def _draw(canvas: Canvas, query: Plotted, table: pd.DataFrame, title: str) -> Axes:
    from matplotlib.collections import PolyCollection

    counts = table.to_numpy()
    cells_per_inch = counts.sum() / CELLS_INCHES
    sizes = counts.sum(axis=1), counts.sum(axis=0)
    # However few its cells, a bar gets the room that its name needs.
    line = line_inches(max(counts.shape))
    slots = [np.maximum(size + GAP_INCHES * cells_per_inch, line * cells_per_inch) for size in sizes]
    height = max(slot.sum() for slot in slots)
    tops = [_spread(size, slot, height) for size, slot in zip(sizes, slots, strict=True)]

    rows, columns = np.nonzero(counts)
    starts = (tops[0][:, None] + counts.cumsum(axis=1) - counts)[rows, columns]
    ends = (tops[1] + counts.cumsum(axis=0) - counts)[rows, columns]
    ribbons = [_ribbon(*ribbon) for ribbon in zip(starts, ends, counts[rows, columns], strict=True)]
    colors = [query.colors.get(label, GREY) for label in table.columns[columns]]

    with panels(canvas, [PANEL_INCHES], height / cells_per_inch) as [ax]:
        ax.add_collection(PolyCollection(ribbons, facecolors=colors, alpha=0.55, linewidths=0))
        text: dict[str, Any] = VERBATIM | {"va": "center", "fontsize": font_size(max(counts.shape))}
        for x, names in enumerate(table.axes):
            outward, colors = BAR_WIDTH if x else -BAR_WIDTH, [query.colors.get(name, GREY) for name in names]
            ax.bar(x, sizes[x], outward, tops[x], align="edge", color=colors, edgecolor=colors, linewidth=0.5)
            middles, max_lines = tops[x] + sizes[x] / 2, slots[x] / cells_per_inch / line
            for name, middle, room in zip(with_counts(names, sizes[x]), middles, max_lines, strict=True):
                ax.text(x + 1.4 * outward, middle, wrap(name, room), ha="left" if x else "right", **text)
        ax.set_title(str(title), loc="left", fontsize=FONT_SIZE + 1, **VERBATIM)
        ax.set_title("Transferred label", loc="right", fontsize=FONT_SIZE + 1)
        ax.set(xlim=(-BAR_WIDTH, 1 + BAR_WIDTH), ylim=(height, 0), xticks=[], yticks=[], frame_on=False)
    return ax


def _spread(sizes: np.ndarray, slots: np.ndarray, height: float) -> np.ndarray:
    """Find the top of each bar, in the middle of its slot, when the slots share out the height that is left over."""
    slots = slots + (height - slots.sum()) / len(slots)
    return slots.cumsum() - (slots + sizes) / 2


def _ribbon(start: float, end: float, n_cells: int) -> np.ndarray:
    x = np.linspace(0, 1, 40)
    top = start + (end - start) * x**2 * (3 - 2 * x)
    return np.column_stack([[*x, *x[::-1]], [*top, *(top[::-1] + n_cells)]])
