"""How far the reference's types may have moved in a query.

A type's centre is where the reference expects it, plus a displacement with a Gaussian process as its prior: all types
may move together, similar types may move alike, and each may move a little alone. So a type that the query lacks
follows its relatives, rather than taking their cells.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._embed import type_weights
from .._linalg import group_means, whitening
from .._recipe import Recipe
from ._mixture import padded

RIDGE = 1.0
"""Added to the reference's covariance, as a share of a typical variance: its fine directions do not carry over."""

PRIOR_CELLS = 20.0
"""The mean of this many cells is as uncertain as a displacement of variance one..."""

MAX_PRIOR_SHARE = 0.1
"""...or of this share of a small query, whose types could otherwise hardly move at all."""

MAX_SHARE = 0.1
"""No type counts as more than this share of the query, so that a common one does not speak for all."""

PLATFORM_MOVE = 60.0
"""A squared displacement, in variances within types. Halves of one study have about 1, and two platforms 100."""

FEW_CELLS = 50
"""Fewer cells cannot show that their types have stayed, and their neighbours are often of other types."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the reference says about the query."""

    centres: Tensor
    """Types by dimensions."""
    covariance: Tensor
    """Within types, up to a factor."""
    sizes: Tensor
    """The number of reference cells of each type."""

    @property
    def weights(self) -> Tensor:
        """How much each type counts in an average over types."""
        return type_weights(self.sizes)

    @property
    def shape(self) -> Tensor:
        """The covariance, without the fine directions that do not carry over."""
        return padded(self.covariance, RIDGE)


def authority(points: Tensor, memberships: Tensor, expected: Expectation) -> float:
    """Say from 0 to 1 how much the types have moved, and so how far the mixture knows better than the reference.

    Where they have not, the reference's cells show the borders between types more truly than Gaussians do.
    """
    if len(points) < FEW_CELLS:
        return 1.0
    sizes, to_unit = memberships.sum(0), whitening(expected.shape)
    squares = ((group_means(points, memberships) - expected.centres) @ to_unit).square().sum(1)
    by_chance = len(to_unit) * (1 / sizes.clamp(min=1) + 1 / expected.sizes.clamp(min=1))
    moved = max(float(sizes @ (squares - by_chance)) / len(points), 0)
    return moved**2 / (moved**2 + PLATFORM_MOVE**2)


class Displacement:
    """Estimates the centres of all types from the means of the cells that each has so far."""

    def __init__(self, expected: Expectation, to_unit: Tensor, recipe: Recipe) -> None:
        self._expected, self._to_unit, self._slope = expected.centres.double(), to_unit.double(), recipe.expected_slope
        contrasts = (self._expected - self._expected.mean(0)) @ self._to_unit
        extent = contrasts.square().sum(1).mean().clamp(min=1e-12)
        self._slope_precision = recipe.slope_certainty * extent
        self._together = torch.full((len(contrasts),) * 2, recipe.shift_variance).to(contrasts)
        alike = recipe.shared_variance * contrasts @ contrasts.T / extent
        self._apart = alike + recipe.type_variance * torch.eye(len(contrasts)).to(contrasts)

    def __call__(self, means: Tensor, sizes: Tensor, *, rigid: bool) -> Tensor:
        kernel = self._together if rigid else self._together + self._apart
        precision = _precision(kernel, sizes)
        expected, observed = self._expected @ self._to_unit, means.double() @ self._to_unit
        weighted, prior = precision @ expected, self._slope_precision
        slope = ((weighted * observed).sum() + prior * self._slope) / ((weighted * expected).sum() + prior)
        centres = slope.clamp(min=0.05) * self._expected
        return (centres + kernel @ precision @ (means - centres)).float()

    def unexplained(self, centres: Tensor, sizes: Tensor) -> Tensor:
        """Find the squared distance of each centre from where the displacements of all other types would put it."""
        precision = _precision(self._together + self._apart, sizes)
        residuals = precision @ (centres - self._expected) @ self._to_unit / precision.diagonal()[:, None]
        return residuals.square().sum(1).float()


def _precision(kernel: Tensor, sizes: Tensor) -> Tensor:
    """Invert the covariance among the observed displacements of types with so many cells."""
    prior_cells = (MAX_PRIOR_SHARE * sizes.sum()).clamp(1, PRIOR_CELLS)
    noise = prior_cells / sizes.double().clamp(min=1e-6) + prior_cells / (MAX_SHARE * sizes.sum() + prior_cells)
    return torch.linalg.inv(kernel + noise.diag())
