import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from scgraphtransfer._graph import filtered_anchors
from scgraphtransfer._graph._anchors import _extreme_genes


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def near(points, targets, k, metric="euclidean"):
    return cdist(points, targets, metric).argsort(1).argsort(1) < k


def extreme_genes(loadings):
    """Widen the ends of every component for as long as they hold fewer than 200 genes."""
    order = loadings.numpy().argsort(0)
    unions = (np.union1d(order[:depth], order[-depth:]) for depth in range(1, len(order)))
    return max((genes for genes in unions if len(genes) < 200), key=len)


@pytest.mark.parametrize("n_genes", [150, 600])
def test_the_filter_uses_the_genes_with_extreme_loadings(n_genes):
    loadings = normal(n_genes, 8)
    np.testing.assert_array_equal(np.flatnonzero(_extreme_genes(loadings)), extreme_genes(loadings))


@pytest.mark.parametrize("n_first", [150, 300], ids=["too few cells for the expression filter", "both filters"])
def test_anchors_are_mutual_neighbors_that_pass_the_filters(n_first):
    first, second = normal(n_first, 8), normal(400, 8, seed=1)
    expression, loadings = (normal(n_first, 600, seed=2), normal(400, 600, seed=3)), normal(600, 8, seed=4)

    pairs = near(first, second, 5) & near(second, first, 5).T
    if n_first >= 200:
        pairs &= near(*(values[:, extreme_genes(loadings)] for values in expression), 200, "cosine")
    around = [np.hstack([near(cells, first, 30), near(cells, second, 30)]).astype(int) for cells in (first, second)]
    overlap = around[0] @ around[1].T
    expected = pairs & (overlap > np.quantile(overlap[pairs], 0.01))

    assert 0 < expected.sum() < pairs.sum()
    np.testing.assert_array_equal(filtered_anchors((first, second), expression, loadings, 5).toarray(), expected)
