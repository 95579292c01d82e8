"""Three ways to choose the genes on which cells are compared."""

import numpy as np
from scipy.sparse import csr_array

from .._linalg import with_values
from .._match import Integers
from ._moments import SMALL_TYPE, Floats, Moments

MARKER_NOISE = 0.25
"""The weight of a type's own counting noise, beside the average noise of all types, in a marker's score."""

LOESS_SPAN = 0.3
"""The share of genes that shape the trend of variance at each mean."""

_LOESS_KNOTS = 100


def marker_genes(moments: Moments, usable: np.ndarray, n_genes: int) -> Integers:
    """Let the types take turns to choose their next best marker, so that a rare type gets as many as a common one."""
    candidates = np.flatnonzero(usable & (moments.variances > 0))
    if len(candidates) <= n_genes:
        return candidates
    moments = moments.take(candidates)
    centre = moments.centre
    dispersion = np.median(moments.variances / np.maximum(centre, 1e-12))
    noise = moments.variances + MARKER_NOISE * dispersion * moments.means + 0.05 * moments.variances.mean()
    scores = (moments.means - centre) / np.sqrt(noise)
    order = np.argsort(-scores, axis=1)
    # A small type's turns come more slowly.
    turns = np.empty(scores.shape, dtype=np.float32)
    pace = 1 + SMALL_TYPE / np.maximum(moments.sizes, 1e-3)
    np.put_along_axis(turns, order, np.arange(1, len(candidates) + 1) * pace[:, None], axis=1)
    return candidates[_best(-turns.min(0), n_genes)]


def anova_genes(counts: csr_array, labels: Integers, n_genes: int) -> Integers:
    """Take the genes whose counts differ most between types, by the F statistic."""
    moments = Moments.of(counts, labels, labels.max() + 1)
    mean, variance = _column_moments(counts)
    between = moments.sizes @ (moments.means - mean) ** 2
    total = variance * (counts.shape[0] - 1)
    return _best(between / np.where(total > 0, total, np.inf), n_genes)  # It rises with F.


def variable_genes(counts: csr_array, n_genes: int) -> Integers:
    """Take the genes that vary most beyond what their mean predicts, as Seurat's VST does."""
    n_cells = counts.shape[0]
    mean, variance = _column_moments(counts)
    varies = variance > 0
    expected = np.full(len(mean), np.inf)
    expected[varies] = 10 ** (_loess(np.log10(mean[varies]), np.log10(variance[varies])) / 2)
    standardised = ((counts.data - mean[counts.indices]) / expected[counts.indices]).clip(max=np.sqrt(n_cells))
    zeros = n_cells - np.bincount(counts.indices, minlength=len(mean))
    return _best(with_values(counts, standardised**2).sum(0) + zeros * (mean / expected) ** 2, n_genes)


def _column_moments(counts: csr_array) -> tuple[Floats, Floats]:
    values, n_cells = counts.astype(np.float64), counts.shape[0]
    mean = values.sum(0) / n_cells
    return mean, (values.power(2).sum(0) - n_cells * mean**2).clip(min=0) / max(n_cells - 1, 1)


def _loess(x: Floats, y: Floats) -> Floats:
    """Fit a quadratic around each of some quantiles of `x`, with tricube weights, and interpolate."""
    knots = np.unique(np.quantile(x, np.linspace(0, 1, _LOESS_KNOTS)))
    offsets = x - knots[:, None]
    radius = np.quantile(np.abs(offsets), LOESS_SPAN, axis=1, keepdims=True) + 1e-6
    weights = (1 - np.abs(offsets / radius).clip(max=1) ** 3) ** 3
    design = offsets[:, :, None] ** np.arange(3)
    weighted = (design * weights[:, :, None]).transpose(0, 2, 1)
    return np.interp(x, knots, (np.linalg.pinv(weighted @ design) @ (weighted @ y)[:, :, None])[:, 0, 0])


def _best(scores: np.ndarray, n: int) -> Integers:
    return np.sort(np.argsort(-scores, kind="stable")[:n])
