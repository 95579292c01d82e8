"""Compare accessibility with a reference's profiles.

How open a peak is says little about how much its genes are expressed. What carries over is how both differ between
types. So a type is described by its fold changes from the reference's average, and a cell by those from the query's.
The query's average depends on what the query is made of. It is placed in turn, by how it departs from what the traits
of the peaks lead one to expect in any cell.

"Peaks" and "genes" stand for the features of the query and of the reference, which may also be the other way round.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from .._embed import Moments
from .._linalg import row_sums
from .._runtime import Runtime
from ._displacement import Expectation

Floats = NDArray[np.float32]

FOLD_CHANGE_FLOOR = 0.05
"""This share of a gene's average is added to both sides of its fold change, which bounds a fall to zero."""

SHRINKAGE = 3.0
"""A type's difference from the average is halved where the types' variance is this many times its squared error."""

FALL = 0.7
"""A fall in expression counts this much beside a rise: a silent gene often stays open."""

PEAK_FLOOR = 2.0
"""This many times the median peak is added to each before logarithms are taken..."""

GENE_FLOOR = 6.0
"""...and this many times the average activity to each gene's."""

CLOSED = 0.25
"""A peak is closed in a query if it is less than this share as open as the median one."""

MIN_CLOSED_SHARE = 0.15
"""With fewer closed peaks than this, those that would tell the most were left out, as by calling peaks on one type."""

PROFILE_RIDGE = 0.05
"""Contrasts between profiles that are weaker than this share of the average one are damped, not whitened."""


@dataclass(frozen=True, eq=False)
class ActivitySpace:
    """Coordinates in which a cell is expected to lie in the direction of its type, in a query of any composition."""

    loadings: Tensor
    """Peaks by dimensions, for the shares of a query cell's counts."""
    origin: Tensor
    reference_loadings: Tensor
    """Genes by dimensions, for a reference cell's values, up to a shift."""
    expected: Expectation
    noise: Tensor
    """The covariance of a cell with a single count."""

    @classmethod
    def fit(cls, moments: Moments, links: csr_array, pooled: Floats, traits: Floats, runtime: Runtime) -> Self:
        """Build the space from the query's `pooled` counts of peaks, each with `links` to genes and with `traits`."""
        profiles, floor = _fold_changes(moments)
        level, reach = np.log(moments.centre), row_sums(links)
        near_level, crowding = (links @ np.column_stack([level, np.log1p(links.sum(0))]) / reach[:, None]).T
        base = pooled / (pooled @ reach)
        typical, activity = np.median(base[base > 0]), base @ links
        traits = np.column_stack([traits, crowding, np.log(reach + 0.1)])
        peaks = _Contrasts.of(links @ profiles.T, base, PEAK_FLOOR * typical, near_level, traits, runtime)
        # A peak that was left out is missed in its gene's activity, which is otherwise the coarser measure.
        genes = _Contrasts.of(profiles.T, activity, GENE_FLOOR * activity.mean(), level, profiles.T[:, :0], runtime)
        doubt = max(1 - float(np.mean(base < CLOSED * typical)) / MIN_CLOSED_SHARE, 0)
        lean = (1 - doubt / 2) * peaks.lean + doubt * genes.lean * peaks.gram.trace() / genes.gram.trace()

        strengths, directions = torch.linalg.eigh(peaks.gram.double())
        kept = strengths > 1e-6 * strengths[-1]
        whiten = (directions / (strengths + PROFILE_RIDGE * strengths.mean()).sqrt())[:, kept].float()
        loadings, shares = peaks.profiles @ whiten / peaks.scale[:, None], runtime.tensor(base)
        expected = Expectation(
            peaks.gram @ whiten, torch.eye(whiten.shape[1]).to(whiten), runtime.tensor(moments.sizes)
        )
        reference = runtime.sparse(links).T @ (shares[:, None] * loadings) / runtime.tensor(floor)[:, None]
        return cls(loadings, shares @ loadings - lean @ whiten, reference, expected, (loadings.T * shares) @ loadings)


@dataclass(frozen=True, eq=False)
class _Contrasts:
    """The types' profiles and the query's average, less all that features with the same traits have in common."""

    profiles: Tensor
    """Features by types."""
    scale: Tensor
    """The change in each feature's share that adds one to its logarithm."""
    gram: Tensor
    """The products with the profiles that are expected of a cell of each type."""
    lean: Tensor
    """Those that the query's average has."""

    @classmethod
    def of(cls, profiles: Floats, base: Floats, floor: float, level: Floats, traits: Floats, runtime: Runtime) -> Self:
        level = level - level.mean()  # Of expression.
        covariates = np.column_stack([np.ones(len(level)), level, level**2, traits])
        values = np.column_stack([profiles, np.log(base + floor)])
        effects = np.linalg.lstsq(covariates.T @ covariates, covariates.T @ values, rcond=1e-10)[0]
        residuals, scale = runtime.tensor(values - covariates @ effects), runtime.tensor(base + floor)
        kept, openness = residuals[:, :-1], residuals[:, -1]
        return cls(kept, scale, (kept.T * (runtime.tensor(base) / scale)) @ kept, openness @ kept)


def _fold_changes(moments: Moments) -> tuple[Floats, Floats]:
    """Find each type's log fold change of each gene, and the denominator that bounds those of single cells."""
    centre = moments.centre
    count = (moments.variances / centre) / np.maximum(moments.sizes, 1)[:, None]  # What one count adds to a mean.
    errors = count * centre
    differences = moments.means - centre
    spread = moments.weights @ differences**2
    means = centre + differences * spread / (spread + SHRINKAGE * errors + 1e-20)
    floor = FOLD_CHANGE_FLOOR * centre + count
    profiles = np.log((means + floor) / (centre + floor))
    profiles = np.maximum(profiles, FALL * profiles)
    return profiles - moments.weights @ profiles, centre + np.median(centre)
