"""Graphs, and a runtime on each backend. The tests of message passing share them."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from scgraphtransfer._runtime import Runtime

N_NODES = 24


@pytest.fixture(params=["directed", "undirected", "no edges"])
def edges(request):
    """A graph without self-loops. Node 0 is isolated, and in the directed graph node 1 is heard but hears none."""
    rng = np.random.default_rng(0)
    linked = rng.random((N_NODES, N_NODES)) < (0 if request.param == "no edges" else 0.2)
    linked[:2] = linked[:, 0] = False
    np.fill_diagonal(linked, False)
    edges = csr_array(linked | linked.T if request.param == "undirected" else linked, dtype=np.float32)
    # Nothing may rely on the neighbours of a node being sorted.
    for neighbors in np.split(edges.indices, edges.indptr[1:-1]):
        rng.shuffle(neighbors)
    return csr_array((edges.data, edges.indices, edges.indptr), shape=edges.shape)


@pytest.fixture(params=["dgl", "torch"])
def backend(request):
    if find_spec(request.param) is None:
        pytest.skip("DGL is not installed")
    return request.param


@pytest.fixture
def runtime(backend):
    return Runtime.start(device="cpu", backend=backend)


@pytest.fixture
def cuda_runtime(backend):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    runtime = Runtime.start(device="cuda", backend="auto" if backend == "dgl" else backend)
    if runtime.backend != backend:
        pytest.skip("this build of DGL has no CUDA")
    return runtime
