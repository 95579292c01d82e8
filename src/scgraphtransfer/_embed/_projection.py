"""Linear maps from counts to coordinates, which also take samples with other columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from .._linalg import with_values
from .._match import Genes, Peaks, carry
from .._runtime import Runtime
from ._normalise import binarise, shares

Values = Literal["root", "open", "linear"]
"""Whether the square roots of the shares are used, or peaks are first read as open or closed, or neither."""

Projector = Callable[[csr_array], tuple[Tensor, Tensor]]
"""From counts to coordinates and depths."""


@dataclass(frozen=True, eq=False)
class Projection:
    """A cell's coordinates are its shares of some inputs, times the loadings, less the origin."""

    features: Genes | Peaks
    inputs: csr_array
    """Features by the rows of `loadings`: which features are summed into each."""
    depth_weights: np.ndarray
    """What each feature's count adds to a cell's depth, of which the shares are taken."""
    values: Values
    loadings: Tensor
    origin: Tensor

    @classmethod
    def of_open_peaks(cls, features: Genes | Peaks, loadings: Tensor, origin: Tensor) -> Self:
        """Make the projection that has a row of loadings for each feature."""
        every = eye_array(len(features), dtype=np.float32, format="csr")
        return cls(features, every, np.ones(len(features), np.float32), "open", loadings, origin)

    def columns(self, features: Genes | Peaks) -> tuple[csr_array, np.ndarray]:
        """Give `inputs` and `depth_weights` for the columns of one sample."""
        to_known = carry(self.features, features, needed=np.diff(self.inputs.indptr) > 0)
        return to_known @ self.inputs, to_known @ self.depth_weights

    def of_shares(self, values: csr_array, runtime: Runtime) -> Tensor:
        """Project the shares of the inputs, where `values` is "root"."""
        return runtime.sparse(with_values(values, np.sqrt(values.data))) @ self.loadings - self.origin

    def of(self, features: Genes | Peaks, runtime: Runtime) -> Projector:
        """Prepare for the columns of one sample."""
        inputs, depth_weights = self.columns(features)

        if self.values == "root":

            def project_roots(counts: csr_array) -> tuple[Tensor, Tensor]:
                depth = counts @ depth_weights
                return self.of_shares(shares(counts @ inputs, depth), runtime), runtime.tensor(depth)

            return project_roots

        # These maps are linear throughout, so the loadings can be moved to the sample's columns once.
        loadings = torch.cat([runtime.sparse(inputs) @ self.loadings, runtime.tensor(depth_weights)[:, None]], 1)

        def project(counts: csr_array) -> tuple[Tensor, Tensor]:
            sums = runtime.sparse(binarise(counts) if self.values == "open" else counts) @ loadings
            depth = sums[:, -1:]
            return torch.where(depth > 0, sums[:, :-1] / depth - self.origin, 0), depth[:, 0]

        return project
