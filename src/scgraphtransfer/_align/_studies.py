"""Find studies that were joined into one query with no `batch_key`.

A mixture has one place for each type. Given two, it lends the second to a related type. The sign of two studies is that
several types each fall into two groups, along the same direction.
"""

import torch
from torch import Tensor

from .._linalg import group_means, one_hot, whitening
from .._recipe import Recipe
from ._displacement import Expectation
from ._mixture import Mixture
from ._mixture_fit import fit_mixture

MIN_GAP = 4.0
"""The two groups must be this many standard deviations apart. Halving one Gaussian gives 2.7, and a flat spread 3.5."""

MIN_CELLS = 20
"""At least two types must have this many cells in each group..."""

MIN_TYPE_GAP = 0.75
"""...and must themselves differ by this share of the gap between the groups."""

MAX_SPLITS = 2
"""Each group may be split again, up to this depth."""

_N_ROUNDS = 8


def fit_studies(
    points: Tensor, marker_fit: Tensor, expected: Expectation, recipe: Recipe, splits: int = MAX_SPLITS
) -> tuple[Mixture, Tensor]:
    """Fit the mixture. If the cells turn out to be of several studies, take their probabilities from a fit of each."""
    mixture, memberships = fit_mixture(points, marker_fit, expected, recipe)
    n_types, divisible = len(expected.sizes), splits and len(points) >= 4 * MIN_CELLS
    groups = _two_groups(points @ whitening(expected.shape), marker_fit.argmax(1), n_types) if divisible else None
    if groups is None:
        return mixture, memberships
    apart = torch.empty_like(memberships)
    for cells in (groups, ~groups):
        apart[cells] = fit_studies(points[cells], marker_fit[cells], expected, recipe, splits - 1)[1]
    # Where the markers had joined two lineages, the groups turn out to have no types in common.
    if (torch.minimum(apart[groups].sum(0), apart[~groups].sum(0)) >= MIN_CELLS).sum() < 2:
        return mixture, memberships
    return fit_mixture(points, marker_fit, expected, recipe, known=apart)[0], apart


def _two_groups(points: Tensor, labels: Tensor, n_types: int) -> Tensor | None:
    """Describe each cell as its type's mean plus its group's, from a split along the main axis within types."""
    members = one_hot(labels, n_types)
    residuals = points - members @ group_means(points, members)
    axis = torch.linalg.eigh((residuals.T @ residuals).double())[1][:, -1].float()
    groups = (residuals @ axis > 0).float()[:, None]
    for _ in range(_N_ROUNDS):
        within_types = groups - members @ group_means(groups, members)
        axis = residuals.T @ within_types / within_types.square().sum().clamp(min=1e-6)
        along = (points - points.mean(0)) @ axis / axis.square().sum().clamp(min=1e-12)
        # The types are taken to be alike along this axis, or one that a single study holds could not be placed.
        ends = group_means(along, torch.cat([groups, 1 - groups], 1))
        groups = (along > ends.mean()).float()
    sides = torch.cat([groups, 1 - groups], 1)
    ends = group_means(along, sides)
    gap = (ends[0] - ends[1]).abs() / (along - sides @ ends).std().clamp(min=1e-6)
    sizes = members.T @ sides
    first, second = (group_means(along, members * side[:, None])[:, 0] for side in sides.T)
    crossed = (sizes.amin(1) >= MIN_CELLS) & (first - second > (ends[0] - ends[1]) * MIN_TYPE_GAP)
    return groups[:, 0] > 0 if gap >= MIN_GAP and crossed.sum() >= 2 else None
