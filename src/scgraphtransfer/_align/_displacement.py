"""Find the reference's types in the query, without assuming that the two have the same composition.

The query is a mixture with one Gaussian for each type. A type's centre is where the reference expects it, plus a
displacement with a Gaussian process as its prior: all types may move together, similar types may move alike, and each
may move a little alone. So a type that the query lacks follows its relatives, rather than taking their cells.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._embed import type_weights
from .._linalg import group_means, one_hot, whitening
from .._recipe import Recipe
from ._mixture import Mixture, padded, within_covariance

N_ROUNDS = 10
"""Rounds of expectation and maximisation."""

N_RIGID_ROUNDS = 4
"""In these first rounds the types move only together. One that moved alone too early could take a relative's cells."""

RIDGE = 1.0
"""Added to the reference's covariance, as a share of a typical variance: its fine directions do not carry over."""

PRIOR_CELLS = 20.0
"""The mean of this many cells is as uncertain as a displacement of variance one."""

MAX_SHARE = 0.1
"""No type counts as more than this share of the query, so that a common one does not speak for all."""

SMALL_TYPE_PENALTY = 20.0
"""In the rigid rounds a type's log-likelihood falls by this, over its number of reference cells.

The centre of a few cells is poorly known and lies near the middle, where it would take every cell that fits badly.
"""

SECOND_START_SLOPE = 0.65
"""The second start has the reference's composition around the query's mean, and types this much closer together."""

DISPLACEMENT_PENALTY = 0.02
"""Between two starts, the cost in log-likelihood of moving a cell's type by one standard deviation."""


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


def fit_mixture(
    points: Tensor, expected: Expectation, recipe: Recipe, batches: Tensor | None = None
) -> tuple[Mixture, Tensor]:
    """Fit the mixture, and return it with the cells' probabilities. Each of the `batches` gets a shift of its own."""
    starts = [recipe.expected_slope * expected.centres]
    if recipe.second_start:
        shares = expected.sizes / expected.sizes.sum()
        starts.append(SECOND_START_SLOPE * (expected.centres - shares @ expected.centres) + points.mean(0))
    fits = [_fit_from(centres, points, expected, recipe, batches) for centres in starts]
    return max(fits, key=lambda fit: fit[2])[:2]


def _fit_from(
    centres: Tensor, points: Tensor, expected: Expectation, recipe: Recipe, batches: Tensor | None
) -> tuple[Mixture, Tensor, float]:
    """Fit from one start. Also return the likelihood for each cell, less a penalty for moving the types far."""
    shape = expected.shape
    to_unit = whitening(shape)
    displace = Displacement(expected, to_unit, recipe)
    in_batch = None if batches is None else one_hot(batches, int(batches.max()) + 1)
    possible = torch.zeros_like(expected.sizes).masked_fill(expected.sizes == 0, -torch.inf)
    cautious = possible - SMALL_TYPE_PENALTY / expected.sizes.clamp(min=1)

    memberships = one_hot(Mixture(centres, to_unit, cautious).probabilities(points).argmax(1), len(centres))
    log_shares = recipe.reference_prior * expected.sizes.clamp(min=1).log()
    for step in range(N_ROUNDS + 1):
        rigid = step <= N_RIGID_ROUNDS
        if step:
            sizes = memberships.sum(0)
            centres = displace(group_means(points, memberships), sizes, rigid=rigid)
            log_shares = ((sizes + 1) / len(points)).log()
        if step and in_batch is not None:
            residuals = points - memberships @ centres
            points = points - in_batch @ (group_means(residuals, in_batch) - residuals.mean(0))
        # Scatter about centres that are still wrong shows where types have moved, and so which directions to distrust.
        observed = within_covariance(points, memberships, centres)
        spread = ((observed @ to_unit) * to_unit).sum() / len(shape)
        share = recipe.rigid_query_covariance if rigid else recipe.query_covariance
        covariance = torch.lerp(spread.clamp(min=1e-12) * shape, observed, share)
        mixture = Mixture(centres, whitening(covariance), log_shares + (cautious if rigid else possible))
        memberships = mixture.probabilities(points)
    moved = memberships.mean(0) @ ((centres - expected.centres) @ to_unit).square().sum(1)
    return mixture, memberships, float(mixture.log_density(points).mean() - DISPLACEMENT_PENALTY * moved)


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
        noise = PRIOR_CELLS / sizes.double().clamp(min=1e-6) + PRIOR_CELLS / (MAX_SHARE * sizes.sum() + PRIOR_CELLS)
        precision = torch.linalg.inv(kernel + noise.diag())
        expected, observed = self._expected @ self._to_unit, means.double() @ self._to_unit
        weighted, prior = precision @ expected, self._slope_precision
        slope = ((weighted * observed).sum() + prior * self._slope) / ((weighted * expected).sum() + prior)
        centres = slope.clamp(min=0.05) * self._expected
        return (centres + kernel @ precision @ (means - centres)).float()
