"""Everything that a network is trained on."""

from dataclasses import dataclass

from scipy.sparse import block_array, csr_array, vstack
from torch import Tensor

from .._linalg import SparseMatrix


@dataclass(frozen=True, eq=False)
class HybridGraph:
    """Reference and query cells, their features, and the edges within and between them."""

    labels: Tensor
    """The type of each reference cell."""
    n_types: int
    reference_edges: csr_array
    query_edges: csr_array
    anchors: csr_array
    """Query cells by reference cells."""
    reference_features: Tensor
    query_features: Tensor
    """From genes, and comparable with `reference_features`."""
    peak_features: Tensor | SparseMatrix | None = None
    """From the query's peaks alone."""
    soft_labels: Tensor | None = None
    """The alignment's probability of each type, for each query cell."""
    evidence: Tensor | None = None
    """The log-likelihood of each query cell's own counts under each type."""

    @property
    def edges(self) -> csr_array:
        """All edges, with the reference cells first."""
        return block_array([[self.reference_edges, self.anchors.T], [self.anchors, self.query_edges]], format="csr")


def attach(edges: csr_array, links: csr_array) -> csr_array:
    """Add nodes that listen to the nodes in their rows of `links`, and are heard by none."""
    stacked = vstack([edges, links], format="csr")
    stacked.resize((stacked.shape[0],) * 2)
    return stacked
