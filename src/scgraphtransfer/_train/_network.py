"""A network of two graph layers."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .._graph import Graph
from .._runtime import Runtime
from ._layers import Features, Layer, Weights


@dataclass(frozen=True, eq=False)
class Network:
    """A hidden layer, and on top of it one output layer or, in a variational encoder, two."""

    layer: Layer
    weights: list[Weights]

    @classmethod
    def create(cls, layer: Layer, n_in: int, n_out: int, runtime: Runtime, *, n_outputs: int = 1) -> Self:
        """Draw the first weights."""
        if torch.is_inference_mode_enabled():
            raise RuntimeError("A network cannot be trained inside `torch.inference_mode()`. Make the call outside it.")
        n_hidden = layer.recipe.n_hidden
        layers = [layer.shapes(n_in, n_hidden, hidden=True), *[layer.shapes(n_hidden, n_out)] * n_outputs]
        return cls(layer, [{name: _initial(shape, runtime) for name, shape in shapes.items()} for shapes in layers])

    @property
    def parameters(self) -> list[Tensor]:
        """Everything that is trained."""
        return [weight for weights in self.weights for weight in weights.values()]

    def on(self, graph: Graph, features: Features) -> Forward:
        """Prepare to run on one graph."""
        return Forward(self, graph, features)


class Forward:
    """Runs a network, with its weights as they are at the time, on a fixed graph."""

    def __init__(self, network: Network, graph: Graph, features: Features) -> None:
        self._network, self._graph = network, graph
        self._first = network.layer.on_fixed_input(graph, features)

    def __call__(self) -> list[Tensor]:
        first, *outputs = self._network.weights
        hidden = self._first(first).relu()
        return [self._network.layer(weights, self._graph, hidden) for weights in outputs]


def _initial(shape: tuple[int, ...], runtime: Runtime) -> Tensor:
    weight = torch.zeros(shape)
    if len(shape) == 2:
        torch.nn.init.xavier_uniform_(weight, generator=runtime.generator)
    return weight.to(runtime.device).requires_grad_()
