"""Clusters of a labelled query, and what the result says of each. Nothing here writes."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import triu
from scipy.special import entr

from .._keys import Keys
from .._match import Integers, merging
from .._read import as_categorical
from ._labelled import label_codes

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

MIN_UNKNOWN_SHARE = 0.5
"""A cluster looks new if more than this share of its cells are `unknown`."""


def leiden_clusters(data: AnnData | MuData, keys: Keys, *, resolution: float = 1.0, rng: int = 0) -> pd.Categorical:
    """Cluster the result's cell graph. Clusters are named "0", "1" and so on, from the largest, as in scanpy."""
    import igraph

    edges = triu(data.obsp[keys.connectivities], format="coo")
    graph = igraph.Graph(data.n_obs, np.column_stack([edges.row, edges.col]))
    igraph.set_random_number_generator(random.Random(int(np.random.default_rng(rng).integers(2**32))))
    try:
        found = np.array(graph.community_leiden("modularity", resolution=resolution).membership)
    finally:
        igraph.set_random_number_generator(random)
    by_size = np.argsort(np.argsort(-np.bincount(found), kind="stable"))
    return pd.Categorical.from_codes(by_size[found], [str(number) for number in range(len(by_size))])


def cluster_table(data: AnnData | MuData, keys: Keys, clusters: ArrayLike) -> pd.DataFrame:
    """Summarise the result in a row for each cluster that has cells. `clusters` has a value for each cell."""
    groups = as_categorical(pd.Series(clusters)).remove_unused_categories()
    members = merging(groups.codes, len(groups.categories)).T.astype(np.float64)
    labels, classes = label_codes(data, keys)
    votes = (members @ merging(labels, len(classes))).toarray()
    sizes = members.sum(1)
    unknown = members @ (data.obs[keys.reliability] == "unknown").to_numpy() / sizes
    anchors = members @ np.asarray(data.obsm[keys.anchors])
    shares = _anchor_shares(anchors, data.uns[keys.uns]["diagnostics"]["reference_nodes"])
    columns = {
        "n_cells": sizes.astype(np.int64),
        "label": pd.Categorical.from_codes(votes.argmax(1), classes),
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
