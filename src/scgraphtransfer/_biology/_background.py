"""Test a set of peaks against random peaks that are like them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._match import Integers
from ._groups import Floats

MATCHES_PER_PEAK = 10
"""Each peak of a set is compared with this many others. More would add little power."""

MAX_CANDIDATES = 100_000
"""Matches come from at most this many random peaks, which bounds the sequence that is held in memory."""

JITTER = 0.02
"""Noise of this many standard deviations is added to each property, so that chance picks among equal candidates."""


def draw_candidates(openings: Floats, chosen: Integers, rng: np.random.Generator) -> Integers:
    """List, in order, the chosen peaks and a bounded draw of the peaks that are open in any cell."""
    return np.union1d(chosen, rng.permutation(np.flatnonzero(openings))[:MAX_CANDIDATES])


@dataclass(frozen=True, eq=False)
class Enrichment:
    """For each feature, such as a motif, how often it is in a set of peaks and in their matches."""

    observed: Floats
    expected: Floats
    p_value: Floats


@dataclass(frozen=True, eq=False)
class MatchedPeaks:
    """A set of peaks, and for each the peaks outside the set that are most like it."""

    peaks: Integers
    matches: Integers
    """Peaks by `MATCHES_PER_PEAK`. One peak may be a match of several."""

    @classmethod
    def draw(cls, peaks: Integers, candidates: Integers, properties: Floats, rng: np.random.Generator) -> Self:
        """Match on some properties, given as all peaks by properties."""
        from scipy.spatial import KDTree

        others = np.setdiff1d(candidates, peaks)
        if len(others) < max(len(peaks), MATCHES_PER_PEAK):
            raise ValueError(
                f"A set of {len(peaks):,} peaks leaves only {len(others):,} others to compare it with. Keep all peaks "
                "in the query, and pass those to test as `peaks`."
            )
        # Rounding keeps the noise of floats from counting as spread, in a property that all peaks share.
        spread = properties[candidates].std(0).round(9)
        points = properties / np.where(spread > 0, spread, 1) + rng.normal(0, JITTER, properties.shape)
        return cls(peaks, others[KDTree(points[others]).query(points[peaks], MATCHES_PER_PEAK)[1]])

    def test(self, hits: NDArray[np.bool_]) -> Enrichment:
        """Apply Fisher's one-sided exact test to each column of `hits`, which is all peaks by features."""
        from scipy.stats import hypergeom

        found, expected = hits[self.peaks].sum(0), hits[self.matches].mean((0, 1))
        # A match that serves several peaks is no more evidence for that, so count Kish's effective number.
        uses = np.unique(self.matches, return_counts=True)[1]
        n_peaks, n_matches = len(self.peaks), round(uses.sum() ** 2 / (uses**2).sum())
        p_value = hypergeom.sf(found - 1, n_peaks + n_matches, found + np.round(expected * n_matches), n_peaks)
        return Enrichment(found / n_peaks, expected, p_value.clip(0, 1))
