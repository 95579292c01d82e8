"""A mixture of Gaussians with one covariance, and one component for each type."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .._linalg import group_means, softmax, whitening

RIDGE = 0.1
"""Added to a covariance, as a share of its typical variance."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Where each type lies, how cells scatter about it, and how common it is."""

    centres: Tensor
    whitening: Tensor
    log_shares: Tensor

    @classmethod
    def of(cls, points: Tensor, memberships: Tensor, ridge: float = RIDGE) -> Self:
        """Describe cells whose types are known, or probable."""
        centres, sizes = group_means(points, memberships), memberships.sum(0)
        covariance = padded(within_covariance(points, memberships, centres), ridge)
        return cls(centres, whitening(covariance), (sizes / sizes.sum()).log())

    def log_likelihoods(self, points: Tensor) -> Tensor:
        """Score each cell under each type, up to a constant for each cell."""
        middle = self.centres.mean(0)
        centres = (self.centres - middle) @ self.whitening
        return (points - middle) @ (self.whitening @ centres.T) - centres.square().sum(1) / 2

    def log_density(self, points: Tensor, prior: Tensor | float = 0.0) -> Tensor:
        """Score each cell under the whole mixture, up to a constant that is the same for any mixture."""
        offsets = ((points - self.centres.mean(0)) @ self.whitening).square().sum(1) / 2
        scores = self.log_likelihoods(points) + self.log_shares.log_softmax(0) + prior
        return scores.logsumexp(1) - offsets + self.whitening.diagonal().log().sum()

    def probabilities(self, points: Tensor, prior: Tensor | float = 0.0) -> Tensor:
        """Find the probability of each type for each cell, given the log-likelihoods of any `prior` evidence."""
        return softmax(self.log_likelihoods(points) + self.log_shares + prior)


def within_covariance(points: Tensor, memberships: Tensor, centres: Tensor) -> Tensor:
    """Find the covariance of cells about the centres of their types."""
    # Both terms are sums of squares, so rounding cannot leave a negative variance, however few the cells.
    residuals = points - memberships @ centres
    shared = (memberships.T @ memberships).fill_diagonal_(0).double()
    doubt = centres.double().T @ (shared.sum(0).diag() - shared) @ centres.double()
    return (residuals.T @ residuals + doubt.float()) / len(points)


def padded(covariance: Tensor, ridge: float) -> Tensor:
    """Add a share of the typical variance to every variance."""
    typical = covariance.diagonal().median().clamp(min=1e-12)
    return covariance + ridge * typical * torch.eye(len(covariance)).to(covariance)
