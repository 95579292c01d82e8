"""Score cells by the correlation of their log expression with each type's, on the genes that tell types apart.

Nothing here is estimated from the query, so a cell gets the same scores in any company. A platform changes each gene by
a factor of its own, which lowers a cell's correlation with every type and seldom changes their order.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from .._linalg import SparseMatrix, unit_rows, with_values

MARKERS_PER_PAIR = 20
"""Against each rival, a type names this many genes in which it is higher."""

N_RIVALS = 30
"""A type's rivals are the types most like it. Their markers also separate it from the more distant ones."""

PLATFORM_BIAS = 0.1
"""A platform or a condition can tilt the correlations of a whole type toward a relative by about this much."""


def marker_prior(correlations: Tensor, weight: float) -> Tensor:
    """Turn correlations into log-odds against each cell's best type.

    They grow with the square of a small gap, which a bias may explain and so the alignment may overrule, and in
    proportion to a large one.
    """
    gaps = correlations.amax(1, keepdim=True) - correlations
    return -weight * gaps.square() / (gaps + PLATFORM_BIAS)


@dataclass(frozen=True, eq=False)
class Markers:
    """The reference's types, as profiles of log expression."""

    profiles: Tensor
    """Types by genes."""
    is_marker: Tensor

    @classmethod
    def of(cls, log_of_means: Tensor, mean_of_logs: Tensor, has_cells: Tensor) -> Self:
        """Choose the markers from two summaries of each type.

        The log of the means is what a very deep cell would show, and the mean of the logs what one of the reference's
        depth does. The depth of later cells is not known, so a profile lies halfway.
        """
        profiles = (log_of_means + mean_of_logs) / 2
        known = profiles[has_cells]
        rivals = torch.cdist(known, known).topk(min(N_RIVALS + 1, len(known)), largest=False).indices
        is_marker = torch.zeros_like(profiles[0], dtype=torch.bool)
        for profile, others in zip(known, rivals, strict=True):
            excess, genes = (profile - known[others]).topk(min(MARKERS_PER_PAIR, len(profile)))
            is_marker[genes[excess > 0]] = True
        return cls(profiles, is_marker)

    def correlations(self, logs: csr_array, measured: NDArray[np.bool_]) -> Tensor:
        """Correlate each cell with each type, over the markers that were `measured`. An empty cell gets zeros."""
        used = self.is_marker.cpu().numpy() & measured
        weights = torch.as_tensor(used).to(self.profiles)
        average = weights / weights.sum().clamp(min=1)
        directions = unit_rows((self.profiles - (self.profiles @ average)[:, None]) * weights)
        sums = SparseMatrix(logs, weights.device) @ torch.cat([directions, weights[None]]).T
        squares = torch.as_tensor(with_values(logs, logs.data**2) @ used.astype(np.float32)).to(sums)
        # The floor keeps rounding errors from deciding for a cell whose markers are all alike.
        spread = torch.maximum(squares - sums[:, -1].square() / max(used.sum(), 1), 1e-3 * squares + 1e-12)
        return sums[:, :-1] * spread.rsqrt()[:, None]
