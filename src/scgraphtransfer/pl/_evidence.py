"""Each label's markers, in the reference and in the query."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from .._match import Integers
from .._panel import MIN_SUPPORT, Floats
from ..tl._evidence import Judged
from ._columns import read_groups
from ._figure import Canvas, panels, show_or_return
from ._heatmap import color_strip
from ._plotted import Plotted
from ._text import FONT_SIZE, VERBATIM, font_size, line_inches, name_columns, name_rows, with_counts

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from mudata import MuData

MAX_COLUMNS = 48
"""With more markers than this, the query is drawn under the reference and not beside it."""
N_GENES = (2, 5)
"""By default each type has as many markers as fit in those columns, within these limits."""
FEW_CELLS = 10
"""The support of a label with fewer cells is noisy."""
MAX_ROW_INCHES = 0.32
"""Room for a name of two lines."""
BAR_INCHES = 0.6
SUPPORT_INCHES = 1.9
ALARM = "#c1121f"


def evidence(
    query: AnnData | MuData,
    groupby: str | None = None,
    *,
    n_genes: int | None = None,
    key: str = "sgt",
    query_mod: str = "atac",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Plot each label's marker genes as dots, in the reference and in the query, with the label's support.

    A dot's area is the share of cells that show the gene, and its colour how far the gene stands out from other types.
    A label's own markers are framed. Its support is that of :func:`scgraphtransfer.tl.evidence`, which rests on all
    of them and not only on those drawn. Gene activity has weaker contrasts than expression, and scales of its own.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`, with the default recipe.
    groupby
        An `.obs` column of your own groups, to judge in place of the labels.
    n_genes
        The most markers to show for each type. By default from five for a few types to two for many. With more than 48
        markers in all, the query is drawn under the reference.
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
    >>> ax = sgt.pl.evidence(mouse, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    if n_genes is not None and n_genes < 1:
        raise ValueError(f"`n_genes` must be positive, not {n_genes}.")
    checked = Checked.of(plotted, groupby)
    return show_or_return(lambda canvas: draw_evidence(canvas, plotted, checked, n_genes), show, ax)


@dataclass(frozen=True, eq=False)
class Checked:
    """The labels or groups of a result, and what their markers say of them."""

    judged: Judged
    labels: pd.DataFrame
    """A row for each, by name, in the order of their types. `group` is its position in `judged`."""

    @classmethod
    def of(cls, query: Plotted, groupby: str | None) -> Self:
        """Judge the labels, or the user's groups."""
        groups = query.labels if groupby is None else read_groups(query, groupby, "groupby")
        judged = Judged(query, groupby)
        names, found = judged.names.map(str), judged.found
        if not found.sizes.any():
            raise ValueError(
                f"No cell whose markers were stored has a {'label' if groupby is None else 'group'}, "
                "so there is nothing to check."
            )
        columns = {
            "group": np.arange(len(names)),
            "type": np.array(query.classes, dtype=object)[judged.types],
            "n_cells": groups.value_counts().reindex(names).to_numpy(),
            "support": found.support,
            "unsupported": found.support < MIN_SUPPORT,
            "few": found.sizes < FEW_CELLS,
        }
        return cls(judged, pd.DataFrame(columns, names).iloc[np.argsort(judged.types, kind="stable")])

    @property
    def is_activity(self) -> bool:
        """Whether the query's values are the activity of genes that the reference expresses."""
        return self.judged.panel.slope < 1 and self.judged.query_kind != "expression"

    def markers(self, n_genes: int | None) -> tuple[Integers, Integers]:
        """Choose the best measured markers of each type. Give their types, and their positions in the panel."""
        types = np.unique(self.judged.types)
        markers = self.judged.panel.of_types[types]
        usable = np.append(self.judged.found.measured, False)[markers]
        limit = n_genes or np.clip(MAX_COLUMNS // len(types), *N_GENES)
        rows, ranks = np.nonzero(usable & (usable.cumsum(1) <= limit))
        return types[rows], markers[rows, ranks]


def draw_evidence(canvas: Canvas, query: Plotted, checked: Checked, n_genes: int | None = None) -> Axes:
    """Draw a block of labels by markers for each side, and the supports after the query's. A unit is a row or gene."""
    labels, panel, found = checked.labels, checked.judged.panel, checked.judged.found
    groups = labels["group"].to_numpy()
    types, (owners, genes) = checked.judged.types[groups], checked.markers(n_genes)
    n_rows, n_columns = len(groups), max(len(genes), 1)
    beside = n_columns <= MAX_COLUMNS
    left, top = (n_columns + 1, 0) if beside else (0, n_rows + 2)
    rows, columns = (np.union1d(np.arange(n), start + np.arange(n)) for n, start in ((n_rows, top), (len(genes), left)))
    column_inches = max(line_inches(len(columns)), 2 / n_columns)
    row_inches = max(line_inches(len(rows)), min(6 / len(rows), MAX_ROW_INCHES))
    width, height = left + n_columns + SUPPORT_INCHES / column_inches, top + n_rows

    in_reference = panel.contrasts()[types][:, genes] / np.log(2), panel.detected[types][:, genes]
    in_query = found.excess[groups][:, genes] / np.log(2), found.detected[groups][:, genes]
    is_own, is_activity = types[:, None] == owners, checked.is_activity
    limit = np.percentile(np.abs(in_reference[0][is_own]), 75) if len(genes) else 1.0
    fullest = _fullest(in_reference[1][is_own]), _fullest(in_query[1][is_own])
    # Activity's colours end at what its markers should show. Fitted to what they do show, they would flatter noise.
    scales = [(limit, fullest[0]), (limit * panel.slope, fullest[1])] if is_activity else [(limit, max(fullest))] * 2

    with panels(canvas, [width * column_inches], height * row_inches) as [ax]:
        ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), frame_on=False)
        points = 72 * min(ax.bbox.width / width, ax.bbox.height / height) / ax.figure.dpi
        titles = "Reference", "Query: gene activity" if is_activity else "Query"
        blocks = zip(titles, ((0, 0), (left, top)), (in_reference, in_query), scales, strict=True)
        for side, (title, corner, values, scale) in enumerate(blocks):
            dots = _draw_block(ax, title, corner, values, scale, is_own, points)
            if side == 0 or is_activity:
                _add_key(ax, dots, title if is_activity else "", scale[1], points, side)
        _draw_supports(ax, labels, (left + n_columns, top), 1 / column_inches, font_size(len(rows)))

        names = [
            f"{row.Index}{'' if row.Index == row.type else f', as {row.type}'} ({row.n_cells:,})"
            for row in labels.itertuples()
        ]
        name_rows(ax, names if beside else with_counts(labels["type"], panel.sizes[types].astype(int)) + names, rows)
        color_strip(ax, "y", [*labels.index] if beside else [*labels["type"], *labels.index], query.colors)
        for text, unsupported in zip(ax.get_yticklabels()[-n_rows:], labels["unsupported"], strict=True):
            text.set_color(ALARM if unsupported else text.get_color())
        if len(genes):
            name_columns(ax, [*map(str, panel.genes[genes])] * (1 + beside), columns)
            color_strip(ax, "x", [query.classes[owner] for owner in owners] * (1 + beside), query.colors)
    return ax


