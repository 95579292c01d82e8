"""Figures that grow to fit their text, and are shown or handed back as scanpy's are."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ._text import FONT_SIZE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type Canvas = Figure | Axes
"""An empty figure to fill, or the user's axes."""

PANEL_INCHES = 4.2
GAP_INCHES = 0.2
MARGIN_INCHES = 0.15
TEXT_SLACK = 0.08
"""Text is fitted to whole pixels, so it may be this much longer when it is saved at another resolution."""


def show_or_return[Drawn](draw: Callable[[Canvas], Drawn], show: bool | None, ax: Axes | None = None) -> Drawn | None:
    """Draw on `ax` or on a new pyplot figure. Show it, or else return what was drawn."""
    import matplotlib.pyplot as plt
    import scanpy as sc

    figure = plt.figure() if ax is None else None
    try:
        drawn = draw(figure or ax)  # type: ignore[arg-type]
    except BaseException:
        if figure is not None:
            plt.close(figure)
        raise
    # Showing the user's own figure would end it before its other panels are drawn.
    if (ax is None and sc.settings.autoshow) if show is None else show:
        plt.show()
        return None
    return drawn


@contextmanager
def panels(canvas: Canvas, widths: Sequence[float], height: float, n_rows: int = 1) -> Iterator[list[Axes]]:
    """Make panels of these sizes in inches, and afterwards size the figure to what was written around them.

    Matplotlib's layout engines keep the figure's size instead, so that long names squeeze the panels or are cut off.
    The user's own axes are left where they are.
    """
    from matplotlib.axes import Axes

    if isinstance(canvas, Axes):
        yield [_plain(canvas)]
        return
    canvas.set_layout_engine("none")
    axes = [_plain(ax) for ax in canvas.subplots(n_rows, len(widths), squeeze=False).flat]
    sizes = np.array([(width, height) for width in widths] * n_rows)
    _place(canvas, axes, np.zeros_like(sizes), sizes, sizes.max(axis=0))
    yield axes

    boxes = np.array([ax.get_tightbbox().get_points() for ax in axes]) / canvas.dpi  # type: ignore[union-attr]
    boxes += TEXT_SLACK * (boxes - np.stack([np.zeros_like(sizes), sizes], axis=1))
    boxes = boxes.reshape(n_rows, len(widths), 2, 2)
    lefts, width = _line_up(boxes[..., 0, 0].min(axis=0), boxes[..., 1, 0].max(axis=0))
    bottoms, height = _line_up(boxes[::-1, :, 0, 1].min(axis=1), boxes[::-1, :, 1, 1].max(axis=1))
    corners = np.array([(left, bottom) for bottom in bottoms[::-1] for left in lefts])
    _place(canvas, axes, corners, sizes, np.array([width, height]))


def _plain(ax: Axes) -> Axes:
    """Undo the grid and the large numbers that `scanpy.set_figure_params` would give every panel."""
    ax.grid(False)
    ax.tick_params(which="both", labelsize=FONT_SIZE)
    return ax


def _line_up(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, float]:
    """Put extents one after another. Give the origin of each, and the length of all."""
    edges = MARGIN_INCHES + np.cumsum([0, *(ends - starts + GAP_INCHES)])
    return edges[:-1] - starts, edges[-1] - GAP_INCHES + MARGIN_INCHES


def _place(figure: Figure, axes: list[Axes], corners: np.ndarray, sizes: np.ndarray, total: np.ndarray) -> None:
    figure.set_size_inches(*total)
    for ax, corner, size in zip(axes, corners / total, sizes / total, strict=True):
        ax.set_position((*corner, *size))
        # Setting a position takes the axes out of the box that `bbox_inches="tight"` and notebooks crop to.
        ax.set_in_layout(True)
