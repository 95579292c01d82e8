"""Copy number, from how a cell's counts are shared among long windows of the genome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from natsort import natsorted
from scipy.sparse import csr_array

from .._match import Integers, Peaks, overlaps
from ._groups import Floats

NOT_AUTOSOMES = ("X", "Y", "Z", "W", "MT")
"""Their copy number differs between healthy donors."""

MIN_PEAKS_PER_WINDOW = 10
"""A window with fewer peaks that are open in normal cells says more of those peaks than of its copy number."""

GC_BACKGROUND_SHARE = 0.075
"""A window is compared with this share of all windows, the nearest in GC content: about 100 of a human genome's."""

PSEUDOCOUNT = 1.0
"""Added to the counts found and expected in a window, so that a shallow cell's ratios shrink toward one."""

_PEAKS_PER_BLOCK = 5000


@dataclass(frozen=True, eq=False)
class Windows:
    """Overlapping windows along the autosomes, and the share of counts that normal cells have in each."""

    intervals: Peaks
    members: csr_array
    """Peaks by windows."""
    normal: Floats
    """The counts of all normal cells in each window."""
    by_gc: Integers | None
    """The windows in order of their peaks' GC content, if that is known."""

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
        members = csr_array((np.ones(len(pairs[0])), pairs), shape=(len(peaks), len(intervals)))
        kept = np.flatnonzero((normal > 0) @ members >= MIN_PEAKS_PER_WINDOW)
        if len(kept) < 2:
            raise ValueError(
                f"The autosomes have fewer than two windows of {size:,} bases with {MIN_PEAKS_PER_WINDOW} peaks that "
                "are open in normal cells. Pass all peaks rather than a selection, or another `window`."
            )
        members = members[:, kept]
        totals = normal @ members
        by_gc = None if gc is None else np.argsort((normal * gc) @ members / totals, kind="stable")
        return cls(intervals.take(kept), members, totals, by_gc)

    def log_ratios(self, counts: csr_array) -> Floats:
        """Give log2 of the counts found over those expected, as cells by windows."""
        found = (counts @ self.members).toarray()
        ratios = np.log2((found + PSEUDOCOUNT) / (self._expected(found) + PSEUDOCOUNT))
        # The logarithm of few counts is too low on average, by an amount that depends on the cell's depth.
        return ratios - ratios.mean(1, keepdims=True)

    def excess_variance(self, counts: csr_array) -> Floats:
        """Estimate each cell's mean squared relative difference from normal, without the noise of counting."""
        found = (counts @ self.members).toarray()
        # A count's product with itself is all noise, whether a fragment counts once or, by its two ends, twice.
        excess = self._squares(found) - counts.power(2) @ self._squares_of_one_count
        scale = found.sum(1) ** 2 / self.normal.sum()
        return excess / np.where(scale > 0, scale, np.nan)

    @cached_property
    def _squares_of_one_count(self) -> Floats:
        blocks = (self.members[i : i + _PEAKS_PER_BLOCK] for i in range(0, self.members.shape[0], _PEAKS_PER_BLOCK))
        return np.concatenate([self._squares(block.toarray()) for block in blocks])

    def _squares(self, found: Floats) -> Floats:
        return (found - self._expected(found)) ** 2 @ (1 / self.normal)

    def _expected(self, found: Floats) -> Floats:
        """Scale the normal cells' counts to each cell's depth: in all windows, or in those of like GC content."""
        from scipy.ndimage import uniform_filter1d

        if self.by_gc is None:
            return self.normal * found.sum(1, keepdims=True) / self.normal.sum()
        size = max(round(GC_BACKGROUND_SHARE * len(self.normal)), 2)
        ours, theirs = (uniform_filter1d(counts[..., self.by_gc], size) for counts in (found, self.normal))
        return self.normal * (ours / theirs)[:, np.argsort(self.by_gc)]
