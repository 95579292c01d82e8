"""The reference and the query together."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._match import Integers
from .._read import find_query
from ..tl._labelled import Labelled, read_column
from ._colors import stored_colors, type_colors
from ._columns import NO_VALUE, as_groups
from ._figure import PANEL_INCHES, Canvas, panels, show_or_return
from ._plotted import Plotted
from ._positions import MAX_POINTS, Positions, draw_rows, quick_layout, stored_positions
from ._scatter import embedded

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.axes import Axes
    from mudata import MuData

SIDE_COLORS = {"reference": "#31508c", "query": "#f79256"}


def embedding(
    query: AnnData | MuData,
    reference: AnnData | MuData | None = None,
    *,
    basis: str | None = None,
    key: str = "sgt",
    reference_mod: str = "rna",
    query_mod: str = "atac",
    show: bool | None = None,
) -> list[Axes] | None:
    """Plot the reference and the query in their joint embedding: by side, and by type.

    Reference cells have their own labels, and query cells the transferred ones. Of more than 50,000 cells on a side a
    random draw is shown, with some of every type. The legends count all cells.

    Parameters
    ----------
    query, reference
        As they were passed to `transfer_labels`: two objects, or one MuData that holds both. Embeddings of different
        runs are refused.
    basis
        An embedding that both have in `obsm`, in one space. `None` lays out the joint embedding by a quick t-SNE,
        which is not stored: the UMAPs of two objects cannot be overlaid.
    key
        The `key_added` of the transfer.
    reference_mod, query_mod
        The modalities of a MuData.
    show
        Whether to show the figure. `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The two axes, if the figure is not shown.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> by_side, by_type = sgt.pl.embedding(mouse, human, show=False)
    """
    plotted = Plotted.find(query, key, query_mod)
    other = find_reference(plotted, reference, reference_mod)
    return show_or_return(lambda canvas: draw_embedding(canvas, plotted, other, basis), show)


def find_reference(query: Plotted, reference: AnnData | MuData | None, reference_mod: str) -> Labelled:
    """Find the reference's cells, and make sure that they were embedded in the same run as the query's."""
    keys, given = query.keys, query.obs_parent if reference is None else reference
    if given is None:
        raise ValueError("Pass the `reference` after the query, or pass the one MuData that holds both.")
    modality, parent = find_query(given, reference_mod)
    # A MuData holds the embedding itself if it was the reference as a multiome.
    cells = given if reference is not None and keys.reference_run in given.uns else modality
    if keys.reference_run not in cells.uns or keys.embedding_of(cells) not in cells.obsm:
        raise KeyError(
            f"The reference has no `obsm[{keys.embedding_of(cells)!r}]` with `uns[{keys.reference_run!r}]`. "
            "`sgt.tl.transfer_labels` writes them, unless the reference is a view or `copy=True`; `fit` does not."
        )
    if cells.uns[keys.reference_run] != query.record["run_id"]:
        raise ValueError(
            "The query and the reference were embedded in different runs, so they are not in one space. "
            "Run `sgt.tl.transfer_labels` on them again, with a `key_added` of its own for each query."
        )
    return Labelled(cells, modality, parent, keys)


def draw_embedding(canvas: Canvas, query: Plotted, reference: Labelled, basis: str | None) -> list[Axes]:
    """Draw the two panels."""
    column, owner = read_column(reference, query.record["params"]["label_key"], "label_key")
    # Values such as "nan" were not trained on as types.
    given = as_groups(column).set_categories([*query.classes, NO_VALUE]).fillna(NO_VALUE)
    names = [*dict.fromkeys([*given.categories, *query.labels.categories])]
    codes = [labels.set_categories(names).codes for labels in (given, query.labels)]
    types = pd.Categorical.from_codes(np.concatenate(codes), names).remove_unused_categories()
    sides = pd.Categorical.from_codes(np.repeat([0, 1], [len(part) for part in codes]), [*SIDE_COLORS])

    positions = _joint_positions([reference, query], codes, basis)
    colors = type_colors(query, stored_colors(column, owner.uns))
    with panels(canvas, [PANEL_INCHES] * 2, PANEL_INCHES) as axes:
        embedded(axes[0], "Reference and query", positions, sides, SIDE_COLORS, even=True)
        embedded(axes[1], "Cell type", positions, types, colors)
    return axes


def _joint_positions(sides: list[Labelled], types: list[Integers], basis: str | None) -> Positions:
    """Place the cells of both sides, whose rows are counted through."""
    drawn = [draw_rows(codes, MAX_POINTS) for codes in types]
    rows = np.concatenate([drawn[0], drawn[1] + len(types[0])])
    if basis is not None:
        found = [stored_positions(side.cells, None, basis, part) for side, part in zip(sides, drawn, strict=True)]
        if found[0] is None or found[1] is None:
            raise KeyError(f"The {'query' if found[0] else 'reference'} has no embedding {basis!r} in `obsm`.")
        return Positions(rows, np.vstack([found[0].points, found[1].points]), found[0].name)

    reference, query = (side.cells for side in sides)
    keys = sides[0].keys
    joint = np.vstack([reference.obsm[keys.embedding_of(reference)][drawn[0]], query.obsm[keys.embedding][drawn[1]]])
    # Each side's share of a type gets landmarks of its own, or a small side would be drawn into a large one.
    strata = 2 * np.concatenate(types).astype(np.int64)[rows] + (rows >= len(types[0]))
    # Cells of a multiome that lack the modality were not embedded.
    kept = joint.any(axis=1)
    return Positions(rows[kept], quick_layout(joint[kept], strata[kept]), "t-SNE")
