"""Score smoothed accessibility by its direction toward each type's profile.

How strongly a type's markers open varies several-fold between types, so only the direction counts. The coordinates
have an origin that does not depend on the query's composition, but is somewhat off. All types share that error, so it
is removed as far as there are several to show it.
"""

import torch
from torch import Tensor

from .._linalg import group_means, softmax, unit_rows

N_ROUNDS = 6

CONCENTRATION = 20.0
"""The log-odds that a cosine is worth."""

FEW_CELLS = 10
"""A type with this many cells counts half in the error of the origin."""

PRIOR_TYPES = 1.0
"""That error is estimated as if this many more types showed none."""


def direction_fit(points: Tensor, centres: Tensor) -> Tensor:
    """Find the cosine of each cell with each type's centre, raised for the types that are common among these cells."""
    directions, error, common = unit_rows(centres), torch.zeros_like(centres[0]), torch.zeros_like(centres[:, 0])
    for _ in range(N_ROUNDS):
        fit = unit_rows(points - error) @ directions.T + common
        memberships = softmax(CONCENTRATION * fit)
        sizes, means = memberships.sum(0), group_means(points, memberships)
        sideways = means - (means * directions).sum(1, keepdim=True) * directions
        weights = sizes / (sizes + FEW_CELLS)
        error, common = weights @ sideways / (weights.sum() + PRIOR_TYPES), sizes.log1p() / CONCENTRATION
    return fit
