"""Sparse matrices, and their products with dense tensors."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor


class SparseMatrix:
    """A constant sparse matrix on a device. Gradients pass through `matrix @ tensor`."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.host = matrix
        self.device = device
        self.shape: tuple[int, int] = matrix.shape
        self._columns = torch.as_tensor(matrix.indices, device=device)
        self._starts = torch.as_tensor(matrix.indptr, dtype=self._columns.dtype, device=device)
        self._values = torch.as_tensor(matrix.data, dtype=torch.float32, device=device)

    @cached_property
    def T(self) -> SparseMatrix:
        """The transpose, stored by rows too, which makes its products as quick."""
        return SparseMatrix(self.host.T.tocsr(), self.device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)

    def _times(self, dense: Tensor) -> Tensor:
        # A weighted bag of rows is a CSR product. Unlike `torch.sparse`, it is quick and deterministic on every device.
        return torch.nn.functional.embedding_bag(
            self._columns,
            dense.detach().contiguous(),
            self._starts,
            mode="sum",
            per_sample_weights=self._values,
            include_last_offset=True,
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:  # noqa: ANN401
        context.matrix = matrix
        return matrix._times(dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:  # noqa: ANN401
        return None, context.matrix.T._times(gradient)


def with_values(matrix: csr_array, values: NDArray[Any], row_factors: NDArray[Any] | None = None) -> csr_array:
    """Return a matrix with the same pattern and other values, with each row multiplied by its factor."""
    values = values.astype(np.float32, copy=False)
    if row_factors is not None:
        values = values * np.repeat(row_factors.astype(np.float32), np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def content_order(matrix: csr_array) -> NDArray[np.int64]:
    """Sort rows by what they hold, so that the order of the rows, and that of the columns, decides nothing."""
    pattern = csr_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)
    overlaps = pattern @ (np.ones(matrix.shape[0]) @ pattern)
    return np.lexsort((row_sums(matrix), overlaps, np.diff(matrix.indptr)))


def row_sums(matrix: csr_array) -> NDArray[np.float32]:
    """Sum each row."""
    return matrix @ np.ones(matrix.shape[1], dtype=np.float32)
