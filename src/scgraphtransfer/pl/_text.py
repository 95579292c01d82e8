"""Names on axes and in legends, which show any text as it is."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Properties of every text that holds the user's words."""

FONT_SIZE = 9
SMALL_FONT_SIZE = 7
MAX_NAMES = 24
"""More names than this are set small along an axis, and in several columns in a legend."""
LINE_SPACING = 1.35
"""The room from one name to the next, in font sizes."""
WRAPPED_SPACING = 1.25
"""The same between the lines of one name, with a little to spare."""
CHARACTERS_PER_LINE = 32
"""Longer names are broken between words, where there is room for more lines."""


def font_size(n_names: int) -> float:
    """Give the size of the names along an axis, in points."""
    return FONT_SIZE if n_names <= MAX_NAMES else SMALL_FONT_SIZE


def line_inches(n_names: int) -> float:
    """Give the room that each name needs along an axis."""
    return LINE_SPACING * font_size(n_names) / 72


def extent(n_names: int, roomy: float = 4) -> float:
    """Give the inches for an axis of names. A few get more room than they need, up to `roomy` in all."""
    return max(n_names * line_inches(n_names), min(n_names * 0.4, roomy), 1.3)


def describe(ax: Axes, *, title: str = "", x: str = "", y: str = "") -> None:
    """Title a panel and its axes."""
    ax.set_title(title, fontsize=FONT_SIZE + 2, **VERBATIM)
    ax.set_xlabel(x, fontsize=FONT_SIZE + 1, **VERBATIM)
    ax.set_ylabel(y, fontsize=FONT_SIZE + 1, **VERBATIM)


def name_rows(ax: Axes, names: Sequence[str], positions: ArrayLike | None = None) -> None:
    """Write names down the side."""
    names = _wrap_to_fit(names, ax.bbox.height / ax.figure.dpi)
    ax.set_yticks(range(len(names)) if positions is None else positions, names, **VERBATIM)
    ax.tick_params(axis="y", labelsize=font_size(len(names)))


def name_columns(ax: Axes, names: Sequence[str], positions: ArrayLike | None = None) -> None:
    """Write names along the bottom, on end unless they are as short as the numbers of clusters."""
    rotation = 0 if all(len(name) <= 2 for name in names) else 90
    names = _wrap_to_fit(names, ax.bbox.width / ax.figure.dpi)
    positions = range(len(names)) if positions is None else positions
    ax.set_xticks(positions, names, rotation=rotation, multialignment="right", **VERBATIM)
    ax.tick_params(axis="x", labelsize=font_size(len(names)))


def wrap(name: str, max_lines: float) -> str:
    """Break a long name between words, into longer lines if there would be too many."""
    for width in range(CHARACTERS_PER_LINE, len(name)):
        lines = textwrap.wrap(name, width, break_on_hyphens=False, break_long_words=False)
        if len(lines) <= max_lines:
            return "\n".join(lines)
    return name


def _wrap_to_fit(names: Sequence[str], inches: float) -> list[str]:
    """Give each name as many lines as fit in its share of an axis."""
    max_lines = inches / len(names) / (WRAPPED_SPACING * font_size(len(names)) / 72)
    return [wrap(name, max_lines) for name in names]


def add_legend(ax: Axes, entries: Sequence[tuple[str, str]], style: Mapping[str, Any] | None = None) -> None:
    """List names with their colours to the right of a panel, as dots unless `style` says otherwise."""
    from matplotlib.lines import Line2D

    n_columns = math.ceil(len(entries) / MAX_NAMES)
    legend = ax.legend(
        [Line2D([], [], color=color, **(style or {"marker": "o", "linestyle": ""})) for _, color in entries],
        # The names are set afterwards: Matplotlib before 3.10 drops those that begin with an underscore.
        ["entry"] * len(entries),
        ncols=n_columns,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize=FONT_SIZE,
        labelspacing=0.35,
        columnspacing=1,
        handlelength=1.2,
        handletextpad=0.4,
    )
    # A full column of single lines is already as high as its panel.
    max_lines = max(MAX_NAMES // math.ceil(len(entries) / n_columns), 2)
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrap(name, max_lines), **VERBATIM)


def with_counts(names: Sequence[str], counts: Iterable[int]) -> list[str]:
    """Follow each name by its number of cells."""
    return [f"{name} ({count:,})" for name, count in zip(names, counts, strict=True)]