def _fullest(fractions: Floats) -> float:
    """Give the share of cells at which a dot is full: that of the commoner markers, in steps of 5%."""
    return float(np.ceil(20 * np.percentile(np.append(fractions, 0), 90)).clip(min=1) / 20)


def _draw_block(
    ax: Axes,
    title: str,
    corner: tuple[int, int],
    values: tuple[Floats, Floats],
    scale: tuple[float, float],
    is_own: np.ndarray,
    points: float,
) -> PathCollection:
    """Draw contrasts and shares of cells, each up to its `scale`, as dots that are at most so many `points` wide."""
    from matplotlib.patches import Rectangle

    (contrasts, fractions), (limit, fullest), (left, top) = values, scale, corner
    rows, columns = np.indices(contrasts.shape)
    frames = [(0, 0, max(is_own.shape[1], 1), len(is_own))]
    frames += [(own.argmax(), row, own.sum(), 1) for row, own in enumerate(is_own) if own.any()]
    for x, y, *size in frames:
        ax.add_patch(Rectangle((left + x - 0.5, top + y - 0.5), *size, fill=False, color="0.4", lw=0.5, clip_on=False))
    _head(ax, title, left - 0.5, top)
    return ax.scatter(
        left + columns.ravel(),
        top + rows.ravel(),
        _areas(fractions.ravel() / fullest, points),
        contrasts.ravel(),
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
        edgecolors="0.45",
        linewidths=0.25,
    )


