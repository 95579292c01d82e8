"""Ways to make the counts of different cells comparable."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from .._linalg import row_sums, with_values

LIBRARY_SIZE = 1e4
"""The total to which cells are scaled before logarithms are taken."""

SATURATION = 200.0
"""Beyond about this many open peaks a cell says no more, as the profiles of the types are then the larger error."""

MAX_SCALED = 10.0
"""Seurat's cap on a gene's standardised value."""


def effective_counts(depth: Tensor) -> Tensor:
    """Find how many independent counts each cell is worth, as a column."""
    return (depth / (1 + depth / SATURATION))[:, None]


def shares(counts: csr_array, totals: NDArray[np.float32] | None = None) -> csr_array:
    """Divide each cell by its total, by default over these features."""
    totals = row_sums(counts) if totals is None else totals
    return with_values(counts, counts.data, 1 / np.where(totals > 0, totals, 1))


def root_shares(counts: csr_array, totals: NDArray[np.float32] | None = None) -> csr_array:
    """Take the square root of each gene's share, which has about the same noise at every level of expression."""
    values = shares(counts, totals)
    np.sqrt(values.data, out=values.data)
    return values


def log_normalise(counts: csr_array, totals: NDArray[np.float32] | None = None) -> csr_array:
    """Scale each cell to `LIBRARY_SIZE` and take the logarithm of one more."""
    return log_shares(shares(counts, totals))


def log_shares(values: csr_array) -> csr_array:
    """Do the same to cells that are already divided by their totals."""
    return with_values(values, np.log1p(LIBRARY_SIZE * values.data))


def binarise(counts: csr_array) -> csr_array:
    """Mark each peak as open or closed."""
    return with_values(counts, np.ones(counts.nnz, dtype=np.float32))


def tf_idf(counts: csr_array) -> csr_array:
    """Weigh each cell's share of a peak by how rare the peak is, as Signac does."""
    rarity = counts.shape[0] / counts.sum(0)[counts.indices]
    return with_values(counts, np.log1p(LIBRARY_SIZE * shares(counts).data * rarity))


def standardise(values: Tensor, dim: int, *, correction: int = 1) -> Tensor:
    """Give each gene (`dim=0`) or cell (`dim=1`) a mean of zero and, unless it is constant, a deviation of one."""
    deviation, mean = torch.std_mean(values, dim, correction=correction, keepdim=True)
    return (values - mean) / torch.where(deviation > 0, deviation, 1)


def scale(values: Tensor) -> Tensor:
    """Standardise each gene, as Seurat does."""
    return standardise(values, 0).clamp(max=MAX_SCALED)
