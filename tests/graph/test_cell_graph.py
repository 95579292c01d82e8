import subprocess
import sys

import numpy as np
import pytest
import torch

import scgraphtransfer as sgt
from scgraphtransfer._graph import _cell_graph, cell_graph


@pytest.fixture
def points():
    """Overlapping clusters that vary along a few of 50 dimensions, far from the origin."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(8, 50))[rng.integers(8, size=4000)]
    return torch.tensor(100 + centres + rng.normal(size=(4000, 50)) * 0.8 ** np.arange(50), dtype=torch.float32)


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(_cell_graph, "EXACT_CELLS", 100)


def assert_undirected(graph):
    assert (graph != graph.T).nnz == 0
    assert not graph.diagonal().any()
    assert set(graph.data) == {1}


def test_few_cells_get_the_exact_graph(points):
    points = points[:300].double()
    expected = np.zeros((300, 300), dtype=bool)
    np.put_along_axis(expected, torch.cdist(points, points).argsort(1)[:, 1:10].numpy(), True, axis=1)
    graph = cell_graph(points.float(), 10)
    assert_undirected(graph)
    np.testing.assert_array_equal(graph.toarray(), expected | expected.T)


def test_many_cells_get_nearly_that_graph_and_always_the_same(points, request):
    exact = cell_graph(points, 20)
    request.getfixturevalue("approximate")
    graph = cell_graph(points, 20)
    assert_undirected(graph)
    assert (graph * exact).nnz > 0.95 * max(exact.nnz, graph.nnz)
    assert (graph != cell_graph(points, 20)).nnz == 0
    assert "faiss" not in sys.modules


@pytest.mark.usefixtures("approximate")
def test_identical_cells_and_too_few_candidates(points):
    points[:100] = 0
    graph = cell_graph(points[:200], 150)
    assert_undirected(graph)
    assert graph.sum(1).min() > 0
    assert graph[:100][:, :100].nnz == 100 * 99


@pytest.mark.usefixtures("approximate")
def test_a_failed_search_is_reported(points, tmp_path, monkeypatch):
    (tmp_path / "faiss.py").write_text("raise ImportError('a broken build')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match=r"(?s)with faiss ended with status 1.*a broken build"):
        cell_graph(points, 20)


@pytest.mark.slow
def test_scanpy_finds_approximate_neighbours_in_the_embedding(tmp_path):
    """It guards the bounds on scanpy and pynndescent. scanpy searches exactly below 8,192 cells."""
    rna = sgt.datasets.simulate_multiome(9000, n_genes=200, n_peaks=200, rna_depth=300, atac_depth=10)["rna"]
    sgt.tl.transfer_labels(rna[500:], rna[:500], copy=True).write_h5ad(tmp_path / "query.h5ad")
    # In a process of its own, as numba's threads and warnings would outlast the test.
    program = (
        "import sys, scanpy as sc; query = sc.read_h5ad(sys.argv[1]); sc.pp.neighbors(query, use='obsm.X_sgt'); "
        "print(query.obsp['connectivities'].nnz)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", program, tmp_path / "query.h5ad"])) > 10 * 8500
