"""`network="sage"`."""

from torch import Tensor

from ..._graph import Graph
from ._layer import Features, Layer, Weights


class Sage(Layer):
    """GraphSAGE, of Hamilton, Ying and Leskovec, with the mean over all neighbours."""

    has_skip = True  # The mean leaves the node itself out.

    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        return graph.sum(features @ weights["neighbors"]) / graph.degree.clamp(min=1)
