"""Which cells are drawn, and where."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._match import Integers
from .._ranks import rank_within
from .._read import rows_in_parent
from ._plotted import Plotted

if TYPE_CHECKING:
    from mudata import MuData

Points = NDArray[np.floating]

MAX_POINTS = 50_000
"""More cells than this only cover each other, so a random draw stands for them..."""
MIN_POINTS_PER_TYPE = 50
"""...with this many of each type besides, so that no rare one vanishes."""

N_LANDMARKS = 1000
N_NEIGHBORS = 5
PERPLEXITY = 30


@dataclass(frozen=True, eq=False)
class Positions:
    """Two coordinates for some of the cells."""

    rows: Integers
    points: Points
    name: str


def cell_positions(query: Plotted, basis: str | None) -> Positions:
    """Place the cells by `basis`, else by the user's UMAP, else by a layout of our own."""
    rows = draw_rows(query.labels.codes, MAX_POINTS)
    if found := stored_positions(query.cells, query.obs_parent, basis or "umap", rows):
        return found
    if basis is not None or query.keys.embedding not in query.cells.obsm:
        wanted = basis or query.keys.embedding
        raise KeyError(f"There is no embedding {wanted!r} in `obsm`, which has {[*query.cells.obsm]}.")
    embedding = query.cells.obsm[query.keys.embedding][rows]
    return Positions(rows, quick_layout(embedding, query.labels.codes[rows]), "t-SNE")


def stored_positions(cells: AnnData | MuData, parent: MuData | None, basis: str, rows: Integers) -> Positions | None:
    """Look for an embedding, with or without its `X_`, in the cells' own `obsm` and then in their MuData's."""
    for key in (f"X_{basis}", basis):
        name = key.removeprefix("X_").upper().replace("TSNE", "t-SNE")
        if key in cells.obsm:
            return Positions(rows, np.asarray(cells.obsm[key])[rows, :2], name)
        if parent is not None and key in parent.obsm:
            return Positions(rows, np.asarray(parent.obsm[key])[rows_in_parent(parent, cells)[rows], :2], name)
    return None


def draw_rows(types: Integers, n_rows: int) -> Integers:
    """Choose about this many cells at random, and some of each type."""
    order = np.random.default_rng(0).permutation(len(types))
    return np.union1d(order[:n_rows], order[rank_within(types[order]) < MIN_POINTS_PER_TYPE])


def quick_layout(embedding: Points, types: Integers) -> Points:
    """Lay out a bounded number of landmark cells by t-SNE, and put every other cell among its nearest landmarks.

    This takes seconds at any size, where UMAP first compiles for longer than a transfer takes. The types only make
    sure that rare ones get landmarks; they do not move a cell.
    """
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    n_cells = len(embedding)
    if n_cells <= N_NEIGHBORS:
        return embedding[:, :2]
    chance = np.bincount(types)[types] ** -0.5
    landmarks = np.random.default_rng(0).choice(n_cells, min(n_cells, N_LANDMARKS), False, chance / chance.sum())
    tsne = TSNE(perplexity=min(PERPLEXITY, (n_cells - 1) / 3), max_iter=400, angle=0.8, random_state=0)
    layout = tsne.fit_transform(embedding[landmarks])

    search = NearestNeighbors(n_neighbors=N_NEIGHBORS, algorithm="brute").fit(embedding[landmarks])
    distances, neighbors = search.kneighbors(embedding)
    around = layout[neighbors]
    # Landmarks that t-SNE put far from the nearest one count little: a plain mean would strew cells between clusters.
    apart = np.square(around - around[:, :1]).sum(axis=2)
    weights = 1 / (distances**2 + 1e-12) / (1 + apart / 10)
    return np.einsum("cn,cnd->cd", weights / weights.sum(axis=1, keepdims=True), around)
