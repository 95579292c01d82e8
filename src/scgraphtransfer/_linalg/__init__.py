"""Linear algebra that the stages share, in torch, so that it runs on any device."""

from ._dense import group_means, one_hot, orthonormal_outside, softmax, top_eigenvectors, unit_rows, whitening
from ._sparse import SparseMatrix, content_order, row_sums, with_values

__all__ = [
    "SparseMatrix",
    "content_order",
    "group_means",
    "one_hot",
    "orthonormal_outside",
    "row_sums",
    "softmax",
    "top_eigenvectors",
    "unit_rows",
    "whitening",
    "with_values",
]
