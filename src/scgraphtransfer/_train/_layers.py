"""Graph layers, each written once on the operations of `Graph`.

A layer is a function of its weights, so that a trained network is nothing but named arrays. No weight belongs to a
cell, and a node's output depends only on the nodes that it listens to, so new cells can be attached to a trained graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .._graph import Graph
from .._linalg import SparseMatrix
from .._recipe import Recipe

Weights = dict[str, Tensor]
Features = Tensor | SparseMatrix


@dataclass(frozen=True)
class Layer(ABC):
    """One kind of layer."""

    recipe: Recipe

    @abstractmethod
    def shapes(self, n_in: int, n_out: int) -> dict[str, tuple[int, ...]]:
        """Name the weights. Matrices start at random, and vectors at zero."""

    @abstractmethod
    def __call__(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        """Compute the output of every node."""

    def on_fixed_input(self, graph: Graph, features: Features) -> Callable[[Weights], Tensor]:
        """Prepare to be applied to the same input many times."""
        return lambda weights: self(weights, graph, features)


class Convolution(Layer):
    """The graph convolution of Kipf and Welling, optionally with a skip connection."""

    def propagate(self, graph: Graph, values: Tensor) -> Tensor:
        """Multiply by the symmetrically normalised adjacency matrix with self-loops."""
        scale = (graph.degree + self.recipe.self_loops).clamp(min=1).rsqrt()
        scaled = scale * values
        return scale * graph.sum(scaled).add(scaled, alpha=self.recipe.self_loops)

    def shapes(self, n_in: int, n_out: int) -> dict[str, tuple[int, ...]]:
        skip = {"own": (n_in, n_out), "bias": (n_out,)} if self.recipe.skip_connection else {}
        return {"neighbors": (n_in, n_out), **skip}

    def __call__(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        output = self.propagate(graph, features @ weights["neighbors"])
        return output + features @ weights["own"] + weights["bias"] if "own" in weights else output

    def on_fixed_input(self, graph: Graph, features: Features) -> Callable[[Weights], Tensor]:
        """Propagate once, unless that would make a sparse input dense."""
        if isinstance(features, SparseMatrix):
            return super().on_fixed_input(graph, features)
        propagated = self.propagate(graph, features)
        if not self.recipe.skip_connection:
            return lambda weights: propagated @ weights["neighbors"]
        both = torch.cat([propagated, features], 1)
        return lambda weights: torch.addmm(weights["bias"], both, torch.cat([weights["neighbors"], weights["own"]]))


LAYERS: dict[str, type[Layer]] = {"gcn": Convolution}
