"""Score cells on all their peaks, by the types that a first round found in the query itself.

Gene activity sees only the peaks near the reference's genes, and the spectral embedding only the strongest patterns.
"""

import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._embed import Projection, binarise, effective_counts
from .._linalg import row_sums
from .._match import Genes, Peaks
from .._runtime import Runtime

PRIOR_OPENINGS = 3.0
"""Each type is given this many openings of every peak at the query's average rate."""


def second_round(
    counts: csr_array, features: Genes | Peaks, probabilities: Tensor, runtime: Runtime
) -> tuple[Projection, Tensor]:
    """Return the projection to a cell's log-likelihood ratios for one peak, and those of the given cells for all.

    Each of the given cells is scored as if it had been left out, or it would only confirm its own label.
    """
    open_peaks = runtime.sparse(binarise(counts))
    depth = runtime.tensor(row_sums(open_peaks.host))
    openings = open_peaks.T @ probabilities
    shares = depth @ probabilities / depth.sum()
    expected = openings.sum(1, keepdim=True) * shares

    def ratios(openings: Tensor, expected: Tensor) -> Tensor:
        return (openings.clamp(min=0) + PRIOR_OPENINGS) / (expected.clamp(min=0) + PRIOR_OPENINGS)

    ratio = ratios(openings, expected)
    totals = (openings.sum(1) @ ratio / depth.sum()).log()
    if_member, if_not = (open_peaks @ ratios(openings - own, expected - shares).log() for own in (1, 0))
    left_out = torch.lerp(if_not, if_member, probabilities) / depth.clamp(min=1)[:, None] - totals
    return Projection.of_open_peaks(features, ratio.log(), totals), effective_counts(depth) * left_out
