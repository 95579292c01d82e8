"""Compare accessibility with a reference's profiles.

How open a gene is says little about how much it is expressed. What carries over is how both differ between types. So
cells and types are both described by fold changes, from the query's average and from the reference's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import nnls
from torch import Tensor

from .._embed import Moments
from .._runtime import Runtime
from ._displacement import Expectation

FOLD_CHANGE_FLOOR = 0.05
"""This share of a gene's average is added to both sides of its fold change, which bounds a fall to zero."""

SHRINKAGE = 3.0
"""A type's difference from the average is halved where the types' variance is this many times its squared error."""

HALF_WEIGHT = 2.0
"""A gene with this many times the median activity counts half as much as the most active one."""

COMPOSITION_SLOPE = 0.6
"""The log fold change in a gene's openness, for one in its expression, from which the composition is first guessed."""

PROFILE_RIDGE = 0.05
"""Contrasts between profiles that are weaker than this share of the average one are damped, not whitened."""


@dataclass(frozen=True, eq=False)
class ActivitySpace:
    """Coordinates in which a cell's fold changes are expected to be a multiple of its type's."""

    loadings: Tensor
    """Genes by dimensions, for the shares of a query cell's activity."""
    origin: Tensor
    reference_loadings: Tensor
    """The same for a reference cell's values, up to a shift."""
    expected: Expectation
    noise: Tensor
    """The covariance of a cell with a single count."""

    @classmethod
    def fit(
        cls, moments: Moments, pooled: NDArray[np.float32], exposure: NDArray[np.float32], runtime: Runtime
    ) -> Self:
        """Build the space from the query's summed activity. `exposure` is the number of peaks behind each gene."""
        profiles, floor = _fold_changes(moments)
        base = pooled / pooled.sum()
        # A gene with many peaks is measured better, but follows its expression no more closely.
        weights = base / (base + HALF_WEIGHT * np.median(base))
        profiles -= (profiles @ weights / weights.sum())[:, None]
        composition = _composition(profiles, moments.centre, base / exposure, exposure, weights)

        profiles_, weights_, base_ = (runtime.tensor(values) for values in (profiles, weights, base))
        strengths, directions = torch.linalg.eigh(((profiles_ * weights_) @ profiles_.T).double())
        kept = strengths > 1e-6 * strengths[-1]
        whiten = (directions / (strengths + PROFILE_RIDGE * strengths.mean()).sqrt())[:, kept].float()
        axes = weights_[:, None] * (profiles_.T @ whiten)
        centres = profiles_ @ axes
        loadings = axes / base_[:, None]
        expected = Expectation(
            centres - runtime.tensor(composition) @ centres,
            torch.eye(axes.shape[1]).to(axes),
            runtime.tensor(moments.sizes),
        )
        return cls(loadings, axes.sum(0), axes / runtime.tensor(floor)[:, None], expected, axes.T @ loadings)


def _fold_changes(moments: Moments) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Find each type's log fold change of each gene, and the denominator that bounds those of single cells."""
    centre = moments.centre
    count = (moments.variances / centre) / np.maximum(moments.sizes, 1)[:, None]  # What one count adds to a mean.
    errors = count * centre
    differences = moments.means - centre
    spread = moments.weights @ differences**2
    means = centre + differences * spread / (spread + SHRINKAGE * errors + 1e-20)
    floor = FOLD_CHANGE_FLOOR * centre + count
    profiles = np.log((means + floor) / (centre + floor))
    return profiles - moments.weights @ profiles, centre + np.median(centre)


def _composition(
    profiles: NDArray[np.float32],
    expression: NDArray[np.float32],
    openness: NDArray[np.float32],
    exposure: NDArray[np.float32],
    weights: NDArray[np.float32],
) -> NDArray[np.float64]:
    """Guess the query's composition: the markers of the types that it holds are more open than like genes."""
    level = np.log(expression)
    root = np.sqrt(weights)[:, None]
    covariates = root * np.column_stack([np.ones_like(level), level, level**2, np.log(exposure)]).astype(np.float64)
    values = root * np.column_stack([profiles.T, np.log(openness)])
    values = values - covariates @ np.linalg.lstsq(covariates, values, rcond=None)[0]
    # The last row, which weighs far more than the others, makes the shares sum to one.
    heavy = 1e3 * np.linalg.norm(values)
    values[:, :-1] *= COMPOSITION_SLOPE
    values = np.vstack([values, np.full(values.shape[1], heavy)])
    return nnls(values[:, :-1], values[:, -1], maxiter=100 * values.shape[1])[0]
