"""How much more often each peak is open in each predicted type than in the other cells."""

from scipy.sparse import csr_array
from torch import Tensor

from .._embed import binarise
from .._linalg import row_sums
from .._runtime import Runtime

PRIOR_OPENINGS = 5.0
"""Each type is given this many openings of a peak at the rate of the other cells, so that chance ones count little."""


def peak_weights(counts: csr_array, probabilities: Tensor, runtime: Runtime) -> Tensor:
    """Compute shrunken log2 fold changes, as peaks by types, at equal depth."""
    open_peaks = binarise(counts)
    openings = runtime.sparse(open_peaks).T @ probabilities
    depths = runtime.tensor(row_sums(open_peaks)) @ probabilities
    others = openings.sum(1, keepdim=True) - openings
    expected = depths * (others + 1) / (depths.sum() - depths).clamp(min=1)
    # With few other cells it is their rate that is in doubt, and so the prior must weigh more.
    prior = PRIOR_OPENINGS * (depths / (depths.sum() - depths).clamp(min=1)).clamp(min=1)
    return ((openings + prior) / (expected + prior)).log2() * (openings.sum(1, keepdim=True) > 0)
