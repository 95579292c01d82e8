"""Summaries of each feature in groups of cells, read a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .._match import Integers, merging
from .._read import Query, Side, chunks

Floats = NDArray[np.float64]

MIN_MARKER_RATIO = 2.0
"""A feature sets a group apart only if its mean there is this many times that of the other cells."""

MIN_MARKER_T = 4.0
"""...and the difference is this many standard errors, which chance gives to about one feature in 30,000."""


def read_chunks(side: Side, cells: Integers) -> Iterator[tuple[Integers, csr_array]]:
    """Yield some cells with their counts, in chunks of bounded size."""
    for chunk in chunks(Query(side), cells):
        yield chunk, side.counts.rows(chunk)


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Groups by features of sums over cells."""

    sizes: Integers
    detected: Floats
    """The number of cells with any count."""
    values: Floats
    """Of log-normalised values."""
    squares: Floats

    @classmethod
    def of(cls, side: Side, groups: Integers, n_groups: int) -> Self:
        """Sum the cells of each group. Those of a negative group are left out."""
        from .._embed import log_normalise

        sums = np.zeros((3, n_groups, side.counts.shape[1]))
        for cells, counts in read_chunks(side, np.flatnonzero(groups >= 0)):
            members, values = merging(groups[cells], n_groups).T.tocsr(), log_normalise(counts)
            for total, part in zip(sums, (counts.sign(), values, values.power(2)), strict=True):
                total += (members @ part).toarray()
        return cls(np.bincount(groups[groups >= 0], minlength=n_groups), *sums)

    def markers(self, group: int, others: NDArray[np.bool_], n: int) -> Integers:
        """Find up to `n` features that are clearly higher in a group than in some others, best first by Welch's t."""
        if min(self.sizes[group], self.sizes[others].sum()) < 2:
            return np.array([], dtype=np.int64)
        (mean, variance), (other_mean, other_variance) = self._mean(np.array([group])), self._mean(others)
        t = (mean - other_mean) / np.sqrt(variance + other_variance).clip(min=np.finfo(float).eps)
        clear = np.flatnonzero((t > MIN_MARKER_T) & (np.expm1(mean) > MIN_MARKER_RATIO * np.expm1(other_mean)))
        return clear[np.argsort(-t[clear], kind="stable")[:n]]

    def peak_weights(self) -> Floats:
        """Give the shrunken log2 fold change of each peak in each group, on the scale of a transfer's weights."""
        from .._assess._peak_weights import PRIOR_OPENINGS

        depths, totals = self.detected.sum(1, keepdims=True), self.detected.sum(0)
        odds = depths / (depths.sum() - depths).clip(min=1)
        expected, prior = odds * (totals - self.detected + 1), PRIOR_OPENINGS * odds.clip(min=1)
        return np.log2((self.detected + prior) / (expected + prior)) * (totals > 0)

    def _mean(self, groups: Integers | NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Pool groups, and give each feature's mean and the variance of that mean."""
        size = self.sizes[groups].sum()
        mean = self.values[groups].sum(0) / size
        return mean, (self.squares[groups].sum(0) / size - mean**2).clip(min=0) / (size - 1)
