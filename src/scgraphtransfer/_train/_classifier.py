"""What training leaves."""

from dataclasses import dataclass

import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor

from .._graph import attach
from .._runtime import Runtime
from ._layers import Layer, Weights
from ._network import Network


@dataclass(frozen=True, eq=False)
class Classifier:
    """A trained network with the graph that it was trained on, to which new cells can be attached."""

    weights: list[Weights]
    features: Tensor
    edges: csr_array
    has_reference: bool
    """Whether the graph holds the reference's cells, before the query's, and so is on features from genes."""

    def classify(
        self, layer: Layer, features: Tensor, anchors: csr_array, links: csr_array, runtime: Runtime
    ) -> Tensor:
        """Compute the logits of new cells, from their links to the reference's and the query's cells in the graph."""
        edges = attach(self.edges, hstack([anchors, links], format="csr") if self.has_reference else links)
        [logits] = Network(layer, self.weights).on(runtime.graph(edges), torch.cat([self.features, features]))()
        return logits[len(self.features) :]


@dataclass(frozen=True, eq=False)
class Trained:
    """The network that labels the query, and its outputs."""

    classifier: Classifier
    reference_logits: Tensor
    query_logits: Tensor
    history: dict[str, list[float]]
    """Each loss at each step, before weighting."""
