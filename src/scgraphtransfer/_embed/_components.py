"""The main axes along which cells vary, found without a dense matrix of cells by cells or by peaks."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._linalg import SparseMatrix, one_hot, row_sums, top_eigenvectors, with_values
from .._runtime import Runtime

SPARE_VECTORS = 2
"""Krylov iteration runs on this many more vectors than it returns."""

AXIS_ROUNDS = 2
"""Rounds of Krylov iteration for principal axes, of which only the span matters."""

RARITY_POWER = 0.6
"""A peak is weighted by the number of cells in which it is open, to minus this power..."""

RARITY_FLOOR = 0.25
"""...after adding this share of the mean number, so that the rarest peaks, which are noise, do not dominate."""

DEPTH_POWER = 0.4
"""A cell is weighted by its number of open peaks, to minus this power."""


def singular_vectors(
    matrix: SparseMatrix | Tensor, n_vectors: int, runtime: Runtime, *, n_rounds: int = 8
) -> tuple[Tensor, Tensor]:
    """Approximate the largest singular values of a matrix, and its left singular vectors."""
    start = runtime.normal(matrix.shape[0], n_vectors + SPARE_VECTORS)
    values, vectors = top_eigenvectors(lambda block: matrix @ (matrix.T @ block), start, n_vectors, n_rounds)
    return values.sqrt(), vectors


def within_group_axes(values: SparseMatrix, groups: Tensor, n_axes: int, runtime: Runtime) -> Tensor:
    """Find the principal axes of cells about the means of their groups, as features by axes."""
    members = one_hot(groups, int(groups.max()) + 1)
    members = members * members.sum(0).clamp(min=1).rsqrt()

    def covariance(block: Tensor) -> Tensor:
        scores = values @ block
        return values.T @ (scores - members @ (members.T @ scores))

    start = covariance(runtime.normal(values.shape[1], n_axes + SPARE_VECTORS))
    return top_eigenvectors(covariance, start, n_axes, AXIS_ROUNDS)[1]


def spectral_loadings(open_peaks: csr_array, n_components: int, runtime: Runtime) -> Tensor:
    """Embed cells by the overlap of their open peaks, and return the peaks' loadings.

    Components are weighted by their eigenvalues, so the weak ones, which are mostly noise, count for little.
    """
    frequency = open_peaks.T @ np.ones(open_peaks.shape[0], dtype=np.float32)
    rarity = np.where(frequency > 0, (frequency + RARITY_FLOOR * frequency[frequency > 0].mean()) ** -RARITY_POWER, 0)
    rarity = rarity.astype(np.float32)
    cell_weights = np.maximum(np.diff(open_peaks.indptr), 1) ** -DEPTH_POWER
    weighted = with_values(open_peaks, rarity[open_peaks.indices], cell_weights)
    matrix = runtime.sparse(weighted)
    # A cell's overlap with itself is large and says nothing, and the average profile only measures depth.
    own_overlap = runtime.tensor(row_sums(with_values(weighted, weighted.data**2)))[:, None]
    average = torch.nn.functional.normalize(runtime.tensor(frequency * rarity)[:, None], dim=0)

    def to_peaks(block: Tensor) -> Tensor:
        loadings = matrix.T @ block
        return loadings.addmm_(average, average.T @ loadings, alpha=-1)

    # In shallow data the components stand out less from the noise, and so take more rounds, which are cheaper there.
    n_rounds = int(np.clip(120 * (open_peaks.shape[0] / max(open_peaks.nnz, 1)) ** 0.5, 4, 12))
    start = runtime.normal(open_peaks.shape[0], n_components + SPARE_VECTORS)
    values, vectors = top_eigenvectors(
        lambda block: matrix @ to_peaks(block) - own_overlap * block, start, n_components, n_rounds
    )
    if not len(values):  # A handful of cells can have nothing in common beyond the average.
        return torch.zeros_like(average)
    shrink = values / (values + own_overlap.mean())
    return runtime.tensor(rarity)[:, None] * to_peaks(vectors * shrink)
