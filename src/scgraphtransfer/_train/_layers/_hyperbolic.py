"""`network="hyperbolic"`."""

from torch import Tensor

from ..._graph import Graph
from ._layer import Features, Layer, Shapes, Weights

CURVATURE = 1.0
"""How strongly the Poincaré ball is curved. Its radius is one over the root of this."""

MAX_RADIUS = 1 - 0.004
"""Points stay within this share of the ball's radius, as single precision fails at the rim."""

_SHORTEST = 1e-6


class Hyperbolic(Layer):
    """The hyperbolic graph convolution of Chami and others, with a fixed curvature and no attention.

    Inputs and outputs are vectors in the tangent space at the origin, which is where their network multiplies by a
    matrix, averages neighbours and rectifies. The translation between the first two takes place on the ball.
    """

    def aggregation_shapes(self, n_in: int, n_out: int, *, hidden: bool) -> Shapes:
        return {"neighbors": (n_in, n_out), "translation": (n_out,)}

    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        points = _mobius_add(_to_ball(features @ weights["neighbors"]), _to_ball(weights["translation"]))
        return graph.mean(_to_tangent(points))


def _to_ball(vectors: Tensor) -> Tensor:
    """Apply the exponential map at the origin, and measure the result in radii of the ball."""
    length = _length(vectors)
    return vectors * ((CURVATURE**0.5 * length).tanh().clamp(max=MAX_RADIUS) / length)


def _to_tangent(points: Tensor) -> Tensor:
    """Undo `_to_ball`."""
    radius = _length(points)
    return points * (radius.clamp(max=MAX_RADIUS).atanh() / (CURVATURE**0.5 * radius))


def _mobius_add(points: Tensor, shift: Tensor) -> Tensor:
    """Translate points of the unit ball."""
    product, squares, shift_square = points @ shift[:, None], points.square().sum(1, keepdim=True), shift @ shift
    moved = (1 + 2 * product + shift_square) * points + (1 - squares) * shift
    return moved / (1 + 2 * product + squares * shift_square)


def _length(vectors: Tensor) -> Tensor:
    return vectors.norm(dim=-1, keepdim=True).clamp(min=_SHORTEST)
