"""Label whole clusters, and tell which look new."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._biology import GroupSums
from .._match import examples
from .._read import read_obs
from ._clusters import cluster_table, leiden_clusters
from ._labelled import Labelled, read_named

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData


def label_clusters(
    query: AnnData | MuData,
    cluster_key: str | None = None,
    *,
    resolution: float = 1.0,
    n_markers: int = 10,
    layer: str | None = None,
    rng: int = 0,
    key: str = "sgt",
    query_mod: str = "atac",
) -> pd.DataFrame:
    """Give each cluster a label, and tell which clusters look like a type that the reference lacks.

    Parameters
    ----------
    query
        Cells labelled by :func:`transfer_labels` or :func:`predict`.
    cluster_key
        The `.obs` column of your clusters. Cells without one are left out. By default Leiden clusters are found in
        `obsp["sgt_connectivities"]` and written to `obs["sgt_cluster"]`. Where ten or more `unknown` cells lie
        together, they get a cluster of their own.
    resolution
        For Leiden: higher values give more clusters.
    n_markers
        The most genes or peaks to list for a cluster that looks new.
    layer
        The values that markers are found in, as for :func:`transfer_labels`.
    rng
        The seed for Leiden.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData. For a multiome, it is the modality that markers come from.

    Returns
    -------
    A row for each cluster, with these columns.

    `n_cells`, `label`, `purity`
        Its size, its commonest label in `obs["sgt_label"]` as it stands, and the share of its cells that have it.
    `confidence`, `novelty`, `unknown`
        The means of its cells' scores, and the share of its cells that are `unknown`.
    `n_anchors`, `entropy`, `enrichment`
        Its anchors to the reference, and scGCN's two scores. The anchors to each type are divided by the type's size
        and scaled to sum to one: `enrichment` is the largest share, and `entropy` is that of all shares, in nats. A
        known type has high enrichment and low entropy. A cluster with no anchors has equal shares.
    `looks_new`
        Whether most of its cells are `unknown`.
    `markers`
        If it looks new, a list of the genes or peaks that are clearly higher there than in the clusters that do not,
        best first. If all look new, it is compared with all the others.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> clusters = sgt.tl.label_clusters(mouse)
    >>> mouse.obs["cluster_label"] = mouse.obs["sgt_cluster"].map(clusters["label"])
    """
    if n_markers < 0 or not resolution > 0:
        raise ValueError(f"`resolution` must be positive and `n_markers` not negative: {resolution} and {n_markers}.")
    result = Labelled.find(query, key, query_mod)
    if cluster_key is None:
        result.check_writable()
        clusters = leiden_clusters(result.cells, result.keys, resolution=resolution, rng=rng)
    else:
        clusters = _read_clusters(result, cluster_key)
    table = cluster_table(result.cells, result.keys, clusters)

    markers: list[list[str]] = [[] for _ in table.index]
    new = table["looks_new"].to_numpy()
    if n_markers and new.any():
        side, names = read_named(result.modality, result.parent, layer)
        sums = GroupSums.of(side, table.index.get_indexer(clusters)[result.rows], len(table))
        for cluster in np.flatnonzero(new).tolist():
            # A new type may span several clusters, which would hide one another's markers.
            others = np.arange(len(table)) != cluster if new.all() else ~new
            markers[cluster] = names[sums.markers(cluster, others, n_markers)].tolist()
    if cluster_key is None:
        result.write({result.keys.cluster: clusters}, obsm={}, uns={})
    return table.assign(markers=pd.Series(markers, table.index, dtype=object))


def _read_clusters(result: Labelled, cluster_key: str) -> pd.Series:
    clusters = read_obs(result.cells, cluster_key, result.obs_parent, option="cluster_key")[0]
    values = clusters.dropna()
    if values.empty or (pd.api.types.is_float_dtype(values) and (values != values.round()).any()):
        raise ValueError(f"`cluster_key={cluster_key!r}` must hold clusters, but its values are {examples(values)}.")
    return clusters