def _areas(fullness: Floats, points: float) -> Floats:
    return (0.92 * points) ** 2 * fullness.clip(max=1)


def _head(ax: Axes, text: str, x: float, top: int) -> None:
    ax.annotate(text, (x, top - 0.5), (0, 4), textcoords="offset points", size=FONT_SIZE + 2, annotation_clip=False)


def _draw_supports(ax: Axes, labels: pd.DataFrame, corner: tuple[int, int], per_inch: float, size: float) -> None:
    """Draw a bar for each label with a line at the threshold, and say in words which fall short."""
    start, top, length = corner[0] - 0.5 + 0.12 * per_inch, corner[1], BAR_INCHES * per_inch
    rows, colors = top + np.arange(len(labels)), np.where(labels["unsupported"], ALARM, "0.3")
    ax.barh(rows, length, 0.6, left=start, color="0.92")
    ax.barh(rows, length * labels["support"].fillna(0), 0.6, left=start, color=colors)
    ax.plot([start + length * MIN_SUPPORT] * 2, [top - 0.5, rows[-1] + 0.5], color="0.6", linewidth=0.7)
    _head(ax, "Support", start, top)
    for row, label, color in zip(rows.tolist(), labels.itertuples(), colors, strict=True):
        notes = ["not supported"] * label.unsupported + ["few cells"] * label.few
        text = "no cells read" if np.isnan(label.support) else f"{label.support:.2f} {', '.join(notes)}".strip()
        ax.text(start + 1.1 * length, row, text, color=color, size=size, va="center_baseline", **VERBATIM)


def _add_key(ax: Axes, dots: PathCollection, title: str, fullest: float, points: float, place: int) -> None:
    """Explain the colours and sizes, in the first or second place above the plot."""
    from matplotlib.transforms import ScaledTranslation

    from_corner = ax.figure.dpi_scale_trans + ScaledTranslation(0, 1, ax.transAxes)  # type: ignore[arg-type]
    colors, sizes = (
        ax.inset_axes((3.1 * place + x, 0.58, 1.2, height), transform=from_corner)
        for x, height in ((0, 0.12), (1.4, 0.22))
    )
    ax.figure.colorbar(dots, cax=colors, orientation="horizontal", extend="both")
    steps = np.array([0.2, 0.4, 0.6, 0.8, 1])
    sizes.scatter(steps, np.zeros(len(steps)), _areas(steps, points), color="0.45", linewidths=0, clip_on=False)
    sizes.set_xticks(steps, [f"{100 * fullest * step:.0f}" for step in steps])
    sizes.set(xlim=(0.1, 1.1), yticks=[], frame_on=False)
    for key, heading in ((colors, f"{title}\nlog2 fold change".strip()), (sizes, "% of cells")):
        key.set_title(heading, fontsize=FONT_SIZE - 1, pad=3)
        key.tick_params(labelsize=FONT_SIZE - 1, length=2 * (key is colors), pad=2)
        key.grid(False)
