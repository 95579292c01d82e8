"""Graph layers, each written once on the operations of `Graph`.

A layer is a function of its weights, so that a trained network is nothing but named arrays. No weight belongs to a
cell, and a node's output depends only on the nodes that it listens to, so new cells can be attached to a trained graph.
"""

from ._attention import Attention
from ._chebyshev import Chebyshev
from ._convolution import Convolution
from ._hyperbolic import Hyperbolic
from ._layer import Features, Layer, Weights
from ._sage import Sage
from ._wavelet import Wavelet

LAYERS: dict[str, type[Layer]] = {
    "gcn": Convolution,
    "gat": Attention,
    "sage": Sage,
    "chebyshev": Chebyshev,
    "gwnn": Wavelet,
    "hyperbolic": Hyperbolic,
}

__all__ = ["LAYERS", "Features", "Layer", "Weights"]
