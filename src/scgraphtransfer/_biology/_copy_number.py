"""Copy number, from how a cell's counts are shared among long windows of the genome."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from natsort import natsorted
from scipy.sparse import csr_array

from .._match import Peaks, overlaps
from ._groups import Floats

NOT_AUTOSOMES = ("X", "Y", "Z", "W", "MT")
"""Their copy number differs between healthy donors."""

MIN_PEAKS_PER_WINDOW = 10
"""A window with fewer peaks that are open in normal cells says more of those peaks than of its copy number."""

GC_BACKGROUND_SHARE = 0.075
"""A window is compared with this share of all windows, the nearest in GC content: about 100 of a human genome's."""

PSEUDOCOUNT = 1.0
"""Added to the counts found and expected in a window, so that a shallow cell's ratios shrink toward one."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Overlapping windows along the autosomes, and the share of counts that normal cells have in each."""

    intervals: Peaks
    members: csr_array
    """Peaks by windows."""
    normal: Floats
    """The counts of all normal cells in each window."""
    background: Floats | None
    """Windows by windows: each column marks those that set a window's expected count, or None if all do."""

    @classmethod
    def along(cls, peaks: Peaks, normal: Floats, gc: Floats | None, *, size: int, step: int, shortest: int) -> Self:
        """Lay windows over the chromosomes whose peaks reach `shortest`. `normal` and `gc` are by peak."""
        reach = pd.Series(peaks.end).groupby(peaks.chrom).max()
        reach = reach[(reach >= shortest) & ~reach.index.isin(NOT_AUTOSOMES)]
        rows = [
            (chrom, start, min(start + size, reach[chrom]))
            for chrom in natsorted(reach.index)
            for start in range(0, max(reach[chrom] - size, 0) + step, step)
        ]
        table = np.array(rows, dtype=object).reshape(-1, 3)
        intervals = Peaks(table[:, 0].astype(str), *table[:, 1:].T.astype(np.int64))
        centres = (peaks.start + peaks.end) // 2
        pairs = overlaps(Peaks(peaks.chrom, centres, centres + 1), intervals)
        members = csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape=(len(peaks), len(intervals)))
        kept = np.flatnonzero((normal > 0) @ members >= MIN_PEAKS_PER_WINDOW)
        if len(kept) < 2:
            raise ValueError(
                f"The autosomes have fewer than two windows of {size:,} bases with {MIN_PEAKS_PER_WINDOW} peaks that "
                "are open in normal cells. Pass all peaks rather than a selection, or another `window`."
            )
        members = members[:, kept]
        totals = normal @ members
        background = None if gc is None else _nearest((normal * gc) @ members / totals)
        return cls(intervals.take(kept), members, totals, background)

    def log_ratios(self, counts: csr_array) -> Floats:
        """Give log2 of the counts found over those expected, as cells by windows."""
        found, expected = self._found_and_expected(counts)
        ratios = np.log2((found + PSEUDOCOUNT) / (expected + PSEUDOCOUNT))
        # The logarithm of few counts is too low on average, by an amount that depends on the cell's depth.
        return ratios - ratios.mean(1, keepdims=True)

    def excess_variance(self, counts: csr_array) -> Floats:
        """Estimate each cell's mean squared relative difference from normal, without the noise of counting."""
        found, expected = self._found_and_expected(counts)
        # Squares of the counts measure that noise whether a fragment counts once or, by its two ends, twice.
        noise = (counts.power(2) @ self.members).toarray()
        scale = found.sum(1) ** 2 / self.normal.sum()
        excess = (((found - expected) ** 2 - noise) / self.normal).sum(1)
        return excess / np.where(scale > 0, scale, np.nan)

    def _found_and_expected(self, counts: csr_array) -> tuple[Floats, Floats]:
        found = (counts @ self.members).toarray().astype(np.float64)
        if self.background is None:
            return found, self.normal * found.sum(1, keepdims=True) / self.normal.sum()
        return found, self.normal * (found @ self.background) / (self.normal @ self.background)


def _nearest(gc: Floats) -> Floats:
    distances = np.abs(gc[:, None] - gc)
    return (distances <= np.quantile(distances, GC_BACKGROUND_SHARE, axis=0, method="higher")).astype(np.float64)
