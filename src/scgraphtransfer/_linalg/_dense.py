"""Small routines on dense tensors."""

from collections.abc import Callable

import torch
from torch import Tensor

TINY = 1e-6
"""Added to sums of soft counts, so that an empty group has a mean of zero."""


def unit_rows(points: Tensor) -> Tensor:
    """Scale each row to unit length. Rows of zeros stay."""
    return torch.nn.functional.normalize(points, dim=1)


def softmax(logits: Tensor) -> Tensor:
    """Turn each row of logits into probabilities."""
    # Over the first axis torch works on many cells at once; over a short last axis it is several times slower.
    # Without the floor, probabilities become denormal numbers, which make every later product many times slower.
    return torch.threshold_(logits.T.softmax(0), 1e-12, 0).T


def one_hot(codes: Tensor, n_groups: int) -> Tensor:
    """Turn group numbers into rows of memberships. A negative number belongs to no group."""
    return (codes[:, None] == torch.arange(n_groups, device=codes.device)).float()


def group_means(points: Tensor, memberships: Tensor) -> Tensor:
    """Average the points of each group, given cells by groups of weights."""
    return memberships.T @ points / (memberships.sum(0)[:, None] + TINY)


def whitening(covariance: Tensor, ridge: float = 1e-4) -> Tensor:
    """Find the matrix that takes points of this covariance to unit covariance.

    `ridge` is added to the diagonal, as a share of its mean.
    """
    identity = torch.eye(len(covariance), dtype=torch.float64, device=covariance.device)
    padded = covariance.double() + (ridge * covariance.diagonal().mean() + 1e-20) * identity
    return torch.linalg.solve_triangular(torch.linalg.cholesky(padded), identity, upper=False).T.float()


def top_eigenvectors(
    operator: Callable[[Tensor], Tensor], start: Tensor, n_vectors: int, n_rounds: int
) -> tuple[Tensor, Tensor]:
    """Approximate the largest eigenvalues of a symmetric operator, and their vectors, by block Krylov iteration.

    The operator is applied `n_rounds` times, to blocks as wide as `start`. Fewer than `n_vectors` come back if the
    operator has lower rank.
    """
    basis = images = start[:, :0]
    block = start
    for _ in range(n_rounds):
        block = orthonormal_outside(block, basis)
        if not block.shape[1]:
            break
        image = operator(block)
        basis, images = torch.cat([basis, block], 1), torch.cat([images, image], 1)
        block = image
    values, vectors = torch.linalg.eigh((basis.T @ images).double())
    top = values.argsort(descending=True)[:n_vectors]
    top = top[values[top] > 1e-6 * values.abs().sum() / max(len(values), 1)]
    return values[top].float(), _signed(basis @ vectors[:, top].float())


def orthonormal_outside(block: Tensor, basis: Tensor) -> Tensor:
    """Find an orthonormal basis of the part of a block that lies outside an orthonormal basis."""
    for again in (False, True):  # The second pass removes the first one's rounding errors.
        size = block.square().sum()
        block = block - basis @ (basis.T @ block)
        values, vectors = torch.linalg.eigh(block.double().T @ block.double())
        kept = values > 1e-10 * size
        change = vectors[:, kept] / values[kept].sqrt()
        # The second pass has equal eigenvalues, so its vectors are a rotation that rounding chose. Undo it.
        block = block @ (change @ vectors.T if again and kept.all() else change).float()
    return _signed(block)


def _signed(vectors: Tensor) -> Tensor:
    """Choose the sign of each column, which would otherwise depend on rounding."""
    return torch.where(vectors.pow(3).sum(0) < 0, -vectors, vectors)
