"""`network="gcn"`."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..._graph import Graph
from ..._linalg import SparseMatrix
from ._layer import Features, Layer, Weights


class Convolution(Layer):
    """The graph convolution of Kipf and Welling."""

    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        return self.propagate(graph, features @ weights["neighbors"])

    def on_fixed_input(self, graph: Graph, features: Features) -> Callable[[Weights], Tensor]:
        """Propagate once, unless that would make a sparse input dense."""
        if isinstance(features, SparseMatrix):
            return super().on_fixed_input(graph, features)
        propagated = self.propagate(graph, features)
        if not self.has_skip:
            return lambda weights: propagated @ weights["neighbors"]
        both = torch.cat([propagated, features], 1)
        return lambda weights: torch.addmm(weights["bias"], both, torch.cat([weights["neighbors"], weights["own"]]))
