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

from .._embed import Moments, shares
from .._linalg import SparseMatrix, row_sums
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

SPREADS = (0.3, 0.6)
"""As a share of the variance between types, cells of one type vary less than the first, a mixture more than both."""

CHANCE = 2.0
"""The query's average can lean toward some type by this many standard errors and mean nothing."""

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
    def fit(cls, moments: Moments, links: csr_array, counts: csr_array, traits: Floats, runtime: Runtime) -> Self:
        """Build the space from the query's `counts` of peaks, each of which has `links` to genes, and `traits`."""
        profiles, floor = _fold_changes(moments)
        level, reach = np.log(moments.centre), row_sums(links)
        near_level, crowding = (links @ np.column_stack([level, np.log1p(links.sum(0))]) / reach[:, None]).T
        depth = counts @ reach
        base = counts.T @ np.ones_like(depth) / depth.sum()
        typical, activity = np.median(base[base > 0]), base @ links
        traits = np.column_stack([traits, crowding, np.log(reach + 0.1)])
        peaks = _Contrasts.of(links @ profiles.T, base, PEAK_FLOOR * typical, near_level, traits, runtime)

        strengths, directions = torch.linalg.eigh(peaks.gram.double())
        kept = strengths > 1e-6 * strengths[-1]
        whiten = (directions / (strengths + PROFILE_RIDGE * strengths.mean()).sqrt())[:, kept].float()
        loadings, base_ = peaks.profiles @ whiten / peaks.scale[:, None], runtime.tensor(base)
        centres, average, noise = peaks.gram @ whiten, base_ @ loadings, (loadings.T * base_) @ loadings

        # Peaks that were called on one sorted type lack the closed ones, which would tell the most. Their genes'
        # activity still misses them. It is the more biased measure, and so is kept for such a query.
        lean = peaks.lean(runtime.sparse(shares(links)))
        doubt = max(1 - float(np.mean(base < CLOSED * typical)) / MIN_CLOSED_SHARE, 0)
        if doubt:
            sums, depths = runtime.sparse(counts) @ loadings, runtime.tensor(depth)
            spread = _spread(sums - depths[:, None] * average, depths, centres, noise)
            doubt *= float(np.interp(spread, SPREADS, (1, 0)))
        if doubt:
            genes = _Contrasts.of(profiles.T, activity, GENE_FLOOR * activity.mean(), level, profiles.T[:, :0], runtime)
            lean = (1 - doubt / 2) * lean + doubt * genes.lean() * peaks.gram.trace() / genes.gram.trace()

        expected = Expectation(centres, torch.eye(len(noise)).to(noise), runtime.tensor(moments.sizes))
        reference = runtime.sparse(links).T @ (base_[:, None] * loadings) / runtime.tensor(floor)[:, None]
        return cls(loadings, average - lean @ whiten, reference, expected, noise)


def _spread(offsets: Tensor, depth: Tensor, centres: Tensor, noise: Tensor) -> float:
    """Find the variance of cells beyond their noise, as a share of that of the types' centres, along their contrasts.

    `offsets` from the query's average are summed over each cell's counts.
    """
    offsets, depth, contrasts = offsets[depth > 0], depth[depth > 0], torch.cov(centres.T, correction=0)
    excess = ((offsets.T / depth) @ offsets - len(depth) * noise) / depth.sum()
    return float((excess * contrasts).sum() / contrasts.square().sum())


@dataclass(frozen=True, eq=False)
class _Contrasts:
    """The types' profiles and the query's average, less all that features with the same traits have in common."""

    profiles: Tensor
    """Features by types."""
    scale: Tensor
    """The change in each feature's share that adds one to its logarithm."""
    gram: Tensor
    """The products with the profiles that are expected of a cell of each type."""
    openness: Tensor
    """The query's average."""

    @classmethod
    def of(cls, profiles: Floats, base: Floats, floor: float, level: Floats, traits: Floats, runtime: Runtime) -> Self:
        level = level - level.mean()  # Of expression.
        covariates = np.column_stack([np.ones(len(level)), level, level**2, traits])
        values = np.column_stack([profiles, np.log(base + floor)])
        effects = np.linalg.lstsq(covariates.T @ covariates, covariates.T @ values, rcond=1e-10)[0]
        residuals, scale = runtime.tensor(values - covariates @ effects), runtime.tensor(base + floor)
        kept, openness = residuals[:, :-1], residuals[:, -1]
        return cls(kept, scale, (kept.T * (runtime.tensor(base) / scale)) @ kept, openness)

    def lean(self, genes: SparseMatrix | None = None) -> Tensor:
        """Find the products of the query's average with the profiles, shrunk as far as chance could give them.

        Each of the `genes`, over which features are shared out, is one independent piece of evidence.
        """
        parts = self.openness[:, None] * self.profiles
        products, by_chance = parts.sum(0), (parts if genes is None else genes.T @ parts).square().sum(0)
        strongest = (products.clamp(min=0).square() / by_chance.clamp(min=1e-20)).max()
        return products * (1 - CHANCE**2 / strongest.clamp(min=CHANCE**2))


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
