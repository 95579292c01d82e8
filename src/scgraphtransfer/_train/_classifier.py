"""What training leaves."""

from dataclasses import dataclass

import torch
from scipy.sparse import csr_array, hstack, vstack
from torch import Tensor

from .._runtime import Runtime
from ._layers import Layer, Weights
from ._network import Network


@dataclass(frozen=True, eq=False)
class Classifier:
    """A trained network with the graph that it was trained on, to which new cells can be attached."""

    weights: list[Weights]
    features: Tensor
    edges: csr_array

    def classify(self, layer: Layer, features: Tensor, links: csr_array, runtime: Runtime) -> Tensor:
        """Compute the logits of new cells, which listen to the nodes in `links` and are heard by none."""
        n_nodes = len(self.features) + len(features)
        edges = vstack([self.edges, links], format="csr")
        edges = hstack([edges, csr_array((n_nodes, len(features)), dtype=edges.dtype)], format="csr")
        [logits] = Network(layer, self.weights).on(runtime.graph(edges), torch.cat([self.features, features]))()
        return logits[len(self.features) :]


@dataclass(frozen=True, eq=False)
class Trained:
    """The weights of the network that labels the query, and its outputs."""

    weights: list[Weights]
    reference_logits: Tensor
    query_logits: Tensor
    history: dict[str, list[float]]
    """Each loss at each step, before weighting."""
