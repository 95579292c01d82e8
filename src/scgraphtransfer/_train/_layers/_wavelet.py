"""`network="gwnn"`."""

import torch
from torch import Tensor

from ..._graph import Graph
from ._layer import Features, Layer, Shapes, Weights

SCALES = (1.0, 3.0)
"""The diffusion times of the heat kernels that part the spectrum into bands."""

ORDER = 4
"""The degree of the polynomials that stand for the heat kernels."""

FIRST_GAINS = (0.0, 0.5, 1.0)
"""The gain of each band before training, from the finest to the smoothest."""


class Wavelet(Layer):
    """The graph wavelet layer of Xu and others: transform, filter, and transform back.

    Their filter has a weight for each cell, which a new cell would lack. Here it is a function of the spectrum. Such a
    filter commutes with a single wavelet, which would cancel against its inverse, so the transform has several bands,
    and the filter a gain for each band and output.
    """

    def aggregation_shapes(self, n_in: int, n_out: int, *, hidden: bool) -> Shapes:
        return {"neighbors": (n_in, n_out)} | {f"gain_{band}": (n_out,) for band in range(len(FIRST_GAINS))}

    def aggregate(self, weights: Weights, graph: Graph, features: Features) -> Tensor:
        gains = torch.stack([first + weights[f"gain_{band}"] for band, first in enumerate(FIRST_GAINS)])
        # Transform, filter and inverse are together one polynomial for each output.
        coefficients = _wavelets().to(gains).T @ gains
        power = features @ weights["neighbors"]
        output = coefficients[0] * power
        for coefficient in coefficients[1:]:
            power = self.propagate(graph, power)
            output = output.addcmul(coefficient, power)
        return output


def _wavelets() -> Tensor:
    """Give each band as the coefficients of a polynomial in the normalised adjacency matrix.

    The bands are the differences between ever smoother heat kernels, and last the smoothest kernel itself. They add up
    to the identity, so their sum is the exact inverse of the transform, at any order and on a directed graph too.
    """
    powers = torch.arange(ORDER + 1)
    series = torch.tensor([0, *SCALES])[:, None] ** powers / (powers + 1).lgamma().exp()
    kernels = series / series.sum(1, keepdim=True)
    return torch.cat([kernels[:-1] - kernels[1:], kernels[-1:]])
