"""Clusters of a labelled query, and what the result says of each. Nothing here writes."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, triu
from scipy.special import entr

from .._keys import Keys
from .._match import Integers, merging
from .._read import as_categorical
from ._labelled import is_unknown, label_codes

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

MIN_UNKNOWN_SHARE = 0.5
"""A cluster looks new if more than this share of its cells are `unknown`."""

MIN_UNKNOWN_NEIGHBORS = 1 / 3
"""An unknown cell is not a stray one if more than this share of its neighbours are unknown too, beyond the share
that known cells have. It is under a half because a rare type has too few cells to fill their neighbourhoods."""

MIN_GROUP_CELLS = 10
"""Fewer unknown cells get no cluster of their own: they could show no markers."""


def leiden_clusters(data: AnnData | MuData, keys: Keys, *, resolution: float = 1.0, rng: int = 0) -> pd.Categorical:
    """Cluster the result's cell graph, and set apart the unknown cells that lie together.

    Clusters are named "0", "1" and so on, from the largest, as in scanpy.
    """
    graph = csr_array(data.obsp[keys.connectivities] > 0, dtype=np.float32)
    found = _set_apart(_leiden(graph, resolution, rng), graph, is_unknown(data, keys), resolution, rng)
    _, found, sizes = np.unique(found, return_inverse=True, return_counts=True)
    by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    return pd.Categorical.from_codes(by_size[found], [str(number) for number in range(len(by_size))])


def _leiden(graph: csr_array, resolution: float, rng: int) -> Integers:
    import igraph

    edges = triu(graph, format="coo")
    network = igraph.Graph(graph.shape[0], np.column_stack([edges.row, edges.col]))
    igraph.set_random_number_generator(random.Random(int(np.random.default_rng(rng).integers(2**32))))
    try:
        return np.array(network.community_leiden("modularity", resolution=resolution).membership)
    finally:
        igraph.set_random_number_generator(random)


def _set_apart(
    clusters: Integers, graph: csr_array, unknown: NDArray[np.bool_], resolution: float, rng: int
) -> Integers:
    """Move groups of unknown cells to clusters of their own. Modularity leaves a rare type in its neighbours' one."""
    around = graph @ unknown / graph.sum(1).clip(min=1)
    strays = around[~unknown].sum() / max((~unknown).sum(), 1)
    needed = strays + (1 - strays) * np.where(unknown, MIN_UNKNOWN_NEIGHBORS, MIN_UNKNOWN_SHARE)
    cells = np.flatnonzero(around > needed)
    among = graph[cells][:, cells]
    if not among.nnz:
        return clusters
    # Modularity splits a smaller graph more finely, unless the resolution shrinks with it.
    groups = _leiden(among, resolution * among.nnz / graph.nnz, rng)
    sizes = np.bincount(groups)
    kept = ((sizes >= MIN_GROUP_CELLS) & (np.bincount(groups, unknown[cells]) > MIN_UNKNOWN_SHARE * sizes))[groups]
    n_clusters, found = clusters.max() + 1, clusters.copy()
    found[cells[kept]] = n_clusters + groups[kept]
    # The last few cells of a cluster follow the others.
    for cluster in np.flatnonzero(np.bincount(found)[:n_clusters] < MIN_GROUP_CELLS):
        found[found == cluster] = np.bincount(found[clusters == cluster]).argmax()
    return found


def cluster_table(data: AnnData | MuData, keys: Keys, clusters: ArrayLike) -> pd.DataFrame:
    """Summarise the result in a row for each cluster that has cells. `clusters` has a value for each cell."""
    groups = as_categorical(pd.Series(clusters)).remove_unused_categories()
    members = merging(groups.codes, len(groups.categories)).T.astype(np.float64)
    labels, names = label_codes(data, keys)
    votes = (members @ merging(labels, len(names))).toarray()
    sizes = members.sum(1)
    unknown = members @ is_unknown(data, keys) / sizes
    anchors = members @ np.asarray(data.obsm[keys.anchors])
    shares = _anchor_shares(anchors, data.uns[keys.uns]["diagnostics"]["reference_nodes"])
    columns = {
        "n_cells": sizes.astype(np.int64),
        # Not a categorical: pandas scrambles one that a categorical column is mapped through.
        "label": names[votes.argmax(1)].where(votes.any(1)),
        "purity": votes.max(1) / sizes,
        "confidence": members @ data.obs[keys.confidence].to_numpy() / sizes,
        "novelty": members @ data.obs[keys.novelty].to_numpy() / sizes,
        "unknown": unknown,
        "n_anchors": anchors.sum(1).astype(np.int64),
        "entropy": entr(shares).sum(1),
        "enrichment": shares.max(1),
        "looks_new": unknown > MIN_UNKNOWN_SHARE,
    }
    return pd.DataFrame(columns, index=groups.categories.rename("cluster"))


def _anchor_shares(anchors: NDArray[np.float64], reference_nodes: Integers) -> NDArray[np.float64]:
    """Divide each cluster's anchors among the reference's types, as if the types were of one size."""
    present = reference_nodes > 0
    rates = anchors[:, present] / reference_nodes[present]
    # With no anchor a cluster favours no type, which gives it the highest entropy and the lowest enrichment.
    rates[~rates.any(1)] = 1
    return rates / rates.sum(1, keepdims=True)
