"""Anchors as scGCN takes them from Seurat: mutual neighbours that pass two filters."""

import numpy as np
import torch
from scipy.sparse import csr_array, hstack, vstack
from torch import Tensor

from .._linalg import unit_rows
from ._neighbors import mutual_neighbors, nearest

FILTER_GENES = 200
"""The expression filter uses fewer genes than this, those with the most extreme loadings."""

FILTER_NEIGHBORS = 200
"""An anchor's second cell must be among this many neighbours of its first, by expression."""

SCORE_NEIGHBORS = 30
"""Neighbours on each side whose overlap scores an anchor."""

SCORE_QUANTILE = 0.01
"""Anchors with no more overlap than this quantile are dropped."""


def filtered_anchors(
    embeddings: tuple[Tensor, Tensor], expression: tuple[Tensor, Tensor], loadings: Tensor, k: int
) -> csr_array:
    """Mark anchors in a matrix of the first set's cells by the second's."""
    anchors = mutual_neighbors(*embeddings, k)
    if min(anchors.shape) >= FILTER_NEIGHBORS:
        genes = _extreme_genes(loadings)
        first, second = (unit_rows(values[:, genes]) for values in expression)
        anchors = anchors * nearest(first, second, FILTER_NEIGHBORS).edges()
    if not anchors.nnz:
        return anchors

    around = vstack(
        [hstack([nearest(cells, side, SCORE_NEIGHBORS).edges() for side in embeddings]) for cells in embeddings],
        format="csr",
    )
    pairs = anchors.tocoo()
    overlap = (around[pairs.row] * around[pairs.col + anchors.shape[0]]).sum(1)
    kept = overlap > np.quantile(overlap, SCORE_QUANTILE)
    return csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), shape=anchors.shape)


def _extreme_genes(loadings: Tensor) -> Tensor:
    """Take equally many genes from both ends of every component, as many as stay under `FILTER_GENES`."""
    ranks = loadings.argsort(0).argsort(0)
    depth = torch.minimum(ranks, len(ranks) - 1 - ranks).amin(1)
    if len(depth) < FILTER_GENES:
        return torch.ones_like(depth, dtype=torch.bool)
    return depth < depth.sort().values[FILTER_GENES - 1].clamp(min=1)
