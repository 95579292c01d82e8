"""Message passing: the three operations that every layer and loss is written on, in DGL and in torch."""

import os
import warnings
from abc import ABC, abstractmethod
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from .._linalg import SparseMatrix, with_values
from .._logging import logger


class Graph(ABC):
    """An unweighted, directed graph. Row `i` of `edges` lists the neighbours that node `i` listens to.

    Values on edges are in the order in which `edges` stores them.
    """

    def __init__(self, edges: csr_array, device: torch.device) -> None:
        self.edges = edges
        self.device = device
        self.degree = torch.as_tensor(np.diff(edges.indptr), dtype=torch.float32, device=device)[:, None]

    @staticmethod
    def build(edges: csr_array, backend: str, device: torch.device) -> Graph:
        """Build the graph on a backend that `choose_backend` returned."""
        return (_DGLGraph if backend == "dgl" else _TorchGraph)(edges, device)

    @cached_property
    def senders(self) -> Tensor:
        """The node that each edge comes from."""
        return torch.as_tensor(self.edges.indices, dtype=torch.int64, device=self.device)

    @cached_property
    def receivers(self) -> Tensor:
        """The node that each edge goes to."""
        return torch.repeat_interleave(self.degree[:, 0].long())

    @cached_property
    def with_self_loops(self) -> Graph:
        """The graph in which every node also listens to itself."""
        loops = eye_array(len(self.degree), dtype=np.float32, format="csr")
        return type(self)(with_values(self.edges, np.ones(self.edges.nnz)) + loops, self.device)

    @abstractmethod
    def sum(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """Sum the values of each node's neighbours, optionally with one weight for each edge."""

    @abstractmethod
    def dot(self, received: Tensor, sent: Tensor) -> Tensor:
        """For each edge, multiply its receiver's row of `received` with its sender's row of `sent`."""

    @abstractmethod
    def softmax(self, scores: Tensor) -> Tensor:
        """Normalise one score for each edge over the edges that go to the same node."""

    def mean(self, values: Tensor) -> Tensor:
        """Average each node's values with those of its neighbours."""
        return (values + self.sum(values)) / (1 + self.degree)


class _DGLGraph(Graph):
    def __init__(self, edges: csr_array, device: torch.device) -> None:
        super().__init__(edges, device)
        self._ops = _load_dgl().ops
        self._graph = dgl_graph(edges).to(device)

    def sum(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        if weights is None:
            return self._ops.copy_u_sum(self._graph, values.contiguous())
        return self._ops.u_mul_e_sum(self._graph, values.contiguous(), weights[:, None])

    def dot(self, received: Tensor, sent: Tensor) -> Tensor:
        return self._ops.u_dot_v(self._graph, sent.contiguous(), received.contiguous())[:, 0]

    def softmax(self, scores: Tensor) -> Tensor:
        return self._ops.edge_softmax(self._graph, scores[:, None])[:, 0]


class _TorchGraph(Graph):
    def __init__(self, edges: csr_array, device: torch.device) -> None:
        super().__init__(edges, device)
        self._matrix = SparseMatrix(with_values(edges, np.ones(edges.nnz)), device)

    @cached_property
    def _take_senders(self) -> SparseMatrix:
        return self._selection(self.senders)

    @cached_property
    def _take_receivers(self) -> SparseMatrix:
        return self._selection(self.receivers)

    def _selection(self, nodes: Tensor) -> SparseMatrix:
        # As a product, the gradient of a selection is deterministic, and far quicker than that of indexing.
        parts = np.ones(len(nodes), dtype=np.float32), nodes.cpu().numpy(), np.arange(len(nodes) + 1)
        return SparseMatrix(csr_array(parts, shape=(len(nodes), len(self.degree))), self.device)

    def sum(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        if weights is None:
            return self._matrix @ values
        return self._take_receivers.T @ (weights[:, None] * (self._take_senders @ values))

    def dot(self, received: Tensor, sent: Tensor) -> Tensor:
        return ((self._take_receivers @ received) * (self._take_senders @ sent)).sum(1)

    def softmax(self, scores: Tensor) -> Tensor:
        largest = torch.full_like(self.degree[:, 0], -torch.inf).scatter_reduce(
            0, self.receivers, scores.detach(), "amax"
        )
        weights = (scores - largest[self.receivers]).exp()[:, None]
        return (weights / (self._take_receivers @ (self._take_receivers.T @ weights)))[:, 0]


def dgl_graph(edges: csr_array) -> Any:  # noqa: ANN401
    """Build the `DGLGraph` of an adjacency matrix whose rows are receivers."""
    pairs = edges.tocoo()
    ends = tuple(torch.as_tensor(nodes.astype(np.int64)) for nodes in (pairs.col, pairs.row))
    return _load_dgl().graph(ends, num_nodes=edges.shape[0])


def choose_backend(backend: str, device: torch.device) -> str:
    """Resolve "auto" to DGL wherever it loads and supports the device, and otherwise to torch."""
    if backend not in ("auto", "dgl", "torch"):
        raise ValueError(f"`backend` must be 'auto', 'dgl' or 'torch', not {backend!r}.")
    if backend == "torch":
        return backend
    problem = _dgl_problem(device)
    if problem is None:
        return "dgl"
    if backend == "dgl":
        raise ValueError(f"DGL cannot be used on {device}: {problem}. Pass `backend='auto'` to use torch instead.")
    logger.info("backend: torch, as DGL cannot be used on %s: %s", device, problem)
    return "torch"


@cache
def _dgl_problem(device: torch.device) -> str | None:
    try:
        # The answer is kept, so it must not depend on whether the first caller had switched gradients off.
        with torch.inference_mode(False), torch.enable_grad():
            values = torch.ones(2, 2, device=device, requires_grad=True)
            _DGLGraph(csr_array(np.ones((2, 2))), device).sum(values).sum().backward()
    except Exception as error:  # noqa: BLE001  A build that does not fit this torch or device fails in many ways.
        return f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
    return None


@cache
def _load_dgl() -> ModuleType:
    # Without this variable, DGL prints a notice and writes a settings file to the user's home.
    previous = os.environ.get("DGLBACKEND")
    os.environ["DGLBACKEND"] = "pytorch"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import dgl
    finally:
        if previous is None:
            del os.environ["DGLBACKEND"]
        else:
            os.environ["DGLBACKEND"] = previous
    return dgl
