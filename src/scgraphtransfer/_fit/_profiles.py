"""Turn a reference of bulk or pooled profiles into one of cells.

A profile is far deeper than a cell and has no scatter, so it shows neither where a type's cells lie nor how they vary.
Cells that are drawn from it, as sparse as the query's, show both.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from .._embed import Moments, root_shares, shares
from ._reference import Sample

CELLS_PER_TYPE = 60
"""Each type's profiles give about this many cells between them, and each gives at least one."""

MIN_ROWS = 3
"""Rows are profiles if the type of the median row has fewer than this many..."""

MAX_ROWS = 15
"""...or at most this many, with..."""

MIN_RICHNESS = 1.5
"""...this many times as many features as the query's cells..."""

MAX_SCATTER = 2.0
"""...and a variance within types of at most this many times that between them. Deep cells scatter more."""

MAX_DETECTED = 0.9
"""A drawn cell detects at most this share of a profile's features, as it would take endless counts to find all."""


def holds_profiles(sample: Sample, query_features: NDArray[np.integer]) -> bool:
    """Tell profiles from cells, given the number of shared features in each of the query's cells."""
    size = np.median(np.bincount(sample.labels)[sample.labels])
    richness = np.median(np.diff(sample.counts.indptr)) / np.median(query_features)
    if size < MIN_ROWS or size > MAX_ROWS or richness <= MIN_RICHNESS:
        return bool(size < MIN_ROWS)
    moments = Moments.of(root_shares(sample.counts), sample.labels, sample.n_types)
    within = moments.variances.sum() * size / (size - 1)
    between = (moments.weights @ np.square(moments.means - moments.centre)).sum() - within / size
    return bool(within < MAX_SCATTER * between)


def cells_from_profiles(sample: Sample, query_features: NDArray[np.integer], seed: int) -> Sample:
    """Draw cells whose numbers of features follow the query's."""
    rng, profiles = np.random.default_rng(seed), shares(sample.counts)
    copies = np.maximum(CELLS_PER_TYPE // np.bincount(sample.labels)[sample.labels], 1)
    depths = np.geomspace(1, 1e7, 30)
    parts = []
    for row, n_cells in enumerate(copies):
        entries = slice(*profiles.indptr[row : row + 2])
        # Sorted by their shares, features get the same draws in any order of the columns.
        order = np.argsort(profiles.data[entries], kind="stable")
        rates, features = profiles.data[entries][order].astype(float), profiles.indices[entries][order]
        wanted = np.quantile(query_features, (np.arange(n_cells) + rng.random()) / n_cells)
        detected = -np.expm1(-np.outer(depths, rates)).sum(1)
        depth = np.interp(np.minimum(wanted, MAX_DETECTED * len(rates)), detected, depths)
        drawn = csr_array(rng.poisson(np.outer(depth, rates)).astype(np.float32))
        parts.append(csr_array((drawn.data, features[drawn.indices], drawn.indptr), (n_cells, profiles.shape[1])))
    cells = replace(
        sample.take(np.repeat(np.arange(len(copies)), copies)), counts=vstack(parts, "csr").sorted_indices()
    )
    return cells.take(np.flatnonzero(np.diff(cells.counts.indptr)))
