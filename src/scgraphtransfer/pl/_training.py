"""The losses of training."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ._colors import palette
from ._figure import PANEL_INCHES, Canvas, panels, show_or_return
from ._plotted import Plotted
from ._text import add_legend, describe

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

MIN_LOG_RANGE = 100
"""Positive losses that span this factor go on a logarithmic axis."""


def training(
    query: AnnData | MuData,
    *,
    key: str = "sgt",
    query_mod: str = "atac",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot each loss at each step of training, before it is weighted.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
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
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> ax = sgt.pl.training(mouse, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    return show_or_return(lambda canvas: draw_training(canvas, plotted), show, ax)


def draw_training(canvas: Canvas, query: Plotted) -> Axes:
    """Draw a line for each loss."""
    from matplotlib.ticker import MaxNLocator

    # A saved file lists them by name, and a loss should keep its colour.
    history = dict(sorted(query.record["history"].items()))
    if not history:
        raise ValueError("This result has no losses: the network was trained for no steps.")
    colors = palette(len(history))
    with panels(canvas, [PANEL_INCHES], 3) as [ax]:
        for (name, losses), color in zip(history.items(), colors, strict=True):
            ax.plot(np.arange(1, len(losses) + 1), losses, color=color, linewidth=1.5, label=name)
        values = np.concatenate([*history.values()])
        if 0 < MIN_LOG_RANGE * values.min() < values.max():
            ax.set_yscale("log")
            ax.yaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=(1, 2, 5, 10)))
        describe(ax, x="Training step", y="Loss")
        names = [name.replace("_", " ").replace("kl", "KL divergence") for name in history]
        add_legend(ax, [*zip(names, colors, strict=True)], {"linewidth": 2})
    return ax
