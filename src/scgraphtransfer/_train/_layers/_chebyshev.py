"""`network="chebyshev"`."""

import torch
from torch import Tensor

from ..._graph import Graph
from ._layer import Features, Layer, Shapes, Weights

ORDER = 3
"""The highest polynomial, and so the number of edges that a layer reaches across."""


class Chebyshev(Layer):
    """The spectral filter of Defferrard, Bresson and Vandergheynst, with a matrix for each Chebyshev polynomial.

    The Laplacian is rescaled by the bound of 2 on its spectrum, which leaves minus the normalised adjacency matrix. Its
    largest eigenvalue would make every node's output depend on the whole graph.
    """

    has_skip = True  # It is the polynomial of order 0.

    def aggregation_shapes(self, n_in: int, n_out: int, *, hidden: bool) -> Shapes:
        return {f"order_{order}": (n_in, n_out) for order in range(1, ORDER + 1)}

    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        # Clenshaw's recurrence sums the series with one pass over the edges for each order.
        current = features @ weights[f"order_{ORDER}"]
        previous = torch.zeros_like(current)
        for order in range(ORDER - 1, 0, -1):
            term = features @ weights[f"order_{order}"]
            current, previous = term - 2 * self.propagate(graph, current) - previous, current
        return -self.propagate(graph, current) - previous
