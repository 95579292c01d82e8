"""The graph of all of a query's cells, which users cluster and lay out."""

from scipy.sparse import csr_array, eye_array
from torch import Tensor

from ._neighbors import Neighbors, nearest


def cell_graph(points: Tensor, k: int, known: Neighbors | None = None) -> csr_array:
    """Link two cells if either is among the other's `k` nearest."""
    edges = (known or nearest(points, points, k)).edges()
    edges = edges.maximum(edges.T)
    return edges - edges * eye_array(len(points), dtype=edges.dtype, format="csr")
