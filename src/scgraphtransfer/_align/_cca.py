"""Canonical correlation as Seurat computes it, without the matrix of cells by cells."""

import torch
from torch import Tensor

from .._embed import standardise
from .._linalg import top_eigenvectors
from .._runtime import Runtime

N_ROUNDS = 8


def canonical_vectors(
    first: Tensor, second: Tensor, n_components: int, runtime: Runtime
) -> tuple[Tensor, Tensor, Tensor]:
    """Embed two sets of cells by their scaled genes. Also return the genes' loadings."""
    varies = (first.std(0) > 0) & (second.std(0) > 0)
    a, b = (standardise(values[:, varies], 1) for values in (first, second))
    gram = b.T @ b
    start = runtime.normal(len(a), n_components + 10)
    values, left = top_eigenvectors(lambda block: a @ (gram @ (a.T @ block)), start, n_components, N_ROUNDS)
    right = b @ (a.T @ left) / values.sqrt()
    return left, right, torch.where(varies[:, None], first.T @ left + second.T @ right, 0)
