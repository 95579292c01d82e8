"""Legends that show any text as it is, and a figure with room for them."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_INCHES = 4.8
MARGIN_INCHES = 0.45
ENTRIES_PER_COLUMN = 24
CHARACTERS_PER_LINE = 44


def add_legend(ax: "Axes", entries: Sequence[str], colors: NDArray[np.floating]) -> None:
    """List coloured entries to the right of a panel."""
    from matplotlib.lines import Line2D

    legend = ax.legend(
        [Line2D([], [], color=color, marker="o", linestyle="") for color in colors],
        # The entries are set afterwards: Matplotlib before 3.10 drops those that begin with an underscore.
        ["entry"] * len(entries),
        ncols=math.ceil(len(entries) / ENTRIES_PER_COLUMN),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize=9,
        labelspacing=0.35,
        columnspacing=1,
        handletextpad=0.1,
    )
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=textwrap.fill(entry, CHARACTERS_PER_LINE), parse_math=False)


def fit_legends(figure: "Figure", n_rows: int = 1) -> None:
    """Size a figure to a grid of square panels that each have a legend.

    Matplotlib's layout engines keep the figure's size instead, so that long legends squeeze the panels or are cut off.
    """
    pixels = [legend.get_window_extent().size for ax in figure.axes if (legend := ax.get_legend())]
    widths, heights = np.reshape(pixels, (n_rows, -1, 2)).transpose(2, 0, 1) / figure.dpi
    edges = np.cumsum([0, *(widths.max(axis=0) + PANEL_INCHES + 1.5 * MARGIN_INCHES)])
    row_height = max(heights.max(), PANEL_INCHES) + 2 * MARGIN_INCHES
    width, height = edges[-1], n_rows * row_height
    figure.set_layout_engine("none")
    figure.set_size_inches(width, height)
    for ax, (row, column) in zip(figure.axes, np.ndindex(widths.shape), strict=True):
        left, bottom = edges[column] + MARGIN_INCHES, height - (row + 0.5) * row_height - PANEL_INCHES / 2
        ax.set_position((left / width, bottom / height, PANEL_INCHES / width, PANEL_INCHES / height))
        # Setting a position takes the axes out of the box that `bbox_inches="tight"` and notebooks crop to.
        ax.set_in_layout(True)
