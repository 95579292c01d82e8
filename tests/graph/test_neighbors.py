import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from scgraphtransfer._graph import Targets, _neighbors, cell_graph, mutual_edges, mutual_neighbors, nearest


def cloud(n_points, seed=0):
    return torch.randn(n_points, 6, generator=torch.Generator().manual_seed(seed))


def brute_force(points, targets, k):
    return cdist(points, targets).argsort(1).argsort(1) < k


@pytest.mark.parametrize(
    ("n_targets", "k"),
    [
        pytest.param(1, 3, id="one target"),
        pytest.param(13, 20, id="fewer targets than k"),
        pytest.param(50, 5, id="plain selection"),
        pytest.param(1003, 5, id="selection by groups, padded"),
    ],
)
@pytest.mark.parametrize("offset", [0, 1000])
def test_nearest_is_exact(n_targets, k, offset, monkeypatch):
    monkeypatch.setitem(_neighbors._BLOCK_ENTRIES, "cpu", 7 * n_targets)
    points, targets = cloud(60) + offset, cloud(n_targets, seed=1) + offset
    found = nearest(points, targets, k)
    np.testing.assert_array_equal(found.edges().toarray(), brute_force(points, targets, k))
    expected = np.take_along_axis(cdist(points, targets), found.indices.numpy(), 1)
    np.testing.assert_allclose(found.distances, expected, rtol=1e-4)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_nearest_is_exact_on_cuda():
    points, targets = cloud(60), cloud(1003, seed=1)
    found = nearest(points.cuda(), targets.cuda(), 5)
    np.testing.assert_array_equal(found.edges().toarray(), brute_force(points, targets, 5))


def test_mutual_neighbors_are_among_each_others_nearest():
    first, second = cloud(90), cloud(250, seed=1)
    expected = brute_force(first, second, 5) & brute_force(second, first, 5).T
    np.testing.assert_array_equal(mutual_neighbors(first, second, 5).toarray(), expected)


@pytest.mark.parametrize(("link", "either_or_both"), [(mutual_edges, np.logical_and), (cell_graph, np.logical_or)])
def test_edges_within_a_set_count_the_cell_itself_but_leave_out_its_loop(link, either_or_both):
    points = cloud(120)
    near = brute_force(points, points, 6) & ~np.eye(120, dtype=bool)
    expected, edges = either_or_both(near, near.T), link(points, 6)
    np.testing.assert_array_equal(edges.toarray(), expected)
    assert edges.nnz == expected.sum()  # A stored zero would be an edge to `Graph`.


@pytest.mark.parametrize("mutual", [True, False])
def test_a_cell_that_comes_again_gets_the_links_that_it_had(mutual):
    points = cloud(120)
    targets, _ = Targets.among_themselves(points, 6, mutual=mutual)
    near = brute_force(points, points, 6) & ~np.eye(120, dtype=bool)
    links = targets.accept(targets.find(points[:10]), itself=False)
    np.testing.assert_array_equal(links.toarray(), (near & near.T if mutual else near)[:10])
