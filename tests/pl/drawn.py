"""Read back what a plot drew."""

import numpy as np
from matplotlib.colors import to_hex


def points(ax):
    """The points and their colours, from left to right."""
    (cells,) = ax.collections
    order = np.argsort(cells.get_offsets()[:, 0])
    return np.asarray(cells.get_offsets())[order], [to_hex(color) for color in cells.get_facecolors()[order]]


def legend(ax):
    entries = zip(ax.get_legend().get_texts(), ax.get_legend().legend_handles, strict=True)
    return [(text.get_text(), to_hex(handle.get_color())) for text, handle in entries]


def names(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def swatches(axis):
    return [tick.tick1line.get_markeredgecolor() for tick in axis.get_major_ticks()]


def matrix(ax):
    (image,) = ax.images
    return np.ma.filled(image.get_array(), np.nan)
