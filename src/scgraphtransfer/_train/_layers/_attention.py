"""`network="gat"`."""

import math

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, pad

from ..._graph import Graph
from ._layer import Features, Layer, Shapes, Weights

N_HEADS = 2
"""The heads that share the width of a hidden layer, or fewer if they do not divide it. An output layer has one."""

NEGATIVE_SLOPE = 0.2
"""The slope of the rectifier on negative attention scores."""


class Attention(Layer):
    """The graph attention of Veličković and others, over each node and its neighbours."""

    def aggregation_shapes(self, n_in: int, n_out: int, *, hidden: bool) -> Shapes:
        n_heads = math.gcd(N_HEADS, n_out) if hidden else 1
        by_head = n_heads, n_out // n_heads
        return {"neighbors": (n_in, n_out), "receiver": by_head, "sender": by_head}

    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        heads = (features @ weights["neighbors"]).chunk(len(weights["sender"]), 1)
        parts = zip(heads, weights["receiver"], weights["sender"], strict=True)
        return torch.cat([_attend(graph.with_self_loops, *head) for head in parts], 1)


def _attend(graph: Graph, values: Tensor, receiver: Tensor, sender: Tensor) -> Tensor:
    # The dot product of (a, 1) and (1, b) adds the receiver's score a to the sender's score b.
    received = pad(values @ receiver[:, None], (0, 1), value=1.0)
    sent = pad(values @ sender[:, None], (1, 0), value=1.0)
    return graph.sum(values, graph.softmax(leaky_relu(graph.dot(received, sent), NEGATIVE_SLOPE)))
