"""Where cells are drawn."""

from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._keys import Keys

if TYPE_CHECKING:
    from mudata import MuData

Points = NDArray[np.floating]

N_LANDMARKS = 1500
N_NEIGHBORS = 5
PERPLEXITY = 30


def cell_positions(query: AnnData, mdata: "MuData | None", keys: Keys, basis: str | None) -> tuple[Points, str]:
    """Give two coordinates for each cell, and their name: `basis`, else the user's UMAP, else a layout of our own."""
    name = basis or "umap"
    for key in (f"X_{name}", name):
        title = key.removeprefix("X_").upper()
        if key in query.obsm:
            return np.asarray(query.obsm[key])[:, :2], title
        if mdata is not None and key in mdata.obsm:
            return np.asarray(mdata.obsm[key])[mdata.obs_names.get_indexer(query.obs_names), :2], title
    if basis is not None or keys.embedding not in query.obsm:
        raise KeyError(f"There is no embedding {basis or keys.embedding!r} in `obsm`, which has {[*query.obsm]}.")
    return quick_layout(query.obsm[keys.embedding], query.obs[keys.label].cat.codes.to_numpy()), "t-SNE"


def quick_layout(embedding: Points, types: NDArray[np.integer]) -> Points:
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
    tsne = TSNE(perplexity=min(PERPLEXITY, (n_cells - 1) / 3), max_iter=500, angle=0.8, random_state=0)
    layout = tsne.fit_transform(embedding[landmarks])

    search = NearestNeighbors(n_neighbors=N_NEIGHBORS, algorithm="brute").fit(embedding[landmarks])
    distances, neighbors = search.kneighbors(embedding)
    around = layout[neighbors]
    # Landmarks that t-SNE put far from the nearest one count little: a plain mean would strew cells between clusters.
    apart = np.square(around - around[:, :1]).sum(axis=2)
    weights = 1 / (distances**2 + 1e-12) / (1 + apart / 10)
    return np.einsum("cn,cnd->cd", weights / weights.sum(axis=1, keepdims=True), around)
