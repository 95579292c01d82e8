"""What all layers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from ..._graph import Graph
from ..._linalg import SparseMatrix
from ..._recipe import Recipe

Weights = dict[str, Tensor]
Shapes = dict[str, tuple[int, ...]]
Features = Tensor | SparseMatrix


@dataclass(frozen=True)
class Layer(ABC):
    """One kind of layer: a way to aggregate over the graph, and beside it a skip connection."""

    recipe: Recipe

    @property
    def has_skip(self) -> bool:
        """Whether there is also a bias, and weights for the node's own features."""
        return self.recipe.skip_connection

    def aggregation_shapes(self, n_in: int, n_out: int, *, hidden: bool) -> Shapes:
        """Name the weights that `aggregate` uses."""
        return {"neighbors": (n_in, n_out)}

    @abstractmethod
    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        """Compute the part of every node's output that comes through the graph."""

    def shapes(self, n_in: int, n_out: int, *, hidden: bool = False) -> Shapes:
        """Name the weights of a hidden or an output layer. Matrices start at random, and vectors at zero."""
        skip: Shapes = {"own": (n_in, n_out), "bias": (n_out,)} if self.has_skip else {}
        return self.aggregation_shapes(n_in, n_out, hidden=hidden) | skip

    def __call__(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        """Compute the output of every node."""
        output = self.aggregate(weights, graph, features)
        return output + features @ weights["own"] + weights["bias"] if self.has_skip else output

    def on_fixed_input(self, graph: Graph, features: Features) -> Callable[[Weights], Tensor]:
        """Prepare to be applied to the same input many times."""
        return lambda weights: self(weights, graph, features)

    def propagate(self, graph: Graph, values: Tensor) -> Tensor:
        """Multiply by the symmetrically normalised adjacency matrix with self-loops.

        A degree counts only the nodes that are listened to, so attaching a cell changes no other node's.
        """
        scale = (graph.degree + self.recipe.self_loops).clamp(min=1).rsqrt()
        scaled = scale * values
        return scale * graph.sum(scaled).add(scaled, alpha=self.recipe.self_loops)
