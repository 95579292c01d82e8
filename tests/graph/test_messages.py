# ruff: noqa: F811  Imported fixtures are named again as arguments.
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

import scgraphtransfer as sgt
from scgraphtransfer._graph import Graph, _messages, attach, choose_backend
from tests.train.conftest import backend, cuda_runtime, edges, runtime  # noqa: F401

CPU = torch.device("cpu")
needs_dgl = pytest.mark.skipif(find_spec("dgl") is None, reason="DGL is not installed")


def run_operations(graph):
    """Return the value of every operation on seeded inputs, and its gradient in each of them."""
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator).to(graph.device).requires_grad_()

    n_nodes, n_edges = graph.edges.shape[0], graph.edges.nnz
    calls = {
        "sum": (graph.sum, draw(n_nodes, 5)),
        "weighted sum": (graph.sum, draw(n_nodes, 5), draw(n_edges)),
        "dot": (graph.dot, draw(n_nodes, 5), draw(n_nodes, 5)),
        "softmax": (graph.softmax, draw(n_edges)),
    }
    results = {}
    for name, (operation, *inputs) in calls.items():
        value = operation(*inputs)
        results[name] = value, *torch.autograd.grad(value, inputs, draw(*value.shape))
    return results


class DenseGraph:
    """The operations by their definitions."""

    device = CPU

    def __init__(self, edges):
        self.edges = edges
        self.pairs = tuple(torch.as_tensor(ends).long() for ends in edges.tocoo().coords)

    def matrix(self, values):
        return torch.zeros(self.edges.shape).index_put(self.pairs, values)

    def sum(self, values, weights=None):
        return self.matrix(torch.ones(self.edges.nnz) if weights is None else weights) @ values

    def dot(self, received, sent):
        return (received @ sent.T)[self.pairs]

    def softmax(self, scores):
        return scores.exp() / self.matrix(scores.exp()).sum(1)[self.pairs[0]]


@pytest.fixture
def unprobed():
    """Forget whether DGL works, before and after."""
    _messages._dgl_problem.cache_clear()
    yield
    _messages._dgl_problem.cache_clear()


@pytest.fixture
def broken_dgl(monkeypatch, unprobed):
    def load():
        raise OSError("libdgl.so: cannot open shared object file\nand many more lines")

    monkeypatch.setattr(_messages, "_load_dgl", load)


@pytest.fixture
def multiome():
    return sgt.datasets.simulate_multiome(400, n_genes=800, n_peaks=5000, n_types=3, atac_depth=3000)


def test_operations_follow_their_definitions(edges):
    assert_close(run_operations(Graph.build(edges, "torch", CPU)), run_operations(DenseGraph(edges)))


@needs_dgl
def test_backends_give_the_same_values_and_gradients(edges):
    assert_close(run_operations(Graph.build(edges, "dgl", CPU)), run_operations(Graph.build(edges, "torch", CPU)))


@pytest.mark.gpu
def test_operations_agree_between_cpu_and_cuda(edges, cuda_runtime):
    on_cuda = run_operations(cuda_runtime.graph(edges))
    assert_close(on_cuda, run_operations(Graph.build(edges, "torch", CPU)), check_device=False)


def test_softmax_survives_large_scores(runtime):
    graph = runtime.graph(csr_array(np.ones((2, 2))))
    assert_close(graph.softmax(torch.tensor([1e4, 1e4, -1e4, -2e4])), torch.tensor([0.5, 0.5, 1, 0]))


def test_mean_includes_the_node_itself(runtime):
    graph = runtime.graph(csr_array(np.array([[0, 1, 1], [0, 0, 1], [0, 0, 0]])))
    assert_close(graph.mean(torch.tensor([[0.0], [2.0], [4.0]])), torch.tensor([[2.0], [3.0], [4.0]]))


def test_a_self_loop_is_added_only_where_there_is_none(runtime):
    graph = runtime.graph(csr_array(np.array([[1, 1, 0], [0, 0, 1], [0, 0, 0]]))).with_self_loops
    assert graph.sum(torch.eye(3)).tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 1]]


def test_attached_nodes_listen_and_are_not_heard():
    attached = attach(csr_array(np.array([[0, 1], [1, 0]])), csr_array(np.array([[1, 1]])))
    assert attached.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [1, 1, 0]]


def test_an_unknown_backend_is_named():
    with pytest.raises(ValueError, match="`backend` must be 'auto', 'dgl' or 'torch', not 'jax'"):
        choose_backend("jax", CPU)


def test_auto_falls_back_to_torch_when_dgl_fails_to_load(broken_dgl, multiome, caplog):
    with caplog.at_level("INFO", "scgraphtransfer"):
        sgt.tl.transfer_labels(multiome, genome="hg38", device="cpu")
    assert multiome["atac"].uns["sgt"]["params"]["backend"] == "torch"
    assert "DGL cannot be used on cpu: OSError: libdgl.so" in caplog.text


def test_asking_for_dgl_raises_when_it_fails_to_load(broken_dgl, multiome):
    with pytest.raises(ValueError, match=r"DGL cannot be used on cpu: OSError: .* file\. Pass `backend='auto'`"):
        sgt.tl.transfer_labels(multiome, genome="hg38", device="cpu", backend="dgl")


@needs_dgl
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_dgl_is_chosen_while_the_caller_has_gradients_off(mode, unprobed):
    with mode():
        assert choose_backend("auto", CPU) == "dgl"


@needs_dgl
@pytest.mark.slow
def test_dgl_prints_nothing_and_writes_nothing(tmp_path):
    # A query of genes, because reading peaks imports Matplotlib, which keeps its list of fonts in the home folder.
    program = """
import os
import scgraphtransfer as sgt
reference = sgt.datasets.simulate_multiome(400, n_genes=800, n_peaks=5000, n_types=3, atac_depth=3000)["rna"]
query = sgt.tl.transfer_labels(reference.copy(), reference, device="cpu", network="gat", progress=False, copy=True)
assert query.uns["sgt"]["params"]["backend"] == "dgl"
assert "DGLBACKEND" not in os.environ
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("DGL", "XDG_"))}
    finished = subprocess.run(
        [sys.executable, "-c", program], env=environment | {"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == []
