"""Find the reference's types in the query, without assuming that the two have the same composition.

The query is a mixture with one Gaussian for each type. A type's centre is where the reference expects it, plus a
displacement with a Gaussian process as its prior: all types may move together, similar types may move alike, and each
may move a little alone. So a type that the query lacks follows its relatives, rather than taking their cells.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .._linalg import group_means, one_hot, whitening
from .._recipe import Recipe
from .._x import x

N_ROUNDS = 12
"""Rounds of expectation and maximisation."""

N_RIGID_ROUNDS = 5
"""In these first rounds the types move only together. One that moved alone too early could take a relative's cells."""

RIDGE = 0.1
"""Added to the covariance, as a share of a typical variance."""

FIRST_RIDGE = 3.0
"""The same for the first guess, which must not rely on fine directions before the sides are aligned."""

PRIOR_CELLS = 20.0
"""The mean of this many cells is as uncertain as a displacement of variance one."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the reference says about the query."""

    centres: Tensor
    """Types by dimensions."""
    covariance: Tensor
    """Within types, up to a factor."""
    sizes: Tensor
    """The number of reference cells of each type."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Gaussians with one covariance."""

    centres: Tensor
    whitening: Tensor
    log_shares: Tensor

    def log_likelihoods(self, points: Tensor) -> Tensor:
        """Score each cell under each type, up to a constant for each cell."""
        middle = self.centres.mean(0)
        centres = (self.centres - middle) @ self.whitening
        return (points - middle) @ (self.whitening @ centres.T) - centres.square().sum(1) / 2

    def probabilities(self, points: Tensor) -> Tensor:
        """Find the probability of each type for each cell."""
        return (self.log_likelihoods(points) + self.log_shares).softmax(1)

    @classmethod
    def of(cls, points: Tensor, memberships: Tensor, ridge: float = RIDGE) -> Self:
        """Describe cells whose types are known, or probable."""
        centres = group_means(points, memberships)
        covariance = padded(within_covariance(points, memberships, centres), ridge)
        return cls(centres, whitening(covariance), _log_shares(memberships))


def within_covariance(points: Tensor, memberships: Tensor, centres: Tensor) -> Tensor:
    """Find the covariance of cells about the centres of their types."""
    middle = points.mean(0)
    points, centres = points - middle, centres - middle
    mixed = (memberships.T @ points).T @ centres
    own = centres.T @ (memberships.sum(0)[:, None] * centres)
    return (points.T @ (memberships.sum(1, keepdim=True) * points) - mixed - mixed.T + own) / memberships.sum()


def padded(covariance: Tensor, ridge: float) -> Tensor:
    """Add a share of the typical variance to every variance."""
    return covariance + ridge * covariance.diagonal().median().clamp(min=1e-12) * torch.eye(len(covariance)).to(
        covariance
    )


def fit_mixture(
    points: Tensor, expected: Expectation, recipe: Recipe, batches: Tensor | None = None
) -> tuple[Mixture, Tensor]:
    """Fit the mixture, and return it with the cells' probabilities. Each of the `batches` gets a shift of its own."""
    covariance = padded(expected.covariance, x("ridge", RIDGE))
    to_unit = whitening(covariance)
    displace = _Displacement(expected, to_unit, recipe)
    no_prior = torch.zeros_like(expected.sizes).masked_fill(expected.sizes == 0, -torch.inf)

    def refit(centres: Tensor, shape: Tensor, memberships: Tensor, query_share: float) -> Mixture:
        observed = within_covariance(points, memberships, centres)
        to_unit = whitening(shape)
        spread = ((observed @ to_unit) * to_unit).sum() / len(shape)
        blend = (1 - query_share) * spread * shape + query_share * observed
        return Mixture(centres, whitening(blend), no_prior + recipe.prior_weight * _log_shares(memberships))

    rough = padded(expected.covariance, x("ridge0", FIRST_RIDGE))
    mixture = Mixture(recipe.expected_slope * expected.centres, whitening(rough), no_prior)
    memberships = one_hot(mixture.probabilities(points).argmax(1), len(no_prior))
    in_batch = None if batches is None else one_hot(batches, int(batches.max()) + 1)
    for step in range(x("rounds", N_ROUNDS)):
        rigid = step < x("warm", N_RIGID_ROUNDS)
        centres = displace(group_means(points, memberships), memberships.sum(0), rigid=rigid)
        if in_batch is not None:
            residuals = points - memberships @ centres
            points = points - in_batch @ (group_means(residuals, in_batch) - residuals.mean(0))
        mixture = refit(centres, covariance, memberships, 0 if rigid else recipe.query_covariance)
        memberships = mixture.probabilities(points)
    return mixture, memberships


class _Displacement:
    """Estimates the centres of all types from the means of the cells that each has so far."""

    def __init__(self, expected: Expectation, to_unit: Tensor, recipe: Recipe) -> None:
        self._expected, self._to_unit, self._recipe = expected.centres.double(), to_unit.double(), recipe
        contrasts = (self._expected - self._expected.mean(0)) @ self._to_unit
        self._extent = contrasts.square().sum(1).mean().clamp(min=1e-12)
        self._together = torch.full((len(contrasts),) * 2, recipe.shift_variance).to(contrasts)
        alike = recipe.shared_variance * contrasts @ contrasts.T / self._extent
        self._apart = alike + recipe.type_variance * torch.eye(len(contrasts)).to(contrasts)

    def __call__(self, means: Tensor, sizes: Tensor, *, rigid: bool) -> Tensor:
        kernel = self._together if rigid else self._together + self._apart
        # However many cells a type has, its mean is somewhat off, as some of them are not its own.
        noise = PRIOR_CELLS / sizes.double().clamp(min=1e-6) + PRIOR_CELLS / (
            x("capf", 0.1) * sizes.sum() + x("cap0", 20)
        )
        precision = torch.linalg.inv(kernel + noise.diag())
        expected, observed = self._expected @ self._to_unit, means.double() @ self._to_unit
        weighted, prior = precision @ expected, x("sp", 0) + x("spr", 0.3) * self._extent
        slope = ((weighted * observed).sum() + prior * self._recipe.expected_slope) / (
            (weighted * expected).sum() + prior
        )
        centres = slope.clamp(min=0.05) * self._expected
        return (centres + kernel @ precision @ (means - centres)).float()


def _log_shares(memberships: Tensor) -> Tensor:
    sizes = memberships.sum(0) + x("alpha", 1.0)
    return (sizes / sizes.sum()).log()
